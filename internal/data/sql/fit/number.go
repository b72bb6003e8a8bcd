package fit

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

// The most digits of any decimal, which are PostgreSQL's.
const mostWhole, mostDecimals = 131072, 16383

// Number returns the digits of a cell, or else one of NaN, Infinity and -Infinity. True is 1.
func Number(kind encoded.Kind, text string) (number string, isFinite bool, _ error) {
	switch kind {
	case encoded.Int, encoded.Decimal:
		return text, true, nil
	case encoded.Bool:
		return strconv.Itoa(int(batch.TruthOf(text == "true"))), true, nil
	case encoded.Float, encoded.Text, encoded.JSON:
		text = strings.TrimSpace(text)
	default:
		return "", false, foreign("a number")
	}
	switch {
	case batch.IsNumeral(text):
		return text, true, nil
	case batch.IsPadded(text):
		return "", false, &Misfit{Foreign: true, Reason: "its leading zero or plus sign would be lost; " +
			"if it is a code, make the table's column text, and if it is a number, declare the column int or decimal under types, " +
			"or take int() of it in a set stage"}
	case kind == encoded.JSON: // which has these names only as strings
		text = strings.Trim(text, `"`)
	}
	switch strings.ToLower(text) {
	case "nan":
		return "NaN", false, nil
	case "inf", "+inf", "infinity", "+infinity":
		return "Infinity", false, nil
	case "-inf", "-infinity":
		return "-Infinity", false, nil
	}
	return "", false, foreign("a number")
}

func toInt(t batch.Type) Func {
	anyDecimal := &batch.Type{Class: batch.DecimalClass}
	var buf []byte
	return func(dst []byte, kind encoded.Kind, text string) ([]byte, error) {
		number, isFinite, err := Number(kind, text)
		switch {
		case err != nil:
			return dst, err
		case isFinite && holds(t, number):
			return encoded.AppendCell(dst, encoded.Int, number), nil
		case !isFinite:
			return dst, foreign("an integer")
		}
		whole, decimals := batch.DigitsOf(number)
		if decimals > 0 {
			return dst, &Misfit{Reason: "it has a fraction; round it first", Wider: anyDecimal}
		}
		if whole <= len("18446744073709551615") {
			buf = batch.AppendPlain(buf[:0], number)
			number = batch.View(buf)
		}
		switch long := (batch.Type{Class: batch.IntClass, Size: 64}); {
		case holds(t, number):
			return encoded.AppendCell(dst, encoded.Int, number), nil
		case t.Size < 64 && holds(long, number):
			return dst, &Misfit{Reason: "it is out of range", Wider: &long}
		}
		return dst, &Misfit{Reason: "it is out of range", Wider: anyDecimal}
	}
}

// holds reports whether digits are those of an integer of a type.
func holds(t batch.Type, digits string) bool {
	var err error
	if t.Unsigned {
		_, err = strconv.ParseUint(digits, 10, t.Size)
	} else {
		_, err = strconv.ParseInt(digits, 10, t.Size)
	}
	return err == nil
}

func toDecimal(t batch.Type) Func {
	roomBefore, roomAfter, wider := mostWhole, mostDecimals, (*batch.Type)(nil)
	if t.Size > 0 {
		roomBefore, roomAfter, wider = max(t.Size-t.Scale, 0), max(t.Scale, 0), &batch.Type{Class: batch.DecimalClass}
	}
	var buf []byte
	return func(dst []byte, kind encoded.Kind, text string) ([]byte, error) {
		number, isFinite, err := Number(kind, text)
		if err != nil {
			return dst, err
		}
		if !isFinite {
			return encoded.AppendCell(dst, encoded.Float, number), nil
		}
		switch whole, decimals := batch.DigitsOf(number); {
		case decimals > roomAfter:
			return dst, &Misfit{Reason: fmt.Sprintf("it has %d decimals; round it first", decimals), Wider: wider}
		case whole > roomBefore:
			return dst, &Misfit{Reason: "it is out of range", Wider: wider}
		}
		if t.Scale < 0 || strings.ContainsAny(number, "eE") {
			buf = batch.AppendPlain(buf[:0], number)
			number = batch.View(buf)
		}
		if zeros := max(-t.Scale, 0); number != "0" && !strings.HasSuffix(number, strings.Repeat("0", zeros)) {
			return dst, &Misfit{Reason: "it would be rounded; round it first", Wider: wider}
		}
		return encoded.AppendCell(dst, encoded.Decimal, number), nil
	}
}

func toFloat(t batch.Type) Func {
	return func(dst []byte, kind encoded.Kind, text string) ([]byte, error) {
		number, isFinite, err := Number(kind, text)
		if err != nil {
			return dst, err
		}
		// A float may be spelt with more digits than it has.
		isSameFloat := kind == encoded.Float && t.Size == 64
		if isFinite && !isSameFloat && !batch.FitsFloat(number, t.Size) {
			misfit := &Misfit{Reason: "it has more digits than the column keeps; round it first, or take float() of it"}
			if t.Size == 32 {
				misfit.Reason = "it has more digits than the column keeps; round it first"
			}
			if t.Size == 32 && batch.FitsFloat(number, 64) {
				misfit.Wider = &batch.Type{Class: batch.FloatClass, Size: 64}
			}
			return dst, misfit
		}
		return encoded.AppendCell(dst, encoded.Float, number), nil
	}
}
