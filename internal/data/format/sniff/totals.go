package sniff

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
)

const totalsWords = `((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt|somme|suma)`

var (
	totalsLabel = regexp.MustCompile(`(?i)^` + totalsWords + `\s*:?$`)
	totalsWord  = regexp.MustCompile(`(?i)\b` + totalsWords + `\b`)
)

// IsTotalsLabel reports whether a cell is a label such as "Total".
func IsTotalsLabel(cell string) bool { return totalsLabel.MatchString(cell) }

// IsSubtotalLabel reports whether a cell is a label such as "Subtotal". It is quick for other text.
func IsSubtotalLabel(cell string) bool {
	return len(cell) > 3 && cell[2]|' ' == 'b' && strings.EqualFold(cell[:3], "sub") && IsTotalsLabel(cell)
}

// totalsLabel returns the place of a label such as "Total" in a record that has otherwise only amounts, or -1.
func (r Record) totalsLabel() int {
	label, amounts := -1, 0
	for i, cell := range r.Cells {
		switch {
		case MeansNothing(cell):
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

// Totals looks at the last records of a file, as notes or a mean may follow the totals. It
// returns the index of one that is labelled as a sum of the others and the place of its label, or -1.
func Totals(last []Record) (index, label int) {
	for i, r := range last {
		label := r.totalsLabel()
		// Above a full row of data, "Total" is more likely a name than a label.
		isData := func(below Record) bool { return below.Filled() > r.Filled() || below.Cell(label) == "" }
		if label >= 0 && !slices.ContainsFunc(last[i+1:], isData) {
			return i, label
		}
	}
	return -1, -1
}

// An Auditor adds up the sampled rows of a file, to find totals and subtotals
// whose place or label does not give them away.
type Auditor struct {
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

// Check takes the next row, and returns a column in which it holds the sum of the rows above, or -1.
func (a *Auditor) Check(r *batch.Row) int {
	if r.Shape != a.shape {
		*a = Auditor{shape: r.Shape, all: make([]subtotal, len(r.Values)), section: make([]subtotal, len(r.Values))}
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
	if cell == "" || cell[0] > '9' {
		return math.NaN()
	}
	if !batch.IsNumeral(cell) {
		if !looksNumeric(cell) {
			return math.NaN()
		}
		cell = withPoint(cell)
	}
	n, err := batch.OfText(cell).Number()
	if err != nil {
		return math.NaN()
	}
	return n.Float()
}
