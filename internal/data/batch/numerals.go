package batch

import "math/bits"

// Cuts say where in a text the cells of a column lie. That of a row starts at Offsets[Firsts[row]],
// and ends one byte before the next offset. If that first is negative, the cell lies somewhere else.
type Cuts struct {
	Text    string
	Firsts  []int32
	Offsets []uint32
}

// A CellSource makes the cells of a column at some rows.
type CellSource interface {
	Cells(s *Scratch, length int, rows []int32) *Cells
}

// Numerals are the cells of a number column while they lie in the text that was read.
// Most are converted straight from there, and so only a column that is written out needs its [Cells].
type Numerals struct {
	cuts    Cuts
	source  CellSource
	scratch *Scratch
	rows    []int32

	cells *Cells
	conversion
}

// A conversion is the numbers that a vector has at some rows.
type conversion struct {
	numbers *Numbers
	parsed  []int32
}

func (c *conversion) covers(rows []int32) bool {
	return len(rows) > 0 && len(c.parsed) == len(rows) && &c.parsed[0] == &rows[0]
}

// NewNumerals returns a vector for some rows. A cell that is empty in cuts must be null.
func (s *Scratch) NewNumerals(cuts Cuts, source CellSource, rows []int32) *Numerals {
	n := s.numerals.next()
	*n = Numerals{cuts: cuts, source: source, scratch: s, rows: rows}
	return n
}

func (n *Numerals) spelt() *Cells {
	if n.cells == nil {
		n.cells = n.source.Cells(n.scratch, len(n.cuts.Firsts), n.rows)
	}
	return n.cells
}

// At implements [Vector].
func (n *Numerals) At(row int32) Value { return n.spelt().At(row) }

// Load implements [Column].
func (n *Numerals) Load(*Scratch, int, []int32) Vector { return n }

// CellsOf returns the cells of a vector that has its values by their spelling.
func CellsOf(v Vector) (*Cells, bool) {
	if numerals, ok := v.(*Numerals); ok {
		return numerals.spelt(), true
	}
	cells, ok := v.(*Cells)
	return cells, ok
}

// parse appends to others the rows that it leaves.
func (c *Cuts) parse(out *Numbers, rows, others []int32) []int32 {
	const alike = 32 // where one number is longer, those that follow mostly are
	for len(rows) > 0 {
		rows = rows[c.parseTiny(out, rows):]
		n := min(alike, len(rows))
		for _, i := range rows[:n] {
			out.Forms[i] = OtherForm
			if k := uint(c.Firsts[i]); k < uint(len(c.Offsets)) {
				start, end := uint(c.Offsets[k]), uint(c.Offsets[k+1])-1
				out.Bits[i], out.Forms[i] = parseBefore(c.Text[:end], end-start)
			}
			if out.Forms[i] == OtherForm {
				others = append(others, i)
			}
		}
		rows = rows[n:]
	}
	return others
}

// parseTiny returns how many rows it has parsed before one that has other than one or two digits.
// It makes no call, so that it works in registers, and does not branch on the length, which is hard to predict.
func (c *Cuts) parseTiny(out *Numbers, rows []int32) int {
	text, firsts, offsets := c.Text, c.Firsts, c.Offsets
	allBits, forms := out.Bits[:len(firsts)], out.Forms[:len(firsts)]
	for n, i := range rows {
		k := uint(firsts[i])
		if k >= uint(len(offsets)) {
			return n
		}
		start := uint(offsets[k])
		last := uint(offsets[k+1]) - 2 - start
		if last > 1 {
			return n
		}
		tens, ones := uint(text[start]-'0')*last, uint(text[start+last]-'0')
		if tens-last > 8 || ones > 9 {
			return n
		}
		allBits[i], forms[i] = int64(10*tens+ones), 0
	}
	return len(rows)
}

// parseBefore reads the last bytes of a text: up to 16 after any sign, with up to 7 decimals. It
// takes whole words, and masks what comes before the number. Any other text gets the [OtherForm].
func parseBefore(text string, size uint) (int64, Form) {
	if size == 0 {
		return 0, NullForm
	}
	var minus uint
	if text[uint(len(text))-size] == '-' {
		minus = 1
	}
	size -= minus
	if size-1 >= 16 || len(text) < 16 {
		return 0, OtherForm
	}
	text = text[len(text)-16:]
	high, low := (load64(text)^'0'*ones)&highMasks[size&31], (load64(text[8:])^'0'*ones)&lowMasks[size&31]
	flaws, decimals := overNine(high), uint(0)
	if strays := overNine(low); strays != 0 { // there may be one: a point that does not come last
		point := uint(bits.TrailingZeros64(strays)) & 56
		before := uint64(1)<<point - 1
		flaws |= strays&(strays-1) | uint64(byte(low>>point)^'.'^'0') | uint64(point+8)&64
		high, low, decimals = high<<8, low&before<<8|high>>56|low&(^before<<8), 7-point/8
	}
	if lead := text[(16-size)&15]; flaws != 0 || lead <= '0' && (lead != '0' || size > 1 && size != decimals+2 || size == 2) {
		return 0, OtherForm
	}
	units := eightDigits(low)
	if high != 0 {
		units += eightDigits(high) * 1e8
	}
	return int64(units ^ -uint64(minus) + uint64(minus)), Form(decimals)
}

// These keep, of the two words that end with a text of each size, the bytes that belong to it.
var highMasks, lowMasks = func() (high, low [32]uint64) {
	for size := range 17 {
		high[size], low[size] = ^(^uint64(0) >> (8 * max(size-8, 0))), ^(^uint64(0) >> (8 * min(size, 8)))
	}
	return high, low
}()

// overNine has the top bit of each byte that is more than 9, and perhaps of some after it.
func overNine(word uint64) uint64 { return (word + ones*0x76 | word) & highs }

// eightDigits takes a word with one in each byte, the first in the lowest.
func eightDigits(word uint64) uint64 {
	word = word * (10<<8 + 1) >> 8 & 0x00FF00FF00FF00FF
	word = word * (100<<16 + 1) >> 16 & 0x0000FFFF0000FFFF
	return word * (10000<<32 + 1) >> 32
}
