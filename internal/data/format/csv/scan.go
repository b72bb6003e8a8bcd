package csv

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
)

type dialect struct {
	delimiter byte
	quotes    bool
	trim      bool
}

type quoteFault uint8

const (
	noFault quoteFault = iota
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
	space    batch.Space // for cells with doubled quotes

	// The current record.
	cells     []string
	start     int
	line      int64
	fault     quoteFault
	faultCell int
}

func (s *scanner) reset(data []byte, line int64) {
	s.data, s.pos, s.nextLine, s.space = batch.View(data), 0, line, s.space[:0]
	s.marks = s.mark(s.marks, data)
}

// next reads a record, and reports whether there was one.
func (s *scanner) next() bool {
	data, marks, start := s.data, s.marks, s.pos
	if start >= len(data) {
		return false
	}
	s.start, s.line, s.fault = start, s.nextLine, noFault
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
		if end < len(data) && data[end] == '"' {
			if cell != "" && (!s.trim || trimSpaces(cell) != "") {
				continue // a quote inside an unquoted cell is text
			}
			cell, end = s.quoted(end, len(cells))
			word = end >> 6
			pending = marks[word].all() >> (end & 63) >> 1 << 1 << (end & 63)
		} else if cell != "" && (cell[0] <= ' ' || cell[len(cell)-1] <= ' ') && s.trim {
			cell = trimSpaces(cell)
		}
		cells = append(cells, cell)
		start = end + 1
		if end >= len(data) || data[end] != s.delimiter {
			break
		}
	}
	if start < len(data) && data[start] == '\n' && data[start-1] == '\r' {
		start++
	}
	s.cells, s.pos = cells, min(start, len(data))
	s.nextLine++
	return true
}

// quoted reads the cell whose opening quote is at open, and returns the offset
// of the delimiter or line break after it.
func (s *scanner) quoted(open, index int) (cell string, end int) {
	data := s.data
	doubled := false
	for end = s.nextMark(open + 1); ; end = s.nextMark(end + 1) {
		if end == len(data) {
			s.fault, s.faultCell = unclosedQuote, index
			return data[open+1:], end
		}
		c, following := data[end], byte(0)
		if end+1 < len(data) {
			following = data[end+1]
		}
		if c == '"' && following != '"' {
			break
		} else if c == '"' {
			doubled = true
			end++
		} else if c == '\n' || c == '\r' && following != '\n' {
			s.nextLine++
		}
	}
	cell = data[open+1 : end]
	if doubled {
		cell = undouble(cell, &s.space)
	}
	after := end + 1
	for end = s.nextMark(after); end < len(data) && data[end] == '"'; {
		end = s.nextMark(end + 1)
	}
	if end > after && s.fault == noFault && (!s.trim || trimSpaces(data[after:end]) != "") {
		s.fault, s.faultCell = textAfterQuote, index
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
func undouble(cell string, space *batch.Space) string {
	start, i := len(*space), strings.IndexByte(cell, '"')
	if i < 0 {
		return cell
	}
	for ; i >= 0; i = strings.IndexByte(cell, '"') {
		*space, cell = append(*space, cell[:i+1]...), cell[i+2:]
	}
	*space = append(*space, cell...)
	return space.From(start)
}

// text returns the current record as it stands in the file.
func (s *scanner) text() string { return trimBreaks(s.data[s.start:s.pos]) }

func trimBreaks(record string) string {
	for record != "" && (record[len(record)-1] == '\n' || record[len(record)-1] == '\r') {
		record = record[:len(record)-1]
	}
	return record
}

// blank reports whether the current record has nothing in it.
func (s *scanner) blank() bool { return allEmpty(s.cells) && s.fault == noFault }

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
