package pipeline

import (
	"errors"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/expr"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

type filter struct{ test *expr.Expr }

func parseFilter(p *parser, n *yamlnode.Node) stage { return filter{p.expr(n, "filter")} }

func (f filter) plan(p *planner, in *batch.Shape) (*batch.Shape, error) {
	return in, p.needFor(in, f.test)
}

func (f filter) bind(o outlet) emit {
	test := f.test.Bind(o.warn)
	return func(r *batch.Row) error {
		switch v, err := test.Truth(r); {
		case err != nil:
			return o.reject(r, err)
		case v.IsTrue():
			return o.next(r)
		}
		return nil
	}
}

// namedExprs is a map from names to expressions, in the order written.
type namedExprs struct {
	names []string
	exprs []*expr.Expr
}

func (p *parser) namedExprs(n *yamlnode.Node, what string) (all namedExprs) {
	for _, field := range p.fields(n, what) {
		all.names, all.exprs = append(all.names, field.Key), append(all.exprs, p.expr(field.Value, what))
	}
	return all
}

func (n namedExprs) bindAll(o outlet) []expr.Func {
	funcs := make([]expr.Func, len(n.exprs))
	for i, e := range n.exprs {
		funcs[i] = e.Bind(o.warn)
	}
	return funcs
}

type check struct{ namedExprs }

func parseCheck(p *parser, n *yamlnode.Node) stage { return check{p.namedExprs(n, "check")} }

func (c check) plan(p *planner, in *batch.Shape) (*batch.Shape, error) {
	for _, e := range c.exprs {
		if err := p.needFor(in, e); err != nil {
			return nil, err
		}
	}
	return in, nil
}

func (c check) bind(o outlet) emit {
	tests := c.bindAll(o)
	return func(r *batch.Row) error {
		for i, test := range tests {
			switch v, err := test.Truth(r); {
			case err != nil:
				return o.reject(r, err)
			case !v.IsTrue():
				return o.reject(r, errors.New(c.names[i]))
			}
		}
		return o.next(r)
	}
}

type set struct{ namedExprs }

func parseSet(p *parser, n *yamlnode.Node) stage { return set{p.namedExprs(n, "set")} }

func (s set) plan(p *planner, in *batch.Shape) (*batch.Shape, error) {
	for i := 0; i < len(s.names) && in != nil; i++ {
		if err := p.needFor(in, s.exprs[i]); err != nil {
			return nil, err
		}
		in, _ = withColumn(in, s.names[i])
	}
	return in, nil
}

// A placement says where a new value goes, and the row's shape from then on.
type placement struct {
	shape *batch.Shape
	slot  int
}

func (p placement) put(r *batch.Row, v batch.Value) {
	if r.Shape = p.shape; p.slot < len(r.Values) {
		r.Values[p.slot] = v
	} else {
		r.Values = append(r.Values, v)
	}
}

// placements works out where columns that are set one after another go.
func placements(names ...string) *batch.Cache[[]placement] {
	return &batch.Cache[[]placement]{Make: func(shape *batch.Shape) ([]placement, error) {
		all := make([]placement, len(names))
		for i, name := range names {
			all[i].shape, all[i].slot = withColumn(shape, name)
			shape = all[i].shape
		}
		return all, nil
	}}
}

// copyRow makes to a copy of from that may be changed.
func copyRow(to, from *batch.Row) {
	to.Shape, to.Line, to.Values = from.Shape, from.Line, append(to.Values[:0], from.Values...)
}

func (s set) bind(o outlet) emit {
	funcs, places, out := s.bindAll(o), placements(s.names...), new(batch.Row)
	return func(r *batch.Row) error {
		all, _ := places.Get(r.Shape)
		copyRow(out, r)
		for i, f := range funcs {
			v, err := f(out)
			if err != nil {
				return o.reject(r, err)
			}
			all[i].put(out, v)
		}
		return o.next(out)
	}
}

type explode struct{ column string }

func parseExplode(p *parser, n *yamlnode.Node) stage { return explode{p.String(n, "explode")} }

func (e explode) plan(p *planner, in *batch.Shape) (*batch.Shape, error) {
	return in, p.need(in, e.column)
}

func (e explode) bind(o outlet) emit {
	slots, out := batch.Cache[int]{Make: func(s *batch.Shape) (int, error) { return s.Find(e.column) }}, new(batch.Row)
	return func(r *batch.Row) error {
		slot, err := slots.Get(r.Shape)
		switch {
		case err != nil:
			return o.reject(r, err)
		case slot < 0 || slices.Contains([]batch.Value{{}, batch.OfText("")}, r.Values[slot]):
			return nil
		case !r.Values[slot].IsList():
			return o.reject(r, &batch.Misfit{Value: r.Values[slot], Want: "a list", Column: r.Shape.Names[slot],
				Cure: "make one of it in a set stage first, with split or fromJSON"})
		}
		copyRow(out, r)
		for _, out.Values[slot] = range r.Values[slot].Members {
			if err := o.next(out); err != nil {
				return err
			}
		}
		return nil
	}
}
