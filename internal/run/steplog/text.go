package steplog

import (
	"iter"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// LongestLine is the bytes after which a line goes on in the next.
const LongestLine = 8 << 10

// escapes matches a terminal's control sequences, its strings such as a title, and its short escapes.
var escapes = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])`)

// Plain returns text that does a terminal no harm. Escapes go, a line that was redrawn after
// carriage returns keeps its last state, and other control characters and invalid bytes become U+FFFD.
func Plain(text string) string {
	if strings.Contains(text, "\x1b") {
		text = escapes.ReplaceAllString(text, "")
	}
	if strings.Contains(text, "\r") {
		lines := strings.Split(text, "\n")
		for i, line := range lines {
			line = strings.TrimRight(line, "\r")
			lines[i] = line[strings.LastIndexByte(line, '\r')+1:]
		}
		text = strings.Join(lines, "\n")
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// shortLines yields the lines of valid text without their newlines, and long ones in pieces.
func shortLines(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
			for len(line) > LongestLine {
				end := LongestLine
				for !utf8.RuneStart(line[end]) {
					end--
				}
				if !yield(line[:end]) {
					return
				}
				line = line[end:]
			}
			if !yield(line) {
				return
			}
		}
	}
}
