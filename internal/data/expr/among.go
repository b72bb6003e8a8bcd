package expr

import (
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
)

// isIn looks among the items of a list or the keys of an object.
func isIn(v, collection batch.Value) (batch.Value, error) {
	if collection.Kind == batch.Null {
		return collection, nil
	}
	if collection.Kind != batch.Nested {
		return v, &batch.Misfit{Value: collection, Want: "a list", Cure: "to look within text, use contains"}
	}
	for key, item := range collection.Members {
		if collection.IsObject() {
			item = batch.OfText(key)
		}
		same, err := batch.Equal(v, item)
		if same || err != nil {
			return batch.OfBool(same), err
		}
	}
	return batch.OfBool(false), nil
}

// amongArguments returns `x in [a, b]` as a function of x, a and b, for one place in an expression.
func amongArguments() *function {
	return &function{call: isAmong, loop: new(constantList).loop}
}

func isAmong(v []batch.Value) (batch.Value, error) {
	for _, item := range v[1:] {
		same, err := batch.Equal(v[0], item)
		if same || err != nil {
			return batch.OfBool(same), err
		}
	}
	return batch.OfBool(false), nil
}

// A constantList speeds up a list whose items are all constant text, or all constant integers.
type constantList struct {
	// items are those that were read. A branch may give one constant for this table and another for the next.
	items    []batch.Vector
	texts    map[string]bool
	integers map[int64]bool

	allTexts, allIntegers bool
}

func (l *constantList) read(items []batch.Vector) {
	*l = constantList{slices.Clone(items), map[string]bool{}, map[int64]bool{}, true, true}
	for _, item := range items {
		v, _ := constantOf(item)
		l.allTexts = l.allTexts && v.Kind == batch.Text
		l.allIntegers = l.allIntegers && v.Kind == batch.Int
		l.texts[batch.Compose(v.S)], l.integers[v.Int()] = true, true
	}
}

func varies(v batch.Vector) bool {
	_, isConstant := constantOf(v)
	return !isConstant
}

func (l *constantList) loop(t *batch.Table, arguments []batch.Vector, rows []int32) (batch.Vector, []int32) {
	items := arguments[1:]
	if slices.ContainsFunc(items, varies) {
		return nil, rows
	}
	if !slices.Equal(items, l.items) {
		l.read(items)
	}
	switch {
	case l.allTexts:
		return l.findTexts(t, t.AsCells(arguments[0], rows), rows)
	case l.allIntegers:
		return l.findIntegers(t, t.AsNumbers(arguments[0], rows), rows)
	}
	return nil, rows
}

func (l *constantList) findTexts(t *batch.Table, in *batch.Cells, rows []int32) (batch.Vector, []int32) {
	out, rest := t.NewBools(), noRows(t)
	for _, i := range rows {
		if in.Kinds[i].IsText() {
			out.Truths[i] = batch.TruthOf(l.texts[batch.Compose(in.Texts[i])])
		} else {
			rest = append(rest, i)
		}
	}
	return out, rest
}

func (l *constantList) findIntegers(t *batch.Table, in *batch.Numbers, rows []int32) (batch.Vector, []int32) {
	out, rest := t.NewBools(), noRows(t)
	for _, i := range rows {
		if in.Forms[i] == 0 {
			out.Truths[i] = batch.TruthOf(l.integers[in.Bits[i]])
		} else {
			rest = append(rest, i)
		}
	}
	return out, rest
}
