package batch

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"
)

func TestNumbersMatchStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		text := strconv.FormatFloat(random.NormFloat64()*math.Pow10(random.IntN(16)-3), 'f', random.IntN(9), 64)
		want, _ := strconv.ParseFloat(text, 64)
		n, err := Value{S: text, Kind: Numeral}.Number()
		if err != nil || n.Float() != want {
			t.Fatalf("%s reads as %v, %v", text, n.Float(), err)
		}
		if got := OfFloat(want).String(); want != 0 && math.Abs(want) >= 1e-6 && got != strconv.FormatFloat(want, 'f', -1, 64) {
			t.Fatalf("%v is written as %s", want, got)
		}
	}
}

func TestShortNumbersMatchBigRat(t *testing.T) {
	random, short := rand.New(rand.NewPCG(3, 4)), 0
	for range 100_000 {
		text := make([]byte, 1+random.IntN(10))
		for i := range text {
			const alphabet = "0123456789012345678900..-/:e\xb0\xae\x1e"
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		units, decimals := shortDigits(string(text))
		if decimals < 0 {
			continue
		}
		short++
		want, ok := new(big.Rat).SetString(string(text))
		if !ok || spellingOf(string(text)) != plain || want.Cmp(big.NewRat(units, tens[decimals])) != 0 {
			t.Fatalf("%q reads as %d with %d decimals", text, units, decimals)
		}
	}
	if short < 10_000 {
		t.Errorf("only %d texts were read the short way", short)
	}
}

func TestShortTextIsEscapedAsLongText(t *testing.T) {
	room := make([]byte, 0, 64)
	for size := range 19 {
		for at := range size {
			for c := range 256 {
				text := []byte("abcdefghijklmnopqr"[:size])
				text[at] = byte(c)
				if got, want := AppendJSONString(room, string(text)), appendEscaped(nil, string(text)); !bytes.Equal(got, want) {
					t.Fatalf("got %s, want %s", got, want)
				}
			}
		}
	}
}

func TestOrderOfBytesIsOrderOfValues(t *testing.T) {
	for _, ascending := range [][]Value{
		{OfInt(math.MinInt64), OfFloat(-1.5), OfInt(0), {S: "9", Kind: Numeral}, {S: "10", Kind: Mixed}, OfInt(1 << 53), OfInt(1<<53 + 1), OfInt(math.MaxInt64)},
		{OfText(""), OfText("a"), OfText("a\x00"), OfText("ab"), OfText("e\u0301"), OfText("ü")},
		{OfTime(time.Unix(-1, 0)), OfTime(time.Unix(1, 0))},
	} {
		for i, a := range ascending {
			for j, b := range ascending {
				x, _ := a.AppendOrder(nil)
				y, _ := b.AppendOrder(nil)
				Reverse(x)
				Reverse(y)
				if order, err := Compare(a, b); err != nil || order != cmp.Compare(i, j) || bytes.Compare(y, x) != order {
					t.Errorf("%v and %v are out of order", a, b)
				}
			}
		}
	}
}

func TestEqualValuesHaveOneKey(t *testing.T) {
	for _, pair := range [][2]Value{
		{{S: "1.0", Kind: Numeral}, OfInt(1)}, {{S: "25e-2", Kind: Numeral}, OfFloat(0.25)},
		{OfText("e\u0301"), OfText("é")}, {OfText("n/a"), {S: "n/a", Kind: Mixed}},
	} {
		if !bytes.Equal(pair[0].AppendKey(nil, SameValue), pair[1].AppendKey(nil, SameValue)) {
			t.Errorf("%v and %v have different keys", pair[0], pair[1])
		}
	}
}

func TestDateSpellings(t *testing.T) {
	for text, want := range map[string]string{
		"2026/3/14": "2026-03-14", "20260314": "2026-03-14", "14.03.2026": "2026-03-14", "3/14/2026": "2026-03-14", "14-Mar-2026": "2026-03-14",
		"March 14, 2026 1:05 PM": "2026-03-14T13:05:00", "2026-03-14T01:02:03.5+01:00": "2026-03-14T01:02:03.5+01:00",
		"Saturday, March 14th, 2026": "2026-03-14", "Sat, 14 Mar 2026 01:02:03 GMT": "2026-03-14T01:02:03Z", "1st Sept 2026": "2026-09-01",
		"03/04/2026": "", "2026-02-30": "", "2026-03-14 25:00": "", "soon": "",
	} {
		parsed, _, err := ParseTime(text, EitherOrder)
		if got := OfTime(parsed).String(); (err != nil) != (want == "") || err == nil && got != want {
			t.Errorf("%s reads as %s, %v; want %q", text, got, err, want)
		}
	}
}
