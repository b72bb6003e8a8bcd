package xlsx

import (
	"slices"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/format/sniff"
)

// guessedTail is how much of a sheet's end a guess may look at. A tail has that much wherever the chunks were cut.
const guessedTail = 4000

const footerCure = "set %s to end the table above it, or %s if it is data"

func skipFooter(rows int) fault.Option { return fault.Set("skip_footer", rows) }

func (l *layout) FindFooter(tail format.Tail) (footer format.Footer, err error) {
	records := recordsOf(tail.Data, tail.Line)
	switch skip := l.file.Options.SkipFooter; {
	case len(records) == 0:
	case skip == nil:
		isEarly := func(r record) bool { return len(tail.Data)-r.Start > guessedTail }
		footer.Suspect = l.findSuspect(slices.DeleteFunc(records, isEarly))
	case *skip > len(records) && tail.Partial:
		cause := l.file.Sprintf("the last %d rows are too long for %s", *skip, fault.Key("skip_footer"))
		err = l.file.Refusef(tail.Line, cause, "leave them out with %s instead", rangeOption)
	case *skip > 0:
		footer.Size = len(tail.Data) - records[max(len(records)-*skip, 0)].Start
	}
	return footer, err
}

// findSuspect looks for totals, and for notes below the table.
// In a sheet nothing else tells a note from a row with empty cells.
func (l *layout) findSuspect(records []record) format.Suspect {
	const mostFooterRows, mostNotes = 4, 20
	notes := len(records)
	for notes > 0 && len(l.columns) > 1 && isNote(records[notes-1]) {
		notes--
	}
	first := max(notes-mostFooterRows, 0)
	last := plain(records[first:notes])
	if i, label := sniff.Totals(last); i >= 0 {
		return l.suspectTotals(records[first+i:], label)
	}
	// Totals whose formulas have no stored result leave only their label.
	isLabel := func(r record) bool { return sniff.IsTotalsLabel(r.Cells[r.margin()]) }
	if i := slices.IndexFunc(records[notes:], isLabel); i >= 0 && (i == 0 || !records[notes].AfterBlank) {
		return l.suspectTotals(records[notes+i:], records[notes+i].margin())
	}
	if notes == len(records) || len(records)-notes > mostNotes {
		return format.Suspect{}
	}
	note, cure := records[notes], fault.Messagef(footerCure, skipFooter(len(records)-notes), skipFooter(0))
	text := batch.Quote(note.Cells[note.margin()])
	if note.AfterBlank && note.IsNote() || slices.Contains(note.spellings, mergedLeft) {
		return format.Suspect{Line: note.Line, Reason: l.file.Sprintf("%s looks like a note below the table; %s", text, cure)}
	}
	if note.AfterBlank || note.IsNote() {
		l.file.Warnf(note.Line, "%s may be a note below the table, and is read as a row; %s", text, cure)
	}
	return format.Suspect{}
}

// suspectTotals takes the records from that of the totals on, and the place of its label.
func (l *layout) suspectTotals(footer []record, label int) format.Suspect {
	totals := footer[0]
	return format.Suspect{Line: totals.Line, Reason: l.file.Sprintf(
		"this looks like a row of totals, which would be counted twice: %s holds %s; "+footerCure,
		l.describeCell(label, totals.Line), batch.Quote(totals.Cells[label]), skipFooter(len(footer)), skipFooter(0))}
}

func isNote(r record) bool { return r.Filled() == 1 && r.isAllText() }
