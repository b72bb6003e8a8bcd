package codec_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"testing"

	"github.com/millrace/millrace/codec"
)

type everyNumber struct {
	Bool  bool
	U8    uint8
	U16   uint16
	U32   uint32
	U64   uint64
	I8    int8
	I16   int16
	I32   int32
	I64   int64
	F32   float32
	F64   float64
	Short codec.ShortU16
	Raw   [3]byte
}

func (v *everyNumber) write(buf []byte) ([]byte, error) {
	return codec.NewCursor(buf).Bool(v.Bool).Uint8(v.U8).Uint16(v.U16).Uint32(v.U32).Uint64(v.U64).
		Int8(v.I8).Int16(v.I16).Int32(v.I32).Int64(v.I64).Float32(v.F32).Float64(v.F64).
		CompactU16(uint16(v.Short)).Raw(v.Raw[:]).Finish()
}

func (v *everyNumber) read(data []byte) ([]byte, error) {
	return codec.NewReadCursor(data).Bool(&v.Bool).Uint8(&v.U8).Uint16(&v.U16).Uint32(&v.U32).Uint64(&v.U64).
		Int8(&v.I8).Int16(&v.I16).Int32(&v.I32).Int64(&v.I64).Float32(&v.F32).Float64(&v.F64).
		CompactU16((*uint16)(&v.Short)).Raw(v.Raw[:]).Finish()
}

var numbers = everyNumber{true, 1, 2, 3, math.MaxUint64, -1, -2, -3, math.MinInt64, 1.5, -2.5, 20_000, [3]byte{7, 8, 9}}

func TestCursorsAgreeWithMarshalAndStayInBounds(t *testing.T) {
	want, _ := codec.Marshal(codec.Bin, &numbers)
	var back everyNumber
	for n := range want {
		memory := make([]byte, len(want))
		wantError(t, errorOf(numbers.write(memory[:n])), io.ErrShortBuffer, "49 bytes are needed")
		if bytes.Count(memory[n:], []byte{0}) != len(want)-n {
			t.Errorf("a buffer of %d was overrun: %x", n, memory)
		}
		wantError(t, errorOf(back.read(want[:n])), io.ErrUnexpectedEOF, "bytes are needed")
	}
	if got, err := numbers.write(make([]byte, 100)); !bytes.Equal(got, want) || err != nil {
		t.Errorf("wrote %x, %v", got, err)
	}
	if rest, err := back.read(append(want, 5)); back != numbers || !bytes.Equal(rest, []byte{5}) || err != nil {
		t.Errorf("read %+v and left %x, %v", back, rest, err)
	}
}

func TestEveryCompactU16(t *testing.T) {
	e, buf := codec.NewEncoder(codec.Borsh, nil), make([]byte, 3)
	for n := range 1 << 16 {
		var back uint16
		e.Reset()
		e.WriteCompactU16(uint16(n))
		got, _ := codec.NewCursor(buf).CompactU16(uint16(n)).Finish()
		if rest, err := codec.NewReadCursor(got).CompactU16(&back).Finish(); !bytes.Equal(got, e.Bytes()) || int(back) != n || len(rest) > 0 || err != nil {
			t.Fatalf("%d became %x, then %d, %v", n, got, back, err)
		}
	}
}

func TestReadCursorStopsAtTheFirstInvalidValue(t *testing.T) {
	var flag bool
	var n uint16
	wantError(t, errorOf(codec.NewReadCursor([]byte{0, 2, 1, 1}).Skip(1).Bool(&flag).CompactU16(&n).Bool(&flag).Finish()), codec.ErrInvalid, "at byte 1: invalid encoding: a bool")
	wantError(t, errorOf(codec.NewReadCursor([]byte{0x80, 0, 1}).CompactU16(&n).Bool(&flag).Finish()), codec.ErrInvalid, "at byte 0: invalid encoding: a compact-u16")
	if flag || n != 0 {
		t.Error("a read after a failure stored a value")
	}
}

