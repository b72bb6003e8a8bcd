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
	NewParser:  func() format.Parser { return new(parser) },
	NewEncoder: func(_ []string, opts format.WriteOptions) format.Encoder { return &encoder{opts} },
}

type layout struct {
	shape      *batch.Shape
	converters []format.Converter
}

func readHeader(h *format.Head) (format.Layout, error) {
	shape := &batch.Shape{Names: columns, File: h.Name, Fixed: true}
	return &layout{shape, h.Converters(shape)}, nil
}

func (*layout) Cut(data []byte) int { return format.CutLines(data) }

func (*layout) FindFooter(format.Tail) (format.Footer, error) { return format.Footer{}, nil }

func (l *layout) Hints() format.Hints { return format.Hints{Shape: l.shape} }

type parser struct {
	row  batch.Row
	text string
}

func (p *parser) Text() string { return p.text }

func (p *parser) Parse(c *format.Chunk, out *format.Emitter) error {
	l, data, r := c.Layout.(*layout), batch.View(c.Data), &p.row
	for line := c.Line; data != ""; line++ {
		text, next := format.NextLine(data)
		data = data[next:]
		out.End = len(c.Data) - len(data)
		ok, reason := true, ""
		if !out.ValidUTF8 {
			text, ok = c.File.Repair(text, line)
		}
		if ok {
			r.Shape, r.Line, r.Values = l.shape, line, append(r.Values[:0], batch.OfText(text))
			reason = out.Convert(l.converters, r)
		} else {
			reason = c.File.NotUTF8("the row")
		}
		var err error
		if reason == "" {
			p.text = text
			out.Records++
			err = out.Emit(r)
		} else {
			err = out.Reject(line, text, reason)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type encoder struct{ opts format.WriteOptions }

func (e *encoder) Header() []byte { return e.opts.Start() }

func (e *encoder) Append(dst []byte, r *batch.Row) ([]byte, error) {
	if len(r.Values) != 1 {
		return dst, batch.Mistakef("lines writes rows of one column, and these have %d; select the one to write", len(r.Values))
	}
	if v := r.Values[0]; strings.ContainsAny(v.S, "\r\n") {
		return dst, errors.New(v.Describe() + " holds a line break, so it would become two lines; replace it, or write jsonl")
	}
	return e.opts.EndLine(r.Values[0].AppendText(dst)), nil
}
