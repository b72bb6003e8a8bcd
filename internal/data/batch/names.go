package batch

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Fold returns the form in which column names are matched: letter case, outer
// spaces and the composition of accents make no difference, and inner spaces and
// hyphens are underscores.
func Fold(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '_' }) {
		return name
	}
	words := strings.FieldsFunc(norm.NFKC.String(name), separatesWords)
	return strings.ToLower(strings.Join(words, "_"))
}

// Squeeze returns a name in lower case with nothing between its words, so that
// UserID, user_id and "User id" are the same. Unlike [Fold], it leaves accents as they are composed.
func Squeeze(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || separatesWords(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

func separatesWords(r rune) bool { return unicode.IsSpace(r) || r == '-' }
