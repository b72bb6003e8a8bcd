package codec

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/bits"
)

// ReadLen reads the number of elements of a sequence or a map, each of which
// takes at least minSize bytes (1 if minSize is less). It fails if the bytes
// left cannot hold that many, so the result is safe to pass to make.
func (d *Decoder) ReadLen(minSize int) int {
	start := d.offset
	n := d.checkLen(start, d.readLen(), max(minSize, 1))
	if d.options[maxSliceLen] != 0 && !d.within(maxSliceLen, start, int64(n)) {
		return 0
	}
	return n
}

// readLen returns a length that is not yet checked.
func (d *Decoder) readLen() uint64 {
	switch d.format {
	case Borsh:
		return uint64(d.ReadUint32())
	case Bincode:
		return d.ReadUint64()
	case Bin:
		return d.ReadUvarint()
	case CompactU16:
		return uint64(d.ReadCompactU16())
	}
	d.Fail(errFormat)
	return 0
}

// checkLen returns n if the bytes left can hold n elements, and otherwise fails
// and returns 0. Any number of elements of no size fit, up to the largest int.
func (d *Decoder) checkLen(start int, n uint64, minSize int) int {
	if over, need := bits.Mul64(n, uint64(minSize)); over != 0 || need > uint64(d.Remaining()) {
		d.failAt(start, fmt.Errorf("%w: a length of %d with %d bytes left", io.ErrUnexpectedEOF, n, d.Remaining()))
		return 0
	}
	return int(min(n, math.MaxInt))
}

// ReadBytes reads what WriteBytes wrote, as a copy. It returns nil for no bytes.
func (d *Decoder) ReadBytes() []byte { return bytes.Clone(d.BorrowBytes()) }

// ReadString reads what WriteString wrote, as a copy.
func (d *Decoder) ReadString() string { return string(d.stringBytes()) }

// BorrowBytes is ReadBytes without the copy: the result is part of the
// decoder's data. Appending to it leaves the data alone.
func (d *Decoder) BorrowBytes() []byte { return d.BorrowRaw(d.ReadLen(1)) }

// BorrowString is ReadString without the copy. The decoder's data must not
// change while the string is in use.
func (d *Decoder) BorrowString() string { return viewString(d.stringBytes()) }

func (d *Decoder) stringBytes() []byte {
	start := d.offset
	if d.format == Bin {
		return d.BorrowRaw(d.checkLen(start, d.ReadUint64(), 1))
	}
	return d.BorrowRaw(d.checkLen(start, d.readLen(), 1))
}

// BorrowRaw returns the next n bytes, which have no length before them, as part
// of the decoder's data. It returns nil for no bytes.
func (d *Decoder) BorrowRaw(n int) []byte {
	switch {
	case n == 0:
		return nil
	case n < 0:
		d.Fail(fmt.Errorf("%w: %d", ErrRange, n))
		return nil
	case n > d.Remaining():
		d.failShort()
		return nil
	}
	d.offset += n
	return d.data[d.offset-n : d.offset : d.offset]
}

// ReadRaw fills dst with the next bytes, or with zeros if it fails.
func (d *Decoder) ReadRaw(dst []byte) { clear(dst[copy(dst, d.BorrowRaw(len(dst))):]) }

// Peek returns the next n bytes, as part of the decoder's data, and leaves them
// to be read. If fewer are left it returns those and does not fail, so that one
// can look for a prefix that a short value lacks.
func (d *Decoder) Peek(n int) []byte {
	start := d.offset
	next := d.BorrowRaw(min(n, d.Remaining()))
	d.offset = start
	return next
}
