package batch

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/millrace/millrace/internal/base/fault"
)

// A Misfit is the error of a value that is not of the type that its use needs.
type Misfit struct {
	Value Value
	Want  string // "a number"
	// Column is where the value came from, if that is known; see [Row.Explain].
	Column string
	// AtSource is that column's name in the input, where options apply, if it may be another.
	AtSource string
	// Cure replaces the usual advice.
	Cure string
	// Advice does so too, for a cure that names options. Cure comes first.
	Advice fault.Message
}

// Misfits returns the error for a value that is not what is wanted.
func Misfits(v Value, want string) error { return &Misfit{Value: v, Want: want} }

func (m *Misfit) Error() string { return m.Message().String() }

// Message returns the error with its options not yet worded.
func (m *Misfit) Message() fault.Message {
	cure := m.Advice
	if m.Cure != "" {
		cure = fault.Messagef("%s", m.Cure)
	}
	switch {
	case m.Column == "" && cure.IsZero():
		return fault.Messagef("%s is not %s", m.Value.Describe(), m.Want)
	case m.Column == "":
		return fault.Messagef("%s is not %s; %s", m.Value.Describe(), m.Want, cure)
	case cure.IsZero():
		cure = Advice(cmp.Or(m.AtSource, m.Column), m.Value.S)
	}
	return fault.Messagef("column %q holds %s, which is not %s; %s", m.Column, m.Value.Describe(), m.Want, cure)
}

// Declare is the advice to give the column that a message is about a type.
func Declare(as string) fault.Option {
	return fault.Option{Key: "types", Value: as, Phrase: "declare the column " + as + " under types"}
}

// SetType is the advice to give a named column a type.
func SetType(column, as string) fault.Option {
	option := OrType(column, as)
	option.Phrase = "set " + option.Phrase
	return option
}

// OrType is [SetType] after another option, whose "set" it shares.
func OrType(column, as string) fault.Option {
	return fault.Option{Key: "types", Value: as, Phrase: fmt.Sprintf("types: {%s: %s}", column, as)}
}

// Advice names the options that settle how a doubtful cell is read.
func Advice(column, cell string) fault.Message {
	const asText = "%s to read the column as text"
	orText, setText := OrType(column, "string"), SetType(column, "string")
	thousands := func(mark string) fault.Option { return fault.Set("thousands", strconv.Quote(mark)) }
	decimalComma := fault.Set("decimal", `","`)
	ungrouped := strings.NewReplacer(" ", "", "\u00a0", "", "\u202f", "").Replace(cell)
	unmarked := strings.NewReplacer(",", "", ".", "").Replace(cell)
	comma, point := strings.LastIndexByte(cell, ','), strings.LastIndexByte(cell, '.')
	switch {
	case strings.TrimSpace(cell) != cell && IsNumeral(strings.TrimSpace(cell)):
		return fault.Messagef("%s to read it as a number without its spaces, or "+asText, SetType(column, "decimal"), orText)
	case comma >= 0 && point >= 0 && IsNumeral(unmarked):
		return fault.Messagef("set %s if that mark groups digits, or "+asText, thousands(cell[min(comma, point):][:1]), orText)
	case ungrouped != cell && comma >= 0 && IsNumeral(strings.Replace(ungrouped, ",", ".", 1)):
		return fault.Messagef("set %s and %s if it is one number, or "+asText, thousands(" "), decimalComma, orText)
	case ungrouped != cell && IsNumeral(ungrouped):
		return fault.Messagef("set %s if the space groups digits, or "+asText, thousands(" "), orText)
	case comma >= 0 && IsNumeral(unmarked):
		return fault.Messagef("set %s if the comma is a decimal mark, %s if it groups digits, or "+asText,
			decimalComma, thousands(","), orText)
	case cell == "" || strings.ContainsFunc(cell, unicode.IsDigit) && !strings.HasPrefix(cell, "#"):
		return fault.Messagef("correct the cell, or "+asText, setText)
	}
	return fault.Messagef("correct the cell, set %s if it means no value, or "+asText,
		fault.Set("null_values", "["+Quote(cell)+"]"), setText)
}
