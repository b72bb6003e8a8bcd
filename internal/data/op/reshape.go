package op

import (
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
)

// A reshape is a select, drop or rename stage.
type reshape struct {
	uses []string
	// project is given the slot of each column in uses, or -1.
	project func(in *batch.Shape, slots []int) (projection, error)
	// fixed is the shape that it gives whatever it gets, if there is one.
	fixed *batch.Shape
}

// A projection has, for each column of shape, its slot in the old row or -1.
type projection struct {
	shape *batch.Shape
	slots []int
}

// Select keeps the named columns, in that order.
func Select(names []string) Stage {
	project := func(in *batch.Shape, slots []int) (projection, error) {
		return projection{&batch.Shape{Names: names, File: in.File, Fixed: true}, slots}, nil
	}
	return reshape{uses: names, fixed: &batch.Shape{Names: names, Fixed: true}, project: project}
}

// Drop removes the named columns.
func Drop(names []string) Stage {
	return reshape{uses: names, project: func(in *batch.Shape, dropped []int) (projection, error) {
		out := projection{shape: in.With(nil)}
		for slot, name := range in.Names {
			if !slices.Contains(dropped, slot) {
				out.shape.Names, out.slots = append(out.shape.Names, name), append(out.slots, slot)
			}
		}
		return out, nil
	}}
}

// Rename gives each column of from the name that has its place in to.
func Rename(from, to []string) Stage {
	return reshape{uses: from, project: func(in *batch.Shape, renamed []int) (projection, error) {
		out := projection{shape: in.With(slices.Clone(in.Names))}
		for slot := range in.Names {
			if i := slices.Index(renamed, slot); i >= 0 {
				out.shape.Names[slot] = to[i]
			}
			out.slots = append(out.slots, slot)
		}
		for slot, name := range out.shape.Names {
			if slices.Contains(out.shape.Names[:slot], name) {
				return out, batch.Mistakef("there would be two columns named %q; drop or rename the other one", name)
			}
		}
		return out, nil
	}}
}

func (s reshape) projectionOf(in *batch.Shape) (_ projection, err error) {
	slots := make([]int, len(s.uses))
	for i, name := range s.uses {
		slots[i], err = in.Find(name)
		if err != nil {
			return projection{}, err
		}
	}
	return s.project(in, slots)
}

func (s reshape) Plan(p *Planner, in *batch.Shape) (*batch.Shape, error) {
	if err := p.need(in, s.uses...); err != nil || in == nil {
		return s.fixed, err
	}
	out, err := s.projectionOf(in)
	return out.shape, err
}

func (s reshape) Bind(o Outlet) Emit {
	projections, out := batch.Cache[projection]{Make: s.projectionOf}, new(batch.Row)
	return func(r *batch.Row) error {
		p, err := projections.Get(r.Shape)
		if err != nil {
			return o.Reject(r, err)
		}
		out.Shape, out.Line, out.Values = p.shape, r.Line, out.Values[:0]
		for _, slot := range p.slots {
			var v batch.Value
			if slot >= 0 {
				v = r.Values[slot]
			}
			out.Values = append(out.Values, v)
		}
		return o.Next(out)
	}
}
