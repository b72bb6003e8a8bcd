package mysql

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/encoded"
	"github.com/millrace/millrace/internal/data/sql/fit"
)

// toBoolOrInt is for tinyint(1), which may hold other numbers than 0 and 1.
func toBoolOrInt(toBool fit.Func, from fit.Source) fit.Func {
	toInt := fit.For(batch.Type{Class: batch.IntClass, Size: 8}, from)
	return func(dst []byte, kind encoded.Kind, text string) ([]byte, error) {
		longer, notBool := toBool(dst, kind, text)
		if notBool == nil {
			return longer, nil
		}
		longer, notInt := toInt(dst, kind, text)
		if notInt == nil {
			return longer, nil
		}
		return dst, notBool
	}
}

func toInt(d declaration, from fit.Source) fit.Func {
	switch d.base {
	case "year":
		return checked(fit.For(batch.Type{Class: batch.IntClass, Size: 16}, from), checkYear)
	case "bit":
		return fit.For(batch.Type{Class: batch.IntClass, Size: d.size, Unsigned: true}, from)
	}
	return fit.For(batch.Type{Class: batch.IntClass, Size: intBits[d.base], Unsigned: d.isUnsigned}, from)
}

// checkYear keeps 26 from becoming 2026.
func checkYear(_ encoded.Kind, digits string) error {
	if digits == "0" || len(digits) == 4 && digits >= "1901" && digits <= "2155" {
		return nil
	}
	return &fit.Misfit{Reason: "it is not a year from 1901 to 2155"}
}

func toDecimal(d declaration, from fit.Source) fit.Func {
	usual := checked(fit.For(batch.Type{Class: batch.DecimalClass, Size: d.size, Scale: d.scale}, from), checkFinite)
	fitsAnyDecimal := d.size-d.scale <= mostDigits-mostDecimals && d.scale <= mostDecimals
	isWidest := !fitsAnyDecimal || d.size == mostDigits
	var buf []byte
	return func(dst []byte, kind encoded.Kind, text string) ([]byte, error) {
		longer, err := usual(dst, kind, text)
		if err != nil {
			misfit, isMisfit := errors.AsType[*fit.Misfit](err)
			if isMisfit && isWidest && !misfit.Foreign {
				misfit.Wider = &anyText
			}
			return dst, err
		}
		_, number, _ := encoded.Cut(longer[len(dst):])
		_, fraction, _ := strings.Cut(number, ".")
		if len(fraction) <= d.scale {
			return longer, nil
		}
		buf = batch.AppendPlain(buf[:0], number) // the server may note even zeros that it cuts off
		return encoded.AppendCell(dst, encoded.Decimal, buf), nil
	}
}

func notFinite() error { return &fit.Misfit{Reason: "MySQL has neither NaN nor infinity"} }

func checkFinite(kind encoded.Kind, _ string) error {
	if kind == encoded.Float {
		return notFinite()
	}
	return nil
}

// toFloat spells the very double that is stored, and with an exponent, without which it would be read as a decimal.
func toFloat(usual fit.Func, d declaration, bits int) fit.Func {
	var buf []byte
	return func(dst []byte, kind encoded.Kind, text string) ([]byte, error) {
		longer, err := usual(dst, kind, text)
		if err != nil {
			return dst, err
		}
		_, number, _ := encoded.Cut(longer[len(dst):])
		if !batch.IsNumeral(number) {
			return dst, notFinite()
		}
		if d.size > 0 {
			_, decimals := batch.DigitsOf(number)
			if decimals > d.scale {
				return dst, &fit.Misfit{Reason: fmt.Sprintf("it has %d decimals; round it first", decimals)}
			}
		}
		f, _ := strconv.ParseFloat(number, bits) // the usual rules have seen that it fits
		buf = strconv.AppendFloat(buf[:0], f, 'e', -1, 64)
		return encoded.AppendCell(dst, encoded.Float, buf), nil
	}
}
