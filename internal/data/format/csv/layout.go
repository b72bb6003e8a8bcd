package format

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/data/batch"
)

// A layout is how one file is read. It does not change once its chunks are about.
type layout struct {
	in         *Input
	name       string
	surelyUTF8 bool
	shape      *batch.Shape
	inArray    bool // the JSON starts with [

	dialect dialect
	// fields has, for each column, its place among a record's cells.
	fields []int
	// usualCells is the number of cells that most records have.
	usualCells int
	kinds      []batch.Kind // by place among the cells
	converters []converter
	// header has the cells of a header that may come again, as it does in joined files.
	header []string
}

// readPreamble reads up to the first row of a file, and fills in the layout.
func (c *Chunker) readPreamble() error {
	in, l := c.in, c.layout
	if in.opts.SkipRows != nil {
		for range *in.opts.SkipRows {
			head, err := c.head(func(data []byte) bool { return afterLastBreak(data[:max(len(data)-1, 0)]) > 0 })
			if err != nil {
				return err
			}
			_, next := nextLine(batch.View(head))
			c.skip(next)
		}
	}
	if in.format == Lines {
		l.shape = &batch.Shape{Names: []string{"line"}, File: l.name, Fixed: true}
		l.converters = in.converters(l.shape)
		return nil
	}
	head, err := c.head(func(data []byte) bool { return len(bytes.TrimSpace(data)) > 0 })
	if err != nil {
		return err
	}
	start := bytes.TrimLeft(head, " \t\r\n")
	switch {
	case len(start) == 0:
		return c.empty()
	case in.format == CSV:
		return c.readHeader()
	case in.format == JSON && start[0] == '[':
		l.inArray = true
		c.skip(len(head) - len(start) + 1)
	}
	return nil
}

// head returns the start of what is pending, which is long enough to satisfy enough unless the file ends.
func (c *Chunker) head(enough func([]byte) bool) ([]byte, error) {
	if c.text.eager && enough(c.pending) {
		return c.pending, nil
	}
	for want := peekSize; ; {
		if err := c.fill(want); err != nil {
			return nil, err
		}
		switch {
		case c.atEnd || enough(c.pending):
			return c.pending, nil
		case len(c.pending) >= c.in.opts.MaxRowBytes:
			return nil, c.tooLong()
		case len(c.pending) >= want:
			want *= 2
		}
	}
}

func (c *Chunker) empty() error {
	c.skip(len(c.pending))
	c.layout.dialect.delimiter = ','
	switch {
	case c.in.opts.AllowEmpty:
	case c.in.format == JSONL: // this is how no rows are written
		c.in.warnf(c.layout.name, "the file is empty (allow_empty: true says that this is expected)")
	default:
		return c.in.errorf(c.layout.name, 1, "the file is empty, as a failed export leaves it; fetch it again, or set allow_empty: true to read it as no rows")
	}
	return nil
}

func (c *Chunker) readHeader() error {
	in, l, opts := c.in, c.layout, &c.in.opts
	l.dialect = dialect{delimiter: ',', quotes: !opts.NoQuotes, trim: !opts.KeepSpaces}
	stated := opts.Delimiter
	first, next := nextLine(batch.View(c.pending))
	if hint := strings.Trim(first, `"`); len(hint) >= 5 && strings.EqualFold(hint[:4], "sep=") && strings.Trim(hint[5:], hint[4:5]+" ") == "" {
		if delimiter, err := ParseDelimiter(hint[4:5]); err == nil && stated == 0 {
			stated = delimiter
		}
		c.skip(next)
	}
	if stated != 0 {
		l.dialect.delimiter = stated
	}
	head, err := c.head(func(data []byte) bool { return l.dialect.cut(data) > 0 })
	if err != nil {
		return err
	}
	if stated == 0 {
		l.dialect.delimiter = guessDelimiter(l.dialect, head)
	}
	if d := l.dialect.delimiter; d != ',' && opts.Delimiter == 0 {
		name, known := delimiterNames[d]
		if !known {
			name = fmt.Sprintf("%q", d)
		}
		in.noticef(l.name, "the separator is a %s (delimiter overrides this)", name)
	}
	if !c.atEnd {
		head = head[:l.dialect.cut(head)]
	}
	records := l.dialect.records(head, c.line, guessRecords)
	if len(records) == 0 && c.atEnd {
		return c.empty()
	} else if len(records) == 0 {
		return in.errorf(l.name, c.line, "there is no header near the start of the file; set skip_rows to the number of lines above it, or check delimiter")
	}
	header, rows, err := c.splitHeader(records)
	if err != nil {
		return err
	}
	if l.nameColumns(header, rows); len(l.fields) == 0 {
		return in.errorf(l.name, records[0].line, "the header names no column; check the file, or set skip_rows")
	}
	if i := unitColumn(rows); header != nil && opts.SkipAfterHeader == nil && i >= 0 && i < len(header) && !in.opts.Declared(header[i]).isText() && !slices.Contains(opts.NullValues, rows[0].cells[i]) {
		return in.errorf(l.name, rows[0].line, "this looks like a row of units: column %q holds %s above numbers; set skip_after_header: 1 to leave it out, or skip_after_header: 0 if it is data",
			header[i], batch.Quote(rows[0].cells[i]))
	}
	return nil
}

