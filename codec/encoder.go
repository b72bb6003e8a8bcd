package codec

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
)

// Encoder appends values to a buffer. It allocates only to grow that buffer,
// and is not safe for concurrent use. It keeps its first error, so a run of
// writes needs one check, of [Encoder.Err] or [Encoder.Flush], at the end.
type Encoder struct {
	buf     []byte
	err     error
	writer  io.Writer
	flushed int
	depth   int
	format  Format
}

// NewEncoder returns an encoder that appends to buf, which may be nil.
func NewEncoder(format Format, buf []byte) *Encoder {
	return &Encoder{buf: buf, format: format}
}

// NewEncoderTo returns an encoder that writes to w, once for each call of Encode
// or Flush. Primitives wait in its buffer until then.
func NewEncoderTo(format Format, w io.Writer) *Encoder {
	return &Encoder{writer: w, format: format}
}

// Format returns the encoder's format.
func (e *Encoder) Format() Format { return e.format }

// Encode writes v, or what it points to, as [Marshal] does, and returns Err. A
// pointer saves a copy. Nothing of a value that fails reaches the writer.
func (e *Encoder) Encode(v any) error {
	if e.err != nil {
		return e.err
	}
	if p, at, err := planAndRef(e.format, byPointer(v)); err != nil {
		e.fail(err)
	} else {
		e.root(p, at)
	}
	return e.Flush()
}

// Flush hands the buffer to the writer, if there is one, and returns Err.
func (e *Encoder) Flush() error {
	if e.writer == nil || e.err != nil || len(e.buf) == 0 {
		return e.err
	}
	n, err := e.writer.Write(e.buf)
	if err == nil && n < len(e.buf) {
		err = io.ErrShortWrite
	}
	e.flushed += n
	if e.buf = e.buf[:0]; err != nil {
		e.fail(err)
	}
	return e.err
}

// Bytes returns what was written and not yet flushed. It is valid until the
// next write or Reset, and of no use if Err is not nil.
func (e *Encoder) Bytes() []byte { return e.buf }

// Len returns the length of Bytes.
func (e *Encoder) Len() int { return len(e.buf) }

// Err returns the first failure as an [*Error], or nil. Of the primitives, only
// a length that is negative or too large for the format fails.
func (e *Encoder) Err() error { return e.err }

// Reset empties the buffer, keeps its memory and clears the error.
func (e *Encoder) Reset() { e.buf, e.err = e.buf[:0], nil }

// WriteBool writes one byte, 0 or 1.
func (e *Encoder) WriteBool(v bool) {
	var b uint8
	if v {
		b = 1
	}
	e.WriteUint8(b)
}

// WriteUint8 writes one byte.
func (e *Encoder) WriteUint8(v uint8) { e.buf = append(e.buf, v) }

// WriteUint16 writes two bytes.
func (e *Encoder) WriteUint16(v uint16) { e.buf = binary.LittleEndian.AppendUint16(e.buf, v) }

// WriteUint32 writes four bytes.
func (e *Encoder) WriteUint32(v uint32) { e.buf = binary.LittleEndian.AppendUint32(e.buf, v) }

// WriteUint64 writes eight bytes.
func (e *Encoder) WriteUint64(v uint64) { e.buf = binary.LittleEndian.AppendUint64(e.buf, v) }

// WriteInt8 writes one byte.
func (e *Encoder) WriteInt8(v int8) { e.WriteUint8(uint8(v)) }

// WriteInt16 writes two bytes.
func (e *Encoder) WriteInt16(v int16) { e.WriteUint16(uint16(v)) }

// WriteInt32 writes four bytes.
func (e *Encoder) WriteInt32(v int32) { e.WriteUint32(uint32(v)) }

// WriteInt64 writes eight bytes.
func (e *Encoder) WriteInt64(v int64) { e.WriteUint64(uint64(v)) }

// WriteUint128 writes sixteen bytes.
func (e *Encoder) WriteUint128(v Uint128) {
	e.WriteUint64(v.Lo)
	e.WriteUint64(v.Hi)
}

// WriteInt128 writes sixteen bytes.
func (e *Encoder) WriteInt128(v Int128) { e.WriteUint128(Uint128{v.Lo, uint64(v.Hi)}) }

// WriteFloat32 writes four bytes of IEEE 754.
func (e *Encoder) WriteFloat32(v float32) { e.WriteUint32(math.Float32bits(v)) }

// WriteFloat64 writes eight bytes of IEEE 754.
func (e *Encoder) WriteFloat64(v float64) { e.WriteUint64(math.Float64bits(v)) }

// WriteUvarint writes v in one to ten bytes, as encoding/binary does.
func (e *Encoder) WriteUvarint(v uint64) { e.buf = binary.AppendUvarint(e.buf, v) }

// WriteVarint writes v zig-zag encoded in one to ten bytes, as encoding/binary does.
func (e *Encoder) WriteVarint(v int64) { e.buf = binary.AppendVarint(e.buf, v) }

// WriteCompactU16 writes v in one to three bytes, whatever the format.
func (e *Encoder) WriteCompactU16(v uint16) { e.WriteUvarint(uint64(v)) }

// WriteLen writes the number of elements of a sequence or a map.
func (e *Encoder) WriteLen(n int) {
	switch {
	case e.format == Borsh && uint64(n) <= math.MaxUint32:
		e.WriteUint32(uint32(n))
	case e.format == Bincode && n >= 0:
		e.WriteUint64(uint64(n))
	case !e.format.known():
		e.fail(errFormat)
	case n < 0 || n > e.format.maxLen():
		e.fail(fmt.Errorf("%w: the format cannot hold %d", ErrRange, n))
	default: // a compact-u16 is a uvarint of at most 16 bits
		e.WriteUvarint(uint64(n))
	}
}

// WriteBytes writes the length of b, then b.
func (e *Encoder) WriteBytes(b []byte) {
	e.WriteLen(len(b))
	e.WriteRaw(b)
}

// WriteString writes the length of s, then s. In Bin that length is eight
// bytes, so what WriteString wrote cannot be read as bytes, nor the reverse.
func (e *Encoder) WriteString(s string) {
	if e.format == Bin {
		e.WriteUint64(uint64(len(s)))
	} else {
		e.WriteLen(len(s))
	}
	e.buf = append(e.buf, s...)
}

// WriteRaw writes b with no length, as for an array.
func (e *Encoder) WriteRaw(b []byte) { e.buf = append(e.buf, b...) }

func (e *Encoder) writeTag(tag uint64, size int) {
	switch size {
	case 1:
		e.WriteUint8(uint8(tag))
	case 4:
		e.WriteUint32(uint32(tag))
	case 8:
		e.WriteUint64(tag)
	}
}

func (e *Encoder) fail(err error) { e.failAt(len(e.buf), err) }

func (e *Encoder) failAt(offset int, err error) {
	if e.err == nil {
		e.err = placed(e.format, e.flushed+offset, err)
	}
}
