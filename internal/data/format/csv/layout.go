package csv

import (
	"fmt"
	"slices"
	"sync/atomic"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/base/charset"
	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/format/sniff"
)

// A layout is how one file is read. That of an empty file has no shape.
type layout struct {
	file    *format.File
	shape   *batch.Shape
	dialect dialect
	// separator is the dialect's delimiter, which is costly to convert for each row.
	separator string
	// fields has, for each column, its place among a record's cells.
	fields []int
	// usualCells is the number of cells that most records have.
	usualCells int
	kinds      []batch.Kind // of each column
	// unnamed has the places of the cells that are no column, as far as a record may have them.
	unnamed []int
	// header has the cells of a header that may come again, as it does in joined files.
	header []string
	// holdsNumbers says for each cell of a record whether most of the first rows have a number there.
	holdsNumbers []bool
	hasComments  bool // above the table
	allIsData    bool // no record below the header is left out on a guess
	// longRows counts the warnings of rows that take several lines. It is all that changes.
	longRows atomic.Int64
}

func (l *layout) Cut(data []byte) int { return l.dialect.cut(data) }

func (l *layout) Hints() format.Hints {
	return format.Hints{Shape: l.shape, Delimiter: l.dialect.delimiter}
}

// nameColumns makes the shape. Header is nil if there is none.
func (l *layout) nameColumns(header []string, rows []sniff.Record) {
	l.separator, l.usualCells = string(l.dialect.delimiter), len(header)
	if len(rows) > 0 {
		l.usualCells = len(rows[0].Cells)
	}
	l.shape, l.fields = l.file.ShapeOf(l.completeNames(header, rows))
	for _, name := range l.shape.Names {
		l.kinds = append(l.kinds, l.file.Kind(name))
	}
	for i := range l.mostCells() {
		if _, isColumn := slices.BinarySearch(l.fields, i); !isColumn {
			l.unnamed = append(l.unnamed, i)
		}
	}
	if len(l.fields) < l.neededCells() {
		l.file.Warnf(0, "column %d has neither a name nor data, and is left out like any other such (%s with %s names it)",
			l.unnamed[0]+1, columnsOption, hasHeader)
	}
	l.holdsNumbers = sniff.NumberColumns(rows[:min(len(rows), guessRecords)], l.mostCells())
}

// completeNames returns a name for each cell of a record. It is "" for one
// that has neither a name nor data, as a trailing separator leaves.
func (l *layout) completeNames(header []string, rows []sniff.Record) []string {
	names := slices.Clone(header)
	if header == nil {
		names = make([]string, l.usualCells)
	}
	for i, name := range names {
		if !utf8.ValidString(name) {
			l.file.Warnf(0, "the header is not UTF-8, and is read as Windows-1252 (%s overrides this)", fault.Key("encoding"))
			name = charset.FromWindows1252(name)
		}
		names[i] = batch.Compose(charset.TrimMark(name))
		hasData := func(r sniff.Record) bool { return r.Cell(i) != "" }
		isInner := header == nil && i < max(len(names)-1, 1)
		if names[i] == "" && (isInner || slices.ContainsFunc(rows, hasData)) {
			names[i] = fmt.Sprintf("column_%d", i+1)
		}
	}
	return names
}

// isNullRow takes a blank record.
func (l *layout) isNullRow(s *scanner) bool {
	if len(s.cells) < l.neededCells() {
		return l.allIsData && len(s.cells) > 1 // and so a short row
	}
	return l.allIsData || s.speltNulls()
}

// neededCells returns how many cells a record has up to that of the last column.
func (l *layout) neededCells() int {
	if len(l.fields) == 0 {
		return 0
	}
	return l.fields[len(l.fields)-1] + 1
}

// mostCells returns how many cells a record may have without remark.
func (l *layout) mostCells() int { return max(l.neededCells(), l.usualCells) }

func (l *layout) describeCell(index int) string {
	if slot, isColumn := slices.BinarySearch(l.fields, index); isColumn {
		return fmt.Sprintf("column %q", l.shape.Names[slot])
	}
	return fmt.Sprintf("cell %d", index+1)
}
