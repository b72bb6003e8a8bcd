package sniff

import (
	"regexp"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
)

func looksNumeric(cell string) bool {
	cell = withPoint(cell)
	return batch.IsNumeral(cell) || batch.IsPadded(cell)
}

func withPoint(cell string) string { return strings.Replace(cell, ",", ".", 1) }

// LooksLikeDate reports whether a cell is a date in some order of day and month.
func LooksLikeDate(cell string) bool {
	if len(cell) < 8 || len(cell) > 40 || looksNumeric(cell) {
		return false
	}
	if _, _, err := batch.ParseTime(cell, batch.DayFirst); err == nil {
		return true
	}
	_, _, err := batch.ParseTime(cell, batch.MonthFirst)
	return err == nil
}

// MeansNothing reports whether a cell is one of the usual ways to say that there is no value.
func MeansNothing(cell string) bool {
	switch strings.ToLower(cell) {
	case "", "-", "--", "–", "—", ".", "?", "n/a", "n.a.", "#n/a", "na", "nan", "null", "none", "nil", `\n`, "unknown", "missing":
		return true
	}
	return false
}

var nearlyNumber = regexp.MustCompile(`^[-+−(]?[$€£¥]?\s?[-−]?(\d+|\d{1,3}([,.' \x{a0}\x{202f}]\d{3})+)([.,]\d+)?\s?[-)%$€£¥]?$`)

// NearlyNumber reports whether a cell is an amount such as (12), 12- or $12.
func NearlyNumber(cell string) bool { return nearlyNumber.MatchString(cell) }
