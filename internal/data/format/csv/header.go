package csv

import (
	"cmp"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/format/sniff"
)

// guessRecords is how many records the guesses about a file's start look at.
const guessRecords = 100

// mostComments is how many they look past.
const mostComments = 1000

func readHeader(h *format.Head) (format.Layout, error) {
	opts := h.Options
	l := &layout{file: h.File, dialect: statedDialect(opts)}
	l.allIsData = opts.SkipAfterHeader != nil && *opts.SkipAfterHeader == 0
	text, err := h.PeekText()
	if err != nil {
		return nil, err
	}
	if len(text) == 0 {
		return l, h.RefuseEmpty()
	}
	head, records, err := l.firstRecords(h)
	if err != nil {
		return nil, err
	}
	l.dialect.describe(h.Found())
	if len(records) == 0 {
		return l, l.readBlankStart(h, head)
	}
	header, end, err := l.findHeader(h, records)
	if err != nil {
		return nil, err
	}
	h.Skip(end)
	body := head[end:]
	limit := guessRecords
	if slices.Contains(header, "") || header == nil {
		limit = len(body) // a column with no name may be empty for long
	}
	rows := l.dialect.records(body, h.Line(), limit)
	l.nameColumns(l.withRowNames(header, rows, head[:end], body), rows)
	if len(l.fields) == 0 {
		return nil, h.Refusef(records[0].Line, "the header names no column", "check the file, or set %s", skipRows)
	}
	l.doubtCells(head[records[0].Start:], records[0].Line)
	return l, h.CheckUnits(header, rows[:min(len(rows), guessRecords)])
}

// readBlankStart deals with a file in whose first records all cells are empty.
func (l *layout) readBlankStart(h *format.Head, head []byte) error {
	s := scanner{dialect: l.dialect}
	s.reset(head, h.Line())
	switch {
	case h.Options.IsHeaderless() && s.next() && s.speltNulls():
		l.nameColumns(h.Options.Columns, []sniff.Record{{Cells: s.cells}})
		return nil
	case h.AtEnd():
		h.Skip(len(h.Pending()))
		return h.RefuseEmpty()
	}
	return h.Refusef(h.Line(), "there is no header near the start of the file",
		"set %s to the number of lines above it, or check %s", skipRows, delimiterOption)
}

// firstRecords settles the dialect, and splits the start of the file by it. It also returns that text.
func (l *layout) firstRecords(h *format.Head) (head []byte, records []sniff.Record, err error) {
	stated := cmp.Or(h.Options.Delimiter, skipSeparatorLine(h))
	l.dialect.delimiter = cmp.Or(stated, ',')
	head, err = h.Peek(func(data []byte) bool { return l.dialect.cut(data) > 0 })
	if err != nil {
		return nil, nil, err
	}
	g := newGuesser(h, l.dialect, head)
	if stated == 0 {
		l.dialect.delimiter = g.delimiter()
	}
	if d := l.dialect.delimiter; d != ',' && h.Options.Delimiter == 0 {
		h.Noticef(0, "the separator is a %s (%s overrides this)", format.DelimiterName(d), delimiterOption)
	}
	l.dialect = g.settleQuoting(l.dialect)
	if !h.AtEnd() {
		head = head[:l.dialect.cut(head)]
	}
	records = l.dialect.records(head, h.Line(), guessRecords)
	if stated == 0 {
		g.doubtOneColumn(records)
	}
	return head, records, nil
}

// skipSeparatorLine passes over Excel's first line "sep=;", and returns its separator, or 0.
func skipSeparatorLine(h *format.Head) byte {
	first, next := format.NextLine(batch.View(h.Pending()))
	hint := strings.Trim(first, `"`)
	if len(hint) < 5 || !strings.EqualFold(hint[:4], "sep=") || strings.Trim(hint[5:], hint[4:5]+" ") != "" {
		return 0
	}
	delimiter, _ := format.ParseDelimiter(hint[4:5]) // one that cannot be is left to the guess
	h.Skip(next)
	return delimiter
}

// records returns up to limit records that are not blank, and any comments before them.
func (d dialect) records(data []byte, line int64, limit int) []sniff.Record {
	s := scanner{dialect: d}
	s.reset(data, line)
	var records []sniff.Record
	afterBlank, comments := false, 0
	for len(records) < limit+comments && s.next() {
		if s.blank() {
			afterBlank = true
			continue
		}
		r := sniff.Record{Start: s.start, End: s.pos, Line: s.line, AfterBlank: afterBlank, Faulty: s.fault != noFault}
		for _, cell := range s.cells {
			r.Cells = append(r.Cells, strings.Clone(strings.TrimSpace(cell)))
		}
		if comments == len(records) && comments < mostComments && r.IsComment() {
			comments++
		}
		records, afterBlank = append(records, r), false
	}
	return records
}
