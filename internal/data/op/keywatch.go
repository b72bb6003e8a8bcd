package op

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/millrace/millrace/internal/data/batch"
)

// A KeyWatch warns of a stage's key column that has both numbers and text that spells one, since 7 and "7" are two keys.
type KeyWatch struct{ columns []*watchedKey }

type watchedKey struct {
	name, cure string
	seen       atomic.Uint32
}

const (
	seenNumber = 1 << iota
	seenQuotedNumber
	seenBoth = seenNumber | seenQuotedNumber
)

// WatchKeys takes a stage, its columns if they are known, and the stages before it. It returns nil
// unless a key may mix the two, so an input whose columns have one type each pays nothing.
func (p *Planner) WatchKeys(stage Stage, in *batch.Shape, earlier []Stage) *KeyWatch {
	w := new(KeyWatch)
	for _, name := range keyColumns(stage) {
		atSource, slot := NameAtSource(earlier, name), -1
		if p.Sample != nil {
			slot = p.Sample.Index(atSource)
		}
		declared := p.Hints != nil && p.Hints.Declares(atSource)
		switch isAsRead := in != nil && slot >= 0 && !Computes(earlier, name); {
		case in != nil && p.Sample != nil && hasOneType(p.Sample, slot), isAsRead && declared:
		case isAsRead && p.Hints != nil:
			w.columns = append(w.columns, &watchedKey{name: name, cure: batch.SetType(atSource, "string").Phrase})
		default:
			w.columns = append(w.columns, &watchedKey{name: name, cure: "first add " + batch.SetToText(name)})
		}
	}
	if len(w.columns) == 0 {
		return nil
	}
	return w
}

func hasOneType(sample *batch.Shape, slot int) bool {
	t := sample.TypeAt(slot)
	return sample.Fixed && (t == nil || !t.Loose && t.Class != batch.JSONClass)
}

// keyColumns leaves out those of a lookup and a join, which match a number with its text.
func keyColumns(stage Stage) []string {
	switch s := stage.(type) {
	case *Dedupe:
		return s.Columns
	case *Aggregate:
		return withDistinct(s.by, s.values)
	case *Windowed:
		return withDistinct(s.by, s.values)
	case *Over:
		return withDistinct(s.By, s.Values)
	case *Top:
		return s.By
	}
	return nil
}

func withDistinct(names []string, values []Value) []string {
	for _, v := range values {
		if v.Measure != distinctOf {
			continue
		}
		if name, isColumn := v.Arguments[0].Column(); isColumn && !slices.Contains(names, name) {
			names = append(slices.Clip(names), name)
		}
	}
	return names
}

// Before returns take, with a look at each table first.
func (w *KeyWatch) Before(take Emit, warn func(string)) Emit {
	if w == nil {
		return take
	}
	refs := make([]*batch.Ref, len(w.columns))
	for n, key := range w.columns {
		refs[n] = batch.NewRef(key.name)
	}
	return func(t *batch.Table) error {
		for n, key := range w.columns {
			values, _ := refs[n].In(t, t.Rows) // the stage reports that
			key.look(t, values, warn)
		}
		return take(t)
	}
}

func (k *watchedKey) look(t *batch.Table, values batch.Vector, warn func(string)) {
	known := k.seen.Load()
	if known == seenBoth || len(t.Rows) == 0 {
		return
	}
	found := known | numbersIn(t, values, known&seenQuotedNumber == 0)
	if found == known {
		return
	}
	if before := k.seen.Or(found); before != seenBoth && before|found == seenBoth {
		warn(fmt.Sprintf(`%q holds both numbers and numbers in quotes, and 7 and "7" are two keys; to make them one, %s`, k.name, k.cure))
	}
}

func numbersIn(t *batch.Table, values batch.Vector, readsText bool) (seen uint32) {
	switch values.(type) {
	case *batch.Numbers, *batch.Numerals: // which are not worth spelling
		if slices.ContainsFunc(t.Rows, func(i int32) bool { return values.At(i).IsNumber() }) {
			return seenNumber
		}
		return 0
	}
	cells := t.AsCells(values, t.Rows)
	for _, i := range t.Rows {
		kind, text := cells.Kinds[i], cells.Texts[i]
		if kind == batch.Document {
			held := batch.Spelt(kind, text)
			kind, text = held.Kind, held.S
		}
		switch {
		case kind.IsNumber():
			seen |= seenNumber
		case readsText && kind == batch.Text && text != "" && text[0] <= '9' && batch.IsNumeral(text):
			seen, readsText = seen|seenQuotedNumber, false
		}
	}
	return seen
}
