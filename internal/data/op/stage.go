// Package op has the operators of a stream step. An operator turns tables into tables. It knows nothing
// of where they come from or of workflow files: package pipeline runs it, and spec/step gives it its settings.
//
// Each core takes a batch through all stages. Batches are numbered, and pass
// a stage's state in that order, so no result depends on how many cores there are.
package op

import (
	"context"
	"errors"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// An Emit takes a table, which it may change but not keep. Of the tables of a batch, just the last lacks More.
type Emit = func(*batch.Table) error

// A Stage is an operator with its settings. It serves one run of one step, since it keeps what planning finds.
type Stage interface {
	// Plan checks the stage against the columns that it will get, and returns
	// those that it gives. Either is nil if they are not known.
	Plan(p *Planner, in *batch.Shape) (*batch.Shape, error)
	// Bind returns the function that takes the stage's tables on one goroutine.
	// Unless the stage is [Stateful], it gets none that has no rows.
	Bind(o Outlet) Emit
}

// A Stateful stage remembers rows. These methods are called while no batch is on its way.
type Stateful interface {
	Stage
	// Start comes before all else but Plan.
	Start(*spill.Store)
	// Save writes all of the state, or the names of its files, for Restore.
	Save(*codec.Encoder) error
	Restore(*codec.Decoder) error
	// RestoreV1 is Restore for a checkpoint of the first release.
	RestoreV1(*StateV1) error
	// Free gives the memory back.
	Free()
}

// A Budgeted stage has state that grows with its input, and so needs a share of the step's memory.
type Budgeted interface {
	// MostMemory returns the bytes that it may take if the step has that many to spare, or 0 for any.
	MostMemory() int
}

// A Blocking stage gives rows after the end of its input, and most give none before. A resume has it
// give them again and passes over some, so it must give the same rows in the same order.
type Blocking interface {
	Stateful
	// Finish comes after the last row. Tables with none may still pass meanwhile, and must leave the state alone.
	Finish(ctx context.Context) error
	// NewGiver returns what gives the rows on one goroutine.
	NewGiver(o Outlet) Giver
}

// A Giver gives the rows of a [Blocking] stage.
type Giver interface {
	// Take claims the next rows: no more than so many, and none at the end. Givers take turns at it.
	Take(most int) (int, error)
	// Give emits those rows, as the last tables of a batch.
	Give() error
}

// Without one of the methods, a stage would run as if it had no state.
var (
	_ Stateful = (*Dedupe)(nil)
	_ Stateful = (*Header)(nil)
	_ Stateful = (*Limit)(nil)
	_ Stateful = (*Windowed)(nil)
	_ Blocking = (*Aggregate)(nil)
	_ Blocking = (*Sort)(nil)
	_ Blocking = (*Top)(nil)
	_ Blocking = (*Over)(nil)
	_ Blocking = (*Join)(nil)
	_ Blocking = (*spreading)(nil)
	_ Blocking = (*AllColumns)(nil)
	_ Stateful = (*secondInput)(nil)
)

// smallState is part of a stateful stage whose state fits in a checkpoint.
type smallState struct{}

func (smallState) Start(*spill.Store) {}
func (smallState) Free()              {}

// An Outlet is where a bound stage sends its tables.
type Outlet struct {
	Next Emit
	// Stage and Meter are those of its bad rows.
	Stage string
	Meter int
	Warn  func(string)
	// NameAtSource, which may be nil, gives the name that a column has in the step's input.
	NameAtSource func(string) string
	// Failed counts an attempt that may yet be repeated.
	Failed func()
	Worker Worker
}

// A Worker is the goroutine that a stage is bound to.
type Worker interface {
	// Context ends with the job.
	Context() context.Context
	// Turn is the number of the present batch, from 0.
	Turn() int64
	// IsLast reports whether no row will follow those of the present batch.
	IsLast() bool
	// NeedNoMore tells that the stage will pass on no further row.
	NeedNoMore()
	// IdempotencyKey is that of the row which a [Call] has been given.
	IdempotencyKey() string
	// Resumed reports whether an earlier attempt at the step may have got to the same rows.
	Resumed() bool
}

// Reject makes bad rows of selected ones. It returns an error only for a [batch.Mistake].
func (o *Outlet) Reject(t *batch.Table, failures []batch.Failure) error {
	if len(failures) == 0 {
		return nil
	}
	rows, failures := t.Without(failures)
	var r batch.Row
	for _, failure := range failures {
		t.Row(failure.Row, &r)
		bad, err := o.badRow(&r, t.Rank(failure.Row), failure.Err)
		if err != nil {
			return err
		}
		bad.At = failure.Row
		t.Bad = append(t.Bad, bad)
	}
	t.Rows = rows
	t.SortBad()
	return nil
}

func (o *Outlet) badRow(r *batch.Row, rank int32, reason error) (batch.BadRow, error) {
	if _, ok := errors.AsType[*batch.Mistake](reason); ok {
		return batch.BadRow{}, batch.Mistakef("%v", reason)
	}
	return batch.BadRow{
		Row: r.Object(), File: r.Shape.File, Line: r.Line,
		Stage: o.Stage, Reason: r.Explain(reason, o.NameAtSource), Rank: rank, Meter: o.Meter,
	}, nil
}
