package expr

import (
	"strings"

	"github.com/expr-lang/expr/conf"

	"github.com/millrace/millrace/internal/data/batch"
)

// textKind returns the kind of what a function on text makes of a value. The text of a null stays empty.
func textKind(of batch.Kind) batch.Kind {
	if of == batch.Null {
		return batch.Null
	}
	return batch.Text
}

func mapTexts(t *batch.Table, v batch.Vector, rows []int32, f func(string) string) *batch.Cells {
	in, out := t.AsCells(v, rows), t.NewCells()
	for _, i := range rows {
		out.Texts[i], out.Kinds[i] = f(in.Texts[i]), textKind(in.Kinds[i])
	}
	return out
}

func testTexts(t *batch.Table, v batch.Vector, rows []int32, test func(string) bool) *batch.Bools {
	in, out := t.AsCells(v, rows), t.NewBools()
	for _, i := range rows {
		out.Truths[i] = batch.Unknown
		if in.Kinds[i] != batch.Null {
			out.Truths[i] = batch.TruthOf(test(in.Texts[i]))
		}
	}
	return out
}

func (test textPredicate) loop(t *batch.Table, arguments []batch.Vector, rows []int32) (batch.Vector, []int32) {
	part, ok := constantText(arguments[1])
	if !ok {
		return nil, rows
	}
	part = batch.Compose(part)
	return testTexts(t, arguments[0], rows, func(s string) bool { return test(batch.Compose(s), part) }), nil
}

func affixLoop(has func(s, affix string) bool) loop {
	return func(t *batch.Table, arguments []batch.Vector, rows []int32) (batch.Vector, []int32) {
		affix, ok := constantText(arguments[1])
		if !ok {
			return nil, rows
		}
		return testTexts(t, arguments[0], rows, func(s string) bool { return has(s, affix) }), nil
	}
}

func stringLoop(t *batch.Table, arguments []batch.Vector, rows []int32) (batch.Vector, []int32) {
	return mapTexts(t, arguments[0], rows, func(s string) string { return s }), nil
}

func trimLoop(t *batch.Table, arguments []batch.Vector, rows []int32) (batch.Vector, []int32) {
	if len(arguments) == 1 {
		return mapTexts(t, arguments[0], rows, strings.TrimSpace), nil
	}
	return trimSetLoop(t, arguments, rows)
}

var trimSetLoop = cutLoop(strings.Trim)

func cutLoop(cut func(s, part string) string) loop {
	return func(t *batch.Table, arguments []batch.Vector, rows []int32) (batch.Vector, []int32) {
		part, ok := constantText(arguments[len(arguments)-1])
		if !ok || len(arguments) != 2 {
			return nil, rows
		}
		return mapTexts(t, arguments[0], rows, func(s string) string { return cut(s, part) }), nil
	}
}

func lengthLoop(t *batch.Table, arguments []batch.Vector, rows []int32) (batch.Vector, []int32) {
	in, out, rest := t.AsCells(arguments[0], rows), t.NewNumbers(), noRows(t)
	for _, i := range rows {
		switch in.Kinds[i] {
		case batch.Null:
			out.Forms[i] = batch.NullForm
		case batch.Nested:
			rest = append(rest, i)
		default:
			out.Bits[i], out.Forms[i] = countCharacters(in.Texts[i]), 0
		}
	}
	return out, rest
}

func sliceLoop(t *batch.Table, arguments []batch.Vector, rows []int32) (batch.Vector, []int32) {
	from, to := t.AsNumbers(arguments[1], rows), t.AsNumbers(arguments[2], rows)
	in, out, rest := t.AsCells(arguments[0], rows), t.NewCells(), noRows(t)
	for _, i := range rows {
		if in.Kinds[i] == batch.Nested || from.Forms[i] != 0 || to.Forms[i] != 0 {
			rest = append(rest, i)
			continue
		}
		out.Texts[i], out.Kinds[i] = sliceText(in.Texts[i], from.Bits[i], to.Bits[i]), textKind(in.Kinds[i])
	}
	return out, rest
}

func joinLoop(t *batch.Table, arguments []batch.Vector, rows []int32) (batch.Vector, []int32) {
	x, y := t.AsCells(arguments[0], rows), t.AsCells(arguments[1], rows)
	out, rest, space := t.NewCells(), noRows(t), t.Scratch.Space
	for _, i := range rows {
		if !joins(x.Kinds[i], y.Kinds[i]) {
			rest = append(rest, i)
			continue
		}
		start := len(space)
		space = append(space, x.Texts[i]...)
		space = append(space, y.Texts[i]...)
		out.Texts[i], out.Kinds[i] = space.From(start), batch.Text
	}
	t.Scratch.Space = space
	return out, rest
}

func replaceLoop(t *batch.Table, arguments []batch.Vector, rows []int32) (batch.Vector, []int32) {
	old, oldIsConstant := constantText(arguments[1])
	with, withIsConstant := constantText(arguments[2])
	if len(arguments) != 3 || !oldIsConstant || !withIsConstant || old == "" {
		return nil, rows
	}
	// A longer cell might grow past the limit that Expr's own replace enforces.
	longest := int(conf.DefaultMemoryBudget) / (2*len(with) + 1)
	in, out, rest := t.AsCells(arguments[0], rows), t.NewCells(), noRows(t)
	for _, i := range rows {
		if len(in.Texts[i]) >= longest {
			rest = append(rest, i)
			continue
		}
		out.Texts[i], out.Kinds[i] = replaceAll(&t.Scratch.Space, in.Texts[i], old, with), textKind(in.Kinds[i])
	}
	return out, rest
}

func replaceAll(space *batch.Space, s, old, with string) string {
	at := strings.Index(s, old)
	if at < 0 {
		return s
	}
	grown := *space
	start := len(grown)
	for ; at >= 0; at = strings.Index(s, old) {
		grown = append(grown, s[:at]...)
		grown = append(grown, with...)
		s = s[at+len(old):]
	}
	*space = append(grown, s...)
	return space.From(start)
}
