package format

import (
	"bytes"

	"github.com/millrace/millrace/internal/data/batch"
)

// A Head is the start of a file, which [Format.ReadHeader] looks at and passes over.
type Head struct {
	*File
	chunker *Chunker
}

// Pending returns what has been read and not yet skipped. Peek makes it invalid.
func (h *Head) Pending() []byte { return h.chunker.pending }

// AtEnd reports whether what is pending is all that is left of the file.
func (h *Head) AtEnd() bool { return h.chunker.atEnd }

// Line returns the line of the first pending byte.
func (h *Head) Line() int64 { return h.chunker.line }

// Skip passes over pending bytes.
func (h *Head) Skip(size int) { h.chunker.skip(size) }

// Peek reads until what is pending is enough, or the file ends, and returns it.
func (h *Head) Peek(enough func([]byte) bool) ([]byte, error) {
	c := h.chunker
	if c.text.eager && enough(c.pending) {
		return c.pending, nil
	}
	for want := peekSize; ; {
		if err := c.fill(want); err != nil {
			return nil, err
		}
		switch {
		case c.atEnd || enough(c.pending):
			return c.pending, nil
		case len(c.pending) >= c.in.opts.MaxRowBytes:
			return nil, c.tooLong()
		case len(c.pending) >= want:
			want *= 2
		}
	}
}

// PeekText returns what is pending from the first byte on that is not blank. If there is none, it skips the file.
func (h *Head) PeekText() ([]byte, error) {
	head, err := h.Peek(func(data []byte) bool { return len(bytes.TrimSpace(data)) > 0 })
	text := bytes.TrimLeft(head, " \t\r\n")
	if len(text) == 0 {
		h.Skip(len(head))
	}
	return text, err
}

// skipRows passes over the lines that the options leave out.
func (h *Head) skipRows() error {
	if h.Options.SkipRows == nil {
		return nil
	}
	for range *h.Options.SkipRows {
		head, err := h.Peek(func(data []byte) bool { return AfterLastBreak(data[:max(len(data)-1, 0)]) > 0 })
		if err != nil {
			return err
		}
		_, next := NextLine(batch.View(head))
		h.Skip(next)
	}
	return nil
}
