package csv

import (
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

// A sheet is the rows of a chunk. Of a regular row it knows only where the cells lie.
type sheet struct {
	layout  *layout
	columns []column

	text string
	// cuts has the offset at which each cell starts. It ends one byte before the next.
	cuts    []uint32
	doubled bool // some cells have doubled quotes

	// For each row.
	firsts []int32 // the place of its first cell in cuts, or for an odd row ^ its place among those
	lines  []int64

	oddCells   []string // one for each column of each odd row
	oddRecords []format.Record
	bad        []batch.BadRow
}

func (sh *sheet) reset(l *layout, text string) {
	if l != sh.layout {
		sh.layout, sh.columns = l, sh.columns[:0]
		for slot, field := range l.fields {
			sh.columns = append(sh.columns, column{sh, slot, field, l.kinds[slot]})
		}
	}
	sh.text, sh.cuts, sh.doubled = text, sh.cuts[:0], false
	sh.firsts, sh.lines = sh.firsts[:0], sh.lines[:0]
	sh.oddCells, sh.oddRecords, sh.bad = sh.oddCells[:0], sh.oddRecords[:0], nil
}

func (sh *sheet) addOdd(line int64, record format.Record, cells []string) {
	sh.firsts, sh.lines = append(sh.firsts, ^int32(len(sh.oddRecords))), append(sh.lines, line)
	sh.oddCells, sh.oddRecords = append(sh.oddCells, cells...), append(sh.oddRecords, record)
}

func (sh *sheet) addBad(bad batch.BadRow) {
	bad.At = int32(len(sh.lines))
	sh.bad = append(sh.bad, bad)
}

// Table implements [format.Sheet].
func (sh *sheet) Table(s *batch.Scratch) *batch.Table {
	t := s.NewTable(sh.layout.shape, sh.lines)
	for i := range sh.columns {
		t.Columns = append(t.Columns, &sh.columns[i])
	}
	t.Bad = sh.bad
	return t
}

// Record implements [format.Sheet].
func (sh *sheet) Record(row int32) format.Record {
	first := sh.firsts[row]
	if first < 0 {
		return sh.oddRecords[^first]
	}
	start, end := sh.cuts[first], sh.cuts[int(first)+sh.layout.neededCells()]
	for int(end) <= len(sh.text) && sh.text[end-1] == sh.layout.dialect.delimiter { // empty cells follow
		end++
	}
	text := sh.text[start : end-1]
	if splitsCRLF(sh.text, end) {
		end++
	}
	return format.Record{Text: text, End: min(int(end), len(sh.text))}
}

// rawCell takes a place in cuts.
func (sh *sheet) rawCell(k int) string { return sh.text[sh.cuts[k] : sh.cuts[k+1]-1] }

// cell returns the text of a cell, which it may put into space.
func (sh *sheet) cell(k int, space *batch.Space) string {
	cell, d := sh.rawCell(k), &sh.layout.dialect
	isQuoted := cell != "" && cell[0] == d.quote && d.quote != 0
	switch {
	case isQuoted && sh.doubled:
		return undouble(cell[1:len(cell)-1], d.quote, space)
	case isQuoted:
		return cell[1 : len(cell)-1]
	case d.trim:
		return trimSpaces(cell)
	}
	return cell
}
