package sniff

import (
	"slices"
	"strconv"
	"strings"
)

// A Role is what the first row of a table is.
type Role uint8

// The roles. The user is to be warned of all but Names.
const (
	// Names is a header of words.
	Names Role = iota
	// ValueNames is a header that holds numbers or dates, as the rows below it show.
	ValueNames
	// DoubtfulNames is words, and so taken for the header, but resembles the rows below it.
	DoubtfulNames
	// Data is typed like the rows below it, so the table has no header.
	Data
	// Unsettled has signs of both.
	Unsettled
)

// FirstRow tells whether the first of a table's records is its header. It also returns the cell that raises the question.
func FirstRow(table []Record) (Role, string) {
	first, rows := table[0], rowsBelow(table)
	at := slices.IndexFunc(first.Cells, isValue)
	if at < 0 {
		if cell := resemblance(first, rows); cell != "" && !standsOut(table) {
			return DoubtfulNames, cell
		}
		return Names, ""
	}
	return weigh(first, rows).role(first), first.Cells[at]
}

// rowsBelow leaves out notes, broken rows and the first record where it comes again.
func rowsBelow(table []Record) []Record {
	return slices.DeleteFunc(slices.Clone(table[1:]), func(r Record) bool {
		return !r.fitsUnder(table[0]) || r.repeats(table[0])
	})
}

// A tally counts the cells of a first row by how they compare with their columns.
type tally struct {
	// unlike are above values of another class, as a word above numbers is.
	unlike int
	// alike are above values of their own class, and aboveWords are values above none.
	alike, aboveWords int
	// These are among those that are alike.
	years          int // above numbers that are not all years
	yearsInRange   int // those of them that are above some number of four digits
	aboveFractions int // whole numbers above none
	// hasIndex says that the first cell is empty, above a column that never is.
	hasIndex bool
	rows     int
	// orderedRows have numbers that rise or fall throughout.
	orderedRows int
}

func weigh(first Record, rows []Record) tally {
	t := tally{rows: len(rows)}
	for _, r := range rows {
		t.orderedRows += count(areOrdered(r.numbers()))
	}
	for i, cell := range first.Cells {
		own, column := classOf(cell), profileOf(rows, i)
		switch below := column.class(); {
		case own == nothing:
			t.hasIndex = t.hasIndex || i == 0 && cell == "" && column.filled == len(rows)
		case below == nothing, own == word && below == word:
		case own == word && column.of[word] > 0:
		case below == word && column.of[own] == 0:
			t.aboveWords++
		case below != word && own != below:
			t.unlike++
		default:
			t.alike++
			if isYear(cell) && column.years < column.filled {
				t.years++
				t.yearsInRange += count(column.fourDigits > 0)
			}
			t.aboveFractions += count(isWhole(cell) && column.whole == 0)
		}
	}
	return t
}

func (t tally) role(first Record) Role {
	const manyLabels = 8 // too many to be in order by chance
	numbers := first.numbers()
	allYears := len(numbers) > 0 && !slices.ContainsFunc(numbers, func(cell string) bool { return !isYear(cell) })
	switch {
	case t.alike == 0 && (t.unlike+t.aboveWords > 0 || allYears):
		return ValueNames
	case t.unlike > 0 && (t.unlike >= t.alike || t.years == t.alike || len(numbers) >= t.alike && areOrdered(numbers)):
		return ValueNames
	case allYears && t.years > 0 && len(numbers) >= t.alike:
		if t.yearsInRange == 0 && t.years == t.alike || len(numbers) > 1 && areOrdered(numbers) {
			return ValueNames
		}
		return Unsettled
	case t.rows > 0 && countUp(numbers) && (t.hasIndex || t.aboveFractions == t.alike && len(numbers) > 1):
		return ValueNames
	case len(numbers) >= manyLabels && !isValue(first.Cells[0]) && areOrdered(numbers) && t.rows > 0 && t.orderedRows == 0:
		return ValueNames
	case t.unlike > 0, t.aboveWords > t.alike:
		return Unsettled
	}
	return Data
}

// areOrdered reports whether numbers rise or fall throughout, as labels do.
func areOrdered(numbers []string) bool {
	rises, falls := true, true
	for i := 1; i < len(numbers); i++ {
		before, now := amount(numbers[i-1]), amount(numbers[i])
		rises, falls = rises && now > before, falls && now < before
	}
	return rises || falls
}

// countUp reports whether numbers count from 0 or 1, as columns that have no names are labelled.
func countUp(numbers []string) bool {
	for i, cell := range numbers {
		if cell != strconv.Itoa(i+count(numbers[0] == "1")) {
			return false
		}
	}
	return len(numbers) > 1 || len(numbers) == 1 && numbers[0] == "0"
}

// standsOut reports whether the first record is names above values.
func standsOut(table []Record) bool {
	t := weigh(table[0], rowsBelow(table))
	return t.unlike > t.alike || t.unlike+t.years > 0 && t.role(table[0]) == ValueNames
}

// resemblance returns a word of the first row that comes again in its column, or is a code like all those below it.
func resemblance(first Record, rows []Record) string {
	const leastDigits = 2 // so that "col1" is no code
	for i, cell := range first.Cells {
		if cell == "" || len(rows) == 0 {
			continue
		}
		if slices.ContainsFunc(rows, func(r Record) bool { return r.Cell(i) == cell }) {
			return cell
		}
		pattern := patternOf(cell)
		differs := func(r Record) bool { return patternOf(r.Cell(i)) != pattern }
		if strings.Count(pattern, "0") >= leastDigits && !slices.ContainsFunc(rows, differs) {
			return cell
		}
	}
	return ""
}

// patternOf makes all digits one, and all capitals.
func patternOf(cell string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r >= '0' && r <= '9':
			return '0'
		case r >= 'A' && r <= 'Z':
			return 'A'
		}
		return r
	}, cell)
}
