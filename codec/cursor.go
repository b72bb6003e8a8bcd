package codec

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// Cursor writes into a fixed buffer, for hand-written encoders. It is a value:
// like append, each method returns the cursor to go on with. That keeps it in
// registers, so a chain of calls compiles to the stores alone, each behind one
// comparison.
//
// A write that does not fit is left out, as are all after it, and
// [Cursor.Finish] reports that. Numbers are little-endian unless the method's name
// ends in BE.
type Cursor struct {
	buf []byte
	at  uint64 // goes on counting past the end
}

// NewCursor returns a cursor at the start of buf.
func NewCursor(buf []byte) Cursor { return Cursor{buf: buf} }

// Finish returns the buffer up to the cursor, or an io.ErrShortBuffer that gives
// the length needed.
func (c Cursor) Finish() ([]byte, error) {
	if c.at > uint64(len(c.buf)) {
		return nil, &Error{Offset: len(c.buf), Err: needs(c.at)}
	}
	return c.buf[:c.at], nil
}

// Skip moves n bytes on, and leaves them as they are.
func (c Cursor) Skip(n uint32) Cursor { return Cursor{c.buf, c.at + uint64(n)} }

// Offset returns the cursor's place, for [Cursor.Seek]. After a failure that is
// the end of the buffer.
func (c Cursor) Offset() int { return int(min(c.at, uint64(len(c.buf)))) }

// Seek moves to an offset from the start of the buffer. It fails if that is
// outside the buffer, and does not undo a failure. Since Finish cuts at the
// cursor, seek to the end again after going back to fill something in.
func (c Cursor) Seek(offset int) Cursor {
	to := min(uint64(offset), farthestSeek)
	if offset < 0 {
		to = pastBadSeek
	}
	if c.at > uint64(len(c.buf)) {
		to = max(to, c.at)
	}
	return Cursor{c.buf, to}
}

// Raw writes b with no length.
func (c Cursor) Raw(b []byte) Cursor {
	end := c.at + uint64(len(b))
	if end <= uint64(len(c.buf)) {
		copy(c.buf[c.at:end], b)
	}
	return Cursor{c.buf, end}
}

// Bool writes one byte, 0 or 1.
func (c Cursor) Bool(v bool) Cursor {
	var b uint8
	if v {
		b = 1
	}
	return c.Uint8(b)
}

// Uint8 writes one byte.
func (c Cursor) Uint8(v uint8) Cursor {
	if c.at < uint64(len(c.buf)) {
		c.buf[c.at] = v
	}
	return Cursor{c.buf, c.at + 1}
}

// Uint16 writes two bytes.
func (c Cursor) Uint16(v uint16) Cursor {
	if c.at+2 <= uint64(len(c.buf)) {
		binary.LittleEndian.PutUint16(window[[2]byte](c.buf, c.at)[:], v)
	}
	return Cursor{c.buf, c.at + 2}
}

// Uint32 writes four bytes.
func (c Cursor) Uint32(v uint32) Cursor {
	if c.at+4 <= uint64(len(c.buf)) {
		binary.LittleEndian.PutUint32(window[[4]byte](c.buf, c.at)[:], v)
	}
	return Cursor{c.buf, c.at + 4}
}

// Uint64 writes eight bytes.
func (c Cursor) Uint64(v uint64) Cursor {
	if c.at+8 <= uint64(len(c.buf)) {
		binary.LittleEndian.PutUint64(window[[8]byte](c.buf, c.at)[:], v)
	}
	return Cursor{c.buf, c.at + 8}
}

// Uint16BE writes two bytes, big-endian.
func (c Cursor) Uint16BE(v uint16) Cursor { return c.Uint16(bits.ReverseBytes16(v)) }

// Uint32BE writes four bytes, big-endian.
func (c Cursor) Uint32BE(v uint32) Cursor { return c.Uint32(bits.ReverseBytes32(v)) }

// Uint64BE writes eight bytes, big-endian.
func (c Cursor) Uint64BE(v uint64) Cursor { return c.Uint64(bits.ReverseBytes64(v)) }

// Int8 writes one byte.
func (c Cursor) Int8(v int8) Cursor { return c.Uint8(uint8(v)) }

// Int16 writes two bytes.
func (c Cursor) Int16(v int16) Cursor { return c.Uint16(uint16(v)) }

// Int32 writes four bytes.
func (c Cursor) Int32(v int32) Cursor { return c.Uint32(uint32(v)) }

// Int64 writes eight bytes.
func (c Cursor) Int64(v int64) Cursor { return c.Uint64(uint64(v)) }

// Float32 writes four bytes of IEEE 754.
func (c Cursor) Float32(v float32) Cursor { return c.Uint32(math.Float32bits(v)) }

// Float64 writes eight bytes of IEEE 754.
func (c Cursor) Float64(v float64) Cursor { return c.Uint64(math.Float64bits(v)) }

// CompactU16 writes v in one to three bytes.
func (c Cursor) CompactU16(v uint16) Cursor {
	for ; ; v >>= 7 {
		b := uint8(v)
		if v >= 0x80 {
			b |= 0x80
		}
		if c = c.Uint8(b); v < 0x80 {
			return c
		}
	}
}

// Uvarint writes v in one to ten bytes, as encoding/binary does.
func (c Cursor) Uvarint(v uint64) Cursor {
	for ; v >= 0x80; v >>= 7 {
		c = c.Uint8(uint8(v) | 0x80)
	}
	return c.Uint8(uint8(v))
}

// Varint writes v zig-zag encoded in one to ten bytes, as encoding/binary does.
func (c Cursor) Varint(v int64) Cursor { return c.Uvarint(uint64(v<<1 ^ v>>63)) }
