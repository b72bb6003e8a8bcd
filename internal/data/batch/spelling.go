package batch

import (
	"bytes"
	"math/bits"
	"strconv"
	"strings"
)

// IsNumeral reports whether s is a number with no leading zero or plus sign.
func IsNumeral(s string) bool { return spellingOf(s) >= bare }

// IsPadded reports whether s is a number but for a leading zero or plus sign.
func IsPadded(s string) bool { return spellingOf(s) == padded }

type spelling uint8

const (
	notNumber spelling = iota
	padded             // 007, +7
	bare               // .5, 5.
	plain              // as JSON has it
)

func spellingOf(s string) spelling {
	how, i := plain, 0
	if s != "" && (s[0] == '-' || s[0] == '+') {
		if s[0] == '+' {
			how = padded
		}
		i++
	}
	whole := countDigits(s[i:])
	if whole > 1 && s[i] == '0' {
		how = padded
	}
	i += whole
	fraction := 0
	if i < len(s) && s[i] == '.' {
		fraction = countDigits(s[i+1:])
		i += 1 + fraction
		if whole == 0 || fraction == 0 {
			how = min(how, bare)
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
	return how
}

func countDigits(s string) int {
	i := 0
	for i < len(s) && s[i]-'0' <= 9 {
		i++
	}
	return i
}

// shortDigits reads the common case: at most 18 characters, of which one may be a point, after any minus sign.
// It returns the digits as one number and how many of them follow the point, or -1 for any other text.
func shortDigits(s string) (n int64, decimals int) {
	sign := int64(1)
	if s != "" && s[0] == '-' {
		s, sign = s[1:], -1
	}
	size := len(s)
	if size == 0 || size > 18 || s[0]-'1' > 8 && (s[0] != '0' || size > 1 && s[1] != '.') {
		return 0, -1
	}
	// The last eight characters are read all at once, since the end of a loop is hard to predict.
	var last uint64
	switch unused := uint(8-size) * 8 & 63; {
	case size >= 8:
		last = load64(s[size-8:]) ^ '0'*ones
	case size >= 4:
		last = uint64(load32(s)^'0'*0x01010101)<<unused | uint64(load32(s[size-4:])^'0'*0x01010101)<<32
	default:
		last = (uint64(s[0]^'0')|uint64(s[size/2]^'0')<<(size/2*8&63))<<unused | uint64(s[size-1]^'0')<<56
	}
	weight := int64(1e8)
	if others := overNine(last); others != 0 {
		point := uint(bits.TrailingZeros64(others)) & 56
		if others&(others-1) != 0 || byte(last>>point) != '.'^'0' || point == 56 {
			return 0, -1
		}
		before := uint64(1)<<point - 1
		last, decimals, weight = last&before<<8|last&(^before<<8), int(7-point/8), 1e7
	}
	for i := 0; i < size-8; i++ {
		switch digit := s[i] - '0'; {
		case digit <= 9:
			n = n*10 + int64(digit)
		case s[i] == '.' && decimals == 0:
			decimals = size - 1 - i
		default:
			return 0, -1
		}
	}
	return sign * (n*weight + int64(eightDigits(last))), decimals
}

// A figure is a number of any length, as 0.digits times a power of ten.
type figure struct {
	negative bool
	digits   []byte // with no zero at either end, and so empty for zero
	exponent int
}

// figureOf takes text that spells a number. The digits go into room.
func figureOf(s string, room []byte) figure {
	f := figure{negative: s[0] == '-', digits: room[:0]}
	s = strings.TrimLeft(s, "+-")
	if i := strings.IndexAny(s, "eE"); i >= 0 {
		exponent, _ := strconv.ParseInt(s[i+1:], 10, 31) // one that is out of range gives the nearest
		s, f.exponent = s[:i], int(exponent)
	}
	whole, fraction, _ := strings.Cut(s, ".")
	all := append(append(f.digits, whole...), fraction...)
	f.digits = bytes.TrimLeft(all, "0")
	f.exponent += len(whole) - (len(all) - len(f.digits))
	f.digits = bytes.TrimRight(f.digits, "0")
	if len(f.digits) == 0 {
		return figure{}
	}
	return f
}

// decimals returns how many digits must follow the point.
func (f figure) decimals() int { return max(len(f.digits)-f.exponent, 0) }

// appendPlain appends f with no exponent, and at least so many decimals.
func (f figure) appendPlain(dst []byte, decimals int) []byte {
	if f.negative {
		dst = append(dst, '-')
	}
	for i := min(f.exponent-1, 0); i < f.exponent+max(decimals, f.decimals()); i++ {
		if i == f.exponent {
			dst = append(dst, '.')
		}
		if i >= 0 && i < len(f.digits) {
			dst = append(dst, f.digits[i])
		} else {
			dst = append(dst, '0')
		}
	}
	return dst
}

// Extent returns how many digits a spelt number needs before and after the point.
func Extent(number string) (whole, decimals int) {
	var room [48]byte
	f := figureOf(number, room[:])
	return max(f.exponent, 0), f.decimals()
}
