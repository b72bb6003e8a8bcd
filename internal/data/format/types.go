package format

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/millrace/millrace/internal/data/batch"
)

// Type is a declared column type.
type Type string

// The types. With none declared, a CSV column's type is inferred.
const (
	String Type = "string"
	Int    Type = "int"
	Float  Type = "float"
	Bool   Type = "bool"
	Date   Type = "date"
	// Decimal is exact whatever its scale. [ParseSizedDecimal] gives those with a precision and a scale.
	Decimal Type = "decimal"
	Bytes   Type = "bytes"
	JSON    Type = "json"
	// Raw is text in which an empty cell is null.
	Raw Type = "raw"
)

const mostPrecision = 38

var sizedDecimal = regexp.MustCompile(`^decimal *\( *(\d{1,4}) *(?:, *(\d{1,4}) *)?\)$`)

// ParseSizedDecimal reads a type such as decimal(12,2). A scale that is left out is 0, as in SQL.
func ParseSizedDecimal(text string) (Type, error) {
	precision, scale := Type(text).Digits()
	if precision < 1 || precision > mostPrecision || scale > precision {
		return "", fmt.Errorf(`%q is not a type; write "decimal(12,2)", in quotes within { }, `+
			"for 12 digits of which 2 follow the point, with at most %d digits", text, mostPrecision)
	}
	return Type(fmt.Sprintf("decimal(%d,%d)", precision, scale)), nil
}

// Digits returns the precision and the scale of a type such as decimal(12,2), and zeros for any other.
func (t Type) Digits() (precision, scale int) {
	if t == t.Base() {
		return 0, 0
	}
	parts := sizedDecimal.FindStringSubmatch(string(t))
	if parts == nil {
		return 0, 0
	}
	precision, _ = strconv.Atoi(parts[1])
	scale, _ = strconv.Atoi(parts[2])
	return precision, scale
}

// Base returns the type without its precision and scale.
func (t Type) Base() Type {
	if len(t) > len(Decimal) && t[:len(Decimal)] == Decimal {
		return Decimal
	}
	return t
}

// IsText reports whether cells of the type are left as they are.
func (t Type) IsText() bool { return t == String || t == Raw }

func (t Type) isNumber() bool { return t == Int || t == Float || t.Base() == Decimal }

// columnType is what sampling found out about a column.
type columnType struct {
	kind batch.Kind
	// notation is that on which the sampled files agree.
	notation
	// quotedNumbers is for [Input.HasQuotedNumbers].
	quotedNumbers bool
}

// Declared returns the type that the options give a column, if any.
func (o *ReadOptions) Declared(name string) Type {
	if o.TypeOf != nil {
		return o.TypeOf(name)
	}
	if t, ok := o.Types[name]; ok {
		return t
	}
	typed := o.typedNames
	if typed == nil {
		typed = o.foldTypedNames()
	}
	if key, ok := typed[batch.Fold(name)]; ok {
		return o.Types[key]
	}
	return o.AllTypes
}

// MayRefuse reports whether the options give a column a type that some cell may not fit.
func (o *ReadOptions) MayRefuse(name string) bool {
	declared := o.Declared(name)
	return declared != "" && !declared.IsText()
}

// foldTypedNames returns the keys of Types by their folded form. Of two that fold alike, the lesser counts.
func (o *ReadOptions) foldTypedNames() map[string]string {
	typed := make(map[string]string, len(o.Types))
	for key := range o.Types {
		folded := batch.Fold(key)
		if other, taken := typed[folded]; !taken || key < other {
			typed[folded] = key
		}
	}
	return typed
}

var declaredTypes = map[Type]batch.Type{
	String: {Class: batch.TextClass}, Int: {Class: batch.IntClass, Size: 64}, Float: {Class: batch.FloatClass, Size: 64},
	Bool: {Class: batch.BoolClass}, Bytes: {Class: batch.BytesClass}, JSON: {Class: batch.JSONClass},
	Decimal: {Class: batch.DecimalClass}, Date: {Class: batch.DateClass, Loose: true},
}

// withDeclaredTypes returns a shape in which those of the options take the place of any that the file has.
func (in *Input) withDeclaredTypes(shape *batch.Shape) *batch.Shape {
	typed := shape.With(shape.Names)
	typed.Types = make([]*batch.Type, len(shape.Names))
	for slot, name := range shape.Names {
		declared := in.opts.Declared(name)
		typed.Types[slot] = shape.TypeAt(slot)
		if t, known := declaredTypes[declared.Base()]; known {
			t.System, t.Name = batch.ByOptions, string(declared)
			if t.Class == batch.DecimalClass {
				t.Size, t.Scale = declared.Digits()
			}
			typed.Types[slot] = &t
		}
	}
	return typed
}
