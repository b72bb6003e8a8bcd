// Package codec_test compares package codec with github.com/gagliardetto/binary
// and with hand-written code, for speed and for the bytes that they write.
//
// Each side works on values and buffers that outlive its loop and are checked
// afterwards, so the compiler cannot drop the work.
package codec_test

import (
	"encoding/binary"
	"errors"
	"io"
	"reflect"
	"testing"

	bin "github.com/gagliardetto/binary"

	"github.com/millrace/millrace/codec"
)

var le = binary.LittleEndian

// measure runs op, which must leave want in *got. Every side pays for one
// indirect call.
func measure[T any](b *testing.B, impl string, got *T, want T, op func() error) {
	b.Run("impl="+impl, func(b *testing.B) {
		if err := op(); err != nil { // which compiles the plan
			b.Fatal(err)
		}
		*got = *new(T)
		b.ReportAllocs()
		for b.Loop() {
			if err := op(); err != nil {
				b.Fatal(err)
			}
		}
		if !reflect.DeepEqual(*got, want) {
			b.Fatalf("got %v, want %v", *got, want)
		}
	})
}

// record is 568 bytes in Borsh.
type record struct {
	Slot, Time uint64
	Flags      uint32
	Key        [32]byte
	Values     []uint64
}

func sampleRecord() (*record, []byte) {
	r := &record{Slot: 1, Time: 2, Flags: 3, Key: [32]byte{4, 31: 5}, Values: series(64)}
	return r, r.appendTo(nil)
}

func series(n int) []uint64 {
	values := make([]uint64, n)
	for i := range values {
		values[i] = uint64(i) * 0x0101_0101_0101
	}
	return values
}

func (r *record) size() int { return 56 + 8*len(r.Values) }

func (r *record) appendTo(dst []byte) []byte {
	dst = le.AppendUint32(le.AppendUint64(le.AppendUint64(dst, r.Slot), r.Time), r.Flags)
	return appendWords(append(dst, r.Key[:]...), r.Values)
}

func appendWords(dst []byte, words []uint64) []byte {
	dst = le.AppendUint32(dst, uint32(len(words)))
	for _, w := range words {
		dst = le.AppendUint64(dst, w)
	}
	return dst
}

func (r *record) decode(data []byte) error {
	if len(data) < 52 {
		return io.ErrUnexpectedEOF
	}
	r.Slot, r.Time, r.Flags, r.Key = le.Uint64(data), le.Uint64(data[8:]), le.Uint32(data[16:]), [32]byte(data[20:])
	return decodeWords(data[52:], &r.Values)
}

func decodeWords(data []byte, into *[]uint64) error {
	if len(data) < 4 || uint64(len(data)-4) != 8*uint64(le.Uint32(data)) {
		return errors.New("wrong length")
	}
	words, n := *into, len(data)/8
	if n > cap(words) {
		words = make([]uint64, n)
	}
	words = words[:n]
	for i := range words {
		words[i] = le.Uint64(data[4+8*i:])
	}
	*into = words
	return nil
}

func BenchmarkMarshal(b *testing.B) {
	r, want := sampleRecord()
	var out []byte
	measure(b, "millrace", &out, want, func() (err error) { out, err = codec.Marshal(codec.Borsh, r); return })
	measure(b, "hand", &out, want, func() error { out = r.appendTo(make([]byte, 0, r.size())); return nil })
	measure(b, "gagliardetto", &out, want, func() (err error) { out, err = bin.MarshalBorsh(r); return })
}

func BenchmarkAppend(b *testing.B) {
	r, want := sampleRecord()
	out, buf := []byte(nil), make([]byte, 0, 1024)
	measure(b, "millrace", &out, want, func() (err error) { out, err = codec.Append(codec.Borsh, buf, r); return })
	measure(b, "hand", &out, want, func() error { out = r.appendTo(buf); return nil })
	measure(b, "gagliardetto", &out, want, func() (err error) { out, err = bin.MarshalBorsh(r); return })
}

func BenchmarkMarshalInto(b *testing.B) {
	r, want := sampleRecord()
	out, buf := []byte(nil), make([]byte, 1024)
	measure(b, "millrace", &out, want, func() error {
		n, err := codec.MarshalInto(codec.Borsh, buf, r)
		out = buf[:n]
		return err
	})
	measure(b, "hand", &out, want, func() error {
		if len(buf) < r.size() {
			return io.ErrShortBuffer
		}
		out = r.appendTo(buf[:0])
		return nil
	})
	measure(b, "gagliardetto", &out, want, func() (err error) { out, err = bin.MarshalBorsh(r); return })
}

func BenchmarkUnmarshal(b *testing.B) {
	want, data := sampleRecord()
	var r record
	measure(b, "millrace", &r, *want, func() error { r = record{}; return codec.Unmarshal(codec.Borsh, data, &r) })
	measure(b, "hand", &r, *want, func() error { r = record{}; return r.decode(data) })
	measure(b, "gagliardetto", &r, *want, func() error { r = record{}; return bin.UnmarshalBorsh(&r, data) })
}

func BenchmarkUnmarshalReused(b *testing.B) {
	want, data := sampleRecord()
	var r record
	measure(b, "millrace", &r, *want, func() error { return codec.Unmarshal(codec.Borsh, data, &r) })
	measure(b, "hand", &r, *want, func() error { return r.decode(data) })
	measure(b, "gagliardetto", &r, *want, func() error { return bin.UnmarshalBorsh(&r, data) })
}
