package op

import (
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
)

// addedColumns are those of a second input but for its key, in order of first sight.
type addedColumns struct {
	name  string   // of the input, for messages
	names []string // before any prefix
	types []*batch.Type
	// The places of the names so far.
	exact, folded map[string]int
}

// sourcesOf returns the slot that a shape has for each of the columns, or -1. It takes in those that are new.
func (a *addedColumns) sourcesOf(shape *batch.Shape, key []string) (sources []int) {
	var keySlots []int
	for _, name := range key {
		keySlots = append(keySlots, shape.Index(name))
	}
	for slot, name := range shape.Names {
		if slices.Contains(keySlots, slot) {
			continue
		}
		place, known := a.exact[name]
		if !known {
			place, known = a.folded[batch.Fold(name)]
		}
		if !known || place < len(sources) && sources[place] >= 0 {
			place = a.add(name, shape.TypeAt(slot))
		}
		for len(sources) <= place {
			sources = append(sources, -1)
		}
		sources[place] = slot
	}
	return sources
}

func (a *addedColumns) add(name string, t *batch.Type) (place int) {
	if a.exact == nil {
		a.exact, a.folded = map[string]int{}, map[string]int{}
	}
	place, a.names, a.types = len(a.names), append(a.names, name), append(a.types, t)
	a.exact[name] = place
	if _, taken := a.folded[batch.Fold(name)]; !taken {
		a.folded[batch.Fold(name)] = place
	}
	return place
}

// after returns a shape with the columns at its end.
func (a *addedColumns) after(in *batch.Shape, prefix string) (projection, error) {
	names := slices.Clone(in.Names)
	for _, name := range a.names {
		name = prefix + name
		if in.Index(name) >= 0 {
			return projection{}, batch.Mistakef("both the rows and %s have a column %q; "+
				"set prefix, or drop or rename the column first", a.name, name)
		}
		names = append(names, name)
	}
	out := in.With(names)
	for slot := range in.Names {
		out.Types = append(out.Types, in.TypeAt(slot))
	}
	out.Types = append(out.Types, a.types...)
	return projection{shape: out}, nil
}

func appendCells(dst []byte, columns []*batch.Cells, slots []int, row int32) []byte {
	for _, slot := range slots {
		if slot < 0 {
			dst = batch.Pack(dst, batch.Null, "")
		} else {
			dst = batch.Pack(dst, columns[slot].Kinds[row], columns[slot].Texts[row])
		}
	}
	return dst
}
