package xlsx

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/format/sniff"
)

// guessRecords is how many records the guesses about a sheet's start look at.
const guessRecords = 100

func readHeader(h *format.Head) (format.Layout, error) {
	area, err := parseArea(h.Options.Range)
	if err != nil {
		return nil, err
	}
	l := &layout{file: h.File, area: area}
	records, err := l.firstRecords(h)
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		if h.Options.AllowEmpty {
			return l, nil
		}
		return nil, h.Refusef(0, "the sheet has no row to read", "check %s and %s, or set %s to read it as no rows",
			sheetOption, skipRows, fault.Set("allow_empty", true))
	}
	header, rows, err := l.splitHeader(h, records)
	if err != nil {
		return nil, err
	}
	l.nameColumns(header, rows)
	if len(l.columns) == 0 {
		return nil, h.Refusef(records[0].Line, "the header names no column", "check the sheet, or set %s", skipRows)
	}
	return l, h.CheckUnits(header, plain(rows[:min(len(rows), guessRecords)]))
}

// firstRecords passes over what is above the first, and returns those that are pending then.
func (l *layout) firstRecords(h *format.Head) ([]record, error) {
	firstLine := int64(l.area.top)
	if skip := h.Options.SkipRows; skip != nil {
		firstLine += int64(*skip)
	}
	for {
		data, err := h.Peek(func(data []byte) bool { return bytes.IndexByte(data, '\n') >= 0 })
		if err != nil || len(data) == 0 {
			return nil, err
		}
		data = data[:l.Cut(data)]
		records := recordsOf(data, h.Line())
		at := slices.IndexFunc(records, func(r record) bool { return r.Line >= firstLine && r.Filled() > 0 })
		switch {
		case at < 0:
			h.Skip(len(data))
		case records[at].Start > 0:
			h.Skip(records[at].Start)
		default:
			return records, nil
		}
	}
}

// splitHeader passes over the header and what goes with it. It returns the names, if there are any.
func (l *layout) splitHeader(h *format.Head, records []record) (names []string, rows []record, err error) {
	opts := h.Options
	if opts.IsHeaderless() {
		return l.givenNames(records), records, nil
	}
	if opts.SkipRows == nil && !l.area.hasTop {
		records = l.dropTitles(records)
	}
	header := records[0]
	if opts.Header == nil {
		if isData, err := l.isData(records); err != nil || isData {
			h.Skip(header.Start)
			return nil, records, err
		}
	}
	h.Found().HeaderLine = header.Line
	last := 0
	if skip := opts.SkipAfterHeader; skip != nil {
		if last = min(*skip, len(records)-1); last < *skip && !h.AtEnd() {
			cause := h.Sprintf("%s can leave out at most %d rows here", fault.Key("skip_after_header"), last)
			return nil, nil, h.Refusef(header.Line, cause, "use %s with %s instead", skipRows, columnsOption)
		}
	} else if header.Filled() > 1 {
		l.header = string(h.Pending()[header.Start : header.End-1])
	}
	h.Skip(records[last].End)
	if opts.Columns != nil {
		return l.givenNames(records), records[last+1:], nil
	}
	if slices.Contains(header.spellings, mergedLeft) {
		h.Warnf(header.Line, "a merged cell of the header names only the first of its columns (%s with %s names them all)",
			columnsOption, hasHeader)
	}
	return header.Cells, records[last+1:], nil
}

// givenNames starts those of the options at the first column of the table, unless a range says where that is.
func (l *layout) givenNames(records []record) []string {
	names := l.file.Options.Columns
	if names == nil || l.file.Options.Range != "" {
		return names
	}
	margin, width := extentOf(records)
	return slices.Concat(make([]string, min(margin, max(width-len(names), 0))), names)
}

func (l *layout) dropTitles(records []record) []record {
	at := sniff.Header(asTable(records[:min(len(records), guessRecords)]))
	for ; isUpperTier(records[at:]); at++ {
		upper, lower := records[at], &records[at+1]
		lower.Cells = append(lower.Cells, make([]string, max(len(upper.Cells)-len(lower.Cells), 0))...)
		for i, name := range upper.Cells {
			lower.Cells[i] = cmp.Or(lower.Cells[i], name)
		}
	}
	if at > 0 {
		first, start := records[0], records[at].Line
		l.file.Warnf(0, "the table starts in row %d, and the rows above it are left out, from %s on; "+
			"set %s to confirm this, or %s to keep them",
			start, batch.Quote(first.Cell(first.margin())), fault.Set("skip_rows", start-1), fault.Set("skip_rows", 0))
	}
	return records[at:]
}

// isUpperTier reports whether merged cells show that the first record only groups the names in the second.
func isUpperTier(records []record) bool {
	if len(records) < 2 || records[1].AfterBlank || !records[1].isAllText() {
		return false
	}
	for place, cell := range records[0].spellings {
		isName := cell == mergedLeft && records[1].Cell(place) != ""
		if isName && (records[1].hasMergedAbove() || len(records) > 2 && records[2].isTypedAt(place)) {
			return true
		}
	}
	return false
}

// isData reports whether a table has no header. The types of its cells say more than their looks.
func (l *layout) isData(records []record) (bool, error) {
	if records[0].isAllText() && len(records) > 1 && !records[1].isAllText() {
		return false, nil
	}
	return l.file.JudgeFirstRow(asTable(records[:min(len(records), guessRecords)]))
}
