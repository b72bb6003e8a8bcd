package csv

import (
	"fmt"
	"slices"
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
	// fields has, for each column, its place among a record's cells.
	fields []int
	// usualCells is the number of cells that most records have.
	usualCells int
	kinds      []batch.Kind // of each column
	// unnamed has the places of the cells that are no column, as far as a record may have them.
	unnamed []int
	// header has the cells of a header that may come again, as it does in joined files.
	header []string
}

func (l *layout) Cut(data []byte) int { return l.dialect.cut(data) }

func (l *layout) Hints() format.Hints {
	return format.Hints{Shape: l.shape, Delimiter: l.dialect.delimiter}
}

// nameColumns makes the shape. A column with neither a name nor data, as a
// trailing separator leaves, is no column.
func (l *layout) nameColumns(header []string, rows []sniff.Record) {
	l.usualCells = len(header)
	if len(rows) > 0 {
		l.usualCells = len(rows[0].Cells)
	}
	if header == nil {
		header = make([]string, l.usualCells)
	}
	l.shape = &batch.Shape{File: l.file.Name, Fixed: true}
	taken, inHeader, repeats := map[string]bool{}, map[string]bool{}, map[string]int{}
	for _, name := range header {
		inHeader[name] = true
	}
	for i, name := range header {
		if !utf8.ValidString(name) {
			name = charset.FromWindows1252(name)
		}
		name = batch.Compose(charset.TrimMark(name))
		if name == "" {
			if !slices.ContainsFunc(rows, func(r sniff.Record) bool { return r.Cell(i) != "" }) {
				continue
			}
			name = fmt.Sprintf("column_%d", i+1)
		}
		unique := name
		for taken[unique] || unique != name && inHeader[unique] {
			repeats[name]++
			unique = fmt.Sprintf("%s_%d", name, 1+repeats[name])
		}
		taken[unique] = true
		if unique != name {
			l.file.Warnf(0, "the header has %q more than once; column %d is read as %q (%s gives other names)",
				name, i+1, unique, columnsOption)
		}
		l.shape.Names, l.fields = append(l.shape.Names, unique), append(l.fields, i)
	}
	for _, name := range l.shape.Names {
		l.kinds = append(l.kinds, l.file.Kind(name))
	}
	for i := range l.mostCells() {
		if _, isColumn := slices.BinarySearch(l.fields, i); !isColumn {
			l.unnamed = append(l.unnamed, i)
		}
	}
}

func (l *layout) FindFooter(tail format.Tail) (footer format.Footer, err error) {
	var starts []int
	var lines []int64
	s := scanner{dialect: l.dialect}
	s.reset(tail.Data, tail.Line)
	for s.next() {
		if !s.blank() {
			starts, lines = append(starts, s.start), append(lines, s.line)
		}
	}
	switch skip := l.file.Options.SkipFooter; {
	case len(starts) == 0:
	case skip == nil:
		const mostFooterRows = 4
		first := max(len(starts)-mostFooterRows, 0)
		footer.Suspect = l.findTotals(l.dialect.records(tail.Data[starts[first]:], lines[first], mostFooterRows))
	case *skip > len(starts) && tail.Partial:
		cause := l.file.Sprintf("the last %d rows are too long for %s", *skip, skipFooter)
		err = l.file.Refusef(tail.Line, cause, "leave them out with a filter instead")
	case *skip > 0:
		footer.Size = len(tail.Data) - starts[max(len(starts)-*skip, 0)]
	}
	return footer, err
}

func (l *layout) findTotals(last []sniff.Record) format.Suspect {
	i, label := sniff.Totals(last)
	if i < 0 {
		return format.Suspect{}
	}
	return format.Suspect{Line: last[i].Line, Reason: l.file.Sprintf(
		"this looks like a row of totals, which would be counted twice: %s holds %s; "+
			"set %s to end the table above it, or %s if it is data",
		l.describeCell(label), batch.Quote(last[i].Cells[label]),
		fault.Set("skip_footer", len(last)-i), fault.Set("skip_footer", 0))}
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
