package batch

import (
	"bytes"
	"math"
	"strconv"
	"strings"
)

// The functions here take text that spells a number.

// DigitsOf returns how many digits a number needs before the point and after it.
func DigitsOf(number string) (whole, decimals int) {
	if units, scale := shortDigits(number); scale >= 0 {
		before, _, _ := strings.Cut(strings.TrimPrefix(number, "-"), ".")
		_, form := trimZeros(units, Form(scale))
		return len(strings.TrimPrefix(before, "0")), form.Scale()
	}
	var room [48]byte
	f := figureOf(number, room[:])
	return max(f.exponent, 0), f.decimals()
}

// AppendPlain appends a number with no exponent and no needless zero.
func AppendPlain(dst []byte, number string) []byte {
	var room [48]byte
	return figureOf(number, room[:]).appendPlain(dst, 0)
}

// FitsFloat reports whether a float of 32 or 64 bits keeps a number: whether that float, written
// with as many digits as the number has or with as few as it needs, is the number again.
func FitsFloat(number string, bits int) bool {
	safeDigits := floatDigits
	if bits == 32 {
		safeDigits = 6
	}
	if _, scale := shortDigits(number); scale >= 0 && len(number) <= safeDigits {
		return true
	}
	f, err := strconv.ParseFloat(number, bits)
	if err != nil || math.IsInf(f, 0) {
		return false
	}
	given := figureOf(number, nil)
	isWrittenWith := func(decimals int) bool {
		written := figureOf(strconv.FormatFloat(f, 'e', decimals, bits), nil)
		return written.exponent == given.exponent && bytes.Equal(written.digits, given.digits)
	}
	return isWrittenWith(-1) || isWrittenWith(len(given.digits)-1)
}
