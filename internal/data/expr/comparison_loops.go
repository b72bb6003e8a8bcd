package expr

import (
	"cmp"
	"math"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
)

func (c *comparison) loop(t *batch.Table, arguments []batch.Vector, rows []int32) (batch.Vector, []int32) {
	x, y := arguments[0], arguments[1]
	if _, ok := constantOf(x); ok {
		mirror := comparison{results: [3]batch.Truth{c.results[greater], c.results[equal], c.results[less]}}
		mirror.refusesNumbers = c.refusesNumbers
		return mirror.choose(t, y, x, rows)
	}
	return c.choose(t, x, y, rows)
}

// choose takes any constant on the right.
func (c *comparison) choose(t *batch.Table, x, y batch.Vector, rows []int32) (batch.Vector, []int32) {
	_, isConstant := constantOf(y)
	text, isText := constantText(y)
	switch left, right := usualKind(x, rows), usualKind(y, rows); {
	case isConstant && right == batch.Null && c.isEquality() && !c.refusesNumbers:
		return c.withNull(t, x, rows), nil
	case left == batch.Time || right == batch.Time:
		return c.times(t, x, y, rows)
	case isText && c.isEquality() && batch.IsASCII(text):
		return c.equalToASCII(t, t.AsCells(x, rows), text, rows)
	case left == batch.Text && right.IsText(), right == batch.Text:
		return c.texts(t, t.AsCells(x, rows), t.AsCells(y, rows), rows)
	case c.isEquality() && holdsMixed(y, rows) && holdsMixed(x, rows): // those are equal as text
		return c.texts(t, t.AsCells(x, rows), t.AsCells(y, rows), rows)
	case left.IsNumber() || left == batch.Mixed:
		return c.numbers(t, t.AsNumbers(x, rows), t.AsNumbers(y, rows), rows)
	}
	return nil, rows
}

func (c *comparison) withNull(t *batch.Table, x batch.Vector, rows []int32) *batch.Bools {
	present := t.Present(x, rows)
	if c.results[equal] == batch.True {
		return negated(t, present, rows)
	}
	return present
}

// orderOf is [cmp.Compare] with no branch to mispredict.
func orderOf(a, b int64) int { return int(batch.TruthOf(a > b)) - int(batch.TruthOf(a < b)) }

func (c *comparison) numbers(t *batch.Table, x, y *batch.Numbers, rows []int32) (batch.Vector, []int32) {
	out, rest := t.NewBools(), noRows(t)
	for _, i := range rows {
		a, b, form := x.Bits[i], y.Bits[i], max(x.Forms[i], y.Forms[i])
		if form.IsExact() && x.Forms[i] != y.Forms[i] {
			a, b, form = batch.Align(a, x.Forms[i], b, y.Forms[i])
		}
		if form.IsExact() {
			out.Truths[i] = c.of(orderOf(a, b))
			continue
		}
		if form == batch.FloatForm {
			f, g := batch.FloatOf(a, x.Forms[i]), batch.FloatOf(b, y.Forms[i])
			if math.Abs(f) < batch.MaxFloatInt {
				out.Truths[i] = c.of(cmp.Compare(f, g))
				continue
			}
		}
		rest = append(rest, i)
	}
	return out, rest
}

func (c *comparison) texts(t *batch.Table, x, y *batch.Cells, rows []int32) (batch.Vector, []int32) {
	out, rest := t.NewBools(), noRows(t)
	for _, i := range rows {
		a, b := x.Kinds[i], y.Kinds[i]
		if joins(a, b) || c.isEquality() && a.IsText() && b.IsText() {
			out.Truths[i] = c.of(strings.Compare(batch.Compose(x.Texts[i]), batch.Compose(y.Texts[i])))
		} else {
			rest = append(rest, i)
		}
	}
	return out, rest
}

// equalToASCII is the commonest filter of all.
func (c *comparison) equalToASCII(t *batch.Table, x *batch.Cells, text string, rows []int32) (batch.Vector, []int32) {
	out, rest := t.NewBools(), noRows(t)
	for _, i := range rows {
		cell, kind := x.Texts[i], x.Kinds[i]
		// A few characters compose to ASCII ones, which are shorter.
		if !kind.IsText() || len(cell) > len(text) && !batch.IsASCII(cell) {
			rest = append(rest, i)
			continue
		}
		same := cell == text
		out.Truths[i] = c.ofEquality(same)
		if !same && c.nearMiss.warn != nil && kind == batch.Text && resembles(cell, text) {
			c.nearMiss.report(text)
		}
	}
	return out, rest
}

func (c *comparison) times(t *batch.Table, x, y batch.Vector, rows []int32) (batch.Vector, []int32) {
	if bound, ok := constantOf(y); ok {
		return c.timesTo(t, x, bound, rows)
	}
	first, second := asTimes(t, x, rows, false), asTimes(t, y, rows, false)
	out, rest := t.NewBools(), noRows(t)
	for _, i := range rows {
		if a, b := first.At(i), second.At(i); a.Kind == batch.Time && b.Kind == batch.Time {
			out.Truths[i] = c.of(batch.CompareTimes(a, b))
		} else {
			rest = append(rest, i)
		}
	}
	return out, rest
}

func (c *comparison) timesTo(t *batch.Table, x batch.Vector, y batch.Value, rows []int32) (batch.Vector, []int32) {
	bound, err := y.AsTime()
	if err != nil {
		return nil, rows
	}
	boundSeconds, boundNanos := bound.Seconds()
	times := asTimes(t, x, rows, y.Kind == batch.Time) // text meets text as text
	out, rest := t.NewBools(), noRows(t)
	for _, i := range rows {
		v := times.At(i)
		seconds, nanos := v.Seconds()
		if seconds == boundSeconds {
			seconds += nanos - boundNanos
		}
		out.Truths[i] = c.of(orderOf(seconds, boundSeconds))
		if v.Kind != batch.Time {
			rest = append(rest, i)
		}
	}
	return out, rest
}
