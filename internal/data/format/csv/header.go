package csv

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/format/sniff"
)

// guessRecords is how many records the guesses about a file's start look at.
const guessRecords = 100

func readHeader(h *format.Head) (format.Layout, error) {
	l := &layout{file: h.File, dialect: dialect{delimiter: ',', quotes: !h.Options.NoQuotes, trim: !h.Options.KeepSpaces}}
	text, err := h.PeekText()
	if err != nil {
		return nil, err
	}
	if len(text) == 0 {
		return l, h.RefuseEmpty()
	}
	records, err := l.firstRecords(h)
	switch {
	case err != nil:
		return nil, err
	case len(records) == 0 && h.AtEnd():
		h.Skip(len(h.Pending()))
		return l, h.RefuseEmpty()
	case len(records) == 0:
		return nil, h.Refusef(h.Line(), "there is no header near the start of the file",
			"set %s to the number of lines above it, or check %s", skipRows, delimiterOption)
	}
	header, rows, err := l.splitHeader(h, records)
	if err != nil {
		return nil, err
	}
	l.nameColumns(header, rows)
	if len(l.fields) == 0 {
		return nil, h.Refusef(records[0].Line, "the header names no column", "check the file, or set %s", skipRows)
	}
	return l, refuseUnits(h.File, header, rows)
}

// firstRecords settles the separator, and splits the start of the file by it.
func (l *layout) firstRecords(h *format.Head) ([]sniff.Record, error) {
	stated := cmp.Or(h.Options.Delimiter, skipSeparatorLine(h))
	if stated != 0 {
		l.dialect.delimiter = stated
	}
	head, err := h.Peek(func(data []byte) bool { return l.dialect.cut(data) > 0 })
	if err != nil {
		return nil, err
	}
	if stated == 0 {
		l.dialect.delimiter = sniff.Delimiter(func(delimiter byte) []sniff.Record {
			candidate := l.dialect
			candidate.delimiter = delimiter
			return candidate.records(head, 1, guessRecords)
		})
	}
	if d := l.dialect.delimiter; d != ',' && h.Options.Delimiter == 0 {
		h.Noticef(0, "the separator is a %s (%s overrides this)", format.DelimiterName(d), delimiterOption)
	}
	if !h.AtEnd() {
		head = head[:l.dialect.cut(head)]
	}
	return l.dialect.records(head, h.Line(), guessRecords), nil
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

// splitHeader passes over the header and what goes with it. It returns the names, if there are any.
func (l *layout) splitHeader(h *format.Head, records []sniff.Record) (names []string, rows []sniff.Record, err error) {
	opts := h.Options
	if opts.Header != nil && !*opts.Header || opts.Header == nil && opts.Columns != nil {
		return opts.Columns, records, nil
	}
	at := 0
	if opts.SkipRows == nil {
		at = sniff.Header(records)
	}
	header := records[at]
	if at > 0 {
		h.Noticef(0, "the header is on line %d, and the lines above it are left out (%s overrides this)", header.Line, skipRows)
	}
	if opts.Header == nil {
		if err := refuseUnlikelyHeader(h, header); err != nil {
			return nil, nil, err
		}
	}
	if header.Faulty {
		return nil, nil, h.Refusef(header.Line, "the quotes in the header do not pair up",
			"correct them, check %s, or set %s to read quotes as text", delimiterOption, noQuotes)
	}
	last := at
	if opts.SkipAfterHeader != nil {
		last = min(at+*opts.SkipAfterHeader, len(records)-1)
		if last < at+*opts.SkipAfterHeader && (!h.AtEnd() || len(records) == guessRecords) {
			cause := h.Sprintf("%s can leave out at most %d rows here", fault.Key("skip_after_header"), last-at)
			return nil, nil, h.Refusef(header.Line, cause, "use %s with %s instead", skipRows, columnsOption)
		}
	}
	h.Skip(records[last].End)
	if opts.SkipAfterHeader == nil && header.Filled() > 1 {
		l.header = header.Cells[:header.Width()]
	}
	if opts.Columns != nil {
		return opts.Columns, records[last+1:], nil
	}
	return header.Cells, records[last+1:], nil
}

func refuseUnlikelyHeader(h *format.Head, header sniff.Record) error {
	start := strings.TrimSpace(batch.View(h.Pending()[header.Start:header.End]))
	lower := strings.ToLower(start)
	number, hasNumber := header.Number()
	switch {
	case strings.HasPrefix(start, `{"`) || strings.HasPrefix(start, `[{`):
		return h.Refusef(header.Line, "this looks like JSON", "read it as jsonl or json, or set %s if it is CSV", hasHeader)
	case strings.HasPrefix(lower, "<!doctype") || strings.HasPrefix(lower, "<html") || strings.HasPrefix(lower, "<?xml"):
		return h.Refusef(header.Line, "this looks like HTML or XML, as a failed download or a spreadsheet may be",
			"save it as CSV, or set %s if it is", hasHeader)
	case hasNumber && !header.Faulty:
		noHeader := fault.Option{Key: "header", Value: "false", Phrase: "header: false (and columns)"}
		return h.Refusef(header.Line, "the first row holds the number "+number+", so it may not be a header",
			"set %s if it is, %s if there is none, or %s if it comes later", hasHeader, noHeader, skipRows)
	}
	return nil
}

func refuseUnits(file *format.File, header []string, rows []sniff.Record) error {
	opts, i := file.Options, sniff.UnitColumn(rows)
	if opts.SkipAfterHeader != nil || i < 0 || i >= len(header) {
		return nil
	}
	unit := rows[0].Cells[i]
	if opts.Declared(header[i]).IsText() || slices.Contains(opts.NullValues, unit) {
		return nil
	}
	cause := fmt.Sprintf("this looks like a row of units: column %q holds %s above numbers", header[i], batch.Quote(unit))
	return file.Refusef(rows[0].Line, cause, "set %s to leave it out, or %s if it is data",
		fault.Set("skip_after_header", 1), fault.Set("skip_after_header", 0))
}

// records returns up to limit records that are not blank.
func (d dialect) records(data []byte, line int64, limit int) []sniff.Record {
	s := scanner{dialect: d}
	s.reset(data, line)
	var records []sniff.Record
	afterBlank := false
	for len(records) < limit && s.next() {
		if s.blank() {
			afterBlank = true
			continue
		}
		r := sniff.Record{Start: s.start, End: s.pos, Line: s.line, AfterBlank: afterBlank, Faulty: s.fault != noFault}
		for _, cell := range s.cells {
			r.Cells = append(r.Cells, strings.Clone(strings.TrimSpace(cell)))
		}
		records, afterBlank = append(records, r), false
	}
	return records
}
