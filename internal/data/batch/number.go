package batch

import (
	"math"
	"math/bits"
	"strconv"
	"strings"
)

var pow10 = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// Number returns v as an Int, a Float or null, converting a Numeral or text.
func (v Value) Number() (Value, error) {
	switch v.Kind {
	case Null, Int, Float:
		return v, nil
	case Numeral, Text, Mixed:
		if n, ok := parseShort(v.S); ok {
			return n, nil
		}
		return v.parseLong()
	}
	return Value{}, Misfits(v, "a number")
}

// parseShort reads the common case: up to 15 digits and perhaps a point. Both
// the digits and the power of ten are then exact floats, so their quotient is
// correctly rounded.
func parseShort(s string) (Value, bool) {
	switch n, decimals := shortDigits(s); {
	case decimals < 0:
		return Value{}, false
	case decimals == 0:
		return Value{S: s, bits: uint64(n), Kind: Int}, true
	default:
		return Value{S: s, bits: math.Float64bits(float64(n) / pow10[decimals]), Kind: Float}, true
	}
}

// shortDigits returns the digits of s as one number, and how many of them
// follow the point, or -1 if s is not for parseShort.
func shortDigits(s string) (n int64, decimals int) {
	sign := int64(1)
	if s != "" && s[0] == '-' {
		s, sign = s[1:], -1
	}
	if len(s) == 0 || len(s) > 15 || s[0]-'0' > 9 || s[0] == '0' && len(s) > 1 && s[1] != '.' {
		return 0, -1
	}
	if len(s) >= 4 && len(s) <= 8 { // all at once, since a loop's end is hard to predict
		const ones = 0x0101010101010101
		unused := uint(8-len(s)) * 8 & 63
		x := uint64(load32(s)^'0'*0x01010101)<<unused | uint64(load32(s[len(s)-4:])^'0'*0x01010101)<<32
		if others := (x + ones*0x76 | x) & (ones * 0x80); others != 0 {
			point := uint(bits.TrailingZeros64(others)) & 56
			if others&(others-1) != 0 || byte(x>>point) != '.'^'0' || point == 56 {
				return 0, -1
			}
			before := uint64(1)<<point - 1
			x, decimals = x&before<<8|x&(^before<<8), int(7-point/8)
		}
		x = x * (10<<8 + 1) >> 8 & 0x00FF00FF00FF00FF
		x = x * (100<<16 + 1) >> 16 & 0x0000FFFF0000FFFF
		return sign * int64(x*(10000<<32+1)>>32), decimals
	}
	for i := range len(s) {
		switch d := s[i] - '0'; {
		case d <= 9:
			n = n*10 + int64(d)
		case s[i] == '.' && decimals == 0 && i < len(s)-1:
			decimals = len(s) - 1 - i
		default:
			return 0, -1
		}
	}
	return sign * n, decimals
}

func load32(s string) uint32 {
	_ = s[3]
	return uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
}

func (v Value) parseLong() (Value, error) {
	s := v.S
	if v.Kind != Numeral {
		s = strings.TrimSpace(s)
	}
	form := formOf(s)
	if form == notNumber || form == padded && v.Kind == Numeral {
		return Value{}, Misfits(v, "a number")
	}
	var n Value
	if strings.ContainsAny(s, ".eE") {
		f, err := strconv.ParseFloat(s, 64)
		if err != nil {
			return Value{}, Misfits(v, "a number that fits in 64 bits")
		}
		n = OfFloat(f)
	} else {
		i, err := strconv.ParseInt(s, 10, 64)
		if err != nil {
			return Value{}, &Misfit{Value: v, Want: "an integer that fits in 64 bits",
				Cure: "under types, declare the column string to keep its digits or float to round them"}
		}
		n = OfInt(i)
	}
	if form == plain {
		n.S = s
	}
	return n, nil
}

// ParseFloat reads any decimal number as a Float that keeps its digits.
func ParseFloat(s string) (Value, bool) {
	form := formOf(s)
	f, err := strconv.ParseFloat(s, 64)
	if form == notNumber || err != nil {
		return Value{}, false
	}
	v := OfFloat(f)
	if form == plain {
		v.S = s
	}
	return v, true
}

// IsNumeral reports whether s is a number with no leading zero or plus sign.
func IsNumeral(s string) bool { return formOf(s) >= bare }

// IsPadded reports whether s is a number but for a leading zero or plus sign.
func IsPadded(s string) bool { return formOf(s) == padded }

type numberForm uint8

const (
	notNumber numberForm = iota
	padded               // 007, +7
	bare                 // .5, 5.
	plain                // as JSON has it
)

func formOf(s string) numberForm {
	form, i := plain, 0
	if s != "" && (s[0] == '-' || s[0] == '+') {
		if s[0] == '+' {
			form = padded
		}
		i++
	}
	whole := countDigits(s[i:])
	if whole > 1 && s[i] == '0' {
		form = padded
	}
	i += whole
	fraction := 0
	if i < len(s) && s[i] == '.' {
		fraction = countDigits(s[i+1:])
		i += 1 + fraction
		if whole == 0 || fraction == 0 {
			form = min(form, bare)
		}
	}
	if whole+fraction == 0 {
		return notNumber
	}
	if i < len(s) && s[i]|0x20 == 'e' {
		i++
		if i < len(s) && (s[i] == '-' || s[i] == '+') {
			i++
		}
		exponent := countDigits(s[i:])
		if exponent == 0 {
			return notNumber
		}
		i += exponent
	}
	if i != len(s) {
		return notNumber
	}
	return form
}

func countDigits(s string) int {
	i := 0
	for i < len(s) && s[i]-'0' <= 9 {
		i++
	}
	return i
}

// appendFloat appends the shortest digits that read back as f.
func appendFloat(dst []byte, f float64) []byte {
	abs := math.Abs(f)
	// Most computed floats are amounts of money.
	if cents := int64(float64(abs*100) + 0.5); abs < 1e12 && float64(cents)/100 == abs {
		if f < 0 {
			dst = append(dst, '-')
		}
		dst = strconv.AppendInt(dst, cents/100, 10)
		tens, ones := byte(cents/10%10), byte(cents%10)
		switch {
		case ones != 0:
			dst = append(dst, '.', '0'+tens, '0'+ones)
		case tens != 0:
			dst = append(dst, '.', '0'+tens)
		}
		return dst
	}
	// Past 64 bits, bare digits would be read back as an integer that is too large.
	if abs < 1e-6 || abs >= 9e18 {
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 64)
}
