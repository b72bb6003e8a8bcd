package codec_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"math"
	"reflect"
	"testing"

	"github.com/millrace/millrace/codec"
)

var formats = []codec.Format{codec.Borsh, codec.Bincode, codec.Bin, codec.CompactU16}

var sample = []any{
	true, uint8(1), uint16(2), uint32(3), uint64(math.MaxUint64), int8(-1), int16(-2), int32(-3), int64(math.MinInt64),
	float32(1.5), math.Inf(-1), uint64(300), int64(-300), []byte{1, 2}, "é\xff", [2]byte{8, 9},
}

func writeSample(e *codec.Encoder) {
	e.WriteBool(true)
	e.WriteUint8(1)
	e.WriteUint16(2)
	e.WriteUint32(3)
	e.WriteUint64(math.MaxUint64)
	e.WriteInt8(-1)
	e.WriteInt16(-2)
	e.WriteInt32(-3)
	e.WriteInt64(math.MinInt64)
	e.WriteFloat32(1.5)
	e.WriteFloat64(math.Inf(-1))
	e.WriteUvarint(300)
	e.WriteVarint(-300)
	e.WriteBytes([]byte{1, 2})
	e.WriteString("é\xff")
	e.WriteRaw([]byte{8, 9})
}

func readSample(d *codec.Decoder) []any {
	values := []any{
		d.ReadBool(), d.ReadUint8(), d.ReadUint16(), d.ReadUint32(), d.ReadUint64(),
		d.ReadInt8(), d.ReadInt16(), d.ReadInt32(), d.ReadInt64(), d.ReadFloat32(), d.ReadFloat64(),
		d.ReadUvarint(), d.ReadVarint(), d.ReadBytes(), d.ReadString(),
	}
	raw := [2]byte{7, 7}
	d.ReadRaw(raw[:])
	return append(values, raw)
}

func sampleBytes(format codec.Format) []byte {
	e := codec.NewEncoder(format, nil)
	writeSample(e)
	return e.Bytes()
}

func TestRoundTripAndEveryTruncation(t *testing.T) {
	for _, format := range formats {
		data := sampleBytes(format)
		d := codec.NewDecoder(format, nil)
		for n := range data {
			d.Reset(data[:n])
			if readSample(d); !errors.Is(d.Err(), io.ErrUnexpectedEOF) {
				t.Errorf("%v cut to %d bytes: %v", format, n, d.Err())
			}
		}
		d.Reset(data)
		if got := readSample(d); !reflect.DeepEqual(got, sample) || d.Finish() != nil {
			t.Errorf("%v: got %v, %v", format, got, d.Err())
		}
	}
}

func TestLengthPrefixes(t *testing.T) {
	for format, want := range map[codec.Format]string{
		codec.Borsh:      "ff" + "2c010000" + "0100000061" + "0100000062",
		codec.Bincode:    "ff" + "2c01000000000000" + "010000000000000061" + "010000000000000062",
		codec.Bin:        "ff" + "ac02" + "0161" + "010000000000000062",
		codec.CompactU16: "ff" + "ac02" + "0161" + "0162",
	} {
		e := codec.NewEncoder(format, []byte{0xff})
		e.WriteLen(300)
		e.WriteBytes([]byte("a"))
		e.WriteString("b")
		if got := hex.EncodeToString(e.Bytes()); got != want || e.Len() != len(want)/2 {
			t.Errorf("%v: got %s, want %s", format, got, want)
		}
	}
}

func TestEncoderRefusesALengthItCannotHold(t *testing.T) {
	e := codec.NewEncoder(codec.CompactU16, nil)
	for _, n := range []int{-1, math.MaxUint16 + 1} {
		if e.WriteLen(n); !errors.Is(e.Err(), codec.ErrRange) {
			t.Errorf("length %d: %v", n, e.Err())
		}
		if e.Reset(); e.Err() != nil {
			t.Error("Reset kept the error")
		}
	}
}

func TestUnknownFormat(t *testing.T) {
	e, d := codec.NewEncoder(0, nil), codec.NewDecoder(0, []byte{0})
	e.WriteString("")
	d.ReadString()
	if e.Err() == nil || d.Err() == nil {
		t.Errorf("encoder: %v, decoder: %v", e.Err(), d.Err())
	}
}

