package codec_test

import (
	"io"
	"testing"
	"unsafe"

	bin "github.com/gagliardetto/binary"

	"github.com/millrace/millrace/codec"
)

// header starts a Solana message: three counts, eight keys after their number,
// and a block's hash. That is 292 bytes.
type header struct {
	Signers, ReadOnlySigned, ReadOnlyUnsigned uint8
	KeyCount                                  uint8
	Keys                                      [8][32]byte
	Hash                                      [32]byte
}

const headerSize = 292

func sampleHeader() (*header, []byte) {
	h := &header{1, 0, 2, 8, [8][32]byte{{3}, 7: {31: 4}}, [32]byte{5}}
	data, _ := bin.MarshalBorsh(h)
	return h, data
}

func BenchmarkCursorHeader(b *testing.B) {
	h, want := sampleHeader()
	out, buf := []byte(nil), make([]byte, headerSize)
	measure(b, "millrace", &out, want, func() (err error) {
		c := codec.NewCursor(buf).Uint8(h.Signers).Uint8(h.ReadOnlySigned).Uint8(h.ReadOnlyUnsigned).Uint8(h.KeyCount)
		for i := range h.Keys {
			c = c.Raw(h.Keys[i][:])
		}
		out, err = c.Raw(h.Hash[:]).Finish()
		return err
	})
	measure(b, "raw", &out, want, func() error {
		buf[0], buf[1], buf[2], buf[3] = h.Signers, h.ReadOnlySigned, h.ReadOnlyUnsigned, h.KeyCount
		at := 4
		for i := range h.Keys {
			at += copy(buf[at:], h.Keys[i][:])
		}
		out = buf[:at+copy(buf[at:], h.Hash[:])]
		return nil
	})
}

func BenchmarkReadCursorHeader(b *testing.B) {
	want, data := sampleHeader()
	h := new(header)
	measure(b, "millrace", h, *want, func() error {
		c := codec.NewReadCursor(data).Uint8(&h.Signers).Uint8(&h.ReadOnlySigned).Uint8(&h.ReadOnlyUnsigned).Uint8(&h.KeyCount)
		for i := range h.Keys {
			c = c.Raw(h.Keys[i][:])
		}
		_, err := c.Raw(h.Hash[:]).Finish()
		return err
	})
	measure(b, "raw", h, *want, func() error {
		if len(data) < headerSize {
			return io.ErrUnexpectedEOF
		}
		h.Signers, h.ReadOnlySigned, h.ReadOnlyUnsigned, h.KeyCount = data[0], data[1], data[2], data[3]
		at := 4
		for i := range h.Keys {
			at += copy(h.Keys[i][:], data[at:])
		}
		copy(h.Hash[:], data[at:])
		return nil
	})
}

func BenchmarkCursorWords(b *testing.B) {
	w, want := (*[8]uint64)(series(8)), appendWords(nil, series(8))[4:]
	out, buf := []byte(nil), make([]byte, 64)
	measure(b, "millrace", &out, want, func() (err error) {
		out, err = codec.NewCursor(buf).Uint64(w[0]).Uint64(w[1]).Uint64(w[2]).Uint64(w[3]).
			Uint64(w[4]).Uint64(w[5]).Uint64(w[6]).Uint64(w[7]).Finish()
		return err
	})
	measure(b, "raw", &out, want, func() error {
		le.PutUint64(buf, w[0])
		le.PutUint64(buf[8:], w[1])
		le.PutUint64(buf[16:], w[2])
		le.PutUint64(buf[24:], w[3])
		le.PutUint64(buf[32:], w[4])
		le.PutUint64(buf[40:], w[5])
		le.PutUint64(buf[48:], w[6])
		le.PutUint64(buf[56:], w[7])
		out = buf[:64]
		return nil
	})
}

func BenchmarkReadCursorWords(b *testing.B) {
	w, want, data := new([8]uint64), [8]uint64(series(8)), appendWords(nil, series(8))[4:]
	measure(b, "millrace", w, want, func() error {
		_, err := codec.NewReadCursor(data).Uint64(&w[0]).Uint64(&w[1]).Uint64(&w[2]).Uint64(&w[3]).
			Uint64(&w[4]).Uint64(&w[5]).Uint64(&w[6]).Uint64(&w[7]).Finish()
		return err
	})
	measure(b, "raw", w, want, func() error {
		if len(data) < 64 {
			return io.ErrUnexpectedEOF
		}
		w[0], w[1], w[2], w[3] = le.Uint64(data), le.Uint64(data[8:]), le.Uint64(data[16:]), le.Uint64(data[24:])
		w[4], w[5], w[6], w[7] = le.Uint64(data[32:]), le.Uint64(data[40:]), le.Uint64(data[48:]), le.Uint64(data[56:])
		return nil
	})
}

func BenchmarkPOD(b *testing.B) {
	b.Run("bytes=32", func(b *testing.B) { comparePOD(b, [4]uint64(series(4))) })
	b.Run("bytes=64", func(b *testing.B) { comparePOD(b, [8]uint64(series(8))) })
}

func comparePOD[T any](b *testing.B, value T) {
	v, size := new(value), int(unsafe.Sizeof(value))
	memory, buf := unsafe.Slice((*byte)(unsafe.Pointer(v)), size), make([]byte, size)
	data, _ := bin.MarshalBorsh(v)
	var out []byte
	b.Run("op=Marshal", func(b *testing.B) {
		measure(b, "millrace", &out, data, func() error {
			n, err := codec.MarshalPOD(buf, v)
			out = buf[:n]
			return err
		})
		measure(b, "copy", &out, data, func() error { out = buf[:copy(buf, memory)]; return nil })
	})
	b.Run("op=Unmarshal", func(b *testing.B) {
		measure(b, "millrace", v, value, func() error { return codec.UnmarshalPOD(data, v) })
		measure(b, "copy", v, value, func() error { copy(memory, data); return nil })
	})
	b.Run("op=View", func(b *testing.B) {
		var view *T
		measure(b, "millrace", &view, &value, func() (err error) { view, err = codec.ViewAs[T](data); return })
		measure(b, "copy", v, value, func() error { copy(memory, data); return nil })
	})
}
