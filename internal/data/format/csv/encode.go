package format

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
)

// WriteOptions say how CSV is written. CRLF and BOM also apply to lines.
type WriteOptions struct {
	Delimiter    byte
	NoHeader     bool
	KeepFormulas bool
	CRLF         bool
	BOM          bool
	// OnFormula is told of each cell that was escaped.
	OnFormula func(r *batch.Row, column string)
}

// An Encoder appends rows as text. It is for one goroutine.
type Encoder struct {
	format  Format
	opts    WriteOptions
	columns []string
	special [256]bool // bytes that need quotes in CSV
	keys    batch.Cache[[]jsonKey]
	slots   batch.Cache[[]int]
}

// NewEncoder returns an encoder. For CSV, columns is the header.
func NewEncoder(format Format, columns []string, opts WriteOptions) *Encoder {
	if opts.Delimiter == 0 {
		opts.Delimiter = ','
	}
	e := &Encoder{format: format, opts: opts, columns: columns}
	for _, c := range []byte{opts.Delimiter, '"', '\r', '\n'} {
		e.special[c] = true
	}
	e.keys.Make, e.slots.Make = jsonKeys, e.findSlots
	return e
}

// Header returns what a file starts with.
func (e *Encoder) Header() []byte {
	var header []byte
	if e.opts.BOM {
		header = append(header, "\ufeff"...)
	}
	switch {
	case e.format == JSON:
		return append(header, '[')
	case e.format != CSV || e.opts.NoHeader || len(e.columns) == 0:
		return header
	}
	r := batch.Row{Shape: &batch.Shape{Names: e.columns}}
	for _, name := range e.columns {
		r.Values = append(r.Values, batch.OfText(name))
	}
	header, _ = e.appendCSV(header, &r) // the header has its own columns
	return header
}

// Append appends r, or nothing if it fails. For JSON a comma comes first, which [Output] drops where it must.
func (e *Encoder) Append(dst []byte, r *batch.Row) ([]byte, error) {
	var out []byte
	var err error
	switch e.format {
	case CSV:
		out, err = e.appendCSV(dst, r)
	case JSONL:
		out, err = e.appendObject(dst, r)
		out = append(out, '\n')
	case JSON:
		out, err = e.appendObject(append(dst, ",\n"...), r)
	case Lines:
		out, err = e.appendLine(dst, r)
	}
	if err != nil {
		return dst, err
	}
	return out, nil
}

// A jsonKey is what goes before a value.
type jsonKey struct {
	text   string
	padded [16]byte // its start
}

func jsonKeys(shape *batch.Shape) ([]jsonKey, error) {
	keys, lead := make([]jsonKey, len(shape.Names)), "{"
	for i, name := range shape.Names {
		keys[i].text, lead = string(batch.AppendJSONString([]byte(lead), name))+":", ","
		copy(keys[i].padded[:], keys[i].text)
	}
	return keys, nil
}

func (e *Encoder) appendObject(dst []byte, r *batch.Row) ([]byte, error) {
	keys, err := e.keys.Get(r.Shape)
	if len(keys) == 0 {
		dst = append(dst, '{')
	}
	for i := range keys {
		if key := &keys[i]; len(key.text) <= len(key.padded) && cap(dst)-len(dst) >= len(key.padded) {
			*(*[16]byte)(dst[len(dst):cap(dst)]) = key.padded // one move, where append is a call
			dst = dst[:len(dst)+len(key.text)]
		} else {
			dst = append(dst, key.text...)
		}
		if v := &r.Values[i]; v.Kind == batch.Text {
			dst = batch.AppendJSONString(dst, v.S)
		} else if dst, err = v.AppendJSON(dst); err != nil {
			break
		}
	}
	return append(dst, '}'), err
}

func (e *Encoder) appendLine(dst []byte, r *batch.Row) ([]byte, error) {
	if len(r.Values) != 1 {
		return dst, batch.Mistakef("lines writes rows of one column, and these have %d; select the one to write", len(r.Values))
	}
	if v := r.Values[0]; strings.ContainsAny(v.S, "\r\n") {
		return dst, errors.New(v.Describe() + " holds a line break, so it would become two lines; replace it, or write jsonl")
	}
	return e.endLine(r.Values[0].AppendText(dst)), nil
}

func (e *Encoder) endLine(dst []byte) []byte {
	if e.opts.CRLF {
		dst = append(dst, '\r')
	}
	return append(dst, '\n')
}

// findSlots returns, for each column of the header, its slot in shape or -1.
func (e *Encoder) findSlots(shape *batch.Shape) ([]int, error) {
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
			return nil, fmt.Errorf("the row has a column %q that the earlier rows, and so the CSV header, lack; name the columns to write with select", name)
		}
	}
	return slots, nil
}

func (e *Encoder) appendCSV(dst []byte, r *batch.Row) ([]byte, error) {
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
	return e.endLine(dst), nil
}

func (e *Encoder) appendCell(dst []byte, text string) []byte {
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
