package live

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// A Column is one of a [Table].
type Column struct {
	// Head has the lines above the rule, of which each column has as many.
	Head, Cells []string
	AlignRight  bool
}

const (
	gap = "  "
	// narrowestCut is the least that long cells are cut to, to make room for more columns.
	narrowestCut = 16
)

// Table lays out as many of the columns as fit in the room, and returns their number. With no room given, nothing is cut.
func Table(columns []Column, room int) (text string, shown int) {
	widths := fit(columns, room)
	if len(widths) == 0 {
		return "", 0
	}
	var out strings.Builder
	writeLine := func(cellOf func(c Column, size int) string) {
		var cells []string
		for i, size := range widths {
			cells = append(cells, pad(cut(Escape(cellOf(columns[i], size)), size), size, columns[i].AlignRight))
		}
		out.WriteString(strings.TrimRight(strings.Join(cells, gap), " ") + "\n")
	}
	for line := range columns[0].Head {
		writeLine(func(c Column, _ int) string { return c.Head[line] })
	}
	writeLine(func(_ Column, size int) string { return strings.Repeat("─", size) })
	for row := range columns[0].Cells {
		writeLine(func(c Column, _ int) string { return c.Cells[row] })
	}
	return out.String(), len(widths)
}

// fit returns the widths of the first columns. It cuts the widest before it leaves any out.
func fit(columns []Column, room int) (widths []int) {
	var whole []int
	used := -len(gap)
	for _, c := range columns {
		size := 1
		for _, cell := range slices.Concat(c.Head, c.Cells) {
			size = max(size, Width(Escape(cell)))
		}
		least := size
		if room > 0 {
			least = min(size, narrowestCut, room)
			if used+len(gap)+least > room {
				break
			}
		}
		whole, widths, used = append(whole, size), append(widths, least), used+len(gap)+least
	}
	for grown := true; grown; {
		grown = false
		for i := range widths {
			if widths[i] < whole[i] && used < room {
				widths[i], used, grown = widths[i]+1, used+1, true
			}
		}
	}
	return widths
}

func pad(text string, size int, alignRight bool) string {
	spaces := strings.Repeat(" ", size-Width(text))
	if alignRight {
		return spaces + text
	}
	return text + spaces
}

func cut(text string, size int) string {
	if Width(text) <= size {
		return text
	}
	for i, r := range text {
		if size -= widthOf(r); size < 1 {
			return text[:i] + "…"
		}
	}
	return text
}

// Escape spells out what would steer a terminal, break a line or turn the text around, as in \n or \x1b.
func Escape(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || r == joiner || r == nonJoiner {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

const (
	nonJoiner, joiner = '\u200c', '\u200d'
	// asEmoji has the sign before it drawn wide.
	asEmoji = '\ufe0f'
)

// Width returns the cells of a terminal that escaped text takes.
func Width(text string) (cells int) {
	for _, r := range text {
		cells += widthOf(r)
	}
	return cells
}

func widthOf(r rune) int {
	switch kind := width.LookupRune(r).Kind(); {
	case r == asEmoji:
		return 1
	case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		return 0
	case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
		return 2
	}
	return 1
}
