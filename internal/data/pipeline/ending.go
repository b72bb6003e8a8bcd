package pipeline

import (
	"context"
	"io"

	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/stream"
)

// An endingSource notes in its positions that the source has ended. An incremental one has more to give after a
// crash, which must wait for the next round, since a sort or an aggregate may have begun to give its rows.
type endingSource struct{ stream.Source[*Batch] }

// The first byte of its positions.
const (
	goesOn byte = iota
	hasEnded
)

// unwrapPosition returns the source's own part of a stored position, or nil.
func (j *Job) unwrapPosition(stored []byte) (position []byte, ended bool, _ error) {
	marked, err := j.unseal(sealedPosition, stored)
	position, ended = splitPosition(marked)
	return position, ended, err
}

func splitPosition(marked []byte) (position []byte, ended bool) {
	if len(marked) > 1 {
		position = marked[1:]
	}
	return position, len(marked) > 0 && marked[0] == hasEnded
}

func (s endingSource) Open(ctx context.Context, resume stream.Resume) (_ stream.Reader[*Batch], err error) {
	r := &endingReader{last: append([]byte{}, resume.Saved...)}
	if len(r.last) == 0 {
		r.last = []byte{goesOn}
	}
	var ended bool
	if resume.Saved, ended = splitPosition(resume.Saved); !ended {
		r.source, err = s.Source.Open(ctx, resume)
	}
	return r, err
}

type endingReader struct {
	source stream.Reader[*Batch] // nil if it had ended before
	last   []byte
}

func (r *endingReader) Read(ctx context.Context, buf []*Batch) (int, []byte, error) {
	if r.source == nil {
		return 0, nil, io.EOF
	}
	n, position, err := r.source.Read(ctx, buf)
	if position != nil {
		r.last = append(r.last[:1], position...)
	}
	if err == io.EOF { //nolint:errorlint // a wrapped one is a failure
		r.last[0] = hasEnded
	}
	return n, r.last, err
}

func (r *endingReader) WholePosition(marked []byte) []byte {
	if r.source == nil || len(marked) == 1 {
		return marked
	}
	return append([]byte{marked[0]}, streamext.WholePosition(r.source, marked[1:])...)
}

func (r *endingReader) Ack(context.Context, []byte) error { return nil }

func (r *endingReader) Close() error {
	if r.source == nil {
		return nil
	}
	return r.source.Close()
}
