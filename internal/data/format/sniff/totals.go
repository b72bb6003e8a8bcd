package format

import (
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
)

const totalsWords = `((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt|somme|suma)`

var (
	totalsLabel = regexp.MustCompile(`(?i)^` + totalsWords + `\s*:?$`)
	totalsWord  = regexp.MustCompile(`(?i)\b` + totalsWords + `\b`)
)

// A totalsRow is a row at the end of a file that is labelled as a sum of the others.
type totalsRow struct {
	line   int64 // 0 if there is none
	reason string
}

// findTotals looks at the last records of a file, as notes or a mean may follow the totals.
func (l *layout) findTotals(last []record) totalsRow {
	for i, r := range last {
		label := r.totalsLabel()
		// Above a full row of data, "Total" is more likely a name than a label.
		isData := func(below record) bool { return below.filled() > r.filled() || below.cell(label) == "" }
		if label < 0 || slices.ContainsFunc(last[i+1:], isData) {
			continue
		}
		return totalsRow{r.line, fmt.Sprintf(
			"this looks like a row of totals, which would be counted twice: %s holds %s; set skip_footer: %d to end the table above it, or skip_footer: 0 if it is data",
			l.describeCell(label), batch.Quote(r.cells[label]), len(last)-i)}
	}
	return totalsRow{}
}

// totalsLabel returns the place of a label such as "Total" in a record that has otherwise only amounts, or -1.
func (r record) totalsLabel() int {
	label, amounts := -1, 0
	for i, cell := range r.cells {
		switch {
		case meansNothing(cell):
		case amounts == 0 && label < 0 && totalsLabel.MatchString(cell):
			label = i
		case looksNumeric(cell) || nearlyNumber.MatchString(cell):
			amounts++
		default:
			return -1
		}
	}
	if amounts == 0 {
		return -1
	}
	return label
}

// An auditor adds up the sampled rows of a file, to find totals and subtotals
// whose place or label does not give them away.
type auditor struct {
	shape *batch.Shape
	// all has the rows so far and section those since the last subtotal.
	all, section []subtotal
	numbers      []float64 // of the current row; NaN for a cell that is none
	named        int       // rows that had words in them
}

type subtotal struct {
	sum   float64
	terms int // other than zero
}

func (s subtotal) equals(n float64) bool {
	return s.terms > 1 && n != 0 && math.Abs(s.sum-n) <= 1e-12*math.Abs(n)
}

func (s *subtotal) add(n float64) {
	if n != 0 && !math.IsNaN(n) {
		s.sum, s.terms = s.sum+n, s.terms+1
	}
}

// check takes the next row, and returns a column in which it holds the sum of the rows above, or -1.
func (a *auditor) check(r *batch.Row) int {
	if r.Shape != a.shape {
		*a = auditor{shape: r.Shape, all: make([]subtotal, len(r.Values)), section: make([]subtotal, len(r.Values))}
	}
	found, words, others := -1, false, false
	a.numbers = a.numbers[:0]
	for i, v := range r.Values {
		n := amount(v.S)
		a.numbers, words = append(a.numbers, n), words || v.S != "" && math.IsNaN(n)
		if a.all[i].equals(n) || a.section[i].equals(n) {
			found = i
		} else if n != 0 && !math.IsNaN(n) {
			others = true
		}
	}
	labelled := func(v batch.Value) bool { return totalsWord.MatchString(v.S) }
	if found >= 0 && (!words && !others && a.named >= a.all[found].terms || slices.ContainsFunc(r.Values, labelled)) {
		clear(a.section)
		return found
	}
	if words {
		a.named++
	}
	for i, n := range a.numbers {
		a.all[i].add(n)
		a.section[i].add(n)
	}
	return -1
}

// amount reads a number with either decimal mark, or returns NaN.
func amount(cell string) float64 {
	if cell == "" || cell[0] > '9' || !looksNumeric(cell) {
		return math.NaN()
	}
	n, err := batch.OfText(withPoint(cell)).Number()
	if err != nil {
		return math.NaN()
	}
	return n.Float()
}
