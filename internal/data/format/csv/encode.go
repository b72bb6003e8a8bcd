package csv

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

type encoder struct {
	opts    format.WriteOptions
	columns []string
	special [256]bool // bytes that need quotes
	slots   batch.Cache[[]int]
}

func newEncoder(columns []string, opts format.WriteOptions) format.Encoder {
	opts.Delimiter = cmp.Or(opts.Delimiter, ',')
	e := &encoder{opts: opts, columns: columns}
	for _, c := range []byte{opts.Delimiter, '"', '\r', '\n'} {
		e.special[c] = true
	}
	e.slots.Make = e.findSlots
	return e
}

func (e *encoder) Header() []byte {
	header := e.opts.Start()
	if e.opts.NoHeader || len(e.columns) == 0 {
		return header
	}
	r := batch.Row{Shape: &batch.Shape{Names: e.columns}}
	for _, name := range e.columns {
		r.Values = append(r.Values, batch.OfText(name))
	}
	header, _ = e.Append(header, &r) // the header has its own columns
	return header
}

// findSlots returns, for each column of the header, its slot in shape or -1.
func (e *encoder) findSlots(shape *batch.Shape) ([]int, error) {
	slots, used := make([]int, len(e.columns)), make([]bool, len(shape.Names))
	exact := make(map[string]int, len(shape.Names))
	for i, name := range shape.Names {
		exact[name] = i + 1
	}
	for i, name := range e.columns {
		if slots[i] = exact[name] - 1; slots[i] >= 0 {
			used[slots[i]] = true
		}
	}
	for i, name := range e.columns {
		if slots[i] < 0 {
			if slot := shape.Index(name); slot >= 0 && !used[slot] {
				slots[i], used[slot] = slot, true
			}
		}
	}
	for slot, name := range shape.Names {
		if !used[slot] {
			return nil, fmt.Errorf("the row has a column %q that the earlier rows, and so the CSV header, lack; "+
				"name the columns to write with select", name)
		}
	}
	return slots, nil
}

func (e *encoder) Append(dst []byte, r *batch.Row) ([]byte, error) {
	slots, err := e.slots.Get(r.Shape)
	if err != nil {
		return dst, err
	}
	start := len(dst)
	for i, slot := range slots {
		if i > 0 {
			dst = append(dst, e.opts.Delimiter)
		}
		if slot < 0 {
			continue
		}
		v := r.Values[slot]
		if v.S == "" {
			if !e.special['.'] && !e.special['-'] {
				dst = v.AppendText(dst)
				continue
			}
			v.S = v.String()
		}
		if v.S != "" && v.S[0] <= '@' && !e.opts.KeepFormulas && isFormula(v.S) {
			if v.S = "'" + v.S; e.opts.OnFormula != nil {
				e.opts.OnFormula(r, e.columns[i])
			}
		}
		dst = e.appendCell(dst, v.S)
	}
	if len(dst) == start {
		dst = append(dst, `""`...) // an empty line would be no row
	}
	return e.opts.EndLine(dst), nil
}

func (e *encoder) appendCell(dst []byte, text string) []byte {
	quote := text != "" && (isSpace(text[0]) || isSpace(text[len(text)-1]))
	for i := 0; i < len(text) && !quote; i++ {
		quote = e.special[text[i]]
	}
	if !quote {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	for i := strings.IndexByte(text, '"'); i >= 0; i = strings.IndexByte(text, '"') {
		dst, text = append(append(dst, text[:i+1]...), '"'), text[i+1:]
	}
	return append(append(dst, text...), '"')
}

var functionCall = regexp.MustCompile(`\pL[\pL\d_.]*\(`)

// isFormula reports whether a spreadsheet would run text. It lets phone numbers and lists be.
func isFormula(text string) bool {
	for len(text) > 1 && text[0] <= ' ' {
		text = text[1:]
	}
	switch text[0] {
	case '=':
		return true
	case '+', '-', '@':
		return strings.IndexByte(text, '|') >= 0 || strings.IndexByte(text, '(') >= 0 && functionCall.MatchString(text)
	}
	return false
}