// splitHeader passes over the header and what goes with it. It returns the names, if there are any.
func (c *Chunker) splitHeader(records []record) (names []string, rows []record, err error) {
	in, l, opts := c.in, c.layout, &c.in.opts
	if opts.Header != nil && !*opts.Header || opts.Header == nil && opts.Columns != nil {
		return opts.Columns, records, nil
	}
	h := 0
	if opts.SkipRows == nil {
		h = findHeader(records)
	}
	header := records[h]
	if h > 0 {
		in.noticef(l.name, "the header is on line %d, and the lines above it are left out (skip_rows overrides this)", header.line)
	}
	if start := strings.TrimSpace(batch.View(c.pending[header.start:header.end])); opts.Header == nil {
		lower := strings.ToLower(start)
		switch number, found := header.number(); {
		case strings.HasPrefix(start, `{"`) || strings.HasPrefix(start, `[{`):
			return nil, nil, in.errorf(l.name, header.line, "this looks like JSON; read it as jsonl or json, or set header: true if it is CSV")
		case strings.HasPrefix(lower, "<!doctype") || strings.HasPrefix(lower, "<html") || strings.HasPrefix(lower, "<?xml"):
			return nil, nil, in.errorf(l.name, header.line, "this looks like HTML or XML, as a failed download or a spreadsheet may be; save it as CSV, or set header: true if it is")
		case found && !header.faulty:
			return nil, nil, in.errorf(l.name, header.line, "the first row holds the number %s, so it may not be a header; set header: true if it is, header: false (and columns) if there is none, or skip_rows if it comes later", number)
		}
	}
	if header.faulty {
		return nil, nil, in.errorf(l.name, header.line, "the quotes in the header do not pair up; correct them, check delimiter, or set quotes: false to read quotes as text")
	}
	last := h
	if opts.SkipAfterHeader != nil {
		if last = min(h+*opts.SkipAfterHeader, len(records)-1); last < h+*opts.SkipAfterHeader && (!c.atEnd || len(records) == guessRecords) {
			return nil, nil, in.errorf(l.name, header.line, "skip_after_header can leave out at most %d rows here; use skip_rows with columns instead", last-h)
		}
	}
	c.skip(records[last].end)
	if opts.SkipAfterHeader == nil && header.filled() > 1 {
		l.header = header.cells[:header.width()]
	}
	if opts.Columns != nil {
		return opts.Columns, records[last+1:], nil
	}
	return header.cells, records[last+1:], nil
}

// nameColumns makes the shape. A column with neither a name nor data, as a
// trailing separator leaves, is no column.
func (l *layout) nameColumns(header []string, rows []record) {
	l.usualCells = len(header)
	if len(rows) > 0 {
		l.usualCells = len(rows[0].cells)
	}
	if header == nil {
		header = make([]string, l.usualCells)
	}
	l.shape = &batch.Shape{File: l.name, Fixed: true}
	taken := map[string]bool{}
	for i, name := range header {
		if !utf8.ValidString(name) {
			name = fromWindows1252(name)
		}
		if name = batch.Compose(strings.TrimPrefix(name, "\ufeff")); name == "" {
			if !slices.ContainsFunc(rows, func(r record) bool { return r.cell(i) != "" }) {
				continue
			}
			name = fmt.Sprintf("column_%d", i+1)
		}
		unique := name
		for n := 2; taken[unique] || unique != name && slices.Contains(header, unique); n++ {
			unique = fmt.Sprintf("%s_%d", name, n)
		}
		if taken[unique] = true; unique != name {
			l.in.warnf(l.name, "the header has %q more than once; column %d is read as %q (columns gives other names)", name, i+1, unique)
		}
		l.shape.Names, l.fields = append(l.shape.Names, unique), append(l.fields, i)
	}
	l.kinds = slices.Repeat([]batch.Kind{batch.Text}, len(header))
	for slot, name := range l.shape.Names {
		if kind := l.in.types[batch.Fold(name)].kind; kind != batch.Null && l.in.opts.Declared(name) == "" {
			l.kinds[l.fields[slot]] = kind
		}
	}
	l.converters = l.in.converters(l.shape)
}

// footerRoom is how far reading stays ahead of cutting, so that the end of the
// file is seen before its last rows are handed out.
func (l *layout) footerRoom() int {
	if rows := l.in.opts.SkipFooter; rows != nil && *rows > 0 {
		return peekSize + *rows<<10
	}
	return 4 << 10
}

// trimFooter deals with the end of a file, all of which is pending.
func (c *Chunker) trimFooter() error {
	in, l := c.in, c.layout
	if l.inArray {
		rest, closed := bytes.CutSuffix(bytes.TrimRight(c.pending, " \t\r\n"), []byte("]"))
		if !closed {
			return in.errorf(l.name, c.line+countLines(rest), "the array is not closed by ] at the end of the file; the file may be incomplete, so fetch it again")
		}
		c.pending = rest
	}
	if in.format != CSV || len(c.pending) == 0 {
		return nil
	}
	var starts []int
	var lines []int64
	s := csvScanner{dialect: l.dialect}
	for s.reset(c.pending, c.line); s.next(); {
		if !s.blank() {
			starts, lines = append(starts, s.start), append(lines, s.line)
		}
	}
	switch skip := in.opts.SkipFooter; {
	case len(starts) == 0:
	case skip == nil:
		const mostFooterRows = 4
		first := max(len(starts)-mostFooterRows, 0)
		c.totals = l.findTotals(l.dialect.records(c.pending[starts[first]:], lines[first], mostFooterRows))
	case *skip > len(starts) && c.read.size > int64(c.size):
		return in.errorf(l.name, c.line, "the last %d rows are too long for skip_footer; leave them out with a filter instead", *skip)
	case *skip > 0:
		c.pending = c.pending[:starts[max(len(starts)-*skip, 0)]]
	}
	return nil
}
