package csv

import (
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
)

// appendRestyled appends the rows of a run where numbers or nulls are not spelt in the usual way.
func (e *Encoder) appendRestyled(dst []byte, run batch.Run, slots []int) []byte {
	for _, row := range run.Rows {
		start := len(dst)
		for column, slot := range slots {
			kind, text := batch.Null, ""
			if slot >= 0 {
				kind, text = run.Columns[slot].Kinds[row], run.Columns[slot].Texts[row]
			}
			dst = append(e.appendValue(dst, kind, text, column), e.opts.Delimiter)
		}
		dst = e.endRow(dst, start)
	}
	return dst
}

// appendValue takes the usual spelling of a value.
func (e *Encoder) appendValue(dst []byte, kind batch.Kind, text string, column int) []byte {
	if kind == batch.Null {
		return e.appendCell(dst, e.opts.Null, column)
	}
	if e.opts.DecimalComma && (kind.IsNumber() || kind == batch.Mixed) {
		text = e.withDecimalComma(text)
	}
	switch {
	case text == e.opts.Null && text != "":
		e.warnOfNull(column)
		return appendQuoted(dst, text)
	case e.opts.DecimalComma && len(e.columns) == 1 && strings.Contains(text, ",") && !isFormula(text):
		return appendQuoted(dst, text) // with no other separator in the file, a reader would take the comma for it
	}
	return e.appendCell(dst, text, column)
}

func (e *Encoder) withDecimalComma(text string) string {
	point := strings.IndexByte(text, '.')
	if point < 0 || !batch.IsNumeral(text) {
		return text
	}
	e.number = append(e.number[:0], text...)
	e.number[point] = ','
	return batch.View(e.number)
}

func (e *Encoder) warnOfNull(column int) {
	if e.opts.Warn != nil && !e.warnedOfNull {
		e.opts.Warn(fmt.Sprintf("column %q holds the value %q, which is also the text for null; it is written in quotes, "+
			"but many readers will take it for null, so choose another text", e.columns[column], e.opts.Null))
	}
	e.warnedOfNull = true
}
