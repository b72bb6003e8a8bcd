package csv

import (
	"bytes"
	"slices"

	"github.com/millrace/millrace/internal/data/format"
)

// cut finds the last line break outside quotes.
func (d dialect) cut(data []byte) int {
	if d.hasEscapes(data) {
		data = maskEscapes(nil, data)
	}
	data = bytes.TrimSuffix(data, []byte("\r")) // it may be half of a CRLF
	data = data[:format.AfterLastBreak(data)]
	if d.quote == 0 || bytes.IndexByte(data, d.quote) < 0 || d.hasRegularQuotes(data) {
		return len(data)
	}
	if open := d.openQuote(data); open >= 0 {
		return d.cutSlowly(data[:open])
	}
	return len(data)
}

// hasRegularQuotes reports whether each quote is as [quoting] expects it, and the last closes a cell.
func (d dialect) hasRegularQuotes(data []byte) bool {
	var room [64 + 1]marks
	q := quoting{afterMark: 1}
	for piece := range slices.Chunk(data, (len(room)-1)*blockSize) {
		blocks := (len(piece) + blockSize - 1) / blockSize
		for _, m := range d.mark(room[:], piece)[:blocks] {
			_, faults := q.next(m)
			if faults != 0 {
				return false
			}
		}
	}
	return q.inside == 0
}

// openQuote returns the offset of a quote that opens a field and is not closed in data, or -1.
func (d dialect) openQuote(data []byte) int {
	for i := 0; ; {
		open, end := d.nextQuoted(data, i)
		if open < 0 || end < 0 {
			return open
		}
		i = end
	}
}

// cutSlowly is cut for data in which all quotes are closed. It looks between each pair.
func (d dialect) cutSlowly(data []byte) int {
	cut := 0
	for i := 0; ; {
		open, end := d.nextQuoted(data, i)
		if open < 0 {
			open = len(data)
		}
		if after := format.AfterLastBreak(data[i:open]); after > 0 {
			cut = i + after
		}
		if end < 0 {
			return cut
		}
		i = end
	}
}

// nextQuoted finds the next quoted field from i, which is outside quotes. It
// returns the offsets of its opening quote and past its closing one, or -1.
func (d dialect) nextQuoted(data []byte, i int) (open, end int) {
	for open = -1; open < 0; i++ {
		hop := bytes.IndexByte(data[i:], d.quote)
		if hop < 0 {
			return -1, -1
		}
		i += hop
		before := i - 1
		for d.trim && before >= 0 && data[before] != d.delimiter && isSpace(data[before]) {
			before--
		}
		if before < 0 || data[before] == d.delimiter || data[before] == '\n' || data[before] == '\r' {
			open = i
		}
	}
	for {
		hop := bytes.IndexByte(data[i:], d.quote)
		if hop < 0 {
			return open, -1
		}
		i += hop + 1
		if i == len(data) || data[i] != d.quote {
			return open, i
		}
		i++
	}
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' }
