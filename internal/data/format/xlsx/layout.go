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
	// usual is Numeral or Time if most of its first cells are, and no type is declared.
	usual batch.Kind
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
	names := slices.Concat(header, make([]string, max(width-len(header), 0)))
	var madeUp []string
	for place, name := range names {
		names[place] = batch.Compose(strings.ToValidUTF8(name, "\uFFFD"))
		isFilled := func(r record) bool { return r.Cell(place) != "" }
		if name == "" && l.file.Options.Columns == nil && slices.ContainsFunc(rows, isFilled) {
			names[place] = fmt.Sprintf("column_%d", place+1)
			madeUp = append(madeUp, names[place])
		}
	}
	shape, places := l.file.ShapeOf(names)
	l.shape, l.slots = shape, slices.Repeat([]int{-1}, len(names))
	for slot, place := range places {
		l.slots[place] = slot
		l.columns = append(l.columns, l.describeColumn(shape.Names[slot], usualKind(rows, place)))
	}
	isStated := l.file.Options.SkipRows != nil || l.area.hasTop || l.file.Options.Header != nil
	if header != nil && !isStated && 2*len(madeUp) >= max(len(l.columns), 1) {
		l.file.Warnf(0, "the row that is read as the header may be a title, as it has no name for %s "+
			"(%s leaves rows out above the header, and %s says that it is one)", madeUp[0], skipRows, hasHeader)
	}
}

// describeColumn lets text that looks like numbers, or stands among them, be added and ordered
// as numbers. It stays text, unless the options say how numbers are written.
func (l *layout) describeColumn(name string, usual batch.Kind) inputColumn {
	opts, kind := l.file.Options, l.file.Kind(name)
	c := inputColumn{textKind: kind, declared: opts.Declared(name), takesCommas: kind != batch.Text && opts.Decimal == ','}
	if c.declared != "" {
		return c
	}
	c.usual = usual
	if !statesMarks(opts) && (kind == batch.Numeral || usual == batch.Numeral) {
		c.textKind = batch.Mixed
	}
	return c
}

func statesMarks(opts *format.ReadOptions) bool { return opts.Decimal != 0 || opts.Thousands != "" }

// usualKind returns that of at least half of a column's cells if they are numbers or dates, and otherwise Null.
func usualKind(rows []record, place int) batch.Kind {
	counts, filled := map[batch.Kind]int{}, 0
	for _, r := range rows[:min(len(rows), guessRecords)] {
		if r.Cell(place) != "" && r.spellings[place][0] != errorMark {
			kind, _ := valueOf(strings.TrimPrefix(r.spellings[place], string(mergedAbove)), new(batch.Space))
			counts[kind]++
			filled++
		}
	}
	for _, kind := range []batch.Kind{batch.Numeral, batch.Time} {
		if filled > 0 && 2*counts[kind] >= filled {
			return kind
		}
	}
	return batch.Null
}

// describeCell takes a place in a line.
func (l *layout) describeCell(place int, line int64) string {
	name := "cell " + cellName(l.area.left+place, line)
	if slot := l.slotAt(place); slot >= 0 {
		return fmt.Sprintf("%s (column %q)", name, l.shape.Names[slot])
	}
	return name
}
