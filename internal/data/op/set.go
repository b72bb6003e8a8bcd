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

func (n NamedExprs) bindAll(o Outlet) []expr.Func {
	funcs := make([]expr.Func, len(n.Exprs))
	for i, e := range n.Exprs {
		funcs[i] = e.Bind(o.Warn)
	}
	return funcs
}

// Plan implements [Stage].
func (s Set) Plan(p *Planner, in *batch.Shape) (*batch.Shape, error) {
	for i := 0; i < len(s.Names) && in != nil; i++ {
		if err := p.needFor(in, s.Exprs[i]); err != nil {
			return nil, err
		}
		in, _ = withColumn(in, s.Names[i])
	}
	return in, nil
}

// Bind implements [Stage].
func (s Set) Bind(o Outlet) Emit {
	funcs, places, out := s.bindAll(o), placements(s.Names...), new(batch.Row)
	return func(r *batch.Row) error {
		all, _ := places.Get(r.Shape)
		copyRow(out, r)
		for i, f := range funcs {
			v, err := f(out)
			if err != nil {
				return o.Reject(r, err)
			}
			all[i].put(out, v)
		}
		return o.Next(out)
	}
}

// BindBlock implements [BlockStage].
func (s Set) BindBlock(o Outlet) func(*batch.Block) bool {
	vectors, places := make([]expr.Vector, len(s.Exprs)), placements(s.Names...)
	for i, e := range s.Exprs {
		vectors[i] = e.BindVector(o.Warn)
	}
	return func(b *batch.Block) bool {
		all, _ := places.Get(b.Shape)
		for i, vector := range vectors {
			column := vector(b)
			if column == nil {
				return false
			}
			b.Set(all[i].shape, all[i].slot, column)
		}
		return true
	}
}
