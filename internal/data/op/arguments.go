package op

import (
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/expr"
)

// A Value is one result column of an aggregate or an over.
type Value struct {
	Name    string
	Measure Measure
	// Arguments has none for count(), and two for corr.
	Arguments []*expr.Expr
	// Fraction is that of a quantile: an exact number from 0 to 1.
	Fraction batch.Value

	watch *offsetWatch // nil but for min and max of a column
}

func (v *Value) plan(p *Planner, in *batch.Shape) error {
	for _, argument := range v.Arguments {
		if name, ok := argument.Column(); ok && v.Measure.orders() {
			p.wantNumbers(name)
			v.watch = p.watchOffsets(name)
		}
		if err := p.needFor(in, argument); err != nil {
			return err
		}
	}
	return nil
}

func argumentsOf(values []Value) (all []*expr.Expr) {
	for _, v := range values {
		all = append(all, v.Arguments...)
	}
	return all
}

// An argumentReader works out the arguments of values. It is for one goroutine.
type argumentReader struct {
	Outlet
	values     []Value
	evaluators [][]*expr.Evaluator
	failures   []batch.Failure
}

func newArgumentReader(values []Value, o Outlet) *argumentReader {
	r := &argumentReader{Outlet: o, values: values, evaluators: make([][]*expr.Evaluator, len(values))}
	for n, v := range values {
		for _, argument := range v.Arguments {
			r.evaluators[n] = append(r.evaluators[n], argument.Bind(o.Warn))
		}
	}
	return r
}

// read rejects the rows that fail.
func (r *argumentReader) read(t *batch.Table, into []argument) error {
	r.failures = r.failures[:0]
	for n, v := range r.values {
		switch evaluators := r.evaluators[n]; {
		case v.Measure == corrOf:
			x, y := r.prepare(t, stddevOf, evaluators[0]), r.prepare(t, stddevOf, evaluators[1])
			into[n] = argument{values: pairsOf(t, x, y)}
		case len(evaluators) > 0:
			into[n] = r.prepare(t, v.Measure, evaluators[0])
			v.watch.look(into[n].values, t.Rows, r.Warn)
		}
	}
	return r.Reject(t, r.failures)
}

func (r *argumentReader) prepare(t *batch.Table, m Measure, evaluator *expr.Evaluator) (a argument) {
	values, failures := evaluator.Values(t, t.Rows)
	a, r.failures = m.prepare(t, values, append(r.failures, failures...))
	return a
}
