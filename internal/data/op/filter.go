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
	return func(r *batch.Row) error {
		switch v, err := test.Truth(r); {
		case err != nil:
			return o.Reject(r, err)
		case v.IsTrue():
			return o.Next(r)
		}
		return nil
	}
}

// BindBlock implements [BlockStage].
func (f Filter) BindBlock(o Outlet) func(*batch.Block) bool {
	test := f.Test.BindTest(o.Warn)
	return func(b *batch.Block) bool {
		truths := test(b)
		if truths != nil {
			b.Keep(truths)
		}
		return truths != nil
	}
}
