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
	drops bool
	// renamed has the new name of each column in uses, for a rename.
	renamed []string
}

// Select keeps the named columns, in that order.
func Select(names []string) Stage {
	project := func(in *batch.Shape, slots []int) (projection, error) {
		return projection{shape: &batch.Shape{Names: names, File: in.File, Fixed: true}, slots: slots}, nil
	}
	return reshape{uses: names, fixed: &batch.Shape{Names: names, Fixed: true}, project: project}
}

// Drop removes the named columns.
func Drop(names []string) Stage {
	return reshape{uses: names, drops: true, project: func(in *batch.Shape, dropped []int) (projection, error) {
		out := projection{shape: in.With(nil)}
		slices.Sort(dropped)
		for slot, name := range in.Names {
			if _, isDropped := slices.BinarySearch(dropped, slot); !isDropped {
				out.shape.Names, out.slots = append(out.shape.Names, name), append(out.slots, slot)
			}
		}
		return out, nil
	}}
}

// Rename gives each column of from the name that has its place in to.
func Rename(from, to []string) Stage {
	return reshape{uses: from, renamed: to, project: func(in *batch.Shape, renamed []int) (projection, error) {
		out, taken := projection{shape: in.With(slices.Clone(in.Names))}, map[string]bool{}
		for i, slot := range slices.Backward(renamed) {
			if slot >= 0 {
				out.shape.Names[slot] = to[i]
			}
		}
		for slot, name := range out.shape.Names {
			if taken[name] {
				return out, batch.Mistakef("there would be two columns named %q; drop or rename the other one", name)
			}
			taken[name], out.slots = true, append(out.slots, slot)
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
	out, err := s.project(in, slots)
	for _, slot := range out.slots {
		out.shape.Types = append(out.shape.Types, in.TypeAt(slot))
	}
	return out, err
}

func (s reshape) Plan(p *Planner, in *batch.Shape) (*batch.Shape, error) {
	if err := p.need(in, s.uses...); err != nil || in == nil {
		return s.fixed, err
	}
	out, err := s.projectionOf(in)
	return out.shape, err
}

func (s reshape) Bind(o Outlet) Emit {
	var old []batch.Column
	absent := new(batch.Constant)
	return newProjector(s.projectionOf, func(t *batch.Table, p projection) error {
		old, t.Columns = append(old[:0], t.Columns...), t.Columns[:0]
		for _, slot := range p.slots {
			if slot < 0 {
				t.Columns = append(t.Columns, absent)
			} else {
				t.Columns = append(t.Columns, old[slot])
			}
		}
		p.rename(t)
		return o.Next(t)
	}).take
}
