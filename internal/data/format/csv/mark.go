package csv

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
)

const blockSize = 64

// marks have a bit for each byte of a block of text. The assembly relies on the order of the fields.
type marks struct{ delimiters, breaks, quotes uint64 }

func (m marks) all() uint64 { return m.delimiters | m.breaks | m.quotes }

// mark returns the marks of data, in room if they fit. A line break is
// marked just past the end, so that a search for the next mark always ends.
func (d dialect) mark(room []marks, data []byte) []marks {
	whole := len(data) / blockSize
	blocks := batch.Resize(room, whole+1)
	markBlocks(blocks[:whole], data, d.delimiter, d.quote)
	var tail [blockSize]byte
	n := copy(tail[:], data[whole*blockSize:])
	tail[n] = '\n'
	markBlocks(blocks[whole:], tail[:], d.delimiter, d.quote)
	if d.quote == 0 {
		for i := range blocks {
			blocks[i].quotes = 0
		}
	}
	return blocks
}

// markWords fills in blocks from data, eight bytes at a time.
func markWords(blocks []marks, data []byte, delimiter, quote byte) {
	const ones, lows = 0x0101010101010101, 0x7F7F7F7F7F7F7F7F
	// The high bit of each byte of the result is set if that byte of x is zero, and no other bit is.
	zeros := func(x uint64) uint64 { return ^(x&lows + lows | x | lows) }
	gather := func(highs uint64) uint64 { return highs * 0x0002040810204081 >> 56 }
	delimiters, quotes := ones*uint64(delimiter), ones*uint64(quote)
	for i := range blocks {
		block := (*[blockSize]byte)(data[i*blockSize:])
		var m marks
		for j := 0; j < blockSize; j += 8 {
			w := binary.LittleEndian.Uint64(block[j:])
			m.delimiters |= gather(zeros(w^delimiters)) << j
			m.breaks |= gather(zeros(w^ones*'\n')|zeros(w^ones*'\r')) << j
			m.quotes |= gather(zeros(w^quotes)) << j
		}
		blocks[i] = m
	}
}

// appendBits appends the place of each bit that is set, counting from base.
func appendBits(dst []uint32, words []uint64, base int) []uint32 {
	dst = slices.Grow(dst, len(words)*blockSize)
	n := listBits(dst[len(dst):cap(dst)], words, uint32(base))
	return dst[:len(dst)+n]
}

// listBitsPlainly is appendBits into room for all bits. It returns how many are set.
func listBitsPlainly(room []uint32, words []uint64, base uint32) int {
	n := 0
	for _, word := range words {
		for ; word != 0; word &= word - 1 {
			room[n] = base + uint32(bits.TrailingZeros64(word))
			n++
		}
		base += blockSize
	}
	return n
}
