package codec

import (
	"encoding/binary"
	"fmt"
	"io"
)

// ReadCursor is the reading twin of [Cursor]: a value whose methods store what
// they read through a pointer and return the cursor to go on with.
//
// A read that fails stores nothing, nor do those after it, and
// [ReadCursor.Finish] reports that. It never panics on any data.
type ReadCursor struct {
	data []byte // cut at an invalid value
	at   uint64 // goes on counting past the end
}

// Invalid data puts a cursor so far past the end that the place names the fault.
const (
	farthestSeek      = 1 << 59 // so that no offset is taken for one of these
	pastBadSeek       = 1 << 60
	pastBadBool       = 1 << 61
	pastBadCompactU16 = 1 << 62
	pastBadVarint     = 1 << 63
)

// NewReadCursor returns a cursor at the start of data, which it never changes.
func NewReadCursor(data []byte) ReadCursor { return ReadCursor{data: data} }

// Finish returns the bytes not yet read, or the first failure.
func (c ReadCursor) Finish() (rest []byte, err error) {
	if c.at > uint64(len(c.data)) {
		return nil, &Error{Offset: len(c.data), Err: misread(c.at)}
	}
	return c.data[c.at:], nil
}

// misread is the place of a failed ReadCursor. Being a plain value, it keeps
// Finish small enough to inline.
type misread uint64

func (at misread) Error() string { return at.Unwrap().Error() }

func (at misread) Unwrap() error {
	switch {
	case at >= pastBadVarint:
		return errVarint
	case at >= pastBadCompactU16:
		return errCompactU16
	case at >= pastBadBool:
		return fmt.Errorf("%w: a bool is 0 or 1", ErrInvalid)
	case at >= pastBadSeek:
		return errSeek
	}
	return fmt.Errorf("%w: at least %d bytes are needed", io.ErrUnexpectedEOF, uint64(at))
}

// Skip moves n bytes on.
func (c ReadCursor) Skip(n uint32) ReadCursor { return ReadCursor{c.data, c.at + uint64(n)} }

// Offset returns the cursor's place, for [ReadCursor.Seek]. After a failure that
// is the offset of the error.
func (c ReadCursor) Offset() int { return int(min(c.at, uint64(len(c.data)))) }

// Seek moves to an offset from the start of the data. It fails if that is outside
// the data, and does not undo a failure.
func (c ReadCursor) Seek(offset int) ReadCursor {
	switch {
	case c.at > uint64(len(c.data)):
		return c
	case offset < 0:
		return ReadCursor{c.data[:c.at], pastBadSeek}
	}
	return ReadCursor{c.data, min(uint64(offset), farthestSeek)}
}

// Raw fills dst with the next bytes.
func (c ReadCursor) Raw(dst []byte) ReadCursor {
	end := c.at + uint64(len(dst))
	if end <= uint64(len(c.data)) {
		copy(dst, c.data[c.at:end])
	}
	return ReadCursor{c.data, end}
}

// Borrow sets *b to the next n bytes, as part of the cursor's data.
func (c ReadCursor) Borrow(b *[]byte, n uint32) ReadCursor {
	end := c.at + uint64(n)
	if end <= uint64(len(c.data)) {
		*b = c.data[c.at:end:end]
	}
	return ReadCursor{c.data, end}
}

// Bool reads one byte, and fails unless it is 0 or 1.
func (c ReadCursor) Bool(v *bool) ReadCursor {
	if c.at < uint64(len(c.data)) {
		if c.data[c.at] > 1 {
			return ReadCursor{c.data[:c.at], pastBadBool}
		}
		*v = c.data[c.at] == 1
	}
	return ReadCursor{c.data, c.at + 1}
}

// Uint8 reads one byte.
func (c ReadCursor) Uint8(v *uint8) ReadCursor {
	if c.at < uint64(len(c.data)) {
		*v = c.data[c.at]
	}
	return ReadCursor{c.data, c.at + 1}
}

// Uint16 reads two bytes.
func (c ReadCursor) Uint16(v *uint16) ReadCursor {
	if c.at+2 <= uint64(len(c.data)) {
		*v = binary.LittleEndian.Uint16(window[[2]byte](c.data, c.at)[:])
	}
	return ReadCursor{c.data, c.at + 2}
}

