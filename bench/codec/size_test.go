package codec_test

import (
	"testing"

	bin "github.com/gagliardetto/binary"

	"github.com/millrace/millrace/codec"
)

type (
	person struct {
		ID     uint64
		Name   string
		Email  string
		Active bool
		Scores []uint32
	}
	team struct {
		Name    string
		Lead    person
		Members []person
		Labels  []string
	}
	division struct {
		Name  string
		Teams []team
		Parts []division
	}
)

var (
	flat   = person{7, "first last", "user@example.com", true, []uint32{1, 2, 3, 4}}
	nested = team{"ingest", flat, []person{flat, flat, flat, flat}, []string{"batch", "nightly"}}
)

func deep(levels int) division {
	d := division{Name: "level", Teams: []team{nested}}
	if levels > 1 {
		d.Parts = []division{deep(levels - 1)}
	}
	return d
}

func compareSize[T any](b *testing.B, shape string, v T) {
	b.Run("shape="+shape, func(b *testing.B) {
		encoded, err := bin.MarshalBorsh(&v)
		if err != nil {
			b.Fatal(err)
		}
		var n int
		measure(b, "millrace", &n, len(encoded), func() (err error) { n, err = codec.Size(codec.Borsh, &v); return })
		measure(b, "gagliardetto", &n, len(encoded), func() error {
			count, err := bin.BorshByteCount(&v)
			n = int(count)
			return err
		})
	})
}

func BenchmarkSize(b *testing.B) {
	r, _ := sampleRecord()
	compareSize(b, "record", *r)
	compareSize(b, "flat", flat)
	compareSize(b, "nested", nested)
	compareSize(b, "deep", deep(8))
	compareSize(b, "fixed-small", header{})
	compareSize(b, "fixed-large", [100]header{})
}

func BenchmarkNestedMarshal(b *testing.B) {
	want, _ := bin.MarshalBorsh(&nested)
	var out []byte
	measure(b, "millrace", &out, want, func() (err error) { out, err = codec.Marshal(codec.Borsh, &nested); return })
	measure(b, "gagliardetto", &out, want, func() (err error) { out, err = bin.MarshalBorsh(&nested); return })
}

func BenchmarkNestedUnmarshal(b *testing.B) {
	data, _ := bin.MarshalBorsh(&nested)
	var v team
	measure(b, "millrace", &v, nested, func() error { v = team{}; return codec.Unmarshal(codec.Borsh, data, &v) })
	measure(b, "gagliardetto", &v, nested, func() error { v = team{}; return bin.UnmarshalBorsh(&v, data) })
}
