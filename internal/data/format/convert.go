package format

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
)

// columnType is what sampling found out about a column.
type columnType struct {
	kind         batch.Kind
	decimalComma bool
	order        batch.DateOrder
	// quotedNumbers is for [Input.HasQuotedNumbers].
	quotedNumbers bool
}

// A Converter handles a column that needs more than a kind stamped on its cells.
type Converter struct {
	// Slot is the column's place in a row.
	Slot int

	declared  Type
	nulls     []string
	comma     bool
	thousands string
	order     batch.DateOrder
	opts      *ReadOptions
}

// Declared returns the type that the options give a column, if any.
func (o *ReadOptions) Declared(name string) Type {
	if o.TypeOf != nil {
		return o.TypeOf(name)
	}
	if t, ok := o.Types[name]; ok {
		return t
	}
	found, as := "", o.AllTypes
	for other, t := range o.Types {
		if batch.Fold(other) == batch.Fold(name) && (found == "" || other < found) {
			found, as = other, t
		}
	}
	return as
}

func (in *Input) converters(shape *batch.Shape) []Converter {
	if in.types == nil {
		return nil
	}
	var converters []Converter
	for slot, name := range shape.Names {
		inferred := in.types[batch.Fold(name)]
		c := Converter{Slot: slot, declared: in.opts.Declared(name), nulls: in.opts.NullValues,
			order: in.opts.DateOrder, opts: &in.opts}
		if c.declared == Raw {
			c.declared = ""
		}
		if c.order == batch.EitherOrder {
			c.order = inferred.order
		}
		if c.declared == Int || c.declared == Float || inferred.kind == batch.Numeral || inferred.kind == batch.Mixed {
			c.comma, c.thousands = inferred.decimalComma || in.opts.Decimal == ',', in.opts.Thousands
		}
		if c.declared != "" || c.nulls != nil || c.comma || c.thousands != "" {
			converters = append(converters, c)
		}
	}
	return converters
}

// Convert returns the value of a cell. It may put text into space, which it returns.
func (c *Converter) Convert(v batch.Value, space []byte) (batch.Value, []byte, error) {
	switch {
	case c.declared == String:
		return batch.OfText(v.String()), space, nil
	case v.Kind == batch.Null || c.nulls != nil && v.S != "" && slices.Contains(c.nulls, v.S):
		return batch.Value{}, space, nil
	case c.declared == "":
		if v.Kind == batch.Text || !c.comma && c.thousands == "" {
			return v, space, nil
		}
		text, space, ok := respell(v.S, c.comma, c.thousands, space)
		if ok && batch.IsNumeral(text) {
			v.S = text
		} else if v.Kind == batch.Numeral && batch.IsNumeral(v.S) {
			return v, space, c.strayPoint(v)
		}
		return v, space, nil
	}
	text := strings.TrimSpace(v.String())
	switch {
	case text == "":
		return batch.Value{}, space, nil
	case c.declared == Date:
		date, err := c.date(text)
		return date, space, err
	case c.declared == Bool:
		b, ok := batch.ParseBool(text)
		if !ok {
			return v, space, batch.Misfits(v, "true or false")
		}
		return batch.OfBool(b), space, nil
	}
	if v.IsText() && (c.comma || c.thousands != "") {
		var ok bool
		text, space, ok = respell(text, c.comma, c.thousands, space)
		if !ok {
			return v, space, c.strayPoint(v)
		}
	}
	n, err := c.number(v, text)
	return n, space, err
}

func (c *Converter) date(text string) (batch.Value, error) {
	long, _ := c.opts.withCentury(text)
	t, _, err := batch.ParseTime(long, c.order)
	if err == nil {
		return batch.OfTimeAs(t, text), nil
	}
	if misfit, ok := errors.AsType[*batch.Misfit](err); ok {
		misfit.Value = batch.OfText(text)
	}
	return batch.Value{}, err
}

