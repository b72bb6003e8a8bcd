// Package op has the operators of a stream step, one to a file. An operator
// turns rows into rows. It knows nothing of where they come from, of goroutines
// or of workflow files: package pipeline runs it, and spec/step gives it its settings.
package op

import (
	"context"
	"errors"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
)

// An Emit takes a row, which it must neither change nor keep.
type Emit = func(*batch.Row) error

// A Stage is an operator with its settings. It serves one run of one step, since it keeps what planning finds.
type Stage interface {
	// Plan checks the stage against the columns that it will get, and returns
	// those that it gives. Either is nil if they are not known.
	Plan(p *Planner, in *batch.Shape) (*batch.Shape, error)
	// Bind returns the function that takes the stage's rows on one goroutine.
	Bind(o Outlet) Emit
}

// A Stateful stage is bound once, and sees all rows in order.
type Stateful interface {
	Stage
	// Flush emits what is left at the end of input.
	Flush() error
	// Save writes all state if full is set, and otherwise at least what has changed.
	Save(e *codec.Encoder, full bool) error
	// Restore reads what each Save wrote, oldest first.
	Restore(d *codec.Decoder) error
}

// A Blocking stage gives no row before its Flush, and so needs an input that ends.
// A resume flushes it again, so Flush must give the same rows in the same order.
type Blocking interface {
	Stateful
	waitsForEnd()
}

// Without one of the methods, a stage would run as if it had no state.
var (
	_ Stateful = (*Dedupe)(nil)
	_ Stateful = (*Header)(nil)
	_ Stateful = (*Limit)(nil)
	_ Stateful = (*Windowed)(nil)
	_ Blocking = (*Aggregate)(nil)
	_ Blocking = (*Sort)(nil)
)

// holdsNoRows is part of a stateful stage that has nothing to emit at the end.
type holdsNoRows struct{}

func (holdsNoRows) Flush() error { return nil }

// A BlockStage can also work column by column, which is faster. Rows remain the
// rule: a block in which any row fails is given up and done again as rows.
type BlockStage interface {
	// BindBlock returns a function that changes nothing but the block, and
	// reports false to give it up.
	BindBlock(o Outlet) func(*batch.Block) bool
}

// ErrEnough is how a limit, or the end of the job, stops the rows that are still to come.
var ErrEnough = errors.New("no more rows are needed")

// An Outlet is where a bound stage sends its rows.
type Outlet struct {
	Onward Emit
	Passed *int64 // counts the rows; it is the worker's own
	// Reject makes a bad row. It returns an error only for a [batch.Mistake].
	Reject func(*batch.Row, error) error
	Warn   func(string)
	// Failed counts an attempt that may yet be repeated.
	Failed func()
	Worker Worker
}

// A Worker is the goroutine that a stage is bound to.
type Worker interface {
	// Context ends with the job.
	Context() context.Context
	// IdempotencyKey is that of the row which a [Call] has been given.
	IdempotencyKey() string
	// Resumed reports whether an earlier attempt at the step may have got to the same rows.
	Resumed() bool
}

// Next passes a row on. It is small enough to be inlined.
func (o *Outlet) Next(r *batch.Row) error {
	*o.Passed++
	return o.Onward(r)
}

// rejectUnlessStopped is Reject for an error that the end of the job may have caused.
func (o *Outlet) rejectUnlessStopped(r *batch.Row, err error) error {
	if stopped := o.Worker.Context().Err(); stopped != nil {
		return stopped
	}
	return o.Reject(r, err)
}
