package codec

import (
	"bytes"
	"fmt"
	"io"
	"math"
)

// ReadLen reads the number of elements of a sequence or a map, each of which
// takes at least minSize bytes (1 if minSize is less). It fails if the bytes
// left cannot hold that many, so the result is safe to pass to make.
func (d *Decoder) ReadLen(minSize int) int {
	start := d.offset
	var n uint64
	switch d.format {
	case Borsh:
		n = uint64(d.ReadUint32())
	case Bincode:
		n = d.ReadUint64()
	case Bin:
		n = d.ReadUvarint()
	case CompactU16:
		n = d.readCompactU16()
	default:
		d.Fail(errFormat)
	}
	return d.checkLen(start, n, minSize)
}

func (d *Decoder) readCompactU16() uint64 {
	start := d.offset
	n := d.ReadUvarint()
	switch {
	case n > math.MaxUint16:
		d.failAt(start, fmt.Errorf("%w: %d is too large for a compact-u16", ErrInvalid, n))
		return 0
	case d.offset-start > 1 && d.data[d.offset-1] == 0:
		d.failAt(start, fmt.Errorf("%w: a compact-u16 that is not in its shortest form", ErrInvalid))
		return 0
	}
	return n
}

func (d *Decoder) checkLen(start int, n uint64, minSize int) int {
	room := d.Remaining()
	if minSize > 1 {
		room /= minSize
	}
	if n > uint64(room) {
		d.failAt(start, fmt.Errorf("%w: a length of %d with %d bytes left", io.ErrUnexpectedEOF, n, d.Remaining()))
		return 0
	}
	return int(n)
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
	if d.format != Bin {
		return d.BorrowBytes()
	}
	start := d.offset
	return d.BorrowRaw(d.checkLen(start, d.ReadUint64(), 1))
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
