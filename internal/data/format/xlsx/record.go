package xlsx

import (
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/format/sniff"
)

// A record is a line that is not blank, kept for a closer look.
type record struct {
	sniff.Record
	spellings []string
}

// recordsOf takes whole lines.
func recordsOf(data []byte, line int64) (records []record) {
	start, afterBlank := 0, false
	for text := range strings.Lines(string(data)) {
		r := record{Record: sniff.Record{Start: start, End: start + len(text), Line: line, AfterBlank: afterBlank}}
		for rest := strings.TrimSuffix(text, "\n"); rest != ""; {
			var cell string
			cell, rest = cutCell(rest)
			r.spellings, r.Cells = append(r.spellings, cell), append(r.Cells, shownText(cell))
		}
		if afterBlank = r.Filled() == 0 && text != nullRow+"\n"; !afterBlank {
			records = append(records, r)
		}
		start, line = r.End, line+1
	}
	return records
}

// margin returns the number of empty cells at the start.
func (r record) margin() int {
	return max(slices.IndexFunc(r.Cells, func(cell string) bool { return cell != "" }), 0)
}

// isTyped reports whether a cell is stored as a number, a date or the like.
func isTyped(cell string) bool {
	return cell != "" && cell != mergedLeft && !strings.HasSuffix(cell, `"`)
}

func (r record) isTypedAt(place int) bool {
	return place < len(r.spellings) && isTyped(r.spellings[place])
}

func (r record) isAllText() bool { return !slices.ContainsFunc(r.spellings, isTyped) }

func (r record) hasMergedAbove() bool {
	return slices.ContainsFunc(r.spellings, func(cell string) bool { return cell != "" && cell[0] == mergedAbove })
}

// extentOf returns how many columns are to the left of a table, and how many reach to its end.
// A lone cell, as a title is, may stand further left.
func extentOf(records []record) (margin, width int) {
	var margins, lone []int
	for _, r := range records {
		if width = max(width, r.Width()); r.Filled() > 1 {
			margins = append(margins, r.margin())
		} else if r.Filled() == 1 {
			lone = append(lone, r.margin())
		}
	}
	if margins == nil {
		margins = append(lone, width)
	}
	return slices.Min(margins), width
}

func plain(records []record) []sniff.Record {
	all := make([]sniff.Record, len(records))
	for i, r := range records {
		all[i] = r.Record
	}
	return all
}

// asTable returns the records as they would be if the table started in the first column and were saved as text.
func asTable(records []record) []sniff.Record {
	margin, width := extentOf(records)
	table := plain(records)
	for i, r := range records {
		table[i].Cells = make([]string, width-margin)
		copy(table[i].Cells, r.Cells[min(margin, r.margin()):])
	}
	return table
}
