package expr

import (
	"fmt"
	"strings"
)

// A nearMiss warns once of a cell that only just differs from the text in column == "text".
type nearMiss struct {
	column string
	warn   func(string) // nil once it has warned
}

func (n *nearMiss) report(text string) {
	n.warn(fmt.Sprintf("some cells of %q differ from %q only in letter case, outer spaces or a full stop, "+
		"and are not equal to it; if they should be, clean them with lower() or trim()", n.column, text))
	n.warn = nil
}

func resembles(cell, text string) bool {
	if len(cell) < len(text) || text == "" || cell[0]|0x20 != text[0]|0x20 && cell[0] != ' ' {
		return false
	}
	cell = strings.TrimLeft(strings.TrimRight(cell, " ."), " ")
	return len(cell) == len(text) && strings.EqualFold(cell, text)
}
