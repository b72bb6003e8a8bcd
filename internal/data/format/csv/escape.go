package csv

import (
	"bytes"
	"strings"
	"unsafe"

	"github.com/millrace/millrace/internal/data/batch"
)

func (d dialect) hasEscapes(data []byte) bool { return d.backslash && bytes.IndexByte(data, '\\') >= 0 }

// maskEscapes copies data into room, with a plain letter for each character that a backslash escapes.
func maskEscapes(room, data []byte) []byte {
	masked := append(room[:0], data...)
	for rest := masked; ; {
		i := bytes.IndexByte(rest, '\\')
		if i < 0 || i == len(rest)-1 {
			return masked
		}
		if bytes.HasPrefix(rest[i+1:], []byte("\r\n")) {
			rest[i+2] = 'x'
		}
		rest[i+1] = 'x'
		rest = rest[i+2:]
	}
}

// escapedNull is empty, and known by its address.
var escapedNull = string([]byte("null"))[:0]

// tellEmptyFromNull makes text of the empty cells that were not written as null.
func tellEmptyFromNull(cells *batch.Cells, rows []int32) {
	for _, i := range rows {
		if unsafe.StringData(cells.Texts[i]) != unsafe.StringData(escapedNull) {
			cells.Kinds[i] = batch.Text
		}
	}
}

// unescapeBare returns the text of a cell without quotes.
func (s *scanner) unescapeBare(cell string) string {
	if s.trim {
		cell = strings.Trim(cell, " ") // a tab may be escaped
	}
	if cell == `\N` {
		return escapedNull
	}
	return s.unescape(cell, false)
}

// The letters that MySQL and PostgreSQL write after a backslash, and what each stands for.
const (
	escapeLetters    = "0bfnrtvZ"
	escapedByLetters = "\x00\b\f\n\r\t\v\x1a"
)

// unescape keeps a backslash that comes before a character with no need of it.
func (s *scanner) unescape(cell string, inQuotes bool) string {
	start := len(s.space)
	for i := 0; i < len(cell); i++ {
		c := cell[i]
		switch {
		case inQuotes && c == s.quote: // it is doubled
			i++
		case c != '\\' || i == len(cell)-1:
		case s.needsEscape(cell[i+1]):
			c, i = cell[i+1], i+1
		default:
			if letter := strings.IndexByte(escapeLetters, cell[i+1]); letter >= 0 {
				c, i = escapedByLetters[letter], i+1
			}
		}
		s.space = append(s.space, c)
	}
	return s.space.From(start)
}

func (d dialect) needsEscape(c byte) bool {
	return c == d.delimiter || c == d.quote || strings.IndexByte("\\\"'\r\n", c) >= 0
}
