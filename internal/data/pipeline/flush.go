package pipeline

import (
	"context"
	"io"

	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/stream"
)

// A flushSource lets checkpoints go on while a sort or an aggregate gives its rows.
//
// Those stages give nothing until the input has ended, and a stream takes no
// checkpoints once its source has. So this source follows the real one with empty
// batches, each marked as the last. A stage that has more rows fills the batch and
// takes the mark away. The source ends when a batch reaches the sink set with its mark.
type flushSource struct {
	stream.Source[*Batch]
	// arrived says for each batch that the sink set has had whether it was the last.
	arrived chan bool
}

func newFlushSource(source stream.Source[*Batch], workers int) flushSource {
	ahead := 4 * workers
	e := flushSource{source, make(chan bool, ahead)}
	for range ahead {
		e.arrived <- false
	}
	return e
}

func (e flushSource) Open(ctx context.Context, resume stream.Resume) (stream.Reader[*Batch], error) {
	reader, err := e.Source.Open(ctx, resume)
	if err != nil {
		return nil, err
	}
	return &flushReader{Reader: reader, arrived: e.arrived}, nil
}

type flushReader struct {
	stream.Reader[*Batch]
	arrived chan bool
	ended   bool
}

func (r *flushReader) Read(ctx context.Context, buf []*Batch) (int, []byte, error) {
	if !r.ended {
		n, position, err := r.Reader.Read(ctx, buf)
		r.ended = err == io.EOF //nolint:errorlint // a wrapped one is a failure
		if r.ended {
			err = nil
		}
		return n, position, err
	}
	select {
	case <-ctx.Done():
		return 0, nil, ctx.Err()
	case last := <-r.arrived:
		if last {
			return 0, nil, io.EOF
		}
	}
	buf[0] = NewBatch()
	buf[0].last, buf[0].arrived = true, r.arrived
	return 1, nil, nil
}

func (r *flushReader) WholePosition(position []byte) []byte {
	return streamext.WholePosition(r.Reader, position)
}
