package expr

import "github.com/millrace/millrace/internal/data/batch"

func isTemporal(kind batch.Kind) bool { return kind == batch.Time || kind == batch.Span }

// shift moves a date or a span forward if sign is 1, and back if it is -1.
func shift(v, by batch.Value, sign int64) (_ batch.Value, err error) {
	if v.Kind != batch.Span {
		v, err = v.AsTime()
	}
	if err != nil {
		return v, err
	}
	return v.Shift(by, sign)
}

func since(a, b batch.Value) (batch.Value, error) {
	to, err := a.AsTime()
	if err != nil {
		return to, err
	}
	from, err := b.AsTime()
	return to.Since(from), err
}

func stretch(span, factor batch.Value) (batch.Value, error) {
	n, err := factor.Number()
	if n.Kind == batch.Null {
		return n, err
	}
	return span.Times(n)
}

func asDate(v batch.Value) (batch.Value, error) {
	if v.Kind == batch.Null || v.Kind == batch.Time {
		v.S = ""
		return v, nil
	}
	return batch.ParseDate(v.String(), batch.EitherOrder)
}

func dateLoop(t *batch.Table, arguments []batch.Vector, rows []int32) (batch.Vector, []int32) {
	cells, ok := arguments[0].(*batch.Cells)
	if !ok {
		return nil, rows
	}
	out, rest := t.NewTimes(batch.Time), noRows(t)
	for _, i := range rows {
		v, isISO := batch.ParseISO(cells.Texts[i])
		out.Set(i, v)
		if !isISO && cells.Kinds[i] != batch.Null {
			rest = append(rest, i)
		}
	}
	return out, rest
}

// asTimes has the times among some values, if asked also those that text spells in ISO 8601. Other rows are null.
func asTimes(t *batch.Table, v batch.Vector, rows []int32, alsoText bool) *batch.Times {
	if times, ok := v.(*batch.Times); ok {
		return times
	}
	out := t.NewTimes(batch.Time)
	cells, isCells := v.(*batch.Cells)
	for _, i := range rows {
		if !isCells {
			out.Set(i, v.At(i))
			continue
		}
		kind := cells.Kinds[i]
		when, isISO := batch.ParseISO(cells.Texts[i])
		if !isISO || kind != batch.Time && (!alsoText || !kind.IsText()) {
			when = batch.Value{}
		}
		out.Set(i, when)
	}
	return out
}
