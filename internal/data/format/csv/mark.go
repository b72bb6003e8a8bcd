package csv

import (
	"encoding/binary"
	"slices"
)

// mark returns a bit for each byte of data, set for a line break, a and b. One
// more is set just past the end, so that a search for the next bit always ends.
func mark(marks []uint64, data []byte, a, b byte) []uint64 {
	whole := len(data) / 64
	marks = slices.Grow(marks[:0], whole+1)[:whole+1]
	markBlocks(marks[:whole], data, a, b)
	var tail [64]byte
	n := copy(tail[:], data[whole*64:])
	tail[n] = '\n'
	markWords(marks[whole:], tail[:], a, b)
	return marks
}

// markWords fills marks from 64 bytes of data each, eight bytes at a time.
func markWords(marks []uint64, data []byte, a, b byte) {
	const ones, lows = 0x0101010101010101, 0x7F7F7F7F7F7F7F7F
	// The high bit of each byte of the result is set if that byte of x is not zero.
	nonzero := func(x uint64) uint64 { return x&lows + lows | x }
	as, bs := ones*uint64(a), ones*uint64(b)
	for i := range marks {
		block := (*[64]byte)(data[i*64:])
		var bits uint64
		for j := 0; j < 64; j += 8 {
			w := binary.LittleEndian.Uint64(block[j:])
			hits := ^(nonzero(w^as)&nonzero(w^bs)&nonzero(w^ones*'\n')&nonzero(w^ones*'\r') | lows)
			bits |= hits * 0x0002040810204081 >> 56 << j
		}
		marks[i] = bits
	}
}
