package xlsx

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

// A layout is how the lines of one sheet are read. That of an empty sheet has no shape.
type layout struct {
	file    *format.File
	area    area
	shape   *batch.Shape
	columns []inputColumn
	// slots has for each cell of a line the slot of its column, or -1.
	slots []int
	// header is the line of a header that may come again, as it does on each page of a report.
	header string
}

type inputColumn struct {
	// textKind is the kind of a cell of text.
	textKind batch.Kind
	// takesCommas says that its converter expects a decimal comma, even in a number that is stored as one.
	takesCommas bool
	declared    format.Type
}

func (l *layout) Cut(data []byte) int { return bytes.LastIndexByte(data, '\n') + 1 }

// Hints names a comma as the delimiter, so that no decimal comma is guessed.
func (l *layout) Hints() format.Hints { return format.Hints{Shape: l.shape, Delimiter: ','} }

func (l *layout) slotAt(place int) int {
	if place >= len(l.slots) {
		return -1
	}
	return l.slots[place]
}

// nameColumns makes the shape. A column with neither a name nor data is no column.
func (l *layout) nameColumns(header []string, rows []record) {
	_, width := extentOf(rows)
	l.shape = &batch.Shape{File: l.file.Name, Fixed: true}
	taken, inHeader, repeats := map[string]bool{}, map[string]bool{}, map[string]int{}
	for _, name := range header {
		inHeader[name] = true
	}
	var madeUp []string
	for place, name := range slices.Concat(header, make([]string, max(width-len(header), 0))) {
		if name == "" {
			isGiven := l.file.Options.Columns != nil
			if isGiven || !slices.ContainsFunc(rows, func(r record) bool { return r.Cell(place) != "" }) {
				l.slots = append(l.slots, -1)
				continue
			}
			name = fmt.Sprintf("column_%d", place+1)
			madeUp = append(madeUp, name)
		}
		name = batch.Compose(strings.ToValidUTF8(name, "\uFFFD"))
		unique := name
		for taken[unique] || unique != name && inHeader[unique] {
			repeats[name]++
			unique = fmt.Sprintf("%s_%d", name, 1+repeats[name])
		}
		if taken[unique] = true; unique != name {
			l.file.Warnf(0, "the header has %q more than once; column %s is read as %q (%s gives other names)",
				name, columnName(l.area.left+place), unique, columnsOption)
		}
		l.slots = append(l.slots, len(l.columns))
		l.shape.Names, l.columns = append(l.shape.Names, unique), append(l.columns, l.describeColumn(unique))
	}
	isStated := l.file.Options.SkipRows != nil || l.area.hasTop || l.file.Options.Header != nil
	if header != nil && !isStated && 2*len(madeUp) >= max(len(l.columns), 1) {
		l.file.Warnf(0, "the row that is read as the header may be a title, as it has no name for %s "+
			"(%s leaves rows out above the header, and %s says that it is one)", madeUp[0], skipRows, hasHeader)
	}
}

// describeColumn goes by the text among the first rows. Where that looks like numbers it stays
// text, but is added and ordered as numbers, unless the options say how numbers are written.
func (l *layout) describeColumn(name string) inputColumn {
	opts, kind := l.file.Options, l.file.Kind(name)
	c := inputColumn{textKind: kind, takesCommas: kind != batch.Text && opts.Decimal == ',', declared: opts.Declared(name)}
	if kind == batch.Numeral && opts.Decimal == 0 && opts.Thousands == "" {
		c.textKind = batch.Mixed
	}
	return c
}

// describeCell takes a place in a line.
func (l *layout) describeCell(place int, line int64) string {
	name := "cell " + cellName(l.area.left+place, line)
	if slot := l.slotAt(place); slot >= 0 {
		return fmt.Sprintf("%s (column %q)", name, l.shape.Names[slot])
	}
	return name
}
