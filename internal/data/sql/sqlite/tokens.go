package sqlite

import (
	"slices"
	"strings"
)

// A token is a word, something in quotes, or a single sign.
type token struct {
	text  string
	start int
}

func (t token) end() int { return t.start + len(t.text) }

// is reports whether t is one of some keywords or signs.
func (t token) is(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return sameName(t.text, word) })
}

// name returns t without its quotes.
func (t token) name() string {
	if len(t.text) < 2 || isWordByte(t.text[0]) {
		return t.text
	}
	mark := t.text[:1]
	inner := t.text[1 : len(t.text)-1]
	if mark == "[" {
		return inner
	}
	return strings.ReplaceAll(inner, mark+mark, mark)
}

// sameName ignores case as SQLite does, which is only that of ASCII.
func sameName(a, b string) bool { return len(a) == len(b) && upper(a) == upper(b) }

func upper(s string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' {
			return r - 'a' + 'A'
		}
		return r
	}, s)
}

type tokens []token

// tokensOf leaves out spaces and comments.
func tokensOf(script string) (all tokens) {
	for start := 0; start < len(script); {
		size, counts := measure(script[start:])
		if counts {
			all = append(all, token{script[start : start+size], start})
		}
		start += size
	}
	return all
}

// measure returns the size of what s begins with, and whether that is a token.
func measure(s string) (size int, counts bool) {
	switch first := s[0]; {
	case strings.HasPrefix(s, "--"):
		return through(s, 2, "\n"), false
	case strings.HasPrefix(s, "/*"):
		return through(s, 2, "*/"), false
	case first == '[':
		return through(s, 1, "]"), true
	case first == '"' || first == '\'' || first == '`':
		for size < len(s) && s[size] == first { // a doubled mark goes on
			size = through(s, size+1, s[:1])
		}
		return size, true
	case isWordByte(first):
		for size < len(s) && isWordByte(s[size]) {
			size++
		}
		return size, true
	}
	return 1, s[0] > ' '
}

// through returns the end of the first mark after a place, or else that of s.
func through(s string, from int, mark string) int {
	_, rest, _ := strings.Cut(s[from:], mark)
	return len(s) - len(rest)
}

func isWordByte(c byte) bool {
	return c >= 0x80 || c == '_' || c == '$' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// at returns an empty token for a place that is out of range.
func (ts tokens) at(i int) token {
	if i < 0 || i >= len(ts) {
		return token{}
	}
	return ts[i]
}

func (ts tokens) index(words ...string) int {
	return slices.IndexFunc(ts, func(t token) bool { return t.is(words...) })
}

func (ts tokens) has(words ...string) bool { return ts.index(words...) >= 0 }

// outermost yields the tokens that are in no parentheses, and those parentheses.
func (ts tokens) outermost(yield func(int, token) bool) {
	depth := 0
	for i, t := range ts {
		if t.text == ")" {
			depth--
		}
		if depth <= 0 && !yield(i, t) {
			return
		}
		if t.text == "(" {
			depth++
		}
	}
}

// split returns the parts between separators that are in no parentheses. None is empty.
func (ts tokens) split(separator string) (parts []tokens) {
	start := 0
	for i, t := range ts.outermost {
		if t.text == separator {
			parts = append(parts, ts[start:i])
			start = i + 1
		}
	}
	parts = append(parts, ts[start:])
	return slices.DeleteFunc(parts, func(part tokens) bool { return len(part) == 0 })
}
