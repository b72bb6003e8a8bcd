package suggest

import (
	"bytes"
	"strings"
	"unicode"
)

const excerptSize = 1000

// FirstOf returns the start of data, for an error message. Like [LastOf] it cuts
// between words, because half a secret would get past the masker.
func FirstOf(data []byte) string {
	text := string(bytes.TrimSpace(data[:min(len(data), excerptSize)]))
	if len(data) > excerptSize {
		text = text[:max(strings.LastIndexFunc(text, endsWord), 0)] + " …"
	}
	return strings.ToValidUTF8(text, "\ufffd")
}

// LastOf returns the end of data, for an error message.
func LastOf(data []byte) string {
	text := string(bytes.TrimSpace(data[max(len(data)-excerptSize, 0):]))
	if len(data) > excerptSize {
		text = "…" + strings.TrimLeftFunc(text, func(r rune) bool { return !endsWord(r) })
	}
	return strings.ToValidUTF8(text, "\ufffd")
}

func endsWord(r rune) bool { return unicode.IsSpace(r) || r == '"' }
