package codec

import (
	"math"
	"math/bits"
	"strconv"
)

// Format names a wire format. The zero value is not one.
type Format uint8

// The formats.
const (
	Borsh      Format = iota + 1 // borsh.io
	Bincode                      // Rust's bincode 1.3, with fixed-width integers
	Bin                          // the Bin encoding of github.com/gagliardetto/binary
	CompactU16                   // Solana's, with lengths up to 65,535 in one to three bytes
)

// String returns the format's name.
func (f Format) String() string {
	switch f {
	case Borsh:
		return "borsh"
	case Bincode:
		return "bincode"
	case Bin:
		return "bin"
	case CompactU16:
		return "compact-u16"
	}
	return "Format(" + strconv.Itoa(int(f)) + ")"
}

func (f Format) known() bool { return f >= Borsh && f <= CompactU16 }

func (f Format) optionTagSize() int {
	if f == Bin {
		return 4
	}
	return 1
}

func (f Format) enumTagSize() int {
	if f == Bincode {
		return 4
	}
	return 1
}

func (f Format) okTag() uint64 {
	if f == Bincode {
		return 0
	}
	return 1
}

// wantsUTF8 is false where github.com/gagliardetto/binary carries any bytes.
func (f Format) wantsUTF8() bool { return f == Borsh || f == Bincode }

// lenSize returns the size of a sequence's length.
func (f Format) lenSize(n int) int {
	switch f {
	case Borsh:
		return 4
	case Bincode:
		return 8
	}
	return (bits.Len(uint(n)|1) + 6) / 7
}

func (f Format) stringLenSize(n int) int {
	if f == Bin {
		return 8
	}
	return f.lenSize(n)
}

// maxLen returns the longest sequence or string that the format can hold.
func (f Format) maxLen() int {
	switch f {
	case Borsh:
		return min(math.MaxUint32, math.MaxInt)
	case CompactU16:
		return math.MaxUint16
	}
	return math.MaxInt
}
