package format

import (
	"cmp"

	"github.com/millrace/millrace/internal/data/batch"
)

// A tally is the evidence about a column from all the files that are sampled.
type tally struct {
	evidence
	// openCommas counts the commas of files that do not show them to be decimal marks.
	openCommas   int
	decimalComma bool // in some file
	ordersDiffer bool
}

// add takes the evidence of one file, and the notation that this settles.
func (t *tally) add(e *evidence, own notation) {
	t.cells += e.cells
	t.numbers += e.numbers
	t.points += e.points
	t.commas += e.commas
	t.padded += e.padded
	t.nearly += e.nearly
	t.absent += e.absent
	t.dates += e.dates
	t.quoted += e.quoted
	t.quotedNumbers += e.quotedNumbers
	t.odder, t.unsortable = cmp.Or(t.odder, e.odder), cmp.Or(t.unsortable, e.unsortable)
	t.shortYear = cmp.Or(t.shortYear, e.shortYear)
	if own.decimalComma {
		t.decimalComma = true
	} else {
		t.openCommas += e.commas
		t.odd = cmp.Or(t.odd, e.odd)
	}
	t.order = cmp.Or(t.order, own.order)
	t.ordersDiffer = t.ordersDiffer || own.order != batch.EitherOrder && own.order != t.order
}

// shared returns what the files agree on.
func (t *tally) shared() notation {
	n := notation{decimalComma: t.decimalComma && t.commaColumn()}
	if !t.ordersDiffer {
		n.order = t.order
	}
	return n
}

func (t *tally) kind(decimalComma bool) batch.Kind {
	numbers := t.numbers + t.commas
	if !decimalComma {
		numbers -= t.openCommas
	}
	numberLike := t.numbers + t.commas + t.nearly
	switch {
	case t.declared != "":
		return batch.Text
	case t.cells == 0:
		return batch.Mixed // words that come later pass, and numbers are still added and ordered as numbers
	case numbers == t.cells:
		return batch.Numeral
	case t.padded == 0 && numberLike > 0 && (numberLike+t.absent == t.cells || 2*numberLike > t.cells):
		return batch.Mixed
	}
	return batch.Text
}
