package expr

import (
	"errors"

	"github.com/expr-lang/expr/ast"

	"github.com/millrace/millrace/internal/data/batch"
)

// An Evaluator computes an expression for tables. It is for one goroutine.
type Evaluator struct {
	root    kernel
	repeats []*repeat
	// A row that fails goes on as a null. Kernels run from left to right, so its first failure is the true one.
	failures []batch.Failure
}

func newEvaluator(root ast.Node, warn func(string)) (*Evaluator, error) {
	err := lower(&root, warn)
	if err != nil {
		return nil, err
	}
	v := new(Evaluator)
	c := compilation{Evaluator: v, shared: map[columnCall]*repeat{}}
	v.root = c.compile(root).kernel
	return v, c.err
}

// Values returns a vector that is filled in at rows, a sorted subset of t.Rows. It is null where a row has failed.
// The failures are valid until the next call. They are in no order, but of several for one row the first counts.
func (v *Evaluator) Values(t *batch.Table, rows []int32) (batch.Vector, []batch.Failure) {
	v.failures = v.failures[:0]
	for _, r := range v.repeats {
		r.rows = nil
	}
	values := v.root(t, rows)
	if len(v.failures) == 0 {
		return values, nil
	}
	out := t.NewValues()
	copyValues(out, values, rows)
	for _, failure := range v.failures {
		out.Items[failure.Row] = batch.Value{}
	}
	return out, v.failures
}

// Truths is [Evaluator.Values] converted by [batch.Value.Truth].
func (v *Evaluator) Truths(t *batch.Table, rows []int32) (*batch.Bools, []batch.Failure) {
	values, _ := v.Values(t, rows)
	truths := v.asTruths(t, values, rows)
	return truths, v.failures
}

func (v *Evaluator) asTruths(t *batch.Table, values batch.Vector, rows []int32) *batch.Bools {
	if truths, ok := values.(*batch.Bools); ok {
		return truths
	}
	out := t.NewBools()
	for _, i := range rows {
		truth, err := values.At(i).Truth()
		out.Set(i, v.orNull(t, i, truth, err))
	}
	return out
}

// orNull returns the result for a row, or notes its error and returns null.
func (v *Evaluator) orNull(t *batch.Table, row int32, result batch.Value, err error) batch.Value {
	if err == nil {
		return result
	}
	if clash, ok := errors.AsType[*typeClash](err); ok && t.ShapeAt(row).Fixed {
		err = &batch.Mistake{Text: clash.Error()}
	}
	v.failures = append(v.failures, batch.Failure{Row: row, Err: batch.UsedAs(batch.Calculated, err)})
	return batch.Value{}
}
