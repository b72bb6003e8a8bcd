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
	// later segments would queue more, and a checkpoint would wait for them all.
	underWay chan struct{}

	lane  int
	salt  string
	count int64
	// If failFast is set, no call is made for the rows after a bad one. The step is then doomed.
	failFast, doomed bool

	rows    batch.Builder
	scratch batch.Scratch
}

// Process lets the last row stay in the batch that it came in.
func (s *splitter) Process(ctx context.Context, b *Batch, emit func(*Batch) error) error {
	s.rows.Reset()
	s.rows, b.lane(s.lane).rows = b.lane(s.lane).rows, s.rows
	left, current := s.rows.Len(), b
	if left > 1 {
		current = NewBatch()
		current.takeCounts(b)
	}
	addRow := func(t *batch.Table, row int32) error {
		if s.doomed {
			return nil
		}
		left--
		s.copyRow(t, row, current)
		if err := s.admit(ctx, current); err != nil || left == 0 {
			return err
		}
		full := current
		current = b
		if left > 1 {
			current = NewBatch()
		}
		return emit(full)
	}
	addBad := func(bad batch.BadRow) error {
		current.lane(s.lane).rows.AddBad(bad)
		s.doomed = s.failFast
		return nil
	}
	err := s.rows.Each(&s.scratch, false, func(t *batch.Table) error {
		return t.Walk(func(row int32) error { return addRow(t, row) }, addBad)
	})
	if err == nil && current != b {
		err = emit(current)
	}
	if err != nil {
		return err
	}
	return emit(b)
}

// copyRow goes by spellings, which say more than values.
func (s *splitter) copyRow(t *batch.Table, row int32, to *Batch) {
	one := t.Copy()
	one.Rows, one.Bad = t.Rows[row:row+1], nil // a builder's table has all its rows selected
	to.lane(s.lane).rows.CopyTable(one)
}

// admit gives a batch the key of its row, once there is room for it.
func (s *splitter) admit(ctx context.Context, b *Batch) error {
	select {
	case s.underWay <- struct{}{}:
		b.holds = append(b.holds, s.underWay)
	case <-ctx.Done():
		return ctx.Err()
	}
	s.count++
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%d", s.salt, s.count))
	b.key = fmt.Sprintf("%x", sum[:16])
	return nil
}

func (s *splitter) Flush(context.Context, func(*Batch) error) error { return nil }

func (s *splitter) Save(bool) ([]byte, error) {
	e := newState(0)
	e.WriteVarint(s.count)
	return e.Bytes(), nil
}

func (s *splitter) Restore(saved []byte) error {
	d, _, err := openState(saved, 0, "the call stage")
	if err != nil {
		return err
	}
	s.count = d.ReadVarint()
	return d.Finish()
}
