package batch

import "slices"

// A Block is some hundred rows of one shape, to be worked on column by column.
// A column is a slice with a value for each row; only the places that Rows
// lists mean anything. A cell that nothing asks for is never read.
type Block struct {
	Shape *Shape
	// Rows has the places of the rows that no stage has left out, in order.
	Rows []int32
	// Lines has the line of each row, and so the length of a column.
	Lines []int64
	// Read fills in a column of the input, at the places in Rows.
	Read func(slot int, column []Value)

	columns [][]Value // nil until read or set
	room    [][]Value
}

// Reset starts a block that has a row for each of Lines.
func (b *Block) Reset(shape *Shape) {
	b.Shape, b.Rows = shape, slices.Grow(b.Rows[:0], len(b.Lines))[:len(b.Lines)]
	for i := range b.Rows {
		b.Rows[i] = int32(i)
	}
	b.columns = slices.Grow(b.columns[:0], len(shape.Names))[:len(shape.Names)]
	clear(b.columns)
	for len(b.room) < len(b.columns) {
		b.room = append(b.room, nil)
	}
}

// Fit returns room for a column, which is that of old if it is large enough.
func (b *Block) Fit(old []Value) []Value { return slices.Grow(old[:0], len(b.Lines))[:len(b.Lines)] }

// Column returns the values in a slot.
func (b *Block) Column(slot int) []Value {
	if b.columns[slot] == nil {
		b.room[slot] = b.Fit(b.room[slot])
		b.columns[slot] = b.room[slot]
		b.Read(slot, b.columns[slot])
	}
	return b.columns[slot]
}

// Set replaces a column or adds one at the end, and gives the block the shape that has it.
func (b *Block) Set(shape *Shape, slot int, column []Value) {
	if b.Shape = shape; slot < len(b.columns) {
		b.columns[slot] = column
	} else {
		b.columns = append(b.columns, column)
	}
}

// Keep leaves out the rows for which truths is not true.
func (b *Block) Keep(truths []Value) {
	n := 0
	for _, i := range b.Rows {
		b.Rows[n] = i
		n += int(truths[i].bits & 1) // a branch here would often be mispredicted
	}
	b.Rows = b.Rows[:n]
}

// Each passes on the rows one by one, in r.
func (b *Block) Each(r *Row, next func(*Row) error) error {
	for slot := range b.columns {
		b.Column(slot)
	}
	r.Values = slices.Grow(r.Values[:0], len(b.columns))
	for _, i := range b.Rows {
		r.Shape, r.Line, r.Values = b.Shape, b.Lines[i], r.Values[:len(b.columns)]
		for slot, column := range b.columns {
			r.Values[slot] = column[i]
		}
		if err := next(r); err != nil {
			return err
		}
	}
	return nil
}

// A Quick is a number that a float holds exactly. Its Kind is Int or Float, or
// Null for any other value, which is then left to the general rules.
type Quick struct {
	F    float64
	Kind Kind
}

// MaxQuickInt is where floats begin to miss integers.
const MaxQuickInt = 1 << 53

// Quicks converts the numbers of a column, into the room of old if that is large enough.
func (b *Block) Quicks(old []Quick, column []Value) []Quick {
	out := slices.Grow(old[:0], len(column))[:len(column)]
	for _, i := range b.Rows {
		var q Quick
		switch v := &column[i]; {
		case v.Kind == Numeral && len(v.S) == 1 && v.S[0]-'0' <= 9:
			q = Quick{float64(v.S[0] - '0'), Int}
		case v.Kind == Numeral:
			if n, decimals := shortDigits(v.S); decimals == 0 {
				q = Quick{float64(n), Int}
			} else if decimals > 0 {
				q = Quick{float64(n) / pow10[decimals&15], Float}
			}
		case v.Kind == Float, v.Kind == Int && -MaxQuickInt < v.Int() && v.Int() < MaxQuickInt:
			q = Quick{v.Float(), v.Kind}
		}
		out[i] = q
	}
	return out
}

// Refine takes, for each row, the place of an earlier row that it is like, or
// its own. Afterwards such rows also have the very same value in the column.
// It is quick rather than complete, and may part rows that it could leave.
func (b *Block) Refine(like []int32, column []Value) {
	var seen [256]struct{ place, like int32 } // by hash; the place plus one
	for _, i := range b.Rows {
		v, was := &column[i], like[i]
		head, tail := v.bits, uint64(0)
		if s := v.S; len(s) >= 4 {
			head, tail = uint64(load32(s)), uint64(load32(s[len(s)-4:]))
		} else if s != "" {
			head = uint64(s[0]) | uint64(s[len(s)/2])<<8 | uint64(s[len(s)-1])<<16
		}
		entry := &seen[(head^tail<<32+uint64(was))*0x9E3779B97F4A7C15>>56]
		if entry.place > 0 && entry.like == was && *v == column[entry.place-1] {
			like[i] = entry.place - 1
		} else {
			like[i], entry.place, entry.like = i, i+1, was
		}
	}
}
