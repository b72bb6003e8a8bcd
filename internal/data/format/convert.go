package format

import (
	"cmp"
	"encoding/base64"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
)

// A converter handles a column that needs more than a kind stamped on its cells. It is for one goroutine.
type converter struct {
	column string
	place  int // in a row

	declared         Type // without its digits
	precision, scale int
	marks            numberMarks
	order            batch.DateOrder
	opts             *ReadOptions
	// keepsNull says that the file tells a null from an empty cell.
	keepsNull bool
	// borrower is the file, if the order is that of other files and no date has depended on it yet.
	borrower *File

	json   batch.Scanner
	buffer []byte
}

func (in *Input) converters(shape *batch.Shape, style *style) []converter {
	var converters []converter
	for place, name := range shape.Names {
		declared, inferred := in.opts.Declared(name), in.types[batch.Fold(name)]
		if style != nil {
			inferred.notation = style.notations[batch.Fold(name)]
		}
		c := converter{column: name, place: place, order: cmp.Or(in.opts.DateOrder, inferred.order), opts: &in.opts}
		if style != nil && style.borrowsOrder[batch.Fold(name)] {
			c.borrower = style.file
		}
		c.keepsNull = in.format.OpenGrid != nil || in.opts.Backslash
		if declared != Raw {
			c.declared = declared.Base()
			c.precision, c.scale = declared.Digits()
		}
		if declared.isNumber() || inferred.kind == batch.Numeral || inferred.kind == batch.Mixed {
			c.marks = numberMarks{inferred.decimalComma || in.opts.Decimal == ',', in.opts.Thousands}
		}
		if c.mayFail() || c.declared == String || in.opts.NullValues != nil {
			converters = append(converters, c)
		}
	}
	return converters
}

func (c *converter) mayFail() bool {
	return c.declared != String && (c.declared != "" || !c.marks.areUsual())
}

// blame names the column in an error of convert.
func (c *converter) blame(err error) error {
	if misfit, ok := errors.AsType[*batch.Misfit](err); ok {
		misfit.Column = c.column
	}
	return err
}

// convert returns the value of a cell, whose text it may put into space. After an error that is null.
func (c *converter) convert(cell batch.Value, space *batch.Space) (batch.Value, error) {
	switch {
	case c.declared == String && cell.Kind == batch.Null && c.keepsNull:
		return cell, nil
	case c.declared == String:
		return batch.OfText(textOf(cell)), nil
	case cell.Kind == batch.Null || cell.S != "" && slices.Contains(c.opts.NullValues, cell.S):
		return batch.Value{}, nil
	case c.declared == "":
		return c.withUsualMarks(cell, space)
	case c.declared == Bytes:
		return c.bytes(cell, space)
	}
	text := textOf(cell)
	if text != "" && (text[0]-'!' > '~'-'!' || text[len(text)-1]-'!' > '~'-'!') {
		text = strings.TrimSpace(text)
	}
	switch {
	case text == "":
		return batch.Value{}, nil
	case c.declared == Date:
		return c.date(text)
	case c.declared == Bool:
		return c.truth(cell, text)
	case c.declared == JSON:
		return c.parseJSON(cell, text, space)
	}
	return c.number(cell, text, space)
}

// textOf is [batch.Value.String] for a cell as it was read, of which only a Bool lacks its text.
func textOf(cell batch.Value) string {
	if cell.Kind == batch.Bool {
		return strconv.FormatBool(cell.IsTrue())
	}
	return cell.S
}

func (c *converter) truth(cell batch.Value, text string) (batch.Value, error) {
	c.buffer = append(c.buffer[:0], text...)
	for i, letter := range c.buffer { // ParseBool would allocate for a capital
		if letter >= 'A' && letter <= 'Z' {
			c.buffer[i] += 'a' - 'A'
		}
	}
	b, ok := batch.ParseBool(batch.View(c.buffer))
	if !ok {
		return batch.Value{}, batch.Misfits(cell, "true or false")
	}
	return batch.OfBool(b), nil
}

func (c *converter) date(text string) (batch.Value, error) {
	if v, ok := batch.ParseISO(text); ok {
		return v, nil
	}
	v, err := c.opts.readDate(text, c.order)
	if err == nil && c.borrower != nil {
		if _, unclear := c.opts.readDate(text, batch.EitherOrder); unclear != nil {
			c.borrower.warnOfBorrowedOrder(c.column, c.order)
			c.borrower = nil
		}
	}
	return v, err
}

// ReadDate reads a cell as if its column were declared a date, by the options alone.
func (o *ReadOptions) ReadDate(text string) (batch.Value, error) {
	return o.readDate(text, o.DateOrder)
}

func (o *ReadOptions) readDate(text string, order batch.DateOrder) (batch.Value, error) {
	if order == batch.MonthFirst && o.DateOrder == order {
		order = batch.AlwaysMonthFirst
	}
	long, _ := o.withCentury(text)
	v, err := batch.ParseDate(long, order)
	if misfit, ok := errors.AsType[*batch.Misfit](err); ok {
		misfit.Value = batch.OfText(text)
	}
	return v, err
}

var shortYear = regexp.MustCompile(
	`^(?:\d\d?[-/. ]+(?:\d\d?|[A-Za-z]+)|[A-Za-z]+[-/. ]+\d\d?)[-/., ]+(\d\d)(?:$|[ ,])`)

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

// bytes spells them afresh, so that equal bytes are equal text.
func (c *converter) bytes(cell batch.Value, space *batch.Space) (batch.Value, error) {
	c.buffer = append(c.buffer[:0], strings.TrimSpace(cell.S)...)
	size := len(c.buffer)
	both, err := base64.StdEncoding.AppendDecode(c.buffer, c.buffer)
	if err != nil || !cell.IsText() && cell.Kind != batch.Bytes {
		return batch.Value{}, misfitOf(cell, "base64", "string")
	}
	start := len(*space)
	c.buffer, *space = both, base64.StdEncoding.AppendEncode(*space, both[size:])
	return batch.Value{S: space.From(start), Kind: batch.Bytes}, nil
}

func (c *converter) parseJSON(cell batch.Value, text string, space *batch.Space) (batch.Value, error) {
	if !cell.IsText() {
		return cell, nil
	}
	c.json.Reset()
	v, end := c.json.Value(text, 0)
	if end != len(text) {
		return batch.Value{}, misfitOf(cell, "JSON", "string")
	}
	if v.Kind == batch.Text || v.Kind == batch.Null { // a cell that an output must not take for text, or for none
		return batch.Value{S: text, Kind: batch.Document}, nil
	}
	v.S = space.Keep(v.S)
	return v, nil
}

// misfitOf returns the error for a cell that another type would hold.
func misfitOf(cell batch.Value, want, otherType string) error {
	advice := fault.Messagef("correct the cell, or %s", batch.Declare(otherType))
	return &batch.Misfit{Value: cell, Want: want, Advice: advice}
}