var shortYear = regexp.MustCompile(`^(?:\d\d?[-/. ]+(?:\d\d?|[A-Za-z]+)|[A-Za-z]+[-/. ]+\d\d?)[-/., ]+(\d\d)(?:$|[ ,])`)

// withCentury completes a date that ends in a year of two digits, and reports whether it is one.
func (o *ReadOptions) withCentury(date string) (string, bool) {
	if len(date) >= 10 && (date[4] == '-' && date[7] == '-' || strings.Trim(date[6:10], "0123456789") == "") {
		return date, false // the common spellings are spared the pattern
	}
	at := shortYear.FindStringSubmatchIndex(date)
	if at == nil {
		return date, false
	}
	earliest := cmp.Or(o.EarliestYear, defaultEarliestYear)
	digits, _ := strconv.Atoi(date[at[2]:at[3]])
	return date[:at[2]] + strconv.Itoa(earliest+(digits+100-earliest%100)%100) + date[at[3]:], true
}

func (c *Converter) strayPoint(v batch.Value) error {
	return &batch.Misfit{Value: v, Want: "a number with the decimal and thousands marks of this file",
		Advice: fault.Messagef("correct the cell, set %s and %s, or %s",
			fault.Key("decimal"), fault.Key("thousands"), batch.Declare("string"))}
}

func (c *Converter) number(cell batch.Value, text string) (batch.Value, error) {
	n, err := batch.OfText(text).Number()
	if c.declared == Float {
		if err == nil {
			return n.AsFloat(), nil
		}
		if n, ok := batch.ParseFloat(text); ok {
			return n, nil
		}
		return n, batch.Misfits(cell, "a number")
	}
	switch f := n.Float(); {
	case err == nil && n.Kind == batch.Int:
		return n, nil
	case err == nil && f == math.Trunc(f) && math.Abs(f) <= 1<<53:
		return batch.OfInt(int64(f)), nil
	case err == nil || batch.IsNumeral(text):
		return n, &batch.Misfit{Value: cell, Want: "a whole number that fits in 64 bits",
			Advice: fault.Messagef("correct the cell, or %s", batch.Declare("float or string"))}
	}
	return n, batch.Misfits(cell, "a number")
}

// respell rewrites a number with a decimal point and no grouping. It fails if
// a mark is out of place.
func respell(text string, comma bool, thousands string, space []byte) (string, []byte, bool) {
	if thousands == " " && !batch.IsASCII(text) {
		text = strings.NewReplacer("\u00a0", " ", "\u202f", " ").Replace(text)
	}
	start, point := len(space), byte('.')
	if comma {
		point = ','
	}
	run, grouped, whole := 0, false, true // run counts the digits since the last mark
	for i := range len(text) {
		switch c := text[i]; {
		case c >= '0' && c <= '9':
			run++
			space = append(space, c)
		case thousands != "" && c == thousands[0]:
			if !whole || run == 0 || run > 3 || grouped && run < 2 {
				return text, space[:start], false
			}
			run, grouped = 0, true
		case c != point && (c == '.' || c == ','), whole && grouped && run != 3:
			return text, space[:start], false
		case c == point:
			whole = false
			space = append(space, '.')
		default:
			whole = whole && i == 0
			space = append(space, c)
		}
	}
	return batch.View(space[start:]), space, !whole || !grouped || run == 3
}

// Convert converts the cells of r in place, and returns why it could not.
func (e *Emitter) Convert(converters []Converter, r *batch.Row) (reason string) {
	e.space = e.space[:0]
	for i := range converters {
		c := &converters[i]
		v, space, err := c.Convert(r.Values[c.Slot], e.space)
		if misfit, ok := err.(*batch.Misfit); ok { //nolint:errorlint // never wrapped, and this runs for each cell
			misfit.Column = r.Shape.Names[c.Slot]
			return e.file.Sprintf("%s", misfit)
		}
		r.Values[c.Slot], e.space = v, space
	}
	return ""
}
