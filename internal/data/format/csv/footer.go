package csv

import (
	"bytes"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/format/sniff"
)

// guessedTail is how much of a file's end a guess may look at. A tail has that much wherever the chunks were cut.
const guessedTail = 4000

// A place is where a record starts in a tail.
type place struct {
	offset int
	line   int64
	// above is where the row before it ends. A footer starts there, so that it is still one when it is read by itself.
	above int
}

// An ending is what the records of a tail show.
type ending struct {
	rows []place
	// gaps has the index in rows of each that follows a blank record in the guessed part.
	gaps []int
	near int // how many rows reach into that part
	end  int // of the last row
}

func (l *layout) scanTail(tail format.Tail) (e ending) {
	s := scanner{dialect: l.dialect}
	s.reset(tail.Data, tail.Line)
	for afterGap := false; s.next(); {
		if s.blank() && (s.text() == "" || !l.isNullRow(&s)) {
			afterGap = len(tail.Data)-s.start <= guessedTail
			continue
		}
		if afterGap {
			e.gaps = append(e.gaps, len(e.rows))
		}
		if len(tail.Data)-s.pos < guessedTail {
			e.near++
		}
		e.rows, e.end, afterGap = append(e.rows, place{s.start, s.line, e.end}), s.pos, false
	}
	return e
}

func (l *layout) FindFooter(tail format.Tail) (footer format.Footer, err error) {
	e := l.scanTail(tail)
	rest := tail.Data[e.end:]
	if len(l.fields) == 1 && !l.allIsData && strings.TrimSpace(batch.View(rest)) == "" {
		footer.Size = len(rest) // these empty lines need no warning
	}
	switch skip := l.file.Options.SkipFooter; {
	case skip != nil && *skip > len(e.rows) && tail.Partial && len(tail.Data) >= guessedTail:
		cause := l.file.Sprintf("the last %d rows and the blank ones below them are too long for %s", *skip, skipFooter)
		err = l.file.Refusef(tail.Line, cause, "leave them out with a filter instead")
	case len(e.rows) == 0:
	case skip == nil && e.near > 0:
		const mostFooterRows = 4
		footer.Suspect = l.findTotals(l.recordsFrom(tail, e.rows[len(e.rows)-min(e.near, mostFooterRows)]))
		if footer.Suspect.Line == 0 {
			footer.Size = max(footer.Size, l.findNotes(tail, e))
		}
	case skip != nil && *skip > 0:
		footer.Size = len(tail.Data) - e.rows[max(len(e.rows)-*skip, 0)].above
	}
	return footer, err
}

func (l *layout) recordsFrom(tail format.Tail, from place) []sniff.Record {
	return l.dialect.records(tail.Data[from.offset:], from.line, len(tail.Data))
}

func (l *layout) findTotals(last []sniff.Record) format.Suspect {
	i, label := sniff.Totals(last)
	if i < 0 {
		return format.Suspect{}
	}
	return format.Suspect{Line: last[i].Line, Reason: l.file.Sprintf(
		"this looks like a row of totals, which would be counted twice: %s holds %s; "+
			"set %s to end the table above it, or %s if it is data",
		l.describeCell(label), batch.Quote(last[i].Cells[label]),
		fault.Set("skip_footer", len(last)-i), fault.Set("skip_footer", 0))}
}

// findNotes returns the size of the remarks that a blank line sets apart from the table, if none of them could be a row.
func (l *layout) findNotes(tail format.Tail, e ending) int {
	last := e.rows[len(e.rows)-1]
	if string(tail.Data[last.offset:]) == "\x1a" { // how DOS marks the end of a file
		return 1
	}
	if len(l.fields) == 1 {
		return 0
	}
	if bytes.HasPrefix(tail.Data[last.offset:], []byte("```")) { // the end of a block of Markdown
		e.gaps = append(e.gaps, len(e.rows)-1)
	}
	isRow := func(r sniff.Record) bool { return r.Faulty || !r.IsNote() }
	fits := func(r sniff.Record) bool { return len(r.Cells) >= l.neededCells() && r.Width() <= l.neededCells() }
	// A table may have whole rows that read like notes.
	isPartial := func(r sniff.Record) bool { return !fits(r) || r.Filled() == 1 }
	for _, gap := range e.gaps {
		from := e.rows[gap]
		notes := l.recordsFrom(tail, from)
		if len(notes) != len(e.rows)-gap || slices.ContainsFunc(notes, isRow) || !slices.ContainsFunc(notes, isPartial) {
			continue
		}
		skip, keep := fault.Set("skip_footer", len(notes)), fault.Set("skip_footer", 0)
		if l.file.Options.Ragged || slices.ContainsFunc(notes, fits) {
			l.file.Warnf(from.line, "what follows the blank line looks like notes, but is read as rows; "+
				"set %s to leave it out, or %s if it is data", skip, keep)
			return 0
		}
		l.file.Warnf(from.line, "the notes below the table are left out (%s); set %s to confirm this, or %s if they are data",
			countLines(int64(len(notes))), skip, keep)
		return len(tail.Data) - from.above
	}
	return 0
}
