package batch

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

var numberGrammar = regexp.MustCompile(`^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE]([+-]?\d+))?$`)

// ratOf returns nil for text that is no number, and for one whose exponent would keep math/big busy.
func ratOf(s string) *big.Rat {
	parts := numberGrammar.FindStringSubmatch(s)
	if parts == nil || len(strings.TrimLeft(parts[1], "+-")) > 3 {
		return nil
	}
	r, _ := new(big.Rat).SetString(s)
	return r
}

func holdsRat(text string, want *big.Rat) bool {
	got := ratOf(text)
	return got != nil && got.Cmp(want) == 0
}

// digitsOfRat counts those before the point and after it.
func digitsOfRat(r *big.Rat) (whole, decimals int) {
	decimals, _ = r.FloatPrec()
	before, _, _ := strings.Cut(r.FloatString(decimals), ".")
	return len(strings.TrimLeft(before, "-0")), decimals
}

// Each way of reading a number gives the value that math/big and strconv find, and writes that value back.
func FuzzNumbers(f *testing.F) {
	for _, seed := range []string{
		"0", "-0.0", "12", "007", "+.5", "5.", "1234567.1234567", "-9223372036854775808", "9223372036854775808", "0.1234567891",
		"1e308", "2E-400", "1e99999999999", "0x10", "1_000", "NaN", " 1", "1.2.3", "-", strings.Repeat("9", 38) + ".5",
	} {
		f.Add(seed, "-0.25", uint8(20), uint8(2))
	}
	f.Fuzz(func(t *testing.T, s, other string, precision, scale uint8) {
		if len(s)+len(other) > 400 {
			return
		}
		checkSpelling(t, s)
		checkCut(t, other, s)
		if want := ratOf(s); want != nil {
			checkNumber(t, s, want)
			digits := int(precision) % (mostDigits + 1)
			checkDecimal(t, s, want, digits, int(scale)%(digits+1))
			checkArithmetic(t, s, other, int(scale%12))
		}
	})
}

func checkSpelling(t *testing.T, s string) {
	isNumber := numberGrammar.MatchString(s)
	want, err := strconv.ParseFloat(s, 64)
	if got, ok := ParseFloat(s); ok != (isNumber && err == nil) || ok && got.Float() != want {
		t.Fatalf("%q is the float %v (%v), want %v", s, got.Float(), ok, want)
	}
	if _, ok := ParseDecimal(s, 0, 0); ok && !isNumber || isNumber != (IsNumeral(s) || IsPadded(s)) {
		t.Fatalf("%q is mistaken for a number, or for none", s)
	}
	got, numberErr := OfText(s).Number()
	if s == strings.TrimSpace(s) && ((numberErr == nil) != (isNumber && err == nil) || numberErr == nil && got.Float() != want) {
		t.Fatalf("%q is the number %v (%v), want %v", s, got.Float(), numberErr, want)
	}
}

// checkCut holds the loops that read whole words to the value of the cell, whatever lies before it.
func checkCut(t *testing.T, before, s string) {
	text := before + s + ","
	cuts := Cuts{Text: text, Firsts: []int32{0}, Offsets: []uint32{uint32(len(before)), uint32(len(text))}}
	out := &Numbers{Bits: make([]int64, 1), Forms: make([]Form, 1)}
	if left := cuts.parse(out, []int32{0}, nil); len(left) > 0 || s == "" {
		return
	}
	got, want := OfBits(out.Bits[0], out.Forms[0]), ratOf(s)
	if !IsNumeral(s) || want == nil || !holdsRat(got.String(), want) {
		t.Fatalf("%q after %q is read as %v", s, before, got)
	}
}

func checkNumber(t *testing.T, s string, want *big.Rat) {
	whole, decimals := digitsOfRat(want)
	if gotWhole, gotDecimals := DigitsOf(s); gotWhole != whole || gotDecimals != decimals {
		t.Fatalf("%q has %d and %d digits, want %d and %d", s, gotWhole, gotDecimals, whole, decimals)
	}
	if got := string(AppendPlain(nil, s)); got != want.FloatString(decimals) {
		t.Fatalf("%q is plainly %s", s, got)
	}
	got, err := OfText(s).Number()
	if err != nil {
		return
	}
	_, fraction, _ := strings.Cut(s, ".")
	isShort := whole+len(fraction) <= mostDigits && len(fraction) <= exactDecimals && !strings.ContainsAny(s, "eE")
	if isShort && got.Kind == Float || got.Kind != Float && (got.Wide().Rat().Cmp(want) != 0 || !holdsRat(got.String(), want)) {
		t.Fatalf("%q is %v, of kind %d", s, got, got.Kind)
	}
	if bits, form := got.Bits(); form != OtherForm {
		written := OfBits(bits, form).String()
		if again, err := strconv.ParseFloat(written, 64); err != nil || again != got.Float() || form.IsExact() && !holdsRat(written, want) {
			t.Fatalf("%q is written as %s", s, written)
		}
	}
}

