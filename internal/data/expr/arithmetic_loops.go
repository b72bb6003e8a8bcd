package expr

import "github.com/millrace/millrace/internal/data/batch"

func addLoop(t *batch.Table, arguments []batch.Vector, rows []int32) (batch.Vector, []int32) {
	if joins(usualKind(arguments[0], rows), usualKind(arguments[1], rows)) {
		return joinLoop(t, arguments, rows)
	}
	return addition.loop(t, arguments, rows)
}

func (op *arithmetic) loop(t *batch.Table, arguments []batch.Vector, rows []int32) (batch.Vector, []int32) {
	if isTemporal(usualKind(arguments[0], rows[:1])) {
		return nil, rows
	}
	x, y := t.AsNumbers(arguments[0], rows), t.AsNumbers(arguments[1], rows)
	out, rest := t.NewNumbers(), noRows(t)
	for _, i := range op.usual(out, x, y, rows, noRows(t)) {
		out.Bits[i], out.Forms[i] = op.onBits(x.Bits[i], x.Forms[i], y.Bits[i], y.Forms[i])
		if out.Forms[i] == batch.OtherForm {
			rest = append(rest, i)
		}
	}
	return out, rest
}

func addUsual(out, x, y *batch.Numbers, rows, rest []int32) []int32 {
	for _, i := range rows {
		a, b, form := x.Bits[i], y.Bits[i], x.Forms[i]
		total := a + b
		out.Bits[i], out.Forms[i] = total, form
		if form != y.Forms[i] || !form.IsExact() || (total^a)&(total^b) < 0 {
			rest = append(rest, i)
		}
	}
	return rest
}

func subtractUsual(out, x, y *batch.Numbers, rows, rest []int32) []int32 {
	for _, i := range rows {
		a, b, form := x.Bits[i], y.Bits[i], x.Forms[i]
		difference := a - b
		out.Bits[i], out.Forms[i] = difference, form
		if form != y.Forms[i] || !form.IsExact() || (a^b)&(difference^a) < 0 {
			rest = append(rest, i)
		}
	}
	return rest
}

// multiplyUsual relies on a form that small being nothing but a scale.
func multiplyUsual(out, x, y *batch.Numbers, rows, rest []int32) []int32 {
	for _, i := range rows {
		a, b := x.Bits[i], y.Bits[i]
		scale := int(x.Forms[i]) + int(y.Forms[i])
		out.Bits[i], out.Forms[i] = a*b, batch.Form(scale)
		if scale > mostDecimals || a != int64(int32(a)) || b != int64(int32(b)) {
			rest = append(rest, i)
		}
	}
	return rest
}

func remainderUsual(out, x, y *batch.Numbers, rows, rest []int32) []int32 {
	for _, i := range rows {
		if form := x.Forms[i]; form == y.Forms[i] && form.IsExact() && y.Bits[i] != 0 {
			out.Bits[i], out.Forms[i] = x.Bits[i]%y.Bits[i], form
		} else {
			rest = append(rest, i)
		}
	}
	return rest
}

func divideLoop(t *batch.Table, arguments []batch.Vector, rows []int32) (batch.Vector, []int32) {
	x, y := t.AsNumbers(arguments[0], rows), t.AsNumbers(arguments[1], rows)
	out, rest := t.NewNumbers(), noRows(t)
	for _, i := range rows {
		form := max(x.Forms[i], y.Forms[i])
		if form <= batch.FloatForm {
			quotient := batch.FloatOf(x.Bits[i], x.Forms[i]) / batch.FloatOf(y.Bits[i], y.Forms[i])
			out.Bits[i], form = bitsOfFloat(quotient)
		}
		out.Forms[i] = form
		if form == batch.OtherForm {
			rest = append(rest, i)
		}
	}
	return out, rest
}

// numberLoop is the loop of a function of one number. F gives the [batch.OtherForm] for what it cannot do.
func numberLoop(f func(int64, batch.Form) (int64, batch.Form)) loop {
	return func(t *batch.Table, arguments []batch.Vector, rows []int32) (batch.Vector, []int32) {
		in, out, rest := t.AsNumbers(arguments[0], rows), t.NewNumbers(), noRows(t)
		for _, i := range rows {
			bits, form := in.Bits[i], in.Forms[i]
			if form <= batch.FloatForm {
				bits, form = f(bits, form)
			}
			out.Bits[i], out.Forms[i] = bits, form
			if form == batch.OtherForm {
				rest = append(rest, i)
			}
		}
		return out, rest
	}
}
