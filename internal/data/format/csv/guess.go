package csv

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/format/sniff"
)

func statedDialect(opts *format.ReadOptions) dialect {
	d := dialect{delimiter: ',', quote: cmp.Or(opts.Quote, '"'), backslash: opts.Backslash, trim: !opts.KeepSpaces}
	if opts.NoQuotes {
		d.quote = 0
	}
	return d
}

// A guesser finds what the options leave open of a file's dialect.
type guesser struct {
	file   *format.File
	stated dialect
	text   []byte // the first lines
	whole  bool   // they are all that there is
}

func newGuesser(h *format.Head, stated dialect, head []byte) *guesser {
	if !h.AtEnd() {
		head = head[:format.CutLines(head)]
	}
	return &guesser{file: h.File, stated: stated, text: head, whole: h.AtEnd()}
}

func (g *guesser) delimiter() byte {
	masked := g.stated.maskQuoted(g.text)
	splits := map[byte][]sniff.Record{}
	for _, delimiter := range []byte(sniff.Delimiters) {
		if delimiter == ',' || bytes.IndexByte(masked, delimiter) >= 0 {
			d := g.stated
			d.delimiter = delimiter
			splits[delimiter] = g.quoting(d).records(masked, 1, guessRecords)
		}
	}
	best := sniff.Delimiter(func(delimiter byte) []sniff.Record { return splits[delimiter] })
	if g.file.Options.Decimal == ',' && len(splits) == 1 && isOneColumnOfDecimals(splits[',']) {
		return ';'
	}
	for _, rival := range []byte(sniff.Delimiters) {
		if rival != best && sniff.IsRegular(splits[rival]) {
			g.file.Warnf(0, "the separator is taken to be a %s, but a %s would fit too (%s settles this)",
				format.DelimiterName(best), format.DelimiterName(rival), delimiterOption)
			break
		}
	}
	return best
}

// isOneColumnOfDecimals takes records that were split at commas.
func isOneColumnOfDecimals(records []sniff.Record) bool {
	isWider := func(r sniff.Record) bool { return len(r.Cells) > 2 }
	hasOneName := len(records) > 0 && len(records[0].Cells) == 1
	return hasOneName && !slices.ContainsFunc(records, isWider) && sniff.Header(records) == 0
}

// maskQuoted returns text with no separator or line break between
// quotes, whichever of the separators it is that those quotes stand next to.
func (d dialect) maskQuoted(text []byte) []byte {
	const bounds = sniff.Delimiters + "\r\n"
	isBound := func(c byte) bool { return strings.IndexByte(bounds, c) >= 0 }
	if d.quote == 0 || bytes.IndexByte(text, d.quote) < 0 {
		return text
	}
	masked := bytes.Clone(text)
	for open := 0; open < len(text); open++ {
		if text[open] != d.quote {
			continue
		}
		if before := bytes.TrimRight(text[:open], " "); len(before) > 0 && !isBound(before[len(before)-1]) {
			continue
		}
		closer := d.findCloser(text, open)
		if closer < 0 {
			break
		}
		if after := bytes.TrimLeft(text[closer+1:], " "); len(after) > 0 && !isBound(after[0]) {
			continue
		}
		for ; open < closer; open++ {
			if isBound(text[open]) {
				masked[open] = '.' // which leaves a number with a decimal comma a number
			}
		}
	}
	return masked
}

// findCloser returns the offset of the quote that closes the one at open, or -1.
func (d dialect) findCloser(text []byte, open int) int {
	for i := open + 1; i < len(text); i++ {
		switch {
		case text[i] == '\\' && d.backslash, text[i] == d.quote && i+1 < len(text) && text[i+1] == d.quote:
			i++
		case text[i] == d.quote:
			return i
		}
	}
	return -1
}

// doubtOneColumn warns of a file that is read as one column, if it seems to have a separator all the same.
func (g *guesser) doubtOneColumn(records []sniff.Record) {
	if len(records) == 0 || slices.ContainsFunc(records, func(r sniff.Record) bool { return len(r.Cells) > 1 }) {
		return
	}
	for _, delimiter := range []byte(sniff.Delimiters + "^~: ") {
		split := make([]sniff.Record, len(records))
		for i, r := range records {
			split[i].Cells = strings.Split(r.Cells[0], string(delimiter))
			if delimiter == ' ' {
				split[i].Cells = strings.Fields(r.Cells[0])
			}
		}
		isUsual := strings.IndexByte(sniff.Delimiters, delimiter) >= 0
		isTable := len(split) > 1 && sniff.IsRegular(split)
		if isTable && (delimiter == ' ' || delimiter == ':') { // these turn up in names and times
			columns := len(split[0].Cells)
			isTable = columns > 3 || slices.Contains(sniff.NumberColumns(split[1:], columns), true)
			isTable = isTable && !sniff.LooksLikeTime(records[1].Cells[0])
		}
		mayHaveTitle := len(split) > 2 && sniff.IsRegular(split[len(split)/2:])
		if isTable || isUsual && delimiter != ',' && (len(split[0].Cells) > 1 || mayHaveTitle) {
			g.file.Warnf(0, "the file is read as one column, though its lines hold %q; set %s to that if it separates cells "+
				"and is not in quotes, or else to a comma", string(delimiter), delimiterOption)
			return
		}
	}
}
