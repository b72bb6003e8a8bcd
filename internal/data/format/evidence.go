package format

import (
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format/sniff"
)

// evidence counts what a column's cells look like in one file.
type evidence struct {
	name, file string
	declared   Type
	// isWords says that earlier files have shown the column to be words.
	isWords bool

	cells   int // all that are not empty
	numbers int
	// A mark is clear if it cannot be one that groups thousands, as that of 1,234 can.
	points, clearPoints int // among numbers
	commas, clearCommas int // numbers but for a decimal comma
	padded              int // with a leading zero
	nearly              int // such as (12), 12- or $12
	grouped             int // of those, such as 1.234,50
	absent              int // such as n/a
	dates, openDates    int
	order               batch.DateOrder
	semicolons          bool // separate the cells, as they do where a point groups digits
	// quoted counts the strings of a JSON key.
	quoted, quotedNumbers int

	// odd is the first cell that is no number, and odder the first that is none even with a decimal comma.
	odd, odder, point, unsortable, shortYear sighting
	space                                    batch.Space
}

func (e *evidence) add(cell string, line int64, opts *ReadOptions, delimiter byte) {
	if e.declared != "" && e.declared != Date && !e.declared.isNumber() || slices.Contains(opts.NullValues, cell) {
		return
	}
	e.cells++
	if e.declared == Date {
		if long, ok := opts.withCentury(cell); ok {
			e.shortYear.note(cell, e.file, line)
			cell = long
		}
		e.addDate(cell)
		return
	}
	number, stated := cell, opts.Decimal != 0
	if marks := (numberMarks{opts.Decimal == ',', opts.Thousands}); !marks.areUsual() {
		e.space = e.space[:0]
		number, _ = marks.respell(cell, &e.space)
	}
	if batch.IsNumeral(number) {
		e.numbers++
		if i := strings.IndexByte(number, '.'); i >= 0 && !stated {
			e.points++
			e.semicolons = e.semicolons || delimiter == ';'
			e.point.note(cell, e.file, line)
			if !mayGroup(number, i) {
				e.clearPoints++
			}
		}
		return
	}
	e.odd.note(cell, e.file, line)
	comma := strings.IndexByte(cell, ',')
	hasDecimalComma := comma >= 0 && !stated && delimiter != ',' && batch.IsNumeral(cell[:comma]+"."+cell[comma+1:])
	if !hasDecimalComma {
		e.odder.note(cell, e.file, line)
	}
	// The closer looks are spared a column that has shown itself to be words.
	if e.isWords || e.showsWords() {
		if e.dates == e.cells-1 {
			e.dates++
		}
		return
	}
	switch {
	case hasDecimalComma:
		e.commas++
		if !mayGroup(cell, comma) {
			e.clearCommas++
		}
	case batch.IsPadded(cell) && cell[0] != '+':
		e.padded++
	case sniff.MeansNothing(cell):
		e.absent++
	case e.dates == e.cells-1 && sniff.LooksLikeDate(cell):
		e.dates++
		if len(cell) < 10 || cell[4] != '-' && cell[4] != '/' || cell[7] != cell[4] {
			e.unsortable.note(cell, e.file, line)
		}
	case sniff.NearlyNumber(cell):
		e.nearly++
		if point := strings.IndexByte(cell, '.'); point >= 0 && point < comma && !stated {
			e.grouped++
		}
	}
}

func (e *evidence) showsWords() bool {
	words := e.cells - e.numbers - e.commas - e.nearly - e.absent
	return words > 100 && words > 10*e.numbers
}

func (e *evidence) addQuoted(text string) {
	e.quoted++
	if batch.IsNumeral(text) {
		e.quotedNumbers++
	}
}

func (e *evidence) addDate(cell string) {
	if _, proven, err := batch.ParseTime(cell, batch.EitherOrder); err == nil && proven != batch.EitherOrder {
		e.openDates++
		if e.order == batch.EitherOrder {
			e.order = proven
		}
	} else if err != nil {
		e.openDates++
	}
}

// mayGroup reports whether the mark at i could stand between thousands.
func mayGroup(number string, i int) bool {
	whole := strings.TrimPrefix(number[:i], "-")
	return len(number)-i == 4 && len(whole) >= 1 && len(whole) <= 3 && whole[0] != '0' && !strings.ContainsAny(number, "eE")
}

func (e *evidence) numeric() bool {
	return e.declared.isNumber() || e.declared == "" && e.numbers+e.commas+e.absent == e.cells
}

func (e *evidence) commaColumn() bool { return e.numeric() && e.points == 0 }
