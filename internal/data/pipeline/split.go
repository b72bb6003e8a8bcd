package pipeline

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/stream"
)

// split gives each row of a lane a batch of its own and its idempotency key.
func (j *Job) split(in stream.Stream[*Batch], c *op.Call, lane int) stream.Stream[*Batch] {
	// A limit may cut a bad row off before it fails the step.
	failFast := !j.BadRows.Tolerate && !slices.ContainsFunc(j.AllSteps(), Step.IsLimit)
	return stream.Apply(in, func(_ context.Context, resume stream.Resume) (stream.Operator[*Batch, *Batch], error) {
		underWay := make(chan struct{}, 4*c.Workers)
		return &splitter{underWay: underWay, lane: lane, salt: resume.Job + "/" + resume.Stage, failFast: failFast}, nil
	}, stream.Name(j.nameFor("call")))
}

// A splitter stands before a call stage, so that its workers can each take a row.
type splitter struct {
	// underWay has an entry for each row that has not reached the sink set. The
	// stream alone would queue thousands after a stretch of empty batches, and a
	// checkpoint would wait for them all.
	underWay chan struct{}

	lane  int
	salt  string
	count int64
	// If failFast is set, no call is made for the rows after a bad one. The step is then doomed.
	failFast, doomed bool

	rows    Lane
	scratch batch.Row
}

// Process lets the last row stay in the batch that it came in.
func (s *splitter) Process(ctx context.Context, b *Batch, emit func(*Batch) error) error {
	s.rows.reset()
	s.rows, *b.lane(s.lane) = *b.lane(s.lane), s.rows
	left, current := s.rows.rows, b
	if left > 1 {
		current = NewBatch()
		current.read, b.read = b.read, 0 // so that no stage is seen to give more than it got
		current.passed.take(b.passed)
	}
	err := s.rows.unpack(&s.scratch, func(r *batch.Row) error {
		if s.doomed {
			return nil
		}
		select {
		case s.underWay <- struct{}{}:
			current.holds = append(current.holds, s.underWay)
		case <-ctx.Done():
			return ctx.Err()
		}
		s.count++
		sum := sha256.Sum256(fmt.Appendf(nil, "%s/%d", s.salt, s.count))
		current.key = fmt.Sprintf("%x", sum[:16])
		_ = current.lane(s.lane).pack(r)
		left--
		if left == 0 {
			return nil
		}
		full := current
		current = b
		if left > 1 {
			current = NewBatch()
		}
		return emit(full)
	}, func(bad BadRow) {
		current.lane(s.lane).keepBad(bad)
		s.doomed = s.failFast
	})
	if err == nil && current != b {
		err = emit(current)
	}
	if err != nil {
		return err
	}
	return emit(b)
}

func (s *splitter) Flush(context.Context, func(*Batch) error) error { return nil }

func (s *splitter) Save(bool) ([]byte, error) {
	e := newState(0)
	e.WriteVarint(s.count)
	return e.Bytes(), nil
}

func (s *splitter) Restore(saved []byte) error {
	d, err := openState(saved, 0, "the call stage")
	if err != nil {
		return err
	}
	s.count = d.ReadVarint()
	return d.Finish()
}
