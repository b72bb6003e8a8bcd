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
	data    []byte // cut at offset by a failure, so that reads need no other check
	offset  int
	err     error
	format  Format
	depth   int
	spent   int64 // of the bound on allocation
	options options
}

// NewDecoder returns a decoder that reads data, and never changes it.
func NewDecoder(format Format, data []byte, opts ...Option) *Decoder {
	d := &Decoder{data: data, format: format}
	for _, opt := range opts {
		d.options[opt.which] = opt.value
	}
	return d
}

// Format returns the decoder's format.
func (d *Decoder) Format() Format { return d.format }

// Decode reads one value into what v points to, as [Unmarshal] does, and returns
// Err. It leaves the bytes that follow for the next read.
func (d *Decoder) Decode(v any) error {
	if d.err != nil {
		return d.err
	}
	if p, at, err := planAndRef(d.format, v); err != nil {
		d.Fail(err)
	} else {
		d.root(p, at)
	}
	return d.err
}

// Reset starts again on other data, and clears the error. The options stay.
func (d *Decoder) Reset(data []byte) {
	d.data, d.offset, d.err, d.depth, d.spent = data, 0, nil, 0, 0
}

// Offset returns the number of bytes read.
func (d *Decoder) Offset() int { return d.offset }

// Err returns the first failure as an [*Error], or nil.
func (d *Decoder) Err() error { return d.err }

// Remaining returns the number of bytes left, which is 0 after a failure.
func (d *Decoder) Remaining() int { return len(d.data) - d.offset }

// Finish is Err for a caller that has read all it expects: bytes left over are
// a failure too, unless [AllowTrailing] was given.
func (d *Decoder) Finish() error {
	if n := d.Remaining(); n > 0 && d.options[allowTrailing] == 0 {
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
		d.err = placed(d.format, offset, err)
		d.data = d.data[:d.offset]
	}
}

// failShort makes no call, which keeps the reads small enough to inline.
func (d *Decoder) failShort() {
	if d.err == nil {
		d.err = &Error{Format: d.format, Offset: d.offset, Err: io.ErrUnexpectedEOF}
		d.data = d.data[:d.offset]
	}
}

// ReadBool reads one byte, and fails unless it is 0 or 1.
func (d *Decoder) ReadBool() bool {
	b := d.ReadUint8()
	if b > 1 {
		d.failAt(d.offset-1, badBool(b))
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

// ReadUint128 reads sixteen bytes.
func (d *Decoder) ReadUint128() Uint128 {
	if d.Remaining() < 16 {
		d.failShort()
	}
	return Uint128{Lo: d.ReadUint64(), Hi: d.ReadUint64()}
}

// ReadInt128 reads sixteen bytes.
func (d *Decoder) ReadInt128() Int128 {
	v := d.ReadUint128()
	return Int128{v.Lo, int64(v.Hi)}
}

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
		d.Fail(errVarint)
	}
	return v
}

// ReadVarint reads what WriteVarint wrote.
func (d *Decoder) ReadVarint() int64 {
	v := d.ReadUvarint()
	return int64(v>>1) ^ -int64(v&1)
}

// ReadCompactU16 reads one to three bytes, whatever the format. It fails unless
// they are the shortest form of their number.
func (d *Decoder) ReadCompactU16() uint16 {
	v, n := parseCompactU16(d.data[d.offset:])
	switch {
	case n > 0:
		d.offset += n
	case n == 0:
		d.failShort()
	default:
		d.Fail(errCompactU16)
	}
	return v
}

// parseCompactU16 returns a number and its size, which is 0 if b ends too soon
// and negative if b is invalid.
func parseCompactU16(b []byte) (uint16, int) {
	switch {
	case len(b) > 0 && b[0] < 0x80:
		return uint16(b[0]), 1
	case len(b) < 2 || len(b) < 3 && b[1] >= 0x80:
		return 0, 0
	case b[1] > 0 && b[1] < 0x80:
		return uint16(b[0]&0x7f) | uint16(b[1])<<7, 2
	case b[1] > 0 && b[2] > 0 && b[2] < 4:
		return uint16(b[0]&0x7f) | uint16(b[1]&0x7f)<<7 | uint16(b[2])<<14, 3
	}
	return 0, -1
}

func (d *Decoder) readTag(size int) uint64 {
	switch size {
	case 1:
		return uint64(d.ReadUint8())
	case 4:
		return uint64(d.ReadUint32())
	}
	return d.ReadUint64()
}