func TestCursorsSkipAndBorrow(t *testing.T) {
	data := []byte{1, 2, 3, 4}
	var part []byte
	_, readErr := codec.NewReadCursor(data).Skip(1).Borrow(&part, 2).Finish()
	_, writeErr := codec.NewCursor(data).Skip(2).Uint8(9).Finish()
	if !bytes.Equal(part, []byte{2, 9}) || cap(part) != 2 || readErr != nil || writeErr != nil {
		t.Errorf("got %v, %v, %v", part, readErr, writeErr)
	}
	wantError(t, errorOf(codec.NewReadCursor(data).Borrow(&part, math.MaxUint32).Uint8(&data[0]).Finish()), io.ErrUnexpectedEOF, "")
}

type wireNumbers struct {
	U16      uint16
	U32      uint32
	U64      uint64
	Unsigned uint64
	Signed   int64
}

func (v *wireNumbers) write(buf []byte) ([]byte, error) {
	return codec.NewCursor(buf).Uint16BE(v.U16).Uint32BE(v.U32).Uint64BE(v.U64).Uvarint(v.Unsigned).Varint(v.Signed).Finish()
}

func (v *wireNumbers) read(data []byte) ([]byte, error) {
	return codec.NewReadCursor(data).Uint16BE(&v.U16).Uint32BE(&v.U32).Uint64BE(&v.U64).Uvarint(&v.Unsigned).Varint(&v.Signed).Finish()
}

func TestBigEndianAndVarintsAgreeWithTheStandardLibrary(t *testing.T) {
	for shift := range 65 {
		for _, n := range []uint64{1 << shift, 1<<shift - 1, 0x0123_4567_89ab_cdef >> shift} {
			v := wireNumbers{uint16(n), uint32(n), n, n, -int64(n)}
			want := binary.BigEndian.AppendUint16(nil, v.U16)
			want = binary.BigEndian.AppendUint32(want, v.U32)
			want = binary.BigEndian.AppendUint64(want, v.U64)
			want = binary.AppendVarint(binary.AppendUvarint(want, v.Unsigned), v.Signed)
			var back wireNumbers
			got, writeErr := v.write(make([]byte, len(want)))
			if rest, err := back.read(want); !bytes.Equal(got, want) || back != v || len(rest) > 0 || err != nil {
				t.Fatalf("%+v became %x, %v; read %+v, %v", v, got, writeErr, back, err)
			}
			for cut := range want {
				wantError(t, errorOf(v.write(make([]byte, cut))), io.ErrShortBuffer, "")
				wantError(t, errorOf(back.read(want[:cut])), io.ErrUnexpectedEOF, "")
			}
		}
	}
	kept := int64(7)
	wantError(t, errorOf(codec.NewReadCursor(bytes.Repeat([]byte{0xff}, 12)).Skip(1).Varint(&kept).Finish()), codec.ErrInvalid, "at byte 1: invalid encoding: a varint")
	if kept != 7 {
		t.Error("a read that failed stored a value")
	}
}

func TestSeekKeepsToTheBufferAndToAFailure(t *testing.T) {
	data := []byte{1, 2, 3}
	var n uint8
	w, r := codec.NewCursor(data), codec.NewReadCursor(data)
	for _, outside := range []int{4, math.MaxInt} {
		wantError(t, errorOf(w.Seek(outside).Uint64(0).Seek(0).Uint8(9).Finish()), io.ErrShortBuffer, "are needed")
		wantError(t, errorOf(r.Seek(outside).Uint8(&n).Seek(0).Uint8(&n).Finish()), io.ErrUnexpectedEOF, "are needed")
	}
	for _, negative := range []int{-1, math.MinInt} {
		wantError(t, errorOf(w.Seek(negative).Uint8(9).Seek(0).Uint8(9).Finish()), codec.ErrRange, "negative offset")
		wantError(t, errorOf(r.Seek(negative).Uint8(&n).Seek(0).Uint8(&n).Finish()), codec.ErrRange, "negative offset")
	}
	wantError(t, errorOf(r.Skip(1).Bool(new(bool)).Seek(0).Uint8(&n).Finish()), codec.ErrInvalid, "a bool")
	if n != 0 || !bytes.Equal(data, []byte{1, 2, 3}) {
		t.Errorf("a failed cursor read %d, or wrote %v", n, data)
	}
	if rest, err := r.Seek(3).Seek(1).Uint8(&n).Finish(); n != 2 || len(rest) != 1 || err != nil || w.Skip(9).Offset() != 3 || r.Skip(9).Offset() != 3 {
		t.Errorf("read %d and left %v, %v", n, rest, err)
	}
}
