package steplog

import (
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/run/core"
)

// pageText is the text after which a page takes no further line.
const pageText = 1 << 20

// A Line is one line of a log. The mark of a whole run has no source.
type Line struct {
	Time core.Time
	Source
	Stream, Level, Text string
}

// A Query asks for a page of a log.
type Query struct {
	// Cursor is that of an earlier page, or empty for the start.
	Cursor string
	// Since is when the run was created. Older lines are those of an earlier run with the same id.
	Since core.Time
	// Wants selects the attempts. It is not asked about the mark of a whole run, which may stand for lines of any.
	Wants func(Source) bool
	Limit int
}

// A Page is some lines, in the order in which they were stored.
type Page struct {
	Lines []Line
	// Next is the cursor after them, and IsFull says that a further line is there already.
	Next   string
	IsFull bool
}

// A cursor stands before a line of the first record that has at least a position.
// While the log has the same base, that record lies no earlier than the offset.
type cursor struct {
	base, offset, position int64
	line                   int
}

const cursorFormat = "%x-%x-%x-%x"

func (c cursor) String() string {
	return fmt.Sprintf(cursorFormat, c.base, c.offset, c.position, c.line)
}

func parseCursor(text string) (c cursor, _ error) {
	if text == "" {
		return c, nil
	}
	_, err := fmt.Sscanf(text, cursorFormat, &c.base, &c.offset, &c.position, &c.line)
	if err != nil || c.String() != text {
		return c, fault.Invalid.Errorf("%.80q is not a cursor of a log; pass that of the last page, or none for the first", text)
	}
	return c, nil
}

// Read returns a page of a log, which any process may be writing.
func Read(log Log, q Query) (Page, error) {
	at, err := parseCursor(q.Cursor)
	if err != nil {
		return Page{}, err
	}
	content, done, err := log.open()
	if err != nil {
		return Page{}, err
	}
	defer done()
	if content.Size() < headerSize {
		return Page{Next: at.String()}, nil
	}
	base, err := baseOf(content)
	if err != nil {
		return Page{}, err
	}
	if at.base != base || at.offset < headerSize || at.offset > content.Size() {
		at.base, at.offset = base, headerSize
	}
	p := pager{Query: q, at: at}
	err = scan(content, at.offset, p.take)
	p.page.Next = p.at.String()
	return p.page, err
}

// A pager fills a page.
type pager struct {
	Query
	at   cursor
	page Page
	size int
}

// take reports whether the page had room for all of a record.
func (p *pager) take(r *record, offset int64) bool {
	p.at.offset = offset
	if r.Position < p.at.position {
		return true
	}
	if r.Position > p.at.position || r.Stream == Cut {
		p.at.position, p.at.line = r.Position, 0
	}
	if r.Time >= p.Since && (r.Source == Source{} || p.Wants(r.Source)) {
		for lines := r.lines(); p.at.line < len(lines); p.at.line++ {
			if len(p.page.Lines) >= p.Limit || p.size >= pageText {
				p.page.IsFull = true
				return false
			}
			text := lines[p.at.line]
			p.page.Lines = append(p.page.Lines, Line{r.Time, r.Source, r.Stream, r.Level, text})
			p.size += len(text)
		}
	}
	p.at.position, p.at.line = r.Position+1, 0
	return true
}

func (r *record) lines() []string {
	if r.Stream != Cut {
		return strings.Split(r.Text, "\n")
	}
	owner := "this attempt"
	if r.Source == (Source{}) {
		owner = "the run"
	}
	if r.LeftOut == 1 {
		return []string{fmt.Sprintf("… 1 line of %s is left out here …", owner)}
	}
	return []string{fmt.Sprintf("… %d lines of %s are left out here …", r.LeftOut, owner)}
}