func TestFirstErrorSticks(t *testing.T) {
	d := codec.NewDecoder(codec.Borsh, append([]byte{1, 2}, sampleBytes(codec.Borsh)...))
	d.Fail(nil)
	d.ReadBool()
	d.ReadBool()
	d.Fail(io.ErrClosedPipe)
	for i, value := range readSample(d) {
		if !reflect.ValueOf(value).IsZero() {
			t.Errorf("read %d after a failure gave %v", i, value)
		}
	}
	const want = "codec: borsh at byte 1: invalid encoding: a bool is 0 or 1, not 2"
	if err := d.Finish(); !errors.Is(err, codec.ErrInvalid) || err.Error() != want || d.Remaining() != 0 {
		t.Errorf("error %q with %d bytes left", err, d.Remaining())
	}
}

func TestHostileLengths(t *testing.T) {
	huge := append(bytes.Repeat([]byte{0xff}, 9), 1, 2, 3)
	for _, format := range formats {
		for _, minSize := range []int{0, 1, math.MaxInt} {
			if d := codec.NewDecoder(format, huge); d.ReadLen(minSize) != 0 || d.Err() == nil {
				t.Errorf("%v accepted a huge length of %d-byte elements", format, minSize)
			}
		}
	}
	if d := codec.NewDecoder(codec.Bin, bytes.Repeat([]byte{0xff}, 11)); d.ReadUvarint() != 0 || !errors.Is(d.Err(), codec.ErrInvalid) {
		t.Errorf("overlong varint: %v", d.Err())
	}
	if d := codec.NewDecoder(codec.Bin, huge); d.BorrowRaw(-1) != nil || !errors.Is(d.Err(), codec.ErrRange) {
		t.Errorf("negative length: %v", d.Err())
	}
}

func TestOnlyBorrowingReadsShareTheData(t *testing.T) {
	data := []byte("\x01a\x01b\x01c\x01d")
	d := codec.NewDecoder(codec.CompactU16, data)
	borrowed, borrowedText, copied, copiedText := d.BorrowBytes(), d.BorrowString(), d.ReadBytes(), d.ReadString()
	copy(data, bytes.ToUpper(data))
	if got := string(borrowed) + borrowedText + string(copied) + copiedText; got != "ABcd" {
		t.Errorf("got %q, want ABcd", got)
	}
	if cap(borrowed) != 1 {
		t.Error("appending to borrowed bytes would overwrite the data")
	}
}

func TestNoAllocation(t *testing.T) {
	buf := make([]byte, 0, 256)
	for _, format := range formats {
		allocs := testing.AllocsPerRun(100, func() {
			e := codec.NewEncoder(format, buf)
			e.WriteString("key")
			e.WriteBytes([]byte("value"))
			writeSample(e)
			d := codec.NewDecoder(format, e.Bytes())
			if d.BorrowString() != "key" || string(d.BorrowBytes()) != "value" || !d.ReadBool() {
				t.Fatal("wrong values")
			}
		})
		if allocs != 0 {
			t.Errorf("%v: %v allocations, want 0", format, allocs)
		}
	}
}

// FuzzDecoder runs any sequence of reads on any bytes.
func FuzzDecoder(f *testing.F) {
	for i, format := range formats {
		f.Add(uint8(i), []byte{0, 1, 2, 3, 4, 5}, sampleBytes(format))
	}
	f.Fuzz(func(t *testing.T, format uint8, reads, data []byte) {
		d := codec.NewDecoder(formats[format%4], data)
		for _, read := range reads {
			before, size := d.Remaining(), 0
			switch read % 6 {
			case 0:
				d.ReadBool()
			case 1:
				d.ReadVarint()
			case 2:
				size = len(d.ReadBytes())
			case 3:
				size = len(d.BorrowString())
			case 4:
				size = d.ReadLen(int(read)) * int(read)
			case 5:
				readSample(d)
			}
			if left := d.Remaining(); size > before || left < 0 || left > before || d.Err() != nil && left != 0 {
				t.Fatalf("read %d gave size %d; %d bytes before, %d after, error %v", read, size, before, left, d.Err())
			}
		}
	})
}
