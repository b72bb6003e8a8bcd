package batch

import (
	"encoding/binary"
)

// Cells are short, so they are looked at in words that may overlap, and not in loops over bytes.
const ones, highs = 0x0101010101010101, 0x8080808080808080

func load32(s string) uint32 {
	_ = s[3]
	return uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
}

func load64(b string) uint64 {
	_ = b[7]
	return uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
		uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
}

// shortWord returns a word of the bytes of s, some of them repeated. S has one to seven.
func shortWord(s string) uint64 {
	if len(s) >= 4 {
		return uint64(load32(s)) | uint64(load32(s[len(s)-4:]))<<32
	}
	half := uint64(s[0]) | uint64(s[len(s)/2])<<8 | uint64(s[len(s)-1])*0x01010000
	return half | half<<32
}

// IsASCII reports whether s has only ASCII characters.
func IsASCII(s string) bool {
	if len(s) < 8 {
		return s == "" || shortWord(s)&highs == 0
	}
	all := load64(s[len(s)-8:])
	for ; len(s) > 8; s = s[8:] {
		all |= load64(s)
	}
	return all&highs == 0
}

func nonDigits(word uint64) uint64 { return overNine(word ^ '0'*ones) }

// allDigits takes text that is not empty.
func allDigits(s string) bool {
	if len(s) < 8 {
		return nonDigits(shortWord(s)) == 0
	}
	found := nonDigits(load64(s[len(s)-8:]))
	for ; len(s) > 8; s = s[8:] {
		found |= nonDigits(load64(s))
	}
	return found == 0
}

// A ByteTest finds in text a given byte, a quote or a control character, and at times something else.
type ByteTest uint64

// TestFor returns the test that finds c.
func TestFor(c byte) ByteTest { return ByteTest(ones * uint64(c)) }

func (t ByteTest) hits(word uint64) uint64 {
	return ((word ^ uint64(t) - ones) | (word ^ ones*'"' - ones) | (word - ones*' ')) &^ word & highs
}

// Copy copies s to the start of dst, which must have room, and reports whether the test has found nothing.
func (t ByteTest) Copy(dst []byte, s string) bool {
	n := len(s)
	switch {
	case n >= 8:
		last := load64(s[n-8:])
		binary.LittleEndian.PutUint64(dst[n-8:], last)
		found := t.hits(last)
		for i := 0; i < n-8; i += 8 {
			word := load64(s[i:])
			binary.LittleEndian.PutUint64(dst[i:], word)
			found |= t.hits(word)
		}
		return found == 0
	case n >= 4:
		head, tail := load32(s), load32(s[n-4:])
		binary.LittleEndian.PutUint32(dst[n-4:], tail)
		binary.LittleEndian.PutUint32(dst, head)
		return t.hits(uint64(head)|uint64(tail)<<32) == 0
	case n > 0:
		dst[n-1], dst[n/2], dst[0] = s[n-1], s[n/2], s[0]
		return t.hits(uint64(s[0])|uint64(s[n/2])<<8|uint64(s[n-1])*0x0101010101010000) == 0
	}
	return true
}
