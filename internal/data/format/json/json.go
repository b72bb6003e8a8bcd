// Package json reads and writes rows as JSON objects: in an array, one on each line, or one to a message.
package json

import (
	"bytes"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

// Lines is JSON Lines: an object on each line.
var Lines = &format.Format{
	Name:       "jsonl",
	OneLine:    true,
	ReadHeader: readLinesHeader,
	NewParser:  newParser,
	NewEncoder: func(_ []string, opts format.WriteOptions) format.Encoder { return newEncoder(opts, true) },
}

// Array is one array of objects. Objects that simply follow each other are read too.
var Array = &format.Format{
	Name:          "json",
	IgnoresBreaks: true,
	ReadHeader:    readArrayHeader,
	NewParser:     newParser,
	NewEncoder:    func(_ []string, opts format.WriteOptions) format.Encoder { return newEncoder(opts, false) },
	Separator:     ",",
	Trailer:       "\n]\n",
}

func newParser() format.Parser { return new(parser) }

type layout struct {
	file    *format.File
	oneLine bool
	inArray bool // the file starts with [
}

func readLinesHeader(h *format.Head) (format.Layout, error) {
	text, err := h.PeekText()
	if err != nil {
		return nil, err
	}
	if len(text) == 0 && !h.Options.AllowEmpty { // no refusal, as this is how no rows are written
		h.Warnf(0, "the file is empty (%s says that this is expected)", fault.Set("allow_empty", true))
	}
	return &layout{file: h.File, oneLine: true}, nil
}

func readArrayHeader(h *format.Head) (format.Layout, error) {
	l := &layout{file: h.File}
	text, err := h.PeekText()
	switch {
	case err != nil:
		return nil, err
	case len(text) == 0:
		return l, h.RefuseEmpty()
	case text[0] == '[':
		l.inArray = true
		h.Skip(len(h.Pending()) - len(text) + 1)
	}
	return l, nil
}

func (l *layout) Hints() format.Hints { return format.Hints{MayWrapRows: !l.oneLine && !l.inArray} }

func (l *layout) Cut(data []byte) int {
	if l.oneLine {
		return format.CutLines(data)
	}
	for end := 0; ; {
		next := endOfElement(batch.View(data), end)
		if next == 0 {
			return end
		}
		end = next
	}
}

func (l *layout) FindFooter(tail format.Tail) (format.Footer, error) {
	if !l.inArray {
		return format.Footer{}, nil
	}
	rest, closed := bytes.CutSuffix(bytes.TrimRight(tail.Data, " \t\r\n"), []byte("]"))
	if !closed {
		return format.Footer{}, l.file.Refusef(tail.Line+format.CountLines(rest),
			"the array is not closed by ] at the end of the file", "the file may be incomplete, so fetch it again")
	}
	return format.Footer{Size: len(tail.Data) - len(rest)}, nil
}

// endOfElement returns the offset past the next object, list or comma at the
// top level of JSON text, or 0 if it does not end within data.
func endOfElement(data string, i int) int {
	for depth := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			for i++; i < len(data) && data[i] != '"' && data[i] != '\n'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth <= 0 {
				return i + 1
			}
		case ',':
			if depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}
