package service

import "strings"

// ShortestToken is the least number of characters in a server's token.
const ShortestToken = 16

// ValidToken reports whether text may be a server's token: long enough, and
// printable ASCII without spaces, so that it fits into a header as it is.
func ValidToken(text string) bool {
	unfit := func(r rune) bool { return r <= ' ' || r > '~' }
	return len(text) >= ShortestToken && !strings.ContainsFunc(text, unfit)
}
