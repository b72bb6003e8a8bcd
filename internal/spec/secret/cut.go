package secret

import "strings"

// SafeCut returns the last offset, up to at, where a text that may go on can be cut without
// dividing a secret. What lies before it can be masked and shown, whatever comes later.
func (m *Masker) SafeCut(text string, at int) int {
	forms := m.allHidden()
	for isSettled := false; !isSettled; {
		isSettled = true
		for _, form := range forms {
			for start := max(at-len(form)+1, 0); start < at; start++ {
				if rest := text[start:]; strings.HasPrefix(rest, form) || strings.HasPrefix(form, rest) {
					at, isSettled = start, false
				}
			}
		}
	}
	return at
}
