package expr

import (
	"encoding/binary"
	"slices"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/data/batch"
)

// A caseChange is upper or lower.
type caseChange struct {
	first, last byte // of the ASCII letters that change
	change      func(rune) rune
}

const (
	wordSize    = 8
	ones, highs = 0x0101010101010101, 0x8080808080808080
)

// loop lays all the cells end to end and changes them in one sweep, since each alone is too short for a fast loop.
func (c caseChange) loop(t *batch.Table, arguments []batch.Vector, rows []int32) (batch.Vector, []int32) {
	in, out := t.AsCells(arguments[0], rows), t.NewCells()
	size := 0
	for _, i := range rows {
		size += len(in.Texts[i])
	}
	start := len(t.Scratch.Space)
	space := slices.Grow(t.Scratch.Space, size+wordSize)
	for _, i := range rows {
		from := len(space)
		space = append(space, in.Texts[i]...)
		out.Texts[i], out.Kinds[i] = space.From(from), textKind(in.Kinds[i])
	}
	space = append(space, "\x00\x00\x00\x00\x00\x00\x00"...) // fills the last word
	t.Scratch.Space = space
	allASCII := c.changeASCII(space[start:])
	if allASCII {
		return out, nil
	}
	for _, i := range rows {
		if !batch.IsASCII(in.Texts[i]) {
			out.Texts[i] = c.changeOthers(&t.Scratch.Space, out.Texts[i])
		}
	}
	return out, nil
}

// changeASCII changes the whole words of text in place, and reports whether they are all ASCII.
func (c caseChange) changeASCII(text []byte) bool {
	// Adding these to seven bits sets the eighth from the first letter on, and after the last.
	fromFirst, pastLast := ones*uint64(0x80-c.first), ones*uint64(0x7F-c.last)
	var seen uint64
	for ; len(text) >= wordSize; text = text[wordSize:] {
		word := binary.LittleEndian.Uint64(text)
		low := word &^ highs
		letters := (low + fromFirst) &^ (low + pastLast) &^ word & highs
		binary.LittleEndian.PutUint64(text, word^letters>>2)
		seen |= word
	}
	return seen&highs == 0
}

// changeOthers changes the letters that are not ASCII, and mends what is not UTF-8 as package strings does.
func (c caseChange) changeOthers(space *batch.Space, s string) string {
	start, copied := len(*space), 0
	for at, r := range s {
		if r < utf8.RuneSelf || r != utf8.RuneError && c.change(r) == r {
			continue
		}
		_, size := utf8.DecodeRuneInString(s[at:])
		*space = append(*space, s[copied:at]...)
		*space = utf8.AppendRune(*space, c.change(r))
		copied = at + size
	}
	if copied == 0 {
		return s
	}
	*space = append(*space, s[copied:]...)
	return space.From(start)
}
