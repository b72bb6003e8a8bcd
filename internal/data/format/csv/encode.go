package csv

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

// An Encoder writes rows under one header. It is for one goroutine.
type Encoder struct {
	opts    format.WriteOptions
	columns []string
	special [256]bool // bytes that need quotes
	// suspicious marks the first bytes of cells that may need quotes for it, or be formulas.
	suspicious [256]bool

	slots    batch.Cache[[]int]
	texts    [][]string // of a run, for each column of the header
	absent   []string   // all empty
	spelling []byte
	number   []byte // with a decimal comma
	failures []batch.Failure
	// warnedOfNull says that a value was spelt like null.
	warnedOfNull bool
}

// NewEncoder is that of the [Format].
func NewEncoder(columns []string, opts format.WriteOptions) *Encoder {
	opts.Delimiter = cmp.Or(opts.Delimiter, ',')
	e := &Encoder{opts: opts, columns: columns, texts: make([][]string, len(columns))}
	for _, c := range []byte{opts.Delimiter, '"', '\r', '\n'} {
		e.special[c] = true
	}
	for _, c := range []byte(" =+-@") {
		e.suspicious[c] = true
	}
	e.slots.Make = func(shape *batch.Shape) ([]int, error) { return format.SlotsIn(shape, columns, "the CSV header") }
	return e
}

// Header implements [format.Encoder].
func (e *Encoder) Header() []byte {
	header := e.opts.Start()
	if e.opts.NoHeader || len(e.columns) == 0 {
		return header
	}
	start := len(header)
	for column, name := range e.columns {
		header = append(e.appendCell(header, name, column), e.opts.Delimiter)
	}
	return e.endRow(header, start)
}

// Append implements [format.Encoder].
func (e *Encoder) Append(dst []byte, t *batch.Table) ([]byte, []batch.Failure) {
	e.failures = e.failures[:0]
	for run := range t.Spelt {
		slots, err := e.slots.Get(run.Shape)
		if err != nil {
			e.failures = format.FailAll(e.failures, run.Rows, err)
			continue
		}
		if e.opts.DecimalComma || e.opts.Null != "" {
			dst = e.appendRestyled(dst, run, slots)
			continue
		}
		for i, slot := range slots {
			if slot >= 0 {
				e.texts[i] = run.Columns[slot].Texts
			} else {
				e.absent = batch.Resize(e.absent, t.Len())
				e.texts[i] = e.absent
			}
		}
		for _, i := range run.Rows {
			dst = e.endRow(e.appendCells(dst, i), len(dst))
		}
	}
	return dst, e.failures
}

// appendCells appends those of a row of the run, each with a delimiter after it.
func (e *Encoder) appendCells(dst []byte, row int32) []byte {
	needsQuotes := batch.TestFor(e.opts.Delimiter)
	buf, n := dst[:cap(dst)], len(dst)
	for column, texts := range e.texts {
		text := texts[row]
		if end := n + len(text); end < len(buf) && !e.hasSuspiciousEnd(text) {
			buf[end] = e.opts.Delimiter
			isPlain := needsQuotes.Copy(buf[n:], text)
			if isPlain {
				n = end + 1
				continue
			}
		}
		longer := append(e.appendCell(buf[:n], text, column), e.opts.Delimiter)
		buf, n = longer[:cap(longer)], len(longer)
	}
	return buf[:n]
}

func (e *Encoder) hasSuspiciousEnd(text string) bool {
	return text != "" && (e.suspicious[text[0]] || text[len(text)-1] == ' ')
}

// AppendRow appends a row that has a value for each column of the header.
func (e *Encoder) AppendRow(dst []byte, values []batch.Value) []byte {
	start := len(dst)
	for column, v := range values {
		text := v.S
		if text == "" {
			e.spelling = v.AppendText(e.spelling[:0])
			text = batch.View(e.spelling)
		}
		dst = append(e.appendValue(dst, v.Kind, text, column), e.opts.Delimiter)
	}
	return e.endRow(dst, start)
}

// endRow takes a row in which a delimiter follows each cell.
func (e *Encoder) endRow(dst []byte, start int) []byte {
	if len(dst)-start <= len(e.columns) { // an empty line, or one of bare separators, would be no row
		return e.opts.EndLine(slices.Insert(dst[:max(len(dst)-1, start)], start, '"', '"'))
	}
	return e.opts.EndLine(dst[:len(dst)-1])
}

func (e *Encoder) appendCell(dst []byte, text string, column int) []byte {
	if text == "" {
		return dst
	}
	if text[0] <= '@' && !e.opts.KeepFormulas && isFormula(text) {
		text = "'" + text
		if e.opts.OnFormula != nil {
			e.opts.OnFormula(e.columns[column])
		}
	}
	dst = slices.Grow(dst, len(text))
	isPlain := batch.TestFor(e.opts.Delimiter).Copy(dst[len(dst):cap(dst)], text)
	if !isSpace(text[0]) && !isSpace(text[len(text)-1]) && (isPlain || !e.hasSpecial(text)) {
		return dst[:len(dst)+len(text)]
	}
	return appendQuoted(dst, text)
}

func appendQuoted(dst []byte, text string) []byte {
	dst = append(dst, '"')
	for i := strings.IndexByte(text, '"'); i >= 0; i = strings.IndexByte(text, '"') {
		dst, text = append(append(dst, text[:i+1]...), '"'), text[i+1:]
	}
	return append(append(dst, text...), '"')
}

func (e *Encoder) hasSpecial(text string) bool {
	for i := range len(text) {
		if e.special[text[i]] {
			return true
		}
	}
	return false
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
