package codec

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
)

// Decoder reads values from a byte slice. After the first failure every read
// returns a zero value, and [Decoder.Err] tells what went wrong. It is not safe
// for concurrent use.
type Decoder struct {
	data   []byte // cut at offset by a failure, so that reads need no other check
	offset int
	err    error
	format Format
}

// NewDecoder returns a decoder that reads data, and never changes it.
func NewDecoder(format Format, data []byte) *Decoder {
	return &Decoder{data: data, format: format}
}

// Reset starts again on other data, and clears the error.
func (d *Decoder) Reset(data []byte) { *d = Decoder{data: data, format: d.format} }

// Err returns the first failure as an [*Error], or nil.
func (d *Decoder) Err() error { return d.err }

// Remaining returns the number of bytes left, which is 0 after a failure.
func (d *Decoder) Remaining() int { return len(d.data) - d.offset }

// Finish is Err for a caller that has read all it expects: bytes left over are
// a failure too.
func (d *Decoder) Finish() error {
	if n := d.Remaining(); n > 0 {
		d.Fail(fmt.Errorf("%w: %d bytes are left over", ErrInvalid, n))
	}
	return d.err
}

// Fail stops the decoder with the caller's own error, such as an unknown tag.
// It does nothing if err is nil or the decoder has already failed.
func (d *Decoder) Fail(err error) {
	if err != nil {
		d.failAt(d.offset, err)
	}
}

func (d *Decoder) failAt(offset int, err error) {
	if d.err == nil {
		d.err = &Error{Format: d.format, Offset: offset, Err: err}
		d.data = d.data[:d.offset]
	}
}

func (d *Decoder) failShort() { d.failAt(d.offset, io.ErrUnexpectedEOF) }

// ReadBool reads one byte, and fails unless it is 0 or 1.
func (d *Decoder) ReadBool() bool {
	b := d.ReadUint8()
	if b > 1 {
		d.failAt(d.offset-1, fmt.Errorf("%w: a bool is 0 or 1, not %d", ErrInvalid, b))
	}
	return b == 1
}

// ReadUint8 reads one byte.
func (d *Decoder) ReadUint8() uint8 {
	if d.Remaining() < 1 {
		d.failShort()
		return 0
	}
	d.offset++
	return d.data[d.offset-1]
}

// ReadUint16 reads two bytes.
func (d *Decoder) ReadUint16() uint16 {
	rest := d.data[d.offset:]
	if len(rest) < 2 {
		d.failShort()
		return 0
	}
	d.offset += 2
	return binary.LittleEndian.Uint16(rest)
}

// ReadUint32 reads four bytes.
func (d *Decoder) ReadUint32() uint32 {
	rest := d.data[d.offset:]
	if len(rest) < 4 {
		d.failShort()
		return 0
	}
	d.offset += 4
	return binary.LittleEndian.Uint32(rest)
}

// ReadUint64 reads eight bytes.
func (d *Decoder) ReadUint64() uint64 {
	rest := d.data[d.offset:]
	if len(rest) < 8 {
		d.failShort()
		return 0
	}
	d.offset += 8
	return binary.LittleEndian.Uint64(rest)
}

// ReadInt8 reads one byte.
func (d *Decoder) ReadInt8() int8 { return int8(d.ReadUint8()) }

// ReadInt16 reads two bytes.
func (d *Decoder) ReadInt16() int16 { return int16(d.ReadUint16()) }

// ReadInt32 reads four bytes.
func (d *Decoder) ReadInt32() int32 { return int32(d.ReadUint32()) }

// ReadInt64 reads eight bytes.
func (d *Decoder) ReadInt64() int64 { return int64(d.ReadUint64()) }

// ReadFloat32 reads four bytes of IEEE 754.
func (d *Decoder) ReadFloat32() float32 { return math.Float32frombits(d.ReadUint32()) }

// ReadFloat64 reads eight bytes of IEEE 754.
func (d *Decoder) ReadFloat64() float64 { return math.Float64frombits(d.ReadUint64()) }

// ReadUvarint reads what WriteUvarint wrote.
func (d *Decoder) ReadUvarint() uint64 {
	v, n := binary.Uvarint(d.data[d.offset:])
	switch {
	case n > 0:
		d.offset += n
	case n == 0:
		d.failShort()
	default:
		d.Fail(fmt.Errorf("%w: a varint of more than 64 bits", ErrInvalid))
	}
	return v
}

// ReadVarint reads what WriteVarint wrote.
func (d *Decoder) ReadVarint() int64 {
	v := d.ReadUvarint()
	return int64(v>>1) ^ -int64(v&1)
}