// Uint32 reads four bytes.
func (c ReadCursor) Uint32(v *uint32) ReadCursor {
	if c.at+4 <= uint64(len(c.data)) {
		*v = binary.LittleEndian.Uint32(window[[4]byte](c.data, c.at)[:])
	}
	return ReadCursor{c.data, c.at + 4}
}

// Uint64 reads eight bytes.
func (c ReadCursor) Uint64(v *uint64) ReadCursor {
	if c.at+8 <= uint64(len(c.data)) {
		*v = binary.LittleEndian.Uint64(window[[8]byte](c.data, c.at)[:])
	}
	return ReadCursor{c.data, c.at + 8}
}

// Uint16BE reads two bytes, big-endian.
func (c ReadCursor) Uint16BE(v *uint16) ReadCursor {
	if c.at+2 <= uint64(len(c.data)) {
		*v = binary.BigEndian.Uint16(window[[2]byte](c.data, c.at)[:])
	}
	return ReadCursor{c.data, c.at + 2}
}

// Uint32BE reads four bytes, big-endian.
func (c ReadCursor) Uint32BE(v *uint32) ReadCursor {
	if c.at+4 <= uint64(len(c.data)) {
		*v = binary.BigEndian.Uint32(window[[4]byte](c.data, c.at)[:])
	}
	return ReadCursor{c.data, c.at + 4}
}

// Uint64BE reads eight bytes, big-endian.
func (c ReadCursor) Uint64BE(v *uint64) ReadCursor {
	if c.at+8 <= uint64(len(c.data)) {
		*v = binary.BigEndian.Uint64(window[[8]byte](c.data, c.at)[:])
	}
	return ReadCursor{c.data, c.at + 8}
}

// Int8 reads one byte.
func (c ReadCursor) Int8(v *int8) ReadCursor { return c.Uint8(bitsOf[uint8](v)) }

// Int16 reads two bytes.
func (c ReadCursor) Int16(v *int16) ReadCursor { return c.Uint16(bitsOf[uint16](v)) }

// Int32 reads four bytes.
func (c ReadCursor) Int32(v *int32) ReadCursor { return c.Uint32(bitsOf[uint32](v)) }

// Int64 reads eight bytes.
func (c ReadCursor) Int64(v *int64) ReadCursor { return c.Uint64(bitsOf[uint64](v)) }

// Float32 reads four bytes of IEEE 754.
func (c ReadCursor) Float32(v *float32) ReadCursor { return c.Uint32(bitsOf[uint32](v)) }

// Float64 reads eight bytes of IEEE 754.
func (c ReadCursor) Float64(v *float64) ReadCursor { return c.Uint64(bitsOf[uint64](v)) }

// CompactU16 reads one to three bytes, and fails unless they are the shortest
// form of their number.
func (c ReadCursor) CompactU16(v *uint16) ReadCursor {
	if c.at >= uint64(len(c.data)) {
		return c.Skip(1)
	}
	if first := c.data[c.at]; first < 0x80 { // as most counts are, which saves a call
		*v = uint16(first)
		return c.Skip(1)
	}
	value, n := parseCompactU16(c.data[c.at:])
	switch {
	case n == 0:
		return ReadCursor{c.data, uint64(len(c.data)) + 1}
	case n < 0:
		return ReadCursor{c.data[:c.at], pastBadCompactU16}
	}
	*v = value
	return c.Skip(uint32(n))
}

// Uvarint reads what [Cursor.Uvarint] wrote, and fails if it has more than 64 bits.
func (c ReadCursor) Uvarint(v *uint64) ReadCursor {
	if c.at >= uint64(len(c.data)) {
		return c.Skip(1)
	}
	value, n := binary.Uvarint(c.data[c.at:])
	switch {
	case n == 0:
		return ReadCursor{c.data, uint64(len(c.data)) + 1}
	case n < 0:
		return ReadCursor{c.data[:c.at], pastBadVarint}
	}
	*v = value
	return c.Skip(uint32(n))
}

// Varint reads what [Cursor.Varint] wrote, and fails if it has more than 64 bits.
func (c ReadCursor) Varint(v *int64) ReadCursor {
	var zigzag uint64
	if c = c.Uvarint(&zigzag); c.at <= uint64(len(c.data)) {
		*v = int64(zigzag>>1) ^ -int64(zigzag&1)
	}
	return c
}
