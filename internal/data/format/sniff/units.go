package sniff

import (
	"regexp"
	"slices"
	"strings"
)

// UnitColumn returns a column in which the first row holds a unit above numbers, or -1.
func UnitColumn(rows []Record) int {
	if len(rows) < 2 || slices.ContainsFunc(rows[0].Cells, looksNumeric) {
		return -1
	}
	found, units, words := -1, 0, 0
	for i, cell := range rows[0].Cells {
		numbers, others := 0, 0
		for _, r := range rows[1:] {
			if looksNumeric(r.Cell(i)) {
				numbers++
			} else if !MeansNothing(r.Cell(i)) {
				others++
			}
		}
		switch {
		case MeansNothing(cell):
		case numbers > 0 && others == 0 && len(cell) < 24 && !strings.ContainsAny(cell[:1], "0123456789"):
			units++
			if found < 0 {
				found = i
			}
		case !strings.ContainsAny(cell[:1], "(["):
			words++
		}
	}
	if units < 2 && words > 0 {
		return -1
	}
	return found
}

// IsRule reports whether a record is only dashes, as are drawn under a header or stand for no unit.
func (r Record) IsRule() bool { return strings.Trim(strings.Join(r.Cells, ""), "-=") == "" }

var unitPattern = regexp.MustCompile(`(?i)^([(\[].*[)\]]|.*[%‰°º²³µ$€£¥].*|\pL{1,4} ?/ ?\pL{1,4}\d?|(in|per) .+|` +
	`[kcmnµ]?(m[23]?|g|l|s|w|wh|v|pa|hz)|[mg]wh?|hpa|mbar|[kmgt]b|t|h|min|secs?|ft|in|mi|lbs?|oz|mph|kph|pp[mb]|pcs|` +
	`deg.*|celsius|percent|units?|count|met(er|re)s|(second|minute|hour|day|year)s|usd|eur|gbp|chf|jpy)$`)

// HasUnit reports whether a cell of a record is spelt as units of measurement are.
func (r Record) HasUnit() bool { return slices.ContainsFunc(r.Cells, unitPattern.MatchString) }
