package sniff

import (
	"slices"
	"strings"
)

// Delimiters are the separators that are guessed. The last two are those of Hive and of ASCII.
// The earlier wins a tie: the tab as it seldom turns up inside cells, then the comma as the standard.
const Delimiters = "\t,;|\x01\x1f"

// Delimiter returns the separator under which the records make the best table. Split gives the first records for one.
func Delimiter(split func(delimiter byte) []Record) byte {
	best, bestScore := byte(','), []int(nil)
	isSplit := func(r Record) bool { return len(r.Cells) > 1 }
	isOneColumn := !slices.ContainsFunc(split(','), isSplit)
	for _, delimiter := range []byte(Delimiters) {
		records := split(delimiter)
		if len(records) == 0 || len(records) == 1 && records[0].Width() == 1 {
			continue
		}
		h, sure := findStart(records)
		table := records[h:]
		isNeverSplit := len(table) > 1 && !slices.ContainsFunc(table[1:], isSplit)
		if !isSplit(table[0]) || isOneColumn && (!sure || isNeverSplit) {
			continue
		}
		rows := slices.DeleteFunc(slices.Clone(table[1:]), Record.IsComment)
		score := []int{countFitting(slices.Concat(table[:1], rows)), cleanShare(table), table[0].Width()}
		if slices.Compare(score, bestScore) > 0 {
			best, bestScore = delimiter, score
		}
	}
	return best
}

// cleanShare returns the percentage of cells that show no sign of another separator.
func cleanShare(table []Record) int {
	const enough = 10
	clean, all := 0, 0
	for _, r := range table[:min(len(table), enough)] {
		for _, cell := range r.Cells {
			all++
			clean += count(!strings.ContainsAny(strings.ReplaceAll(cell, ", ", ""), Delimiters) || NearlyNumber(cell))
		}
	}
	return 100 * clean / all
}

// IsRegular reports whether all records have the same number of cells, and more than one.
func IsRegular(records []Record) bool {
	differs := func(r Record) bool { return r.Faulty || len(r.Cells) != len(records[0].Cells) }
	return len(records) > 0 && len(records[0].Cells) > 1 && !slices.ContainsFunc(records, differs)
}

// NumberColumns reports for each of so many columns whether most of the rows hold a number in it.
func NumberColumns(rows []Record, columns int) []bool {
	holds := make([]bool, columns)
	for i := range holds {
		numbers := 0
		for _, r := range rows {
			numbers += count(looksNumeric(r.Cell(i)))
		}
		holds[i] = 2*numbers > len(rows)
	}
	return holds
}
