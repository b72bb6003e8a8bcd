package codec_test

import (
	"bytes"
	"errors"
	"io"
	"math"
	"reflect"
	"testing"

	"github.com/millrace/millrace/codec"
)

func TestErrorsGiveThePathAndTheOffset(t *testing.T) {
	type item struct {
		Sizes [2]uint16
		Flags [2]bool
	}
	type order struct {
		ID, Time uint32
		Key      [4]byte
		Items    []item
		Notes    map[uint8]bool
	}
	const head = "01000000 02000000 aabbccdd"
	for data, want := range map[string]string{
		"01000000 0200":                          "codec: bin at byte 4 in order.Time: unexpected EOF",
		"01000000 02000000 aa":                   "codec: bin at byte 8 in order.Key: unexpected EOF",
		head + "02 010002000001":                 "codec: bin at byte 12 in order.Items: unexpected EOF: a length of 2 with 6 bytes left",
		head + "02 010002000001 010002000007 00": "codec: bin at byte 24 in order.Items[1].Flags[1]: invalid encoding: a bool is 0 or 1, not 7",
		head + "00 02 0101 0202":                 "codec: bin at byte 17 in order.Notes[value 1]: invalid encoding: a bool is 0 or 1, not 2",
		head + "00 00 ff":                        "codec: bin at byte 14: invalid encoding: the value ends here and the data at byte 15; check the format and each field against the layout of the data",
	} {
		if err := codec.Unmarshal(codec.Bin, unhex(t, data), new(order)); err == nil || err.Error() != want {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
}

func TestAHugeLengthFailsBeforeAllocation(t *testing.T) {
	data := unhex(t, "ffffffff 010203")
	for _, s := range []subject{of[[]byte](), of[[]uint64](), of[string](), of[[]string](), of[[]doubled](), of[map[uint8]uint8]()} {
		v := s.fresh()
		wantError(t, s.unmarshal(codec.Borsh, data, v), io.ErrUnexpectedEOF, "a length of 4294967295")
		if n := allocatedBy(func() { _ = s.unmarshal(codec.Borsh, data, v) }); n > 16<<10 {
			t.Errorf("%T: %d bytes were allocated", v, n)
		}
	}
}

func TestBounds(t *testing.T) {
	for _, c := range []struct {
		subject
		data   string
		option func(int) codec.Option
		enough int
		cure   string
	}{
		{of[[]byte](), "03 010203", codec.MaxSliceLen, 3, "MaxSliceLen"},
		{of[map[uint8]unit](), "03 010203", codec.MaxMapLen, 3, "MaxMapLen"},
		{of[list](), "0101 0201 0300", codec.MaxDepth, 2, "MaxDepth"},
		{of[[]doubled](), "01 02", codec.MaxDepth, 2, "MaxDepth"},
		{of[[2]string](), "026162 0163", codec.MaxAlloc, 3, "MaxAlloc"},
		{of[[]uint16](), "02 01000200", codec.MaxAlloc, 4, "MaxAlloc"},
		{of[*uint16](), "0100", codec.MaxAlloc, 2, "MaxAlloc"},
	} {
		v := c.fresh() // the bounds hold for reused memory too
		if err := c.unmarshal(codec.CompactU16, unhex(t, c.data), v, c.option(c.enough)); err != nil {
			t.Error(err)
		}
		wantError(t, c.unmarshal(codec.CompactU16, unhex(t, c.data), v, c.option(c.enough-1)), codec.ErrLimit, c.cure)
	}
	d := codec.NewDecoder(codec.Bin, nil, codec.MaxSliceLen(1))
	d.Reset([]byte{2, 1, 2})
	d.ReadBytes()
	wantError(t, d.Err(), codec.ErrLimit, "MaxSliceLen")
}

func TestBoundsAreOnByDefault(t *testing.T) {
	type bulky struct {
		Value [1 << 16]byte `bin:"optional"`
	}
	wantError(t, codec.Unmarshal(codec.Borsh, append(unhex(t, "00100000"), make([]byte, 4096)...), new([]bulky)), codec.ErrLimit, "MaxAlloc")
	wantError(t, codec.Unmarshal(codec.Borsh, bytes.Repeat([]byte{1}, 1<<20), new(list)), codec.ErrLimit, "MaxDepth")
	huge := bytes.Repeat([]byte{0xff}, 8)
	wantError(t, codec.Unmarshal(codec.Bincode, huge, new([]unit)), codec.ErrLimit, "MaxSliceLen")
	wantError(t, codec.Unmarshal(codec.Bincode, huge, new(map[unit]unit)), codec.ErrLimit, "MaxMapLen")
}

func TestTrailingBytesCanBeAllowed(t *testing.T) {
	var v uint8
	if err := codec.Unmarshal(codec.Borsh, []byte{1, 0, 0}, &v, codec.AllowTrailing()); v != 1 || err != nil {
		t.Errorf("got %d, %v", v, err)
	}
}

func TestDecodingIntoAUsedSlice(t *testing.T) {
	numbers := []uint32{1, 2}
	if err := codec.Unmarshal(codec.Borsh, make([]byte, 4), &numbers); len(numbers) != 0 || err != nil {
		t.Errorf("an empty list gave %v, %v", numbers, err)
	}
	shared := []byte{0}
	lists := [][]byte{shared, shared}[:1] // as after removing the first of two elements
	data := unhex(t, "02 0101 0102")
	err := codec.Unmarshal(codec.Bin, data, &lists)
	if clear(data); err != nil || !reflect.DeepEqual(lists, [][]byte{{1}, {2}}) {
		t.Errorf("got %v, %v", lists, err)
	}
}

func TestMarshalIntoStaysInsideItsBuffer(t *testing.T) {
	memory := bytes.Repeat([]byte{0xee}, 20)
	n, err := codec.MarshalInto(codec.Borsh, memory[:6], &small{1, "ab"})
	wantError(t, err, io.ErrShortBuffer, "7 bytes are needed")
	if n != 0 || bytes.Count(memory[6:], []byte{0xee}) != 14 {
		t.Errorf("wrote %d bytes: %x", n, memory)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

func TestEncoderToAWriterAndDecoderOfManyValues(t *testing.T) {
	var writes [][]byte
	e := codec.NewEncoderTo(codec.CompactU16, writerFunc(func(b []byte) (int, error) {
		writes = append(writes, bytes.Clone(b))
		return len(b), nil
	}))
	e.WriteUint8(9)
	err := errors.Join(e.Encode([]doubled{1, 2}), e.Encode(&small{3, "a"}))
	e.WriteCompactU16(128)
	if err = errors.Join(err, e.Flush(), e.Flush()); err != nil || !reflect.DeepEqual(writes, [][]byte{{9, 2, 2, 4}, {3, 1, 'a'}, {0x80, 1}}) {
		t.Fatalf("wrote %x, %v", writes, err)
	}
	wantError(t, e.Encode(message{Tag: 1}), codec.ErrInvalid, "at byte 9")

	d := codec.NewDecoder(e.Format(), bytes.Join(writes, nil))
	var first []doubled
	var second small
	if d.ReadUint8() != 9 || d.Decode(&first) != nil || d.Decode(&second) != nil || d.Offset() != 7 ||
		d.ReadCompactU16() != 128 || d.Finish() != nil || first[1] != 2 || second.B != "a" || d.Format() != codec.CompactU16 {
		t.Errorf("read %v and %v, %v", first, second, d.Err())
	}
	for want, result := range map[error]error{io.ErrClosedPipe: io.ErrClosedPipe, io.ErrShortWrite: nil} {
		e := codec.NewEncoderTo(codec.Borsh, writerFunc(func([]byte) (int, error) { return 1, result }))
		wantError(t, e.Encode(uint16(1)), want, "at byte 1")
	}
}

func TestPeekReadsNothing(t *testing.T) {
	d := codec.NewDecoder(codec.Borsh, []byte{1, 2, 3})
	d.ReadUint8()
	one, all := d.Peek(1), d.Peek(math.MaxInt)
	if !bytes.Equal(one, []byte{2}) || cap(one) != 1 || !bytes.Equal(all, []byte{2, 3}) || d.ReadUint8() != 2 || d.Err() != nil {
		t.Errorf("saw %v and %v, %v", one, all, d.Err())
	}
	if d.Peek(-1) != nil || d.Peek(1) != nil {
		t.Error("a failed decoder showed bytes")
	}
	wantError(t, d.Err(), codec.ErrRange, "at byte 2")
}
