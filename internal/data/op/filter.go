package op

import (
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/expr"
)

// A Filter keeps the rows for which a test is true.
type Filter struct{ Test *expr.Expr }

// Plan implements [Stage].
func (f Filter) Plan(p *Planner, in *batch.Shape) (*batch.Shape, error) {
	return in, p.needFor(in, f.Test)
}

// Bind implements [Stage].
func (f Filter) Bind(o Outlet) Emit {
	test := f.Test.Bind(o.Warn)
	return func(t *batch.Table) error {
		truths, failures := test.Truths(t, t.Rows)
		if err := o.Reject(t, failures); err != nil {
			return err
		}
		t.Rows, _ = t.Split(t.Rows, truths, batch.True)
		return o.Next(t)
	}
}
