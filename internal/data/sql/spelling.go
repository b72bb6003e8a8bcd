package sql

import (
	"regexp"
	"strings"
)

// inQuotes matches a name in double quotes, within which each quote is doubled.
var inQuotes = regexp.MustCompile(`^"(?:[^"]|"")+"`)

func needsQuotes(name string) bool {
	return strings.Contains(name, ".") || strings.HasPrefix(name, `"`)
}

// spell writes the name of a schema or a table so that no dot in it is taken to part the two.
func spell(name string) string {
	if !needsQuotes(name) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// unspell undoes spell. Quotes that spell would not have written are part of the name.
func unspell(text string) string {
	if text == "" || inQuotes.FindString(text) != text {
		return text
	}
	if name := strings.ReplaceAll(text[1:len(text)-1], `""`, `"`); needsQuotes(name) {
		return name
	}
	return text
}

// cutSchema cuts a text at its first dot outside quotes.
func cutSchema(text string) (schema, table string, found bool) {
	first := inQuotes.FindString(text)
	rest, table, found := strings.Cut(text[len(first):], ".")
	return first + rest, table, found
}
