package mcp

import (
	"encoding/json"
	"fmt"
	"unicode/utf8"
)

// A result goes into a model's context, so every list and value in it is bounded.
const (
	maxValue     = 32 << 10 // bytes of an output or a payload
	maxPageBytes = 48 << 10
	maxPageItems = 200
	previewBytes = 512
)

// A page takes items up to a number and a size. The first always fits.
type page[T any] struct {
	items        []T
	limit, bytes int
}

func newPage[T any](limit int) *page[T] { return &page[T]{items: []T{}, limit: limit} }

func (p *page[T]) add(item T) (fits bool) {
	p.bytes += len(encode(item))
	if len(p.items) >= p.limit || len(p.items) > 0 && p.bytes > maxPageBytes {
		return false
	}
	p.items = append(p.items, item)
	return true
}

func firstPage[A, B any](all []A, show func(A) B) (shown []B, leftOut int) {
	p := newPage[B](maxPageItems)
	for _, item := range all {
		if !p.add(show(item)) {
			break
		}
	}
	return p.items, len(all) - len(p.items)
}

// clip replaces a value that is too large with a note of the part that holds it.
func clip(value json.RawMessage, part string) json.RawMessage {
	if len(value) <= maxValue {
		return value
	}
	return encode(struct {
		Truncated bool   `json:"truncated"`
		Bytes     int    `json:"bytes"`
		Part      string `json:"part"`
		Start     string `json:"start"`
	}{true, len(value), part, string(head(value, previewBytes))})
}

func clipText(text, part string) string {
	if len(text) <= maxValue {
		return text
	}
	return fmt.Sprintf("%s… [truncated from %d bytes; see the part %q]", head(text, previewBytes), len(text), part)
}

func shorten(text string) string {
	if len(text) <= 4*previewBytes {
		return text
	}
	return head(text, 4*previewBytes) + "…"
}

// head returns at most n bytes, and splits no character.
func head[T ~string | ~[]byte](text T, n int) T {
	if len(text) <= n {
		return text
	}
	for least := n - utf8.UTFMax; n > least && !utf8.RuneStart(text[n]); {
		n--
	}
	return text[:n]
}
