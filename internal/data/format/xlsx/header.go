package xlsx

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/format/sniff"
)

// guessRecords is how many records the guesses about a sheet's start look at.
const guessRecords = 100

var (
	hasHeader = fault.Set("header", true)
	noHeader  = fault.Set("header", false)
)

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
	return l, l.refuseUnits(rows)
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
	if opts.Header != nil && !*opts.Header || opts.Header == nil && opts.Columns != nil {
		return l.givenNames(records), records, nil
	}
	if opts.SkipRows == nil && !l.area.hasTop {
		records = l.dropTitles(records)
	}
	header := records[0]
	if opts.Header == nil {
		isHeader, err := l.judgeFirstRow(records[:min(len(records), guessRecords)])
		if err != nil || !isHeader {
			h.Skip(header.Start)
			return nil, records, err
		}
	}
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
		first := records[0]
		l.file.Warnf(0, "the table starts in row %d, and the rows above it are left out, from %s on (%s or %s settles this)",
			records[at].Line, batch.Quote(first.Cell(first.margin())), skipRows, rangeOption)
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

func (l *layout) judgeFirstRow(records []record) (isHeader bool, _ error) {
	first := records[0]
	role, cell := sniff.FirstRow(asTable(records))
	if role != sniff.DoubtfulNames && first.isAllText() && len(records) > 1 && !records[1].isAllText() {
		role = sniff.Names // the types of the cells say more than their looks
	}
	switch role {
	case sniff.Names:
	case sniff.ValueNames, sniff.DoubtfulNames:
		l.file.Warnf(first.Line, "the first row is read as the header, though it holds %s (%s or %s settles this)",
			batch.Quote(cell), hasHeader, noHeader)
	case sniff.Data:
		l.file.Warnf(first.Line, "the first row is like those below it, and so is read as data and not as a header "+
			"(%s or %s settles this, and %s gives names)", hasHeader, noHeader, columnsOption)
	case sniff.Unsettled:
		return false, l.file.Refusef(first.Line, fmt.Sprintf("the first row holds %s, so it may not be a header", batch.Quote(cell)),
			"set %s if it is, %s if there is none, or %s if it comes later", hasHeader, noHeader, skipRows)
	}
	return role != sniff.Data, nil
}

func (l *layout) refuseUnits(rows []record) error {
	opts, table := l.file.Options, []sniff.Record(nil)
	for _, r := range rows[:min(len(rows), guessRecords)] {
		table = append(table, r.Record)
	}
	place := sniff.UnitColumn(table)
	if opts.SkipAfterHeader != nil || place < 0 || l.slotAt(place) < 0 || !table[0].HasUnit() {
		return nil
	}
	name, unit := l.shape.Names[l.slotAt(place)], rows[0].Cells[place]
	if opts.Declared(name).IsText() || slices.Contains(opts.NullValues, unit) {
		return nil
	}
	cause := fmt.Sprintf("this looks like a row of units: column %q holds %s above numbers", name, batch.Quote(unit))
	return l.file.Refusef(rows[0].Line, cause, "set %s to leave it out, or %s if it is data",
		fault.Set("skip_after_header", 1), fault.Set("skip_after_header", 0))
}
