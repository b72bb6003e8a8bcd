package csv

import (
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format/sniff"
)

// doubtCells warns of what the first lines show that the dialect may drop, or may wrongly keep.
func (l *layout) doubtCells(head []byte, line int64) {
	opts, s := l.file.Options, scanner{dialect: l.dialect}
	s.reset(head, line)
	doubtsSpaces := !opts.TrimSpaces
	isWord := func(padded string) bool {
		text := trimSpaces(padded)
		return doubtsSpaces && text != padded && text != "" && !batch.IsNumeral(text) && !sniff.NearlyNumber(text)
	}
	doubtsNull := !l.dialect.backslash && opts.Quote == 0 && !slices.Contains(opts.NullValues, `\N`)
	doubtsQuotes := l.dialect.quote == '"' && opts.Quote == 0
	inSingleQuotes, records := make([]int, l.mostCells()), 0
	for s.next() {
		if s.blank() || len(s.cells) < l.neededCells() || len(s.cells) > l.mostCells() {
			continue
		}
		records++
		if records == 1 && len(s.padded) > 0 { // spaces in the header are the file's layout
			doubtsSpaces = false
		}
		if i := slices.IndexFunc(s.padded, isWord); i >= 0 {
			l.file.Warnf(s.line, "the spaces around cells such as %s are dropped; set %s to keep them, or %s to confirm this",
				batch.Quote(s.padded[i]), fault.Set("trim", false), fault.Set("trim", true))
			doubtsSpaces = false
		}
		for i, cell := range s.cells[:min(len(s.cells), len(inSingleQuotes))] {
			if doubtsNull && cell == `\N` {
				l.file.Warnf(s.line, `\N is read as text; set %s or %s if it means null, or %s if it is text`,
					backslash, fault.Set("null_values", `["\\N"]`), doubleQuote)
				doubtsNull = false
			}
			if len(cell) > 1 && cell[0] == '\'' && strings.HasSuffix(cell, "'") {
				inSingleQuotes[i]++
			}
		}
	}
	if i := slices.IndexFunc(inSingleQuotes, func(n int) bool { return 2*n >= records && n > 0 }); doubtsQuotes && i >= 0 {
		l.file.Warnf(0, "the single quotes around the cells of %s are kept as text; set %s to drop them, or %s to confirm this",
			l.describeCell(i), singleQuote, doubleQuote)
	}
}
