package format

import (
	"context"

	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/stream"
)

// An Output is a file of encoded rows. It adds what goes before and after them.
type Output struct {
	// Header starts each file; see [Encoder.Header].
	Header []byte
	file   storage.Output
	format *Format
}

// Create opens the output of a job where its last checkpoint left it.
func Create(
	ctx context.Context, format *Format, target storage.Target, opts WriteOptions, resume stream.Resume,
) (_ *Output, err error) {
	target.Trailer = format.Trailer
	var file storage.Output
	if format.NewBinder != nil {
		file, err = createBound(ctx, format, target, opts, resume)
	} else {
		file, err = target.Create(ctx, resume)
	}
	if err != nil {
		return nil, err
	}
	return &Output{file: file, format: format}, nil
}

// WriteRows writes what an [Encoder] appended.
func (o *Output) WriteRows(rows []byte) error {
	if len(rows) == 0 {
		return nil
	}
	if o.file.Empty() {
		if err := o.file.Write(o.Header); err != nil {
			return err
		}
		rows = rows[len(o.format.Separator):]
	}
	return o.file.Write(rows)
}

// Prepare is that of a [stream.Writer]. A file with no rows still gets its header.
func (o *Output) Prepare(_ context.Context, final bool) ([]byte, error) {
	if final && o.file.Empty() && !o.file.Numbered() {
		if err := o.file.Write(o.Header); err != nil {
			return nil, err
		}
	}
	return o.file.Prepare(final)
}

// Commit is that of a [stream.Writer].
func (o *Output) Commit(context.Context) error { return o.file.Commit() }

// Close is that of a [stream.Writer].
func (o *Output) Close() error { return o.file.Close() }
