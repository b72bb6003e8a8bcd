package xlsx

import (
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
)

// A sheet is unpacked to one line for each row, so that a line's number is that of its row. Bad rows show
// these lines, and checkpoints hold their checksum. Commas separate the cells, whose spelling tells their type:
//
//	"text",-1.5,true,2026-03-04,2026-03-04T13:05:00,13:05:00,36h0m0s,#DIV/0!
//
// In text, a backslash goes before a quote or a backslash, and line breaks are \n and \r.
const (
	// errorMark starts a cell that has no value to give.
	errorMark = '#'
	// noDate goes before a number that cannot be the date that its format says it is.
	noDate = "#DATE:"
	// mergedAbove goes before the value of a merged cell in each of its rows but the first.
	mergedAbove = '^'
	// mergedLeft is all of a cell that is merged with the one to its left.
	mergedLeft = "<"
	// nullRow is the line of a row that is no gap in the table, though it has no value.
	nullRow = `""`
)

func appendText(dst, text []byte) []byte {
	if len(text) == 0 {
		return dst
	}
	dst = append(dst, '"')
	done := 0
	for i, c := range text {
		if c > '"' && c != '\\' {
			continue
		}
		if at := strings.IndexByte("\"\\\n\r", c); at >= 0 {
			dst, done = append(append(dst, text[done:i]...), '\\', `"\nr`[at]), i+1
		}
	}
	return append(append(dst, text[done:]...), '"')
}

// cutCell returns the first cell of a line as it is spelt, and what follows its comma.
func cutCell(line string) (cell, rest string) {
	quoted := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == ',' && !quoted:
			return line[:i], line[i+1:]
		case c == '"':
			quoted = !quoted
		case c == '\\':
			i++
		}
	}
	return line, ""
}

// valueOf takes a cell that is not empty and has no mark. It may put the text into space.
func valueOf(cell string, space *batch.Space) (batch.Kind, string) {
	switch last := cell[len(cell)-1]; {
	case last == '"':
		return batch.Text, unquote(cell[1:len(cell)-1], space)
	case last == 'e':
		return batch.Bool, cell
	case last == 's':
		return batch.Span, cell
	case len(cell) >= 10 && cell[4] == '-' && cell[7] == '-':
		return batch.Time, cell
	case len(cell) >= 8 && cell[2] == ':':
		return batch.Text, cell
	}
	return batch.Numeral, cell
}

func unquote(text string, space *batch.Space) string {
	if strings.IndexByte(text, '\\') < 0 {
		return text
	}
	start := len(*space)
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '\\' {
			i++
			c = "\"\\\n\r"[strings.IndexByte(`"\nr`, text[i])]
		}
		*space = append(*space, c)
	}
	return space.From(start)
}

// shownText returns what a cell shows, without its outer spaces.
func shownText(cell string) string {
	cell = strings.TrimPrefix(cell, string(mergedAbove))
	if cell == "" || cell == mergedLeft {
		return ""
	}
	_, text := valueOf(cell, new(batch.Space))
	return strings.Clone(strings.TrimSpace(text))
}
