package batch

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Compose returns s with its accents composed, the form in which text is compared.
func Compose(s string) string {
	if IsASCII(s) || isLatin(s) {
		return s
	}
	return norm.NFC.String(s)
}

// isLatin reports whether all characters lie before the combining accents, at U+0300. That is quicker than the library's test.
func isLatin(s string) bool {
	for i := range len(s) {
		if s[i] >= 0xCC {
			return false
		}
	}
	return true
}

// Equal reports whether two values are equal. Null equals only null. Text that
// meets a number, a date or a Bool is converted.
func Equal(a, b Value) (bool, error) {
	switch {
	case a.Kind == Null || b.Kind == Null:
		return a.Kind == b.Kind, nil
	case a.IsText() && b.IsText():
		return a.S == b.S || Compose(a.S) == Compose(b.S), nil
	case a.Kind == Numeral && b.Kind == Numeral && a.S == b.S:
		return true, nil
	case a.Kind == Bytes && b.IsText(), b.Kind == Bytes && a.IsText():
		return a.S == b.S, nil
	case a.Kind == Nested || b.Kind == Nested:
		if a.Kind != b.Kind {
			return false, nil
		}
		x, _ := a.Any() // a Nested always converts
		y, _ := b.Any()
		return reflect.DeepEqual(x, y), nil
	}
	order, err := Compare(a, b)
	return order == 0, err
}

// Compare orders two values that are not null, as an expression does.
func Compare(a, b Value) (int, error) {
	switch {
	case a.IsNumber() || b.IsNumber() || a.Kind == Mixed && b.Kind == Mixed:
		x, err := a.Number()
		if err != nil {
			return 0, err
		}
		y, err := b.Number()
		if err != nil {
			return 0, err
		}
		return compareNumbers(x, y), nil
	case a.IsText() && b.IsText():
		return strings.Compare(Compose(a.S), Compose(b.S)), nil
	case a.Kind == b.Kind && (a.Kind == Span || a.Kind == Bytes):
		return Order(a, b), nil
	case a.Kind == Time || b.Kind == Time:
		x, err := a.AsTime()
		if err != nil {
			return 0, err
		}
		y, err := b.AsTime()
		return CompareTimes(x, y), err
	case a.Kind == Bool || b.Kind == Bool:
		x, err := a.Truth()
		if err != nil {
			return 0, err
		}
		y, err := b.Truth()
		return cmp.Compare(x.bits, y.bits), err
	}
	return 0, fmt.Errorf("%s and %s have no order", a.Describe(), b.Describe())
}

// CompareTimes orders two Times, or two Spans.
func CompareTimes(a, b Value) int {
	if order := cmp.Compare(a.bits>>zoneBits, b.bits>>zoneBits); order != 0 {
		return order
	}
	return cmp.Compare(a.fine, b.fine)
}

// compareNumbers lets a float equal the decimals that it stands for, but not several integers.
func compareNumbers(x, y Value) int {
	if x.Kind == Float || y.Kind == Float {
		order := cmp.Compare(x.Float(), y.Float())
		if order != 0 || math.Abs(x.Float()) < MaxFloatInt {
			return order
		}
	} else if a, b := Form(x.fine), Form(y.fine); a.IsExact() && b.IsExact() {
		if i, j, form := Align(x.bits, a, y.bits, b); form != OtherForm {
			return cmp.Compare(i, j)
		}
	}
	return Order(x, y)
}
