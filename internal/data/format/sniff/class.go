package sniff

import (
	"regexp"
	"strings"
)

// A class is what a cell looks like.
type class uint8

const (
	nothing class = iota
	word
	number
	date
	clock
	truth
	address // of mail, the web or a machine, or a UUID
	nested  // a list or an object
	classes
)

var (
	datePattern    = regexp.MustCompile(`^\d{1,4}[-/.]\d\d?[-/.]\d{2,4}([ T]\d\d?:.*)?$`)
	clockPattern   = regexp.MustCompile(`^\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm]|Z|[-+][\d:]+)?$`)
	nestedPattern  = regexp.MustCompile(`^(\[([\d.]*|.*,.*)\]|\{.*:.*\})$`)
	addressPattern = regexp.MustCompile(
		`^(https?://\S+|[\w.+-]+@[\w-]+(\.[\w-]+)+|\d+(\.\d+){3}|[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12})$`)
)

func classOf(cell string) class {
	switch {
	case looksNumeric(cell), strings.EqualFold(strings.TrimLeft(cell, "+-"), "inf"):
		return number
	case MeansNothing(cell):
		return nothing
	case strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false"):
		return truth
	case (cell[0] == '[' || cell[0] == '{') && nestedPattern.MatchString(cell):
		return nested
	case !strings.ContainsAny(cell, "0123456789@:"):
		return word
	case datePattern.MatchString(cell) || LooksLikeDate(cell):
		return date
	case clockPattern.MatchString(cell):
		return clock
	case addressPattern.MatchString(cell):
		return address
	case NearlyNumber(cell):
		return number
	}
	return word
}

// isValue reports whether a cell is of a class that names seldom have.
func isValue(cell string) bool { return classOf(cell) > word }

// LooksLikeTime reports whether a cell is a date, a time of day or both.
func LooksLikeTime(cell string) bool { return classOf(cell) == date || classOf(cell) == clock }

func isYear(cell string) bool {
	return len(cell) == 4 && cell >= "1800" && cell <= "2199" && isWhole(cell)
}

func isWhole(cell string) bool { return cell != "" && strings.Trim(cell, "0123456789") == "" }

// A profile counts what the cells of a column look like.
type profile struct {
	of     [classes]int
	filled int
	// These are among the numbers.
	years, whole, fourDigits int
}

func profileOf(rows []Record, column int) (p profile) {
	for _, r := range rows {
		cell := r.Cell(column)
		c := classOf(cell)
		if c == nothing {
			continue
		}
		p.of[c]++
		p.filled++
		p.years += count(isYear(cell))
		p.whole += count(isWhole(cell))
		p.fourDigits += count(isWhole(cell) && len(cell) == 4)
	}
	return p
}

// class returns the one that nearly all cells have. A mixed column is words.
func (p profile) class() class {
	if p.filled == 0 {
		return nothing
	}
	for c, n := range p.of {
		if 10*n >= 9*p.filled {
			return class(c)
		}
	}
	return word
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
