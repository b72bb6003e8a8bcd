package csv

import "strings"

// readLoosely reads a cell that goes on after the quote at closer, if its writer
// plainly did not double quotes: "a "big" box", "5" nail", or "Big" box.
func (d dialect) readLoosely(raw string, closer int) (text string, ok bool) {
	if d.trim {
		raw = trimSpaces(raw)
	}
	last, quotes := len(raw)-1, strings.Count(raw, string(d.quote))
	before, after := raw[closer-1], raw[closer+1]
	isEnclosed := raw[last] == d.quote
	switch {
	case strings.ContainsAny(raw, "\\\r\n"):
		return "", false
	case quotes%2 != 0:
		return raw[1:last], quotes == 3 && isEnclosed && before >= '0' && before <= '9' && after == ' '
	case after == ' ':
		return raw, closer > 1 && before != ' '
	}
	opensInner := closer == 1 || strings.IndexByte(" ([:=", before) >= 0
	return raw[1:last], opensInner && isEnclosed
}
