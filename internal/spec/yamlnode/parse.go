package yamlnode

import (
	"bytes"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/base/charset"
)

// Limits on a file.
const (
	MaxSize  = 4 << 20 // bytes, also once aliases are expanded
	MaxDepth = 100     // levels of nesting
	MaxNodes = 500_000 // values, once aliases are expanded
)

// Parse reads a YAML or JSON file. It records what is wrong in problems, and
// returns nil if nothing could be read.
func Parse(file string, data []byte, problems *Problems) *Node {
	if len(data) > MaxSize {
		problems.Add(Pos{File: file},
			"the file is larger than the limit of %d MiB; keep data in files of its own", MaxSize>>20)
		return nil
	}
	data = Normalize(data)
	if !utf8.Valid(data) {
		valid := 0
		for {
			r, size := utf8.DecodeRune(data[valid:])
			if r == utf8.RuneError && size == 1 {
				break
			}
			valid += size
		}
		problems.Add(newCursor(file, data).at(valid), "this is not UTF-8 text; save the file as UTF-8")
		return nil
	}
	if bytes.HasPrefix(data, []byte("```")) {
		problems.Add(Pos{File: file, Line: 1, Column: 1},
			"this line belongs to Markdown; remove it, and the ``` at the end")
		return nil
	}
	if json.Valid(data) {
		return parseJSON(file, data, problems)
	}
	if strings.EqualFold(filepath.Ext(file), ".json") && len(bytes.TrimSpace(data)) > 0 {
		var syntax *json.SyntaxError
		if errors.As(json.Unmarshal(data, new(any)), &syntax) {
			problems.Add(newCursor(file, data).at(max(int(syntax.Offset)-1, 0)),
				"not valid JSON: %v (JSON has no comments or trailing commas; YAML has both)", syntax)
			return nil
		}
	}
	return parseYAML(file, data, problems)
}

// Normalize returns text as UTF-8 with no byte-order mark and \n line ends.
func Normalize(data []byte) []byte {
	if len(data) >= 2 {
		little := data[0] == 0xff && data[1] == 0xfe || data[0] != 0 && data[1] == 0
		big := data[0] == 0xfe && data[1] == 0xff || data[0] == 0 && data[1] != 0
		if big {
			data = charset.Decode("utf-16be", data)
		} else if little {
			data = charset.Decode("utf-16le", data)
		}
	}
	data = charset.TrimMark(data)
	if bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	return data
}

// cursor turns rising byte offsets into lines and columns.
type cursor struct {
	data   []byte
	offset int
	pos    Pos
}

func newCursor(file string, data []byte) *cursor {
	return &cursor{data: data, pos: Pos{File: file, Line: 1, Column: 1}}
}

func (c *cursor) at(offset int) Pos {
	for ; c.offset < offset; c.offset++ {
		if b := c.data[c.offset]; b == '\n' {
			c.pos.Line, c.pos.Column = c.pos.Line+1, 1
		} else if utf8.RuneStart(b) {
			c.pos.Column++
		}
	}
	return c.pos
}

// fieldSet adds fields to a map and refuses repeated keys.
type fieldSet map[string]Pos

func (s fieldSet) add(n *Node, f Field, problems *Problems) {
	if first, repeated := s[f.Key]; repeated {
		problems.Add(f.Pos, "the key %q is repeated (first on line %d); remove or rename one", f.Key, first.Line)
		return
	}
	s[f.Key] = f.Pos
	n.Fields = append(n.Fields, f)
}
