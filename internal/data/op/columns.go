package op

import (
	"slices"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
)

// withColumn returns a shape that has the column, and its slot.
func withColumn(in *batch.Shape, name string) (*batch.Shape, int) {
	if slot := in.Index(name); slot >= 0 {
		return in, slot
	}
	return in.With(append(slices.Clip(in.Names), name)), len(in.Names)
}

// A placement says where a new value goes, and the row's shape from then on.
type placement struct {
	shape *batch.Shape
	slot  int
}

func (p placement) put(r *batch.Row, v batch.Value) {
	r.Shape = p.shape
	if p.slot < len(r.Values) {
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

func writeStrings(e *codec.Encoder, list []string) {
	e.WriteLen(len(list))
	for _, s := range list {
		e.WriteString(s)
	}
}

func readStrings(d *codec.Decoder) []string {
	var list []string
	for range d.ReadLen(1) {
		list = append(list, d.ReadString())
	}
	return list
}
