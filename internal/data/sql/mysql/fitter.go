package mysql

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
	"github.com/millrace/millrace/internal/data/sql/fit"
)

var anyText, anyBytes = batch.Type{Class: batch.TextClass}, batch.Type{Class: batch.BytesClass}

// Fitter adds to the usual rules what the server would change without a word. The rest it refuses by itself.
func (mysql) Fitter(column dialect.Column, from fit.Source) fit.Func {
	t, d := column.Type, parseDeclaration(column.Type.Name)
	usual := fit.For(t, from)
	switch t.Class {
	case batch.BoolClass:
		return toBoolOrInt(usual, from)
	case batch.IntClass:
		return toInt(d, from)
	case batch.DecimalClass:
		return toDecimal(d, from)
	case batch.FloatClass:
		return toFloat(usual, d, t.Size)
	case batch.DateClass, batch.LocalTimeClass, batch.InstantClass:
		return checked(usual, checkTime)
	case batch.IntervalClass: // of which the server takes only hours, minutes and seconds
		return fit.For(batch.Type{Class: batch.TimeOfDayClass, Scale: t.Scale}, from)
	case batch.BytesClass:
		return checked(usual, d.checkBytes)
	case batch.JSONClass:
		if column.Cast == jsonAsText {
			return usual
		}
		return checked(usual, checkBinaryJSON)
	}
	switch {
	case d.base == "enum" || d.base == "set":
		return checked(usual, memberCheck(t.Name, d.base == "set"))
	case d.base == "char" && !isPadded(from.Type):
		usual = checked(usual, checkUnpadded)
	}
	return checked(usual, d.textCheck())
}

// A check returns a misfit for a cell that the usual rules have made, or nil.
type check func(kind encoded.Kind, text string) error

func checked(usual fit.Func, check check) fit.Func {
	return func(dst []byte, kind encoded.Kind, text string) ([]byte, error) {
		longer, err := usual(dst, kind, text)
		if err != nil {
			return dst, err
		}
		kind, text, _ = encoded.Cut(longer[len(dst):])
		return longer, check(kind, text)
	}
}

func checkTime(kind encoded.Kind, _ string) error {
	if kind != encoded.Time {
		return &fit.Misfit{Reason: "MySQL has only the years 1 to 9999, and no names of time zones"}
	}
	return nil
}

func (d declaration) checkBytes(_ encoded.Kind, data string) error {
	most := mostBytes[d.base]
	switch {
	case d.base == "binary" && len(data) < d.size:
		return &fit.Misfit{Reason: fmt.Sprintf("it has only %d bytes, and would be padded with zeros", len(data))}
	case most > 0 && int64(len(data)) > most:
		return &fit.Misfit{Reason: fmt.Sprintf("it has %d bytes", len(data)), Wider: &anyBytes}
	}
	return nil
}

func (d declaration) textCheck() check {
	most := mostBytes[d.base]
	return func(_ encoded.Kind, text string) error {
		switch {
		case !utf8.ValidString(text):
			return &fit.Misfit{Reason: "it is not UTF-8"}
		case most == 0 || int64(len(text)) <= most:
			return nil
		case d.isUTF8 || int64(utf8.RuneCountInString(text)) > most:
			return &fit.Misfit{Reason: fmt.Sprintf("it has %d bytes", len(text)), Wider: &anyText}
		}
		return nil
	}
}

// isPadded reports whether a source's type is SQL's CHARACTER, whose last spaces are no part of a value.
func isPadded(t *batch.Type) bool { return t != nil && strings.HasPrefix(t.Name, "character(") }

func checkUnpadded(_ encoded.Kind, text string) error {
	if strings.HasSuffix(text, " ") {
		return &fit.Misfit{Reason: "it ends in a space, which the column would drop", Wider: &anyText}
	}
	return nil
}

// memberCheck is needed since the server would ignore case, and take a number for a member's place.
func memberCheck(typeName string, isSet bool) check {
	members := membersOf(typeName)
	return func(_ encoded.Kind, text string) error {
		if members[text] || isSet && text == "" {
			return nil
		}
		if !isSet {
			return &fit.Misfit{Reason: "it is none of those"}
		}
		for member := range strings.SplitSeq(text, ",") {
			if !members[member] {
				return &fit.Misfit{Reason: batch.Quote(member) + " is none of those"}
			}
		}
		return nil
	}
}
