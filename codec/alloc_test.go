//go:build !race

package codec_test

import (
	"io"
	"testing"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/fp"
)

func atMost(t *testing.T, name string, ceiling float64, f func() error) {
	t.Helper()
	allocs := testing.AllocsPerRun(50, func() {
		if err := f(); err != nil {
			t.Fatal(name, err)
		}
	})
	if allocs > ceiling {
		t.Errorf("%s: %v allocations, want at most %v", name, allocs, ceiling)
	}
}

func checkAllocations[T any](t *testing.T, v T, intoFresh float64) {
	for _, f := range formats {
		data, _ := codec.Marshal(f, &v)
		buf, e := make([]byte, len(data)), codec.NewEncoderTo(f, io.Discard)
		var out, zero T
		atMost(t, "Marshal", 1, func() error { return errorOf(codec.Marshal(f, &v)) })
		atMost(t, "Append", 0, func() error { return errorOf(codec.Append(f, buf[:0], &v)) })
		atMost(t, "MarshalInto", 0, func() error { return errorOf(codec.MarshalInto(f, buf, &v)) })
		atMost(t, "Encode", 0, func() error { return e.Encode(&v) })
		atMost(t, "Size", 0, func() error { return errorOf(codec.Size(f, &v)) })
		atMost(t, "Unmarshal", intoFresh, func() error { out = zero; return codec.Unmarshal(f, data, &out) })
		atMost(t, "Unmarshal again", 0, func() error { return codec.Unmarshal(f, data, &out, codec.MaxDepth(9)) })
	}
}

func TestAllocationsOfPlans(t *testing.T) {
	checkAllocations(t, benchShape{E: make([]uint64, 64)}, 1)
	checkAllocations(t, []small{{1, "one"}, {2, "two"}}, 3)
	checkAllocations(t, list{1, &list{2, &list{}}}, 2)
	checkAllocations(t, message{Tag: 5, Bytes: []byte{1}}, 1)
	checkAllocations(t, fp.Some([2]codec.ShortU16{1, 300}), 0)
	checkAllocations(t, tokenAccount{IsNative: new(uint64)}, 1)
	checkAllocations(t, [2]tripled{1, 2}, 0)
}

func TestAllocationsOfRegisteredVariants(t *testing.T) {
	v, buf := term(&sum{number(300), unit{}}), make([]byte, 5)
	atMost(t, "MarshalInto", 0, func() error { return errorOf(codec.MarshalInto(codec.Borsh, buf, &v)) })
	atMost(t, "Unmarshal", 2, func() error { return codec.Unmarshal(codec.Borsh, buf, &v) })
}

func TestCursorsAndPlainDataDoNotAllocate(t *testing.T) {
	buf := make([]byte, 64)
	atMost(t, "Cursor", 0, func() error {
		var local [16]byte
		var n uint64
		out, _ := codec.NewCursor(local[:]).Uint64(1).CompactU16(300).Finish()
		return errorOf(codec.NewReadCursor(out).Uint64(&n).Finish())
	})
	atMost(t, "MarshalPOD", 0, func() error { return errorOf(codec.MarshalPOD(buf, &[4]uint64{})) })
	atMost(t, "UnmarshalPOD", 0, func() error { return codec.UnmarshalPOD(buf, &[4]uint64{}) })
	atMost(t, "ViewAs", 0, func() error { return errorOf(codec.ViewAs[[4]uint64](buf)) })
	atMost(t, "ViewSliceAs", 0, func() error { return errorOf(codec.ViewSliceAs[uint64](buf)) })
	atMost(t, "Seek and varints", 0, func() error {
		var local [16]byte
		var n int64
		out, _ := codec.NewCursor(local[:]).Seek(2).Varint(-300).Uint32BE(1).Finish()
		return errorOf(codec.NewReadCursor(out).Seek(2).Varint(&n).Finish())
	})
}
