package pipeline

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/stream"
)

const (
	// longestWait is how long a call waits to be full, if the input may never end.
	longestWait = time.Second
	tickEvery   = longestWait / 4
)

// An OpenEnded source may have no last row.
type OpenEnded interface{ MayNeverEnd() bool }

// sendsPartBatches reports whether some call takes many rows, and might wait for them for ever.
func (j *Job) sendsPartBatches() bool {
	source, ok := j.From.(OpenEnded)
	isEndless := ok && source.MayNeverEnd() || j.input.Digest() == nil // as a pipe may be
	return isEndless && slices.ContainsFunc(j.AllSteps(), func(s Step) bool {
		c, ok := s.Stage.(*op.Call)
		return ok && c.Batch > 1
	})
}

// A tickingSource gives empty batches while the real one has none, since a splitter can act only when it gets one.
type tickingSource struct{ stream.Source[*Batch] }

func (s tickingSource) Open(ctx context.Context, resume stream.Resume) (stream.Reader[*Batch], error) {
	reader, err := s.Source.Open(ctx, resume)
	if err != nil {
		return nil, err
	}
	return &tickingReader{Reader: reader, outcomes: make(chan readOutcome, 1)}, nil
}

type tickingReader struct {
	stream.Reader[*Batch]
	// reading says that a Read of the real reader is under way. It may outlast several of this one, so it has its own context.
	reading  bool
	ctx      context.Context
	cancel   context.CancelFunc
	outcomes chan readOutcome
	buf      [1]*Batch
}

type readOutcome struct {
	n        int
	position []byte
	err      error
}

func (r *tickingReader) Read(ctx context.Context, buf []*Batch) (int, []byte, error) {
	if r.ctx == nil {
		r.ctx, r.cancel = context.WithCancel(ctx)
	}
	if !r.reading {
		r.reading = true
		go r.read()
	}
	select {
	case got := <-r.outcomes:
		r.reading = false
		return copy(buf, r.buf[:got.n]), got.position, got.err
	case <-time.After(tickEvery):
		buf[0] = NewBatch()
		return 1, nil, nil
	}
}

func (r *tickingReader) read() {
	var got readOutcome
	defer func() {
		if cause := recover(); cause != nil { // on a goroutine of the stream's own, it would fail only the job
			got.err = fmt.Errorf("the source panicked: %v", cause)
		}
		r.outcomes <- got
	}()
	got.n, got.position, got.err = r.Reader.Read(r.ctx, r.buf[:])
}

func (r *tickingReader) Close() error {
	if r.cancel != nil {
		r.cancel()
	}
	if r.reading {
		<-r.outcomes
	}
	return r.Reader.Close()
}

func (r *tickingReader) WholePosition(position []byte) []byte {
	return streamext.WholePosition(r.Reader, position)
}
