package op

import (
	"encoding/binary"

	"github.com/millrace/millrace/internal/data/batch"
)

// A Flatten makes columns of the members of nested objects, such as address_city. Lists and empty objects stay as they are.
type Flatten struct {
	Separator string
	origins   *origins
}

// NewFlatten joins the names of an object and a member with a separator.
func NewFlatten(separator string) Flatten { return Flatten{separator, new(origins)} }

// Plan implements [Stage].
func (Flatten) Plan(*Planner, *batch.Shape) (*batch.Shape, error) { return nil, nil }

// Bind implements [Stage].
func (f Flatten) Bind(o Outlet) Emit {
	x := &flattener{Flatten: f, maker: maker{Outlet: o}}
	return func(t *batch.Table) error {
		if err := t.Walk(func(i int32) error { return x.flatten(t, i) }, x.addBad); err != nil {
			return err
		}
		return x.emit(t.More)
	}
}

// A flattener works on one goroutine.
type flattener struct {
	Flatten
	maker
	in, out batch.Row
	path    []byte
	// names has those of the row's file and its new columns, each after its length, and with each column
	// the length of its object's name. shapes has one for each such list.
	names  []byte
	shapes map[string]*batch.Shape
}

func (x *flattener) flatten(t *batch.Table, row int32) error {
	t.Row(row, &x.in)
	x.names, x.out.Values = appendName(x.names[:0], []byte(x.in.Shape.File)), x.out.Values[:0]
	for slot, v := range x.in.Values {
		x.path = append(x.path[:0], x.in.Shape.Names[slot]...)
		x.visit(v, 0)
	}
	x.out.Line, x.out.Shape = x.in.Line, x.shapes[string(x.names)]
	if x.out.Shape == nil {
		if err := x.addShape(); err != nil {
			return err
		}
	}
	return x.add(&x.out, t.Rank(row))
}

func appendName(dst, name []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(name))), name...)
}

func (x *flattener) visit(v batch.Value, objectLength int) {
	if !v.IsObject() || v.S == "{}" {
		x.names = binary.AppendUvarint(appendName(x.names, x.path), uint64(objectLength))
		x.out.Values = append(x.out.Values, v)
		return
	}
	outer := len(x.path)
	for key, member := range v.Members {
		x.path = append(append(x.path[:outer], x.Separator...), key...)
		x.visit(member, outer)
	}
}

func (x *flattener) addShape() error {
	list := string(x.names)
	var names []string
	for rest := list; rest != ""; {
		size, after := batch.Uvarint(rest)
		names, rest = append(names, after[:size]), after[size:]
		if isColumn := len(names) > 1; isColumn {
			var objectLength uint64
			objectLength, rest = batch.Uvarint(rest)
			x.origins.note(after[:size], int(objectLength))
		}
	}
	shape, taken := &batch.Shape{File: names[0], Names: names[1:]}, map[string]bool{}
	for _, name := range shape.Names {
		if taken[name] {
			return batch.Mistakef("there would be two columns named %q; set another separator, as in "+
				"flatten: {separator: __}, or rename one of the columns first", name)
		}
		taken[name] = true
	}
	if x.shapes == nil || len(x.shapes) == batch.MaxShapes {
		x.shapes = map[string]*batch.Shape{}
	}
	x.shapes[list], x.out.Shape = shape, shape
	return nil
}
