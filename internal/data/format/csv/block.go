package csv

import (
	"math/bits"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
)

// blockBytes keeps a block's text, offsets and columns in the processor's caches,
// and its offsets within 16 bits.
const blockBytes = 16 << 10

// A block finds the cells of regular records: those that have one for each
// column and need no judgement. Every other record is left to the [scanner],
// whose marks and position it shares.
type block struct {
	batch.Block
	scanner *scanner
	layout  *layout
	// doubtful marks the first bytes of records that may be blank or repeat the header.
	doubtful [256]bool

	text string // from a little before the first record on
	// cuts has the start of the first record in text, and the offset past each
	// mark from there on. A record's cuts are moved together if it has marks
	// within quotes, so that cell k lies between cuts k-1 and k.
	cuts  []uint16
	room  [1 + blockBytes]uint16
	first []uint16 // for each record, the k of its first cell
	space []byte   // for cells with doubled quotes
}

func (b *block) use(s *scanner, l *layout) {
	b.scanner, b.layout, b.Read = s, l, b.read
	for c := range b.doubtful {
		b.doubtful[c] = c <= '"' || c >= 0x80 || byte(c) == s.delimiter || len(l.header) > 0 && (l.header[0] == "" || byte(c) == l.header[0][0])
	}
}

// scan makes a block of the regular records at the scanner's position. It
// returns the position and the line after them, and whether it stopped only
// because the block was full.
func (b *block) scan() (pos int, line int64, full bool) {
	s, from := b.scanner, b.scanner.pos&^63
	b.text, b.space = s.data[from:], b.space[:0]
	b.listCuts(s.marks[from>>6:min((from+blockBytes)>>6, len(s.marks))], s.pos-from)
	b.first, b.Lines, line = slices.Grow(b.first[:0], len(b.cuts)), b.Lines[:0], s.nextLine
	k := 1
	for {
		k = b.skipPlain(k)
		lines := b.Lines
		for ; len(lines) < len(b.first); line++ {
			lines = append(lines, line)
		}
		b.Lines = lines
		// A record is taken only if a mark follows it, which may be the second half of its CRLF.
		next, breaks := b.skipQuoted(k)
		if full = next >= len(b.cuts); full || next < 0 || b.doubtful[b.text[b.cuts[k-1]]] && b.blankOrHeader(k) {
			break
		}
		if cut := b.cuts[next-1]; b.text[cut-1] == '\r' && b.text[cut] == '\n' {
			next++
		}
		b.first, b.Lines = append(b.first, uint16(k)), append(b.Lines, line)
		k, line = next, line+int64(1+breaks)
	}
	b.Reset(b.layout.shape)
	return from + int(b.cuts[k-1]), line, full
}

// listCuts takes the marks from start on, which is below 64.
func (b *block) listCuts(marks []uint64, start int) {
	cuts, n := b.room[:], uint(1)
	cuts[0] = uint16(start)
	for i, word := range marks {
		word, start = word>>(start&63)<<(start&63), 0
		for base := i*64 + 1; word != 0; word &= word - 1 {
			cuts[n] = uint16(base + bits.TrailingZeros64(word))
			n++
		}
	}
	for n > 1 && int(cuts[n-1]) > len(b.text) { // the mark past the end
		n--
	}
	b.cuts = cuts[:n]
}

// skipPlain adds to first the records from k on that have no quote and raise no
// doubt, and returns the k of the next. It makes no call, so that all it needs
// stays in registers.
func (b *block) skipPlain(k int) int {
	text, cuts, delimiter, width := b.text, b.cuts, b.scanner.delimiter, len(b.layout.fields)
	for k+width < len(cuts) && !b.doubtful[text[cuts[k-1]]] {
		next, at := k+width, k
		for text[int(cuts[at])-1] == delimiter && at < next {
			at++
		}
		end := text[int(cuts[at])-1]
		if at != next-1 || end == '"' {
			break
		}
		if end == '\r' && text[cuts[at]] == '\n' {
			next++
		}
		b.first = b.first[:len(b.first)+1]
		b.first[len(b.first)-1], k = uint16(k), next
	}
	return k
}

