package op

import (
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/expr"
)

// A Set adds or replaces columns. Each expression sees the columns set before it.
type Set struct{ NamedExprs }

// NamedExprs is a map from names to expressions, in the order written.
type NamedExprs struct {
	Names []string
	Exprs []*expr.Expr
}

func (n NamedExprs) bindAll(o Outlet) []*expr.Evaluator {
	evaluators := make([]*expr.Evaluator, len(n.Exprs))
	for i, e := range n.Exprs {
		evaluators[i] = e.Bind(o.Warn)
	}
	return evaluators
}

// Plan implements [Stage].
func (s Set) Plan(p *Planner, in *batch.Shape) (*batch.Shape, error) {
	for i, e := range s.Exprs {
		if in == nil {
			p.watchFor(e, s.Names[:i])
			continue
		}
		if err := p.needFor(in, e); err != nil {
			return nil, err
		}
		in, _ = withColumn(in, s.Names[i])
	}
	return in, nil
}

// Bind implements [Stage].
func (s Set) Bind(o Outlet) Emit {
	evaluators, placers := s.bindAll(o), make([]*placer, len(s.Names))
	for n, name := range s.Names {
		placers[n] = newPlacer(name)
	}
	return func(t *batch.Table) error {
		out := t.Copy() // a bad row is shown as it came
		for n, evaluator := range evaluators {
			values, failures := evaluator.Values(out, out.Rows)
			if err := o.Reject(t, failures); err != nil {
				return err
			}
			out.Rows, out.Bad = t.Rows, t.Bad
			placers[n].put(out, values)
		}
		return o.Next(out)
	}
}
