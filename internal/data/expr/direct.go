package expr

import "github.com/millrace/millrace/internal/data/batch"

// The definitions that are given to this file allocate nothing for a usual value, so their loops just call them.

// A conversion defines a function of its first argument whose result is a number or a date.
type conversion func(batch.Value) (batch.Value, error)

func (f conversion) toNumbers() *function {
	return &function{call: ofOne(f), loop: func(t *batch.Table, in []batch.Vector, rows []int32) (batch.Vector, []int32) {
		out := t.NewNumbers()
		return out, f.fill(out, in[0], rows, noRows(t))
	}}
}

func (f conversion) toTimes() *function {
	return &function{call: ofOne(f), loop: func(t *batch.Table, in []batch.Vector, rows []int32) (batch.Vector, []int32) {
		out := t.NewTimes(batch.Time)
		return out, f.fill(out, in[0], rows, noRows(t))
	}}
}

func (f conversion) fill(out settable, in batch.Vector, rows, rest []int32) []int32 {
	for _, i := range rows {
		v, err := f(in.At(i))
		if err != nil || !out.Set(i, v) {
			rest = append(rest, i)
		}
	}
	return rest
}

// A writer defines a function of its first and its last argument whose result is null, or text that may lie in space.
type writer func(space *batch.Space, first, last batch.Value) (batch.Value, error)

func (w writer) function() *function { return &function{call: w.call, loop: w.loop} }

func (w writer) call(v []batch.Value) (batch.Value, error) {
	return w(new(batch.Space), v[0], v[len(v)-1])
}

func (w writer) loop(t *batch.Table, arguments []batch.Vector, rows []int32) (batch.Vector, []int32) {
	out, rest := t.NewCells(), noRows(t)
	first, last := arguments[0], arguments[len(arguments)-1]
	for _, i := range rows {
		v, err := w(&t.Scratch.Space, first.At(i), last.At(i))
		if err != nil {
			rest = append(rest, i)
			continue
		}
		out.Texts[i], out.Kinds[i] = v.S, v.Kind
	}
	return out, rest
}

// textOf is [batch.Value.String], with space for a value that has no text yet.
func textOf(space *batch.Space, v batch.Value) string {
	if v.S != "" {
		return v.S
	}
	return space.Spell(v)
}
