package csv

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/format/sniff"
)

// findHeader returns the names, if there are any, and the offset at which the rows start.
func (l *layout) findHeader(h *format.Head, records []sniff.Record) (names []string, end int, err error) {
	opts := h.Options
	if opts.IsHeaderless() {
		return opts.Columns, 0, nil
	}
	at, table := l.findTable(h, records)
	header := records[at]
	if opts.Header == nil {
		isData, err := judgeFirstRow(h, table)
		if isData && at > 0 {
			end = header.Start
		}
		if err != nil || isData {
			return nil, end, err
		}
	}
	if header.Faulty {
		text := batch.View(h.Pending()[header.Start:header.End])
		return nil, 0, h.Refusef(header.Line, "the quotes in the header do not pair up",
			"%scorrect them, check %s, or set %s to read quotes as text",
			l.dialect.quotingCure(text), delimiterOption, noQuotes)
	}
	h.Found().HeaderLine = header.Line
	last := at
	if opts.SkipAfterHeader != nil {
		last = min(at+*opts.SkipAfterHeader, len(records)-1)
		if last < at+*opts.SkipAfterHeader && (!h.AtEnd() || len(records) >= guessRecords) {
			cause := h.Sprintf("%s can leave out at most %d rows here", fault.Key("skip_after_header"), last-at)
			return nil, 0, h.Refusef(header.Line, cause, "use %s with %s instead", skipRows, columnsOption)
		}
	}
	if opts.SkipAfterHeader == nil && header.Filled() > 1 {
		l.header = header.Cells[:header.Width()]
	}
	if opts.Columns != nil {
		return opts.Columns, records[last].End, nil
	}
	return header.Cells, records[last].End, nil
}

// findTable returns the records below a title and above the footer, and the index of their first.
func (l *layout) findTable(h *format.Head, records []sniff.Record) (at int, table []sniff.Record) {
	if skip := h.Options.SkipFooter; skip != nil && h.AtEnd() && len(records) < guessRecords {
		records = records[:max(len(records)-*skip, 1)]
	}
	if h.Options.SkipRows == nil {
		at = sniff.Header(records)
	}
	if at > 0 {
		start := records[at].Line
		l.hasComments = strings.HasPrefix(records[0].Cell(0), "#")
		h.Warnf(0, "the table starts on line %d, and what is above it is left out as a title or notes (%s); "+
			"set %s to confirm this, or %s to keep it",
			start, countLines(start-1), fault.Set("skip_rows", start-1), fault.Set("skip_rows", 0))
	}
	return at, records[at:]
}

func countLines(n int64) string {
	if n == 1 {
		return "1 line"
	}
	return fmt.Sprintf("%d lines", n)
}

// judgeFirstRow reports whether a table has no header. It warns, unless there plainly is one.
func judgeFirstRow(h *format.Head, table []sniff.Record) (isData bool, err error) {
	first := table[0]
	if err := refuseOtherFormat(h, first); err != nil {
		return false, err
	}
	if role, _ := sniff.FirstRow(table); role == sniff.Names && !first.Faulty && h.Options.SkipRows == nil && mayBeTitle(table) {
		h.Warnf(first.Line, "the first row is read as the header, though it names only one column; "+
			"set %s if it is a title, or %s to confirm this", skipRows, hasHeader)
	}
	return h.JudgeFirstRow(table)
}

func mayBeTitle(table []sniff.Record) bool {
	return len(table) > 1 && table[0].Width() == 1 && table[1].Width() > 1 && len(table[0].Cells) > 1
}

func refuseOtherFormat(h *format.Head, first sniff.Record) error {
	start := strings.TrimSpace(batch.View(h.Pending()[first.Start:first.End]))
	lower := strings.ToLower(start)
	switch {
	case strings.HasPrefix(start, `{"`) || strings.HasPrefix(start, `[{`) || start == "[" || start == "{":
		return h.Refusef(first.Line, "this looks like JSON", "read it as jsonl or json, or set %s if it is CSV", hasHeader)
	case strings.HasPrefix(lower, "<!doctype") || strings.HasPrefix(lower, "<html") || strings.HasPrefix(lower, "<?xml"):
		return h.Refusef(first.Line, "this looks like HTML or XML, as a failed download or a spreadsheet may be",
			"save it as CSV, or set %s if it is", hasHeader)
	}
	return nil
}

// withRowNames completes a header as R writes it: each row starts with its own name
// in quotes, for which the header has no cell. Top is the text before the body.
func (l *layout) withRowNames(header []string, rows []sniff.Record, top, body []byte) []string {
	opts := l.file.Options
	if len(rows) < 2 || opts.Columns != nil || opts.Ragged || !bytes.HasSuffix(bytes.TrimSpace(top), []byte(`"`)) {
		return header
	}
	seen := map[string]bool{}
	for _, r := range rows {
		if len(r.Cells) != len(header)+1 || r.Width() < len(r.Cells) || body[r.Start] != '"' || seen[r.Cells[0]] {
			return header
		}
		seen[r.Cells[0]] = true
	}
	l.file.Warnf(0, "each row has a cell more than the header, so the first is taken for the row's name "+
		"and read as column_1 (%s with %s gives other names)", columnsOption, hasHeader)
	return slices.Concat([]string{""}, header)
}
