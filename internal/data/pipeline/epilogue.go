package pipeline

import (
	"context"
	"io"

	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/stream"
)

// epilogueAhead is how many batches of the epilogue may be on their way.
const epilogueAhead = 4

// An epilogue follows the end of a source with empty batches, which sorts and
// aggregates fill, until one reaches the ledger still marked as the last.
type epilogue struct {
	stream.Source[*Batch]
	// arrived says for each batch that the ledger has had whether it was the last.
	arrived chan bool
}

func newEpilogue(source stream.Source[*Batch]) epilogue {
	e := epilogue{source, make(chan bool, epilogueAhead)}
	for range epilogueAhead {
		e.arrived <- false
	}
	return e
}

func (e epilogue) Open(ctx context.Context, resume stream.Resume) (stream.Reader[*Batch], error) {
	reader, err := e.Source.Open(ctx, resume)
	if err != nil {
		return nil, err
	}
	return &epilogueReader{Reader: reader, arrived: e.arrived}, nil
}

type epilogueReader struct {
	stream.Reader[*Batch]
	arrived chan bool
	ended   bool
}

func (r *epilogueReader) WholePosition(position []byte) []byte {
	if abbreviator, ok := r.Reader.(streamext.Abbreviator); ok {
		return abbreviator.WholePosition(position)
	}
	return position
}

func (r *epilogueReader) Read(ctx context.Context, buf []*Batch) (int, []byte, error) {
	if !r.ended {
		n, position, err := r.Reader.Read(ctx, buf)
		if r.ended = err == io.EOF; r.ended { //nolint:errorlint // a wrapped one is a failure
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
	buf[0] = newBatch()
	buf[0].last, buf[0].arrived = true, r.arrived
	return 1, nil, nil
}
