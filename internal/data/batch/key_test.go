package batch

import (
	"testing"
)

func TestSmallKeysAreThoseOfTheirDigits(t *testing.T) {
	numbers := &Numbers{Bits: []int64{0, 0, 9, 10, 9999, 10000, 99_999_999}}
	for n := int64(1); n < 1e8; n += 1 + n/5000 {
		numbers.Bits = append(numbers.Bits, n)
	}
	numbers.Forms = make([]Form, len(numbers.Bits))
	numbers.Forms[0] = NullForm
	keys, rows := make([]string, len(numbers.Bits)), new(Scratch).NewTable(nil, numbers.Bits).Rows
	for _, rule := range []KeyRule{SameValue, SameText} {
		_, ok := numbers.PackSmallKeys(keys, nil, rows, rule)
		for _, i := range rows {
			if want := string(numbers.At(i).AppendKey(nil, rule)); !ok || keys[i] != want {
				t.Fatalf("got %q, want %q", keys[i], want)
			}
		}
	}
	for _, other := range []int64{-1, 1e8} {
		numbers.Bits[1] = other
		if _, ok := numbers.PackSmallKeys(keys, nil, rows, SameValue); ok {
			t.Errorf("%d is taken for small", other)
		}
	}
}
