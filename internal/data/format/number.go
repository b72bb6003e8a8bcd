package format

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
)

// numberMarks are how a column writes its numbers.
type numberMarks struct {
	decimalComma bool
	thousands    string
}

func (m numberMarks) areUsual() bool { return !m.decimalComma && m.thousands == "" }

// respell rewrites a number in space, with a decimal point and no grouping. It fails if a mark is out of place.
func (m numberMarks) respell(text string, space *batch.Space) (string, bool) {
	out, point := *space, byte('.')
	if m.decimalComma {
		point = ','
	}
	run, grouped, whole := 0, false, true // run counts the digits since the last mark
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c >= '0' && c <= '9' {
			out, run = append(out, c), run+1
			continue
		}
		switch size := m.groupMark(text[i:]); {
		case size > 0:
			if !whole || run == 0 || run > 3 || grouped && run < 2 {
				return "", false
			}
			run, grouped, i = 0, true, i+size-1
		case c != point && (c == '.' || c == ','), whole && grouped && run != 3:
			return "", false
		case c == point:
			out, whole = append(out, '.'), false
		default:
			out, whole = append(out, c), whole && i == 0
		}
	}
	if whole && grouped && run != 3 {
		return "", false
	}
	start := len(*space)
	*space = out
	return space.From(start), true
}

// groupMark returns the length of the thousands mark that text starts with, or 0.
func (m numberMarks) groupMark(text string) int {
	const noBreakSpace, narrowSpace = "\u00a0", "\u202f"
	switch {
	case m.thousands != "" && text[0] == m.thousands[0]:
		return 1
	case m.thousands == " " && strings.HasPrefix(text, noBreakSpace):
		return len(noBreakSpace)
	case m.thousands == " " && strings.HasPrefix(text, narrowSpace):
		return len(narrowSpace)
	}
	return 0
}

// withUsualMarks converts a cell of a column that has no declared type.
func (c *converter) withUsualMarks(cell batch.Value, space *batch.Space) (batch.Value, error) {
	if cell.Kind == batch.Text || c.marks.areUsual() {
		return cell, nil
	}
	text, ok := c.marks.respell(cell.S, space)
	switch {
	case ok && batch.IsNumeral(text):
		cell.S = text
	case cell.Kind == batch.Numeral && batch.IsNumeral(cell.S):
		return batch.Value{}, strayMark(cell)
	case batch.IsNumeral(cell.S) && batch.MayBeGroupedByPoints(cell.S): // left as it is, it would pass for a fraction
		return batch.Value{}, strayMark(cell)
	}
	return cell, nil
}

func strayMark(cell batch.Value) error {
	advice := fault.Messagef("correct the cell, set %s and %s, or %s",
		fault.Key("decimal"), fault.Key("thousands"), batch.Declare("string"))
	if batch.MayBeGroupedByPoints(cell.S) {
		advice = fault.Messagef("set %s if the point groups digits, correct the cell, or %s",
			fault.Set("thousands", `"."`), batch.Declare("string"))
	}
	return &batch.Misfit{Value: cell, Want: "a number with the decimal and thousands marks of this file", Advice: advice}
}

// number converts a cell of a column that is declared one of the number types.
func (c *converter) number(cell batch.Value, text string, space *batch.Space) (batch.Value, error) {
	var n batch.Value
	var ok bool
	if cell.IsText() && !c.marks.areUsual() {
		text, ok = c.marks.respell(text, space)
		if !ok {
			return batch.Value{}, strayMark(cell)
		}
	}
	switch c.declared {
	case Int:
		n, ok = parseInt(text, space)
	case Float:
		n, ok = batch.ParseFloat(text)
	default:
		n, ok = parseDecimal(text, c.precision, c.scale, space)
	}
	if !ok {
		return batch.Value{}, c.explainNumber(cell, text)
	}
	return n, nil
}

func (c *converter) explainNumber(cell batch.Value, text string) error {
	switch {
	case c.declared == Float || !batch.IsNumeral(text) && !batch.IsPadded(text):
		return batch.Misfits(cell, "a number")
	case c.declared == Int:
		return misfitOf(cell, "a whole number that fits in 64 bits", "decimal or string")
	case c.precision == 0:
		return misfitOf(cell, fmt.Sprintf("a number of at most %d digits", mostPrecision), "string")
	}
	want := fmt.Sprintf("a number that fits decimal(%d,%d) without rounding", c.precision, c.scale)
	return misfitOf(cell, want, "decimal")
}

// parseInt also reads whole numbers such as 3.0 and 1e3.
func parseInt(text string, space *batch.Space) (batch.Value, bool) {
	n, err := batch.OfText(text).Number()
	if err != nil || n.Kind == batch.Int {
		return n, err == nil
	}
	const mostDigits = 19
	n, ok := parseDecimal(text, mostDigits, 0, space)
	if !ok {
		return batch.Value{}, false
	}
	whole, err := strconv.ParseInt(n.S, 10, 64)
	return batch.OfInt(whole), err == nil
}

func parseDecimal(text string, precision, scale int, space *batch.Space) (batch.Value, bool) {
	if precision > 0 {
		text = rescale(text, scale, space)
	}
	return batch.ParseDecimal(text, precision, scale)
}

// rescale adds or drops trailing zeros, which spares [batch.ParseDecimal] its slow way. It leaves other text as it is.
func rescale(text string, scale int, space *batch.Space) string {
	whole, fraction, _ := strings.Cut(text, ".")
	if len(fraction) == scale || !batch.IsNumeral(text) || strings.ContainsAny(text, "eE") || text[0] == '.' {
		return text
	}
	fraction = strings.TrimRight(fraction, "0")
	switch {
	case len(fraction) > scale || whole == "-":
		return text
	case scale == 0:
		return whole
	}
	start := len(*space)
	*space = append(append(append(*space, whole...), '.'), fraction...)
	for range scale - len(fraction) {
		*space = append(*space, '0')
	}
	return space.From(start)
}
