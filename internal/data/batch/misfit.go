package batch

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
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
	// Use decides whether reading the column as text is a cure.
	Use Use
}

// A Use is what a cell was needed for.
type Use uint8

// The uses.
const (
	// Unstated is any that text would serve too, such as writing or sorting.
	Unstated Use = iota
	// Compared is a comparison of two columns, which text would serve too.
	Compared
	// Calculated is one for which text would be converted, and fail again.
	Calculated
)

// UsedAs notes the use in a [Misfit] that has none yet, and returns the error.
func UsedAs(use Use, err error) error {
	if misfit, ok := errors.AsType[*Misfit](err); ok && misfit.Use == Unstated {
		misfit.Use = use
	}
	return err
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
	case cure.IsZero() && m.Use == Calculated:
		cures, _ := curesFor(cmp.Or(m.AtSource, m.Column), m.Value.S)
		cure = oneOf(cures)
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
	cures, asText := curesFor(column, cell)
	return oneOf(append(cures, fault.Messagef("%s to read the column as text", asText)))
}

func oneOf(cures []fault.Message) fault.Message {
	all, last := cures[0], len(cures)-1
	if last == 0 {
		return all
	}
	for _, cure := range cures[1:last] {
		all = fault.Messagef("%s, %s", all, cure)
	}
	return fault.Messagef("%s, or %s", all, cures[last])
}

// curesFor returns what makes a value of a cell, and the option for text as it is worded after those.
func curesFor(column, cell string) (cures []fault.Message, asText fault.Option) {
	add := func(format string, args ...any) { cures = append(cures, fault.Messagef(format, args...)) }
	asText = OrType(column, "string")
	thousands := func(mark string) fault.Option { return fault.Set("thousands", strconv.Quote(mark)) }
	decimalComma := fault.Set("decimal", `","`)
	ungrouped := strings.NewReplacer(" ", "", "\u00a0", "", "\u202f", "").Replace(cell)
	unmarked := strings.NewReplacer(",", "", ".", "").Replace(cell)
	comma, point := strings.LastIndexByte(cell, ','), strings.LastIndexByte(cell, '.')
	switch {
	case strings.TrimSpace(cell) != cell && IsNumeral(strings.TrimSpace(cell)):
		add("%s to read it as a number without its spaces", SetType(column, "decimal"))
	case comma >= 0 && point >= 0 && IsNumeral(unmarked):
		add("set %s if that mark groups digits", thousands(cell[min(comma, point):][:1]))
	case MayBeGroupedByPoints(cell):
		add("set %s if the point groups digits", thousands("."))
	case ungrouped != cell && comma >= 0 && IsNumeral(strings.Replace(ungrouped, ",", ".", 1)):
		add("set %s and %s if it is one number", thousands(" "), decimalComma)
	case ungrouped != cell && IsNumeral(ungrouped):
		add("set %s if the space groups digits", thousands(" "))
	case comma >= 0 && IsNumeral(unmarked):
		add("set %s if the comma is a decimal mark", decimalComma)
		add("%s if it groups digits", thousands(","))
	default:
		asText = SetType(column, "string")
		add("correct the cell")
		if cell != "" && (!strings.ContainsFunc(cell, unicode.IsDigit) || strings.HasPrefix(cell, "#")) {
			add("set %s if it means no value", fault.Set("null_values", "["+Quote(cell)+"]"))
		}
	}
	return cures, asText
}

var groupedByPoints = regexp.MustCompile(`^-?[1-9]\d{0,2}(\.\d{3})+$`)

// MayBeGroupedByPoints reports whether a cell is a whole number as 1.234 and 1.234.567 are where commas mark decimals.
func MayBeGroupedByPoints(cell string) bool { return groupedByPoints.MatchString(cell) }

// SetToText is the advice to make text of a column's values, which any can be.
func SetToText(column string) string {
	key, cell := column, column
	if !bareName.MatchString(column) || slices.Contains(reservedWords, column) {
		key, cell = strconv.Quote(column), "row["+strconv.Quote(column)+"]"
	}
	call := "string(" + cell + ")"
	if cell != column {
		call = "'" + strings.ReplaceAll(call, "'", "''") + "'"
	}
	return fmt.Sprintf("a set stage with {%s: %s}", key, call)
}

// reservedWords mean something else than a column in an expression.
var reservedWords = strings.Fields("row nil null true false not and or in let if else matches contains startsWith endsWith")
