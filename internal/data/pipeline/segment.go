package pipeline

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/millrace/millrace/stream"
)

// A segment is stages that call each other directly, and one stage of the stream. Each of its
// workers takes a batch through all of them. Most steps have one: only calls and limits cut them.
type segment struct {
	job     *Job
	from    int // the lane that it reads
	root    chain
	workers int
	// calls says that it starts with a call, and stops that it has a limit after which no input is needed.
	calls, stops bool

	keepers []*keeper
	// numbered counts the batches that the last keeper has let in, and left those that have come out.
	numbered int64
	left     atomic.Int64
	hasLeft  chan struct{}
	// flushed says that no stage has rows left.
	flushed atomic.Bool
}

// A chain is steps in a row, and where their rows go.
type chain struct {
	steps []Step
	// At most one of these is set. With neither, rows wait in a lane for a later segment.
	end      *route
	branches []chain
	lane     int
	// forks says that several segments will read that lane, which therefore keeps no bad rows.
	forks bool
}

var errUnwanted = errors.New("no more rows are needed")

// attach adds the segment to a stream, behind a keeper for each stage that has state.
func (s *segment) attach(in stream.Stream[*Batch]) stream.Stream[*Batch] {
	s.hasLeft = make(chan struct{}, 1)
	for _, k := range s.keepers {
		in = stream.Apply(in, k.start, stream.Name(k.name))
	}
	idle := make(chan *worker, s.workers)
	out := stream.FlatMap(in, func(ctx context.Context, b *Batch, yield func(*Batch) bool) error {
		var w *worker
		select {
		case w = <-idle:
		default:
			w = s.newWorker()
		}
		defer func() { idle <- w }()
		return w.process(ctx, b, yield)
	}, stream.Workers(s.workers), s.name())
	if s.stops {
		return out.TakeWhile(func(b *Batch) bool { return !b.stop }, stream.Name(s.job.nameFor("stop")))
	}
	return out
}

// name names the segment in the stream, and has its buffer shown on its first stage.
func (s *segment) name() stream.Option {
	name, first := s.job.nameFor("segment"), s.job.metrics.source()
	switch steps := s.root.steps; {
	case len(steps) > 0 && steps[0].meter != nil:
		first = steps[0].meter
	case s.root.end != nil:
		first = s.root.end.meter
	}
	s.job.metrics.shownOn[name] = first
	return stream.Name(name)
}

// noteLeft tells that a batch has been through all stages.
func (s *segment) noteLeft(b *Batch) {
	if b.last {
		s.flushed.Store(true)
	}
	s.left.Add(1)
	select {
	case s.hasLeft <- struct{}{}:
	default:
	}
}

// awaitIdle waits, on the keepers' goroutine, until no batch is on its way. It reports false if the segment is stopped.
func (s *segment) awaitIdle(ctx context.Context) bool {
	for s.left.Load() < s.numbered {
		select {
		case <-s.hasLeft:
		case <-ctx.Done():
			return false
		}
	}
	return true
}
