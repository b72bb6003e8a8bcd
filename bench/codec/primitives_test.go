package codec_test

import (
	"bytes"
	"strings"
	"testing"

	bin "github.com/gagliardetto/binary"

	"github.com/millrace/millrace/codec"
)

// Every side reuses its encoder or decoder.

func BenchmarkWriteUint64(b *testing.B) {
	const v = 0x0102_0304_0506_0708
	var out []byte
	var sink bytes.Buffer
	want, ours, theirs := le.AppendUint64(nil, v), codec.NewEncoder(codec.Borsh, nil), bin.NewBorshEncoder(&sink)
	measure(b, "millrace", &out, want, func() error { ours.Reset(); ours.WriteUint64(v); out = ours.Bytes(); return ours.Err() })
	measure(b, "raw", &out, want, func() error { out = le.AppendUint64(out[:0], v); return nil })
	measure(b, "gagliardetto", &out, want, func() error {
		sink.Reset()
		err := theirs.WriteUint64(v, le)
		out = sink.Bytes()
		return err
	})
}

func BenchmarkReadUint64(b *testing.B) {
	var v uint64
	data, ours, theirs := le.AppendUint64(nil, 7), codec.NewDecoder(codec.Borsh, nil), bin.NewBorshDecoder(nil)
	measure(b, "millrace", &v, 7, func() error { ours.Reset(data); v = ours.ReadUint64(); return ours.Err() })
	measure(b, "raw", &v, 7, func() error { v = le.Uint64(data); return nil })
	measure(b, "gagliardetto", &v, 7, func() (err error) { theirs.Reset(data); v, err = theirs.ReadUint64(le); return })
}

func BenchmarkWriteCompactU16(b *testing.B) {
	var out []byte
	var sink bytes.Buffer
	want, ours, theirs := []byte{0xac, 2}, codec.NewEncoder(codec.CompactU16, nil), bin.NewCompactU16Encoder(&sink)
	measure(b, "millrace", &out, want, func() error { ours.Reset(); ours.WriteCompactU16(300); out = ours.Bytes(); return ours.Err() })
	measure(b, "gagliardetto", &out, want, func() error {
		sink.Reset()
		err := theirs.WriteCompactU16(300)
		out = sink.Bytes()
		return err
	})
}

func BenchmarkReadCompactU16(b *testing.B) {
	var n int
	data, ours, theirs := []byte{0xac, 2}, codec.NewDecoder(codec.CompactU16, nil), bin.NewCompactU16Decoder(nil)
	measure(b, "millrace", &n, 300, func() error { ours.Reset(data); n = int(ours.ReadCompactU16()); return ours.Err() })
	measure(b, "gagliardetto", &n, 300, func() (err error) { theirs.Reset(data); n, err = theirs.ReadCompactU16(); return })
}

func BenchmarkReadString(b *testing.B) {
	var s string
	want := strings.Repeat("text", 64)
	data, _ := bin.MarshalBorsh(want)
	ours, theirs := codec.NewDecoder(codec.Borsh, nil), bin.NewBorshDecoder(nil)
	measure(b, "millrace", &s, want, func() error { ours.Reset(data); s = ours.ReadString(); return ours.Err() })
	measure(b, "millrace-borrowed", &s, want, func() error { ours.Reset(data); s = ours.BorrowString(); return ours.Err() })
	measure(b, "gagliardetto", &s, want, func() (err error) { theirs.Reset(data); s, err = theirs.ReadString(); return })
}

func BenchmarkMarshal8192(b *testing.B) {
	var out []byte
	words := series(8192)
	want := appendWords(nil, words)
	measure(b, "millrace", &out, want, func() (err error) { out, err = codec.Marshal(codec.Borsh, &words); return })
	measure(b, "hand", &out, want, func() error { out = appendWords(make([]byte, 0, 4+8*len(words)), words); return nil })
	measure(b, "gagliardetto", &out, want, func() (err error) { out, err = bin.MarshalBorsh(&words); return })
}

func BenchmarkUnmarshal8192(b *testing.B) {
	var words []uint64
	want := series(8192)
	data := appendWords(nil, want)
	measure(b, "millrace", &words, want, func() error { words = nil; return codec.Unmarshal(codec.Borsh, data, &words) })
	measure(b, "hand", &words, want, func() error { words = nil; return decodeWords(data, &words) })
	measure(b, "gagliardetto", &words, want, func() error { words = nil; return bin.UnmarshalBorsh(&words, data) })
}
