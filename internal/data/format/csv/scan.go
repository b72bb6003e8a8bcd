package csv

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

type dialect struct {
	delimiter byte
	quote     byte // 0 if there is none
	backslash bool // escapes the character after it
	trim      bool
}

type quoteFault uint8

const (
	noFault     quoteFault = iota
	looseQuotes            // within a cell, but with little doubt where it ends
	textAfterQuote
	unclosedQuote
)

// A scanner splits records into cells, going from one marked byte to the next.
type scanner struct {
	dialect

	data     string
	marks    []marks
	pos      int
	nextLine int64
	space    batch.Space // for cells with doubled quotes or escapes
	// escaped says that the data has escapes. Its marks are then those of masked, a copy without them.
	escaped bool
	masked  []byte

	// For the guesses.
	quotedCells int      // since the start of the data
	padded      []string // the cells of the record that lost spaces, with them

	// The current record.
	cells     []string
	start     int
	end       int // before its line break
	line      int64
	fault     quoteFault
	faultCell int
}

func (s *scanner) reset(data []byte, line int64) {
	s.data, s.pos, s.nextLine, s.space = batch.View(data), 0, line, s.space[:0]
	s.escaped, s.quotedCells = s.hasEscapes(data), 0
	if s.escaped {
		s.masked = maskEscapes(s.masked, data)
		data = s.masked
	}
	s.marks = s.mark(s.marks, data)
}

// next reads a record, and reports whether there was one.
func (s *scanner) next() bool {
	data, marks, start := s.data, s.marks, s.pos
	if start >= len(data) {
		return false
	}
	s.start, s.line, s.fault, s.padded = start, s.nextLine, noFault, s.padded[:0]
	cells := s.cells[:0]
	word := start >> 6
	pending := marks[word].all() >> (start & 63) << (start & 63)
	for {
		for pending == 0 {
			word++
			pending = marks[word].all()
		}
		end := word<<6 + bits.TrailingZeros64(pending)
		pending &= pending - 1
		cell := data[start:end]
		if end < len(data) && data[end] == s.quote {
			if cell != "" && (!s.trim || trimSpaces(cell) != "") {
				continue // a quote inside an unquoted cell is text
			}
			cell, end = s.quoted(end, len(cells))
			word = end >> 6
			pending = marks[word].all() >> (end & 63) >> 1 << 1 << (end & 63)
		} else if s.escaped && strings.Contains(cell, `\`) {
			cell = s.unescapeBare(cell)
		} else if cell != "" && (cell[0] <= ' ' || cell[len(cell)-1] <= ' ') && s.trim {
			s.padded, cell = append(s.padded, cell), trimSpaces(cell)
		}
		cells = append(cells, cell)
		start = end + 1
		if end >= len(data) || data[end] != s.delimiter {
			s.end = end
			break
		}
	}
	if start < len(data) && data[start] == '\n' && data[start-1] == '\r' {
		start++
	}
	s.cells, s.pos = cells, min(start, len(data))
	s.nextLine++
	if s.escaped { // some line breaks may have no mark
		s.nextLine = s.line + 1 + format.CountLines([]byte(data[s.start:s.end]))
	}
	return true
}

// quoted reads the cell whose opening quote is at open, and returns the offset
// of the delimiter or line break after it.
func (s *scanner) quoted(open, index int) (cell string, end int) {
	data := s.data
	doubled := false
	s.quotedCells++
	for end = s.nextMark(open + 1); ; end = s.nextMark(end + 1) {
		if end == len(data) {
			s.fault, s.faultCell = unclosedQuote, index
			return data[open+1:], end
		}
		c, following := data[end], byte(0)
		if end+1 < len(data) {
			following = data[end+1]
		}
		if c == s.quote && following != s.quote {
			break
		} else if c == s.quote {
			doubled = true
			end++
		} else if c == '\n' || c == '\r' && following != '\n' {
			s.nextLine++
		}
	}
	cell = data[open+1 : end]
	if s.escaped {
		cell = s.unescape(cell, true)
	} else if doubled {
		cell = undouble(cell, s.quote, &s.space)
	}
	after := end + 1
	for end = s.nextMark(after); end < len(data) && data[end] == s.quote; {
		end = s.nextMark(end + 1)
	}
	if end == after || s.trim && trimSpaces(data[after:end]) == "" {
		return cell, end
	}
	fault := textAfterQuote
	if text, ok := s.readLoosely(data[open:end], after-1-open); ok && !doubled {
		cell, fault = text, looseQuotes
	}
	if fault > s.fault {
		s.fault, s.faultCell = fault, index
	}
	return cell, end
}

func (s *scanner) nextMark(from int) int {
	word := from >> 6
	pending := s.marks[word].all() >> (from & 63) << (from & 63)
	for pending == 0 {
		word++
		pending = s.marks[word].all()
	}
	return word<<6 + bits.TrailingZeros64(pending)
}

// undouble takes what is between a cell's quotes and returns its text, which it may put into space.
func undouble(cell string, quote byte, space *batch.Space) string {
	start, i := len(*space), strings.IndexByte(cell, quote)
	if i < 0 {
		return cell
	}
	for ; i >= 0; i = strings.IndexByte(cell, quote) {
		*space, cell = append(*space, cell[:i+1]...), cell[i+2:]
	}
	*space = append(*space, cell...)
	return space.From(start)
}

// text returns the current record as it stands in the file.
func (s *scanner) text() string { return s.data[s.start:s.end] }

// blank reports whether the current record has nothing in it.
func (s *scanner) blank() bool { return allEmpty(s.cells) && s.fault == noFault }

// speltNulls reports whether a blank record has quotes or escapes, which no spreadsheet puts into an empty row.
func (s *scanner) speltNulls() bool {
	return strings.ContainsFunc(s.text(), func(r rune) bool { return r > ' ' && r != rune(s.delimiter) })
}

func allEmpty(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}

func trimSpaces(s string) string {
	for s != "" && isSpace(s[0]) {
		s = s[1:]
	}
	for s != "" && isSpace(s[len(s)-1]) {
		s = s[:len(s)-1]
	}
	return s
}