// skipQuoted moves the cuts of the record at k together, over the marks within
// its quoted cells. It returns the k of the next record and the line breaks
// within this one: -1 if it is irregular, and len(cuts) if it goes on past them.
func (b *block) skipQuoted(k int) (next, breaks int) {
	text, cuts, delimiter, last := b.text, b.cuts, b.scanner.delimiter, k+len(b.layout.fields)-1
	for next = k; next < len(cuts); k++ {
		if cut := cuts[next]; text[cut-1] == '"' && cut == cuts[k-1]+1 {
			for next++; ; next++ {
				if next+1 >= len(cuts) {
					return len(cuts), 0
				}
				c, following := text[cuts[next]-1], text[cuts[next]]
				if c == '"' && following != '"' {
					break
				} else if c == '"' {
					next++
				} else if c == '\n' || c == '\r' && following != '\n' {
					breaks++
				}
			}
			if next++; cuts[next] != cuts[next-1]+1 {
				return -1, 0
			}
		}
		cuts[k] = cuts[next]
		next++
		switch c := text[cuts[k]-1]; {
		case k == last && (c == '\n' || c == '\r'):
			return next, breaks
		case k == last || c != delimiter:
			return -1, 0
		}
	}
	return len(cuts), 0
}

// blankOrHeader may err on the side of true.
func (b *block) blankOrHeader(k int) bool {
	if header := b.layout.header; len(header) > 0 && (len(header) > len(b.layout.fields) || b.cell(k+len(header)-1) == header[len(header)-1]) {
		return true
	}
	for slot := range b.layout.fields {
		if b.cell(k+slot) != "" {
			return false
		}
	}
	return true
}

func (b *block) cell(k int) string {
	switch cell := b.text[b.cuts[k-1] : b.cuts[k]-1]; {
	case cell != "" && cell[0] == '"' && b.scanner.quotes:
		cell, b.space = undouble(cell[1:len(cell)-1], b.space)
		return cell
	case b.scanner.trim:
		return trimSpaces(cell)
	default:
		return cell
	}
}

func (b *block) read(slot int, column []batch.Value) {
	kind := batch.Text
	if slot < len(b.layout.kinds) {
		kind = b.layout.kinds[slot]
	}
	for rows := b.Rows; ; rows = rows[1:] {
		if rows = readPlain(column, rows, b.first, b.cuts[slot:], b.text, kind); len(rows) == 0 {
			return
		}
		i := rows[0]
		if column[i] = (batch.Value{S: b.cell(int(b.first[i]) + slot), Kind: kind}); column[i].S == "" {
			column[i] = batch.Value{}
		}
	}
}

// readPlain stops at a cell that may be in quotes or have spaces around it. Like skipPlain, it makes no call.
func readPlain(column []batch.Value, rows []int32, first, cuts []uint16, text string, kind batch.Kind) (rest []int32) {
	column = column[:len(first)]
	for n, i := range rows {
		k := int(first[i])
		switch cell := text[cuts[k-1] : int(cuts[k])-1]; {
		case cell == "":
			column[i] = batch.Value{}
		case cell[0] <= '"' || cell[len(cell)-1] <= ' ':
			return rows[n:]
		default:
			column[i] = batch.Value{S: cell, Kind: kind}
		}
	}
	return nil
}

// convert applies the layout's converters, and reports whether every cell fits.
func (b *block) convert() bool {
	for c := range b.layout.converters {
		c := &b.layout.converters[c]
		column := b.Column(c.Slot)
		for i := range column {
			var err error
			if column[i], b.space, err = c.Convert(column[i], b.space); err != nil {
				return false
			}
		}
	}
	return true
}
