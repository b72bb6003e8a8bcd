package op

import (
	"errors"

	"github.com/millrace/millrace/internal/data/batch"
)

// A Check makes a bad row of one for which a test is not true. The test's name is the reason.
type Check struct{ NamedExprs }

// Plan implements [Stage].
func (c Check) Plan(p *Planner, in *batch.Shape) (*batch.Shape, error) {
	for _, e := range c.Exprs {
		if err := p.needFor(in, e); err != nil {
			return nil, err
		}
	}
	return in, nil
}

// Bind implements [Stage].
func (c Check) Bind(o Outlet) Emit {
	tests := c.bindAll(o)
	return func(r *batch.Row) error {
		for i, test := range tests {
			switch v, err := test.Truth(r); {
			case err != nil:
				return o.Reject(r, err)
			case !v.IsTrue():
				return o.Reject(r, errors.New(c.Names[i]))
			}
		}
		return o.Next(r)
	}
}

// BindBlock implements [BlockStage].
func (c Check) BindBlock(o Outlet) func(*batch.Block) bool {
	tests := make([]func(*batch.Block) bool, len(c.Exprs))
	for i, e := range c.Exprs {
		tests[i] = Filter{e}.BindBlock(o)
	}
	return func(b *batch.Block) bool {
		all := len(b.Rows)
		for _, test := range tests {
			if !test(b) || len(b.Rows) < all {
				return false
			}
		}
		return true
	}
}