func checkDecimal(t *testing.T, s string, want *big.Rat, precision, scale int) {
	whole, decimals := digitsOfRat(want)
	significant := strings.Trim(strings.Replace(want.FloatString(decimals), ".", "", 1), "-0")
	fits := max(whole, len(significant)) <= mostDigits
	if precision > 0 {
		fits = whole <= precision-scale && decimals <= scale
	}
	got, ok := ParseDecimal(s, precision, scale)
	if ok != fits {
		t.Fatalf("%q fits decimal(%d, %d): %v", s, precision, scale, ok)
	}
	if !ok {
		return
	}
	_, fraction, _ := strings.Cut(got.String(), ".")
	if !holdsRat(got.String(), want) || got.Wide().Rat().Cmp(want) != 0 || precision > 0 && len(fraction) != scale {
		t.Fatalf("%q as decimal(%d, %d) is %v, which stands for %v", s, precision, scale, got, got.Wide().Rat())
	}
}

func checkArithmetic(t *testing.T, left, right string, decimals int) {
	x, xOK := ParseDecimal(left, 0, 0)
	y, yOK := ParseDecimal(right, 0, 0)
	a, b := ratOf(left), ratOf(right)
	if !xOK || !yOK || b == nil {
		return
	}
	if order, err := Compare(x, y); err != nil || order != a.Cmp(b) {
		t.Fatalf("%s against %s gives %d, %v", left, right, order, err)
	}
	xBits, xForm := x.Bits()
	yBits, yForm := y.Bits()
	round := func(x int64, form Form, _ int64, _ Form) (int64, Form) {
		return RoundExact(x, form, decimals, HalfAway)
	}
	for name, c := range map[string]struct {
		narrow func(int64, Form, int64, Form) (int64, Form)
		wide   Wide
		want   *big.Rat
	}{
		"sum":        {AddExact, x.Wide().Add(y.Wide()), new(big.Rat).Add(a, b)},
		"difference": {SubtractExact, x.Wide().Subtract(y.Wide()), new(big.Rat).Sub(a, b)},
		"product":    {MultiplyExact, x.Wide().Multiply(y.Wide()), new(big.Rat).Mul(a, b)},
		"rounding":   {round, x.Wide().Round(decimals, HalfAway), ratOf(a.FloatString(decimals))},
	} {
		if got, err := c.wide.Value(); c.wide.Rat().Cmp(c.want) != 0 || err == nil && !holdsRat(got.String(), c.want) {
			t.Fatalf("the wide %s of %s and %s is %v, want %v", name, left, right, got, c.want)
		}
		if !xForm.IsExact() || !yForm.IsExact() {
			continue
		}
		if bits, form := c.narrow(xBits, xForm, yBits, yForm); form != OtherForm && !holdsRat(OfBits(bits, form).String(), c.want) {
			t.Fatalf("the %s of %s and %s is %v, want %v", name, left, right, OfBits(bits, form), c.want)
		}
	}
}

// timeLayouts are spellings that we read, with the day first where that is open.
var timeLayouts = []string{
	time.RFC3339Nano, time.DateOnly, time.DateTime, time.RFC1123Z, "2006-01-02T15:04:05.999999999", "2006-01-02 15:04:05Z07",
	"2006-01-02 15:04Z0700", "20060102", "2006/1/2 3:04:05 PM", "2/1/2006 15:04", "02.01.2006", "Monday, January 2, 2006", "2-Jan-2006 3:04pm",
}

func sameTime(a, b time.Time) bool {
	_, aOffset := a.Zone()
	_, bOffset := b.Zone()
	return a.Equal(b) && aOffset == bOffset
}

// Text that package time reads too is the same time here, what that package writes is read, and what is read is written back.
func FuzzTimes(f *testing.F) {
	for i, seed := range []string{
		"2024-02-29", "2023-02-29", "2026-03-04T05:06:07.123456789+05:30", "0001-01-01 00:00:00-23", "9999-12-31T23:59:60Z",
		"Wed, 4 Mar 2026 12:00:00 GMT", "March 4th, 2026 12:30 am", "13/04/2026 7:05", "04.03.2026", "20260304", "0000-01-01",
	} {
		f.Add(seed, int64(i)*7e9, uint32(i)*1e6, int16(i*97-500), uint8(i))
	}
	f.Fuzz(func(t *testing.T, s string, seconds int64, nanos uint32, offset int16, which uint8) {
		checkTime(t, s)
		layout := timeLayouts[int(which)%len(timeLayouts)]
		at := time.Unix(seconds%endSecond, int64(nanos)).In(time.FixedZone("", 60*int(offset%(24*60))))
		if at.Year() >= 1 && at.Year() <= 9999 && !checkTime(t, at.Format(layout)) {
			t.Fatalf("%q is refused", at.Format(layout))
		}
	})
}

// checkTime reports whether s is taken for a time.
func checkTime(t *testing.T, s string) bool {
	got, _, err := ParseTime(s, DayFirst)
	if quick, ok := ParseISO(s); ok && (err != nil || quick != OfTime(got)) {
		t.Fatalf("%q is %v the quick way, and otherwise %v, %v", s, quick, got, err)
	}
	if err != nil {
		return false
	}
	for _, layout := range timeLayouts {
		want, err := time.Parse(layout, s)
		isOutOfRange := err != nil && strings.HasSuffix(err.Error(), "day out of range")
		if isOutOfRange || err == nil && !sameTime(got, want) {
			t.Fatalf("%q is %v, want %v, %v", s, got, want, err)
		}
	}
	v := OfTime(got)
	if back, err := v.Time(); err != nil || !sameTime(back, got) {
		t.Fatalf("%q is %v, but as a value %v, %v", s, got, back, err)
	}
	if again, err := ParseDate(v.String(), EitherOrder); err != nil || again != v {
		t.Fatalf("%q is written as %v, which is read as %v, %v", s, v, again, err)
	}
	return true
}
