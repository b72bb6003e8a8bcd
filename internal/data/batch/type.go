package batch

import "strings"

// A Type is what a source has declared for a column, so that a sink can make the same column.
type Type struct {
	Class Class
	// Size is the bits of an integer or a float, the digits of a decimal, or the most characters or bytes. 0 is any.
	Size int
	// Scale is the digits after the point, of a decimal that has a size or of the seconds of a time.
	Scale    int
	Unsigned bool
	// Item is the type in a list.
	Item *Type
	// Loose says that the source does not hold its values to the type, as in SQLite.
	Loose bool

	// System is the kind of source, such as postgres, and Name is the type as it is written there.
	System, Name string
	// Stored is the system's whole description of the column, for a sink of the same system.
	Stored string
}

// ByOptions is the [Type.System] of a type that a user has given to a column of a file.
const ByOptions = "types"

// A Class is a sort of type.
type Class uint8

// The classes.
const (
	// OtherClass has a meaning that only its system knows. Its values are text.
	OtherClass Class = iota
	BoolClass
	IntClass
	DecimalClass
	// NumberClass is that of a file's numbers, which are mostly short but may have any size.
	NumberClass
	FloatClass
	TextClass
	BytesClass
	UUIDClass
	DateClass
	TimeOfDayClass
	// LocalTimeClass is a date and a time with no offset, and InstantClass a point in time.
	LocalTimeClass
	InstantClass
	IntervalClass
	JSONClass
	ListClass
)

// TypeAt returns the declared type of a slot, which may be -1, or nil.
func (s *Shape) TypeAt(slot int) *Type {
	if slot < 0 || slot >= len(s.Types) {
		return nil
	}
	return s.Types[slot]
}

// KindOfDecimal returns the kind of a cell in a column of decimals. NaN and the infinities are text.
func (t *Type) KindOfDecimal(cell string) Kind {
	switch {
	case cell == "" || cell[len(cell)-1]-'0' > 9:
		return Text
	case len(cell) > mostDigits && len(strings.TrimLeft(strings.Replace(cell, ".", "", 1), "-0")) > mostDigits:
		return Numeral
	case t.Size > 0:
		return Scaled
	}
	return Strict
}
