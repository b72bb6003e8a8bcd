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
	var failures []batch.Failure
	return func(t *batch.Table) error {
		for n, test := range tests {
			truths, failed := test.Truths(t, t.Rows)
			failures = append(failures[:0], failed...)
			_, untrue := t.Split(t.Rows, truths, batch.True)
			for _, i := range untrue {
				failures = append(failures, batch.Failure{Row: i, Err: errors.New(c.Names[n])})
			}
			if err := o.Reject(t, failures); err != nil {
				return err
			}
		}
		return o.Next(t)
	}
}
