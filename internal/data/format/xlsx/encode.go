package xlsx

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/width"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

// DefaultSheet is the name of a sheet that is given none.
const DefaultSheet = "Sheet1"

const mostWidth = 60

// An encoder makes a block of each table.
type encoder struct {
	opts    format.WriteOptions
	columns []column
	head    blockHead

	slots    batch.Cache[[]int]
	spelling []byte
	failures []batch.Failure
}

type column struct {
	name  string
	class batch.Class
	// cells are those of the present run, or nil if it lacks the column.
	cells *batch.Cells
	width int // in the present block
	// warned has the changes of which the user has been told.
	warned change
}

func newEncoder(names []string, opts format.WriteOptions) format.Encoder {
	e := &encoder{opts: opts, head: blockHead{sheet: cmp.Or(opts.Sheet, DefaultSheet), widths: make([]byte, len(names))}}
	for i, name := range names {
		e.columns = append(e.columns, column{name: name})
		if i < len(opts.Types) && opts.Types[i] != nil {
			e.columns[i].class = opts.Types[i].Class
		}
	}
	e.slots.Make = func(shape *batch.Shape) ([]int, error) { return format.SlotsIn(shape, names, "the sheet's header") }
	return e
}

// Header implements [format.Encoder]. It has a name as it is, so that the binder can refuse it.
func (e *encoder) Header() []byte {
	var cells []byte
	head := blockHead{sheet: e.head.sheet, rows: 1, isHeader: true}
	for _, c := range e.columns {
		cells = appendFilled(cells, textForm, c.name)
		head.widths = append(head.widths, byte(min(widthOf(c.name)+1, mostWidth))) // it is bold
	}
	head.cellBytes = len(cells)
	return append(head.append(nil), cells...)
}

// Append implements [format.Encoder].
func (e *encoder) Append(dst []byte, t *batch.Table) ([]byte, []batch.Failure) {
	start := len(dst)
	e.failures, e.head.rows = e.failures[:0], 0
	dst = e.head.append(dst) // to keep its place
	for run := range t.Spelt {
		slots, err := e.slots.Get(run.Shape)
		if err != nil {
			e.failures = format.FailAll(e.failures, run.Rows, err)
			continue
		}
		for i, slot := range slots {
			e.columns[i].cells = nil
			if slot >= 0 {
				e.columns[i].cells = run.Columns[slot]
			}
		}
		for _, row := range run.Rows {
			dst = e.appendRow(dst, row)
		}
	}
	if e.head.rows == 0 {
		return dst[:start], e.failures
	}
	for i := range e.columns {
		e.head.widths[i], e.columns[i].width = byte(min(e.columns[i].width, mostWidth)), 0
	}
	e.head.cellBytes = len(dst) - start - e.head.size()
	e.head.append(dst[:start])
	return dst, e.failures
}

func (e *encoder) appendRow(dst []byte, row int32) []byte {
	start := len(dst)
	for i := range e.columns {
		c := &e.columns[i]
		if c.cells == nil || c.cells.Texts[row] == "" {
			dst = append(dst, emptyForm)
			continue
		}
		kind, text := c.cells.Kinds[row], c.cells.Texts[row]
		longer, isTyped := e.appendTyped(dst, c, kind, text)
		if !isTyped {
			var err error
			if longer, err = e.appendText(dst, c, text); err != nil {
				e.failures = append(e.failures, batch.Failure{Row: row, Err: fmt.Errorf("column %q %w", c.name, err)})
				return dst[:start]
			}
		}
		dst = longer
	}
	if len(dst)-start == len(e.columns) && len(e.columns) > 0 {
		dst[start] = nullRowForm
	}
	e.head.rows++
	return dst
}

// isPlain marks the bytes that need no care anywhere in a text.
var isPlain = func() (marks [256]bool) {
	for c := byte(' '); c < utf8.RuneSelf; c++ {
		marks[c] = !strings.ContainsRune("&<>_", rune(c))
	}
	return marks
}()

func (e *encoder) appendText(dst []byte, c *column, text string) ([]byte, error) {
	f, plain := textForm, 0
	if text[0] <= ' ' || text[len(text)-1] <= ' ' {
		f = spacedTextForm
	}
	for plain < len(text) && isPlain[text[plain]] {
		plain++
	}
	if plain == len(text) && plain <= excelize.TotalCellChars {
		c.width = max(c.width, len(text))
		return appendFilled(dst, f, text), nil
	}
	if err := checkText(text); err != nil {
		return dst, err
	}
	if strings.ContainsAny(text, "\t\r\n") {
		f = spacedTextForm
	}
	if c.width < mostWidth {
		c.width = max(c.width, widthOf(text))
	}
	e.spelling = appendEscaped(e.spelling[:0], text)
	return appendFilled(dst, f, batch.View(e.spelling)), nil
}

// checkText returns what follows the name of its place in a message.
func checkText(text string) error {
	if !utf8.ValidString(text) {
		return fmt.Errorf("holds %s, which is not UTF-8 as all text in a sheet must be; correct it", batch.Quote(text))
	}
	if len(text) > excelize.TotalCellChars && lengthOf(text) > excelize.TotalCellChars {
		return fmt.Errorf("holds %d characters, and a cell of a sheet at most %d; "+
			"shorten it, or write these rows as csv or jsonl", lengthOf(text), excelize.TotalCellChars)
	}
	return nil
}

// lengthOf counts as a spreadsheet does.
func lengthOf(text string) (units int) {
	for _, r := range text {
		units += utf16.RuneLen(r)
	}
	return units
}

func widthOf(text string) (digits int) {
	for _, r := range text {
		const firstWide = 0x1100
		digits++
		if r >= firstWide && width.LookupRune(r).Kind() == width.EastAsianWide {
			digits++
		}
	}
	return digits
}
