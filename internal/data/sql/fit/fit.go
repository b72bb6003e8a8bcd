// Package fit makes a cell what a column of some type holds, or says why that would change its value.
// Databases round, cut and guess without a word, and by their settings, so none of that is left to them.
package fit

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

// A Func appends an encoded cell for one that is not null. Its error is a [*Misfit].
type Func func(dst []byte, kind encoded.Kind, text string) ([]byte, error)

// A Source is what is known of where cells come from.
type Source struct {
	Type *batch.Type // or nil
	// Declared is the class that a file's options give the column, if they do.
	Declared batch.Class
	// TextIsValue says that text was a string in JSON, and so is one in a JSON column too.
	TextIsValue bool
	// TextIsBytes says that text stands for bytes, in base64. TextMayBeBytes says that it could.
	TextIsBytes, TextMayBeBytes bool
	// RoundsTime lets a time be rounded to microseconds, as clocks give nanoseconds.
	RoundsTime bool
	// ReadDate, if set, reads text by the options of its file.
	ReadDate func(text string) (batch.Value, error)
}

// A Misfit is a cell that a column cannot hold.
type Misfit struct {
	// Reason follows the value and the column's type in a message.
	Reason string
	// Wider, if set, is a type that holds the cell and all that the column does.
	Wider *batch.Type
	// Foreign says that the cell is of another sort altogether, such as text for a number.
	Foreign bool
}

func (m *Misfit) Error() string { return m.Reason }

func foreign(want string) error { return &Misfit{Reason: "it is not " + want, Foreign: true} }

// For returns the usual rules for a type. The cells that they make are, by its class:
//
//	bool                        Bool
//	int                         Int, within its bits
//	decimal, number             Decimal with no exponent; or Float for NaN and the infinities
//	float                       Float
//	date                        Time, as 2026-03-04
//	local time, instant         Time in UTC, as 2026-03-04 05:06:07 or 2026-03-04 05:06:07.890000
//	bytes                       Bytes
//	JSON                        JSON
//	list                        Text, as an array of PostgreSQL
//	any other                   Text
//
// A date or a time that only a database can judge, such as infinity, stays Text.
func For(t batch.Type, from Source) Func {
	switch t.Class {
	case batch.BoolClass:
		return toBoolFrom(from)
	case batch.IntClass:
		return toInt(t)
	case batch.DecimalClass, batch.NumberClass:
		return toDecimal(t)
	case batch.FloatClass:
		return toFloat(t)
	case batch.DateClass, batch.LocalTimeClass, batch.InstantClass:
		return toTime(t, from)
	case batch.TimeOfDayClass, batch.IntervalClass:
		return toClock(t)
	case batch.BytesClass:
		return toBytes(t)
	case batch.JSONClass:
		return toJSON(from)
	case batch.ListClass:
		return toList(*t.Item, from)
	}
	return toText(t, from)
}

// toBoolFrom minds that a source's boolean may be an integer, and hold others than 0 and 1.
func toBoolFrom(from Source) Func {
	if from.Type == nil || from.Type.Class != batch.BoolClass || from.Type.Loose {
		return toBool
	}
	return func(dst []byte, kind encoded.Kind, text string) ([]byte, error) {
		if kind == encoded.Int && text != "0" && text != "1" {
			return dst, &Misfit{Reason: "it is not true or false", Wider: &batch.Type{Class: batch.IntClass, Size: 32}}
		}
		return toBool(dst, kind, text)
	}
}

func toBool(dst []byte, kind encoded.Kind, text string) ([]byte, error) {
	if kind == encoded.Bool {
		return encoded.AppendCell(dst, kind, text), nil
	}
	word := strings.ToLower(strings.TrimSpace(text))
	truth, ok := batch.ParseBool(word)
	switch {
	case truth || word == "on":
		return encoded.AppendCell(dst, encoded.Bool, "true"), nil
	case ok || word == "off":
		return encoded.AppendCell(dst, encoded.Bool, "false"), nil
	}
	return dst, foreign("true or false")
}

func toText(t batch.Type, from Source) Func {
	isMixed := from.Type != nil && from.Type.Loose && from.Type.Class != batch.BytesClass
	return func(dst []byte, kind encoded.Kind, text string) ([]byte, error) {
		if kind == encoded.Bytes && isMixed {
			return dst, &Misfit{Reason: "it is bytes among values of other kinds; select hex() of it, or cast the whole column to BLOB"}
		}
		if kind == encoded.Bytes {
			text = base64.StdEncoding.EncodeToString([]byte(text))
		}
		if t.Class == batch.TextClass && t.Size > 0 && len(text) > t.Size && utf8.RuneCountInString(text) > t.Size {
			return dst, &Misfit{
				Reason: fmt.Sprintf("it has %d characters", utf8.RuneCountInString(text)),
				Wider:  &batch.Type{Class: batch.TextClass},
			}
		}
		return encoded.AppendCell(dst, encoded.Text, text), nil
	}
}

// toBytes takes text as its own bytes, unless it is spelt as PostgreSQL exports them.
func toBytes(t batch.Type) Func {
	return func(dst []byte, kind encoded.Kind, text string) ([]byte, error) {
		if digits, isHex := strings.CutPrefix(text, `\x`); isHex && kind == encoded.Text {
			if data, err := hex.DecodeString(digits); err == nil {
				text = batch.View(data)
			}
		}
		if t.Size > 0 && len(text) > t.Size {
			return dst, &Misfit{Reason: fmt.Sprintf("it has %d bytes", len(text)), Wider: &batch.Type{Class: batch.BytesClass}}
		}
		return encoded.AppendCell(dst, encoded.Bytes, text), nil
	}
}

func toJSON(from Source) Func {
	var buf []byte
	return func(dst []byte, kind encoded.Kind, text string) (_ []byte, err error) {
		switch {
		case kind == encoded.Text && !from.TextIsValue:
			if _, isJSON := batch.ParseJSON(text); !isJSON {
				return dst, &Misfit{Reason: "it is not JSON; toJSON() makes a JSON string of text", Foreign: true}
			}
		case kind != encoded.JSON:
			buf, err = encoded.ValueOf(kind, text).AppendJSON(buf[:0])
			text = batch.View(buf)
		}
		return encoded.AppendCell(dst, encoded.JSON, text), err
	}
}
