package batch

import (
	"slices"
)

// AsCells returns the spellings of a vector's values at some rows.
func (t *Table) AsCells(v Vector, rows []int32) *Cells { return t.Scratch.AsCells(v, t.Len(), rows) }

// AsCells is [Table.AsCells] for a vector of a length.
func (s *Scratch) AsCells(v Vector, length int, rows []int32) *Cells {
	space := &s.Space
	switch v := v.(type) {
	case *Cells:
		return v
	case *Numerals:
		return v.spelt()
	case *Constant:
		if len(v.cells.Texts) < length {
			v.cells.Texts = slices.Repeat([]string{v.Value.String()}, 2*length)
			v.cells.Kinds = slices.Repeat([]Kind{v.Value.Kind}, 2*length)
		}
		return &v.cells
	case *Numbers:
		out := s.NewCells(length)
		for _, i := range rows {
			start, form := len(*space), v.Forms[i]
			if form != NullForm {
				*space = appendNumber(*space, v.Bits[i], form)
			}
			out.Texts[i], out.Kinds[i] = space.From(start), form.kind()
		}
		return out
	}
	out := s.NewCells(length)
	for _, i := range rows {
		out.Set(i, v.At(i), space)
	}
	return out
}

// AsNumbers converts the numbers, Numerals and Mixed cells at some rows. Any
// other value but null has the [OtherForm] there, and so has a cell that does not convert.
func (t *Table) AsNumbers(v Vector, rows []int32) *Numbers {
	switch v := v.(type) {
	case *Numbers:
		return v
	case *Constant:
		if len(v.numbers.Bits) < t.Len() {
			bits, form := numberOf(v.Value)
			v.numbers = Numbers{slices.Repeat([]int64{bits}, 2*t.Len()), slices.Repeat([]Form{form}, 2*t.Len())}
		}
		return &v.numbers
	case *Cells:
		if !v.covers(rows) {
			v.conversion = conversion{t.NewNumbers(), rows}
			v.numbers.parse(v, rows)
		}
		return v.numbers
	case *Numerals:
		if !v.covers(rows) {
			v.conversion = conversion{t.NewNumbers(), rows}
			if others := v.cuts.parse(v.numbers, rows, t.Scratch.NewRows(len(rows))); len(others) > 0 {
				v.numbers.parse(v.spelt(), others)
			}
		}
		return v.numbers
	}
	out := t.NewNumbers()
	for _, i := range rows {
		out.Bits[i], out.Forms[i] = numberOf(v.At(i))
	}
	return out
}

func (n *Numbers) parse(cells *Cells, rows []int32) {
	texts := cells.Texts[:len(n.Bits)]
	kinds, bits, forms := cells.Kinds[:len(texts)], n.Bits[:len(texts)], n.Forms[:len(texts)]
	for _, i := range rows {
		if text := texts[i]; kinds[i] == Numeral || kinds[i] == Int {
			if len(text) == 1 && text[0]-'0' <= 9 {
				bits[i], forms[i] = int64(text[0]-'0'), 0
				continue
			}
			if units, decimals := shortDigits(text); uint(decimals) <= exactDecimals {
				bits[i], forms[i] = units, Form(decimals)
				continue
			}
		}
		bits[i], forms[i] = numberOf(cells.At(i))
	}
}

func numberOf(v Value) (int64, Form) {
	if v.Kind == Numeral || v.Kind == Mixed {
		if n, err := v.Number(); err == nil {
			v = n
		}
	}
	return v.Bits()
}

// Present tells at some rows whether a vector's value is other than null.
func (t *Table) Present(v Vector, rows []int32) *Bools {
	out := t.NewBools()
	if cells, ok := CellsOf(v); ok {
		for _, i := range rows {
			out.Truths[i] = TruthOf(cells.Kinds[i] != Null && (cells.Kinds[i] != Document || cells.At(i).Kind != Null))
		}
		return out
	}
	for _, i := range rows {
		out.Truths[i] = TruthOf(v.At(i).Kind != Null)
	}
	return out
}

// Split parts rows into those that have a truth and the others.
func (t *Table) Split(rows []int32, b *Bools, want Truth) (having, others []int32) {
	having, others = t.Scratch.NewRows(len(rows))[:len(rows)], t.Scratch.NewRows(len(rows))[:len(rows)]
	n := 0
	for seen, i := range rows {
		having[n], others[seen-n] = i, i
		n += int(TruthOf(b.Truths[i] == want)) // a branch here would often be mispredicted
	}
	return having[:n], others[:len(rows)-n]
}
