// Package lines reads and writes text as rows of one column, a row to a line.
package lines

import (
	"errors"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

var columns = []string{"line"}

// Format is plain text.
var Format = &format.Format{
	Name:       "lines",
	Columns:    columns,
	OneLine:    true,
	ReadHeader: readHeader,
	NewParser:  func() format.Parser { return parser{} },
	NewEncoder: func(_ []string, opts format.WriteOptions) format.Encoder { return &encoder{opts: opts} },
}

type layout struct{ shape *batch.Shape }

func readHeader(h *format.Head) (format.Layout, error) {
	return &layout{&batch.Shape{Names: columns, File: h.Name, Fixed: true}}, nil
}

func (*layout) Cut(data []byte) int { return format.CutLines(data) }

func (*layout) FindFooter(format.Tail) (format.Footer, error) { return format.Footer{}, nil }

func (l *layout) Hints() format.Hints { return format.Hints{Shape: l.shape} }

type parser struct{}

func (parser) Parse(c *format.Chunk, out *format.Parsed) error {
	shape, data := c.Layout.(*layout).shape, batch.View(c.Data)
	for line, end := c.Line, 0; end < len(data); line++ {
		text, size := format.NextLine(data[end:])
		end += size
		valid := out.ValidUTF8
		if !valid {
			text, valid = c.File.Repair(text, line)
		}
		record := format.Record{Text: text, End: end}
		if !valid {
			out.Reject(line, record, c.File.NotUTF8("the row"))
			continue
		}
		cells, row := out.Add(shape, line, record)
		cells[0].Texts[row], cells[0].Kinds[row] = text, batch.Text
	}
	return nil
}

type encoder struct {
	opts     format.WriteOptions
	failures []batch.Failure
}

func (e *encoder) Header() []byte { return e.opts.Start() }

func (e *encoder) Append(dst []byte, t *batch.Table) ([]byte, []batch.Failure) {
	e.failures = e.failures[:0]
	for run := range t.Spelt {
		if len(run.Columns) != 1 {
			e.failures = format.FailAll(e.failures, run.Rows, batch.Mistakef(
				"lines writes rows of one column, and these have %d; select the one to write", len(run.Columns)))
			continue
		}
		for _, i := range run.Rows {
			var err error
			dst, err = Append(dst, run.Columns[0].Texts[i], &e.opts)
			if err != nil {
				e.failures = append(e.failures, batch.Failure{Row: i, Err: err})
			}
		}
	}
	return dst, e.failures
}

// Append appends text as a line, or nothing if it fails.
func Append(dst []byte, text string, opts *format.WriteOptions) ([]byte, error) {
	if strings.IndexByte(text, '\n') >= 0 || strings.IndexByte(text, '\r') >= 0 {
		return dst, errors.New(batch.Quote(text) +
			" holds a line break, so it would become two lines; replace it, or write jsonl")
	}
	return opts.EndLine(append(dst, text...)), nil
}
