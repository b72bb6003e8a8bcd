package yamlnode

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/base/plainjson"
)

// jsonParser exists because YAML parsers refuse some JSON, such as surrogate pairs.
type jsonParser struct {
	*cursor
	tokens   *json.Decoder
	problems *Problems
	nodes    int
}

// parseJSON reads data, which is valid JSON.
func parseJSON(file string, data []byte, problems *Problems) *Node {
	p := jsonParser{cursor: newCursor(file, data), tokens: json.NewDecoder(bytes.NewReader(data)), problems: problems}
	p.tokens.UseNumber()
	return p.value(1)
}

func (p *jsonParser) next() (json.Token, Pos) {
	start := int(p.tokens.InputOffset())
	for start < len(p.data) && strings.IndexByte(" \t\r\n,:", p.data[start]) >= 0 {
		start++
	}
	token, _ := p.tokens.Token() // the text is valid
	return token, p.at(start)
}

func (p *jsonParser) value(depth int) *Node {
	token, pos := p.next()
	p.nodes++
	if !withinLimits(pos, depth, p.nodes, p.problems) {
		return nil
	}
	open, nested := token.(json.Delim)
	if !nested {
		n := FromValue(token, pos)
		n.Data = false
		return n
	}
	n, keys := &Node{Kind: List, Pos: pos}, fieldSet{}
	if open == '{' {
		n.Kind = Map
	}
	for p.tokens.More() {
		var f Field
		if n.Kind == Map {
			token, f.Pos = p.next()
			f.Key, _ = token.(string)
		}
		f.Value = p.value(depth + 1)
		if f.Value == nil {
			return nil
		}
		if n.Kind == Map {
			keys.add(n, f, p.problems)
		} else {
			n.Items = append(n.Items, f.Value)
		}
	}
	p.next()
	return n
}

func withinLimits(at Pos, depth, nodes int, problems *Problems) bool {
	switch {
	case depth > MaxDepth:
		problems.Add(at, "nested deeper than the limit of %d levels; flatten it", MaxDepth)
	case nodes > MaxNodes:
		problems.Add(at, "the file holds more than the limit of %d values, counting aliases; split it", MaxNodes)
	default:
		return true
	}
	return false
}

// FromJSON reads JSON text, keeping the order of keys.
func FromJSON(data []byte) (*Node, error) {
	if !json.Valid(data) {
		return nil, json.Unmarshal(data, new(any))
	}
	var problems Problems
	n := parseJSON("", data, &problems)
	return n, problems.Err()
}

// DecodeJSON reads one JSON value into the form that [Node.Value] gives.
func DecodeJSON(data []byte) (any, error) { return plainjson.Decode(data) }

// EncodeJSON is [json.Marshal] without the escaping of <, > and &.
func EncodeJSON(value any) ([]byte, error) { return plainjson.Encode(value) }

// Value returns n as nil, bool, [json.Number], string, []any or map[string]any.
// What [Hold] was given is not copied, and must not be changed.
func (n *Node) Value() any {
	if n == nil {
		return nil
	}
	if n.held != nil {
		return n.held
	}
	switch n.Kind {
	case Bool:
		return n.Text == "true"
	case Number:
		return json.Number(n.Text)
	case String:
		return n.Text
	case List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.Value()
		}
		return items
	case Map:
		fields := make(map[string]any, len(n.Fields))
		for _, f := range n.Fields {
			fields[f.Key] = f.Value.Value()
		}
		return fields
	default:
		return nil
	}
}

// FromValue makes a node, marked as Data and placed at pos, of any value that
// JSON can hold. Keys are sorted. What JSON cannot hold becomes text.
func FromValue(value any, pos Pos) *Node {
	n := &Node{Pos: pos, Data: true}
	switch v := value.(type) {
	case nil:
	case bool:
		n.Kind = Bool
		n.Text = strconv.FormatBool(v)
	case json.Number:
		n.Kind = Number
		n.Text = string(v)
	case string:
		n.Kind, n.Text = String, v
	case []any:
		n.Kind = List
		n.Items = make([]*Node, len(v))
		for i, item := range v {
			n.Items[i] = FromValue(item, pos)
		}
	case map[string]any:
		n.Kind = Map
		n.Fields = make([]Field, 0, len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			n.Fields = append(n.Fields, Field{Key: key, Pos: pos, Value: FromValue(v[key], pos)})
		}
	default:
		if data, err := json.Marshal(v); err == nil {
			if plain, err := DecodeJSON(data); err == nil {
				return FromValue(plain, pos)
			}
		}
		n.Kind = String
		n.Text = fmt.Sprint(v)
	}
	return n
}

// Hold is [FromValue] at no cost, for a value in the form that [Node.Value] gives. The node of
// a list or a map has no Items or Fields, so only Value and AppendJSON show what is in it.
func Hold(value any, pos Pos) *Node {
	switch value.(type) {
	case []any:
		return &Node{Kind: List, Pos: pos, Data: true, held: value}
	case map[string]any:
		return &Node{Kind: Map, Pos: pos, Data: true, held: value}
	}
	return FromValue(value, pos)
}

// MarshalJSON writes n with its keys in order and its numbers' digits.
func (n *Node) MarshalJSON() ([]byte, error) { return n.AppendJSON(nil), nil }

// AppendJSON appends what MarshalJSON writes.
func (n *Node) AppendJSON(out []byte) []byte {
	if n.Absent() {
		return append(out, "null"...)
	}
	if n.held != nil {
		return FromValue(n.held, n.Pos).AppendJSON(out)
	}
	switch n.Kind {
	case String:
		return appendString(out, n.Text)
	case List:
		out = append(out, '[')
		for i, item := range n.Items {
			if i > 0 {
				out = append(out, ',')
			}
			out = item.AppendJSON(out)
		}
		return append(out, ']')
	case Map:
		out = append(out, '{')
		for i, f := range n.Fields {
			if i > 0 {
				out = append(out, ',')
			}
			out = f.Value.AppendJSON(append(appendString(out, f.Key), ':'))
		}
		return append(out, '}')
	default:
		return append(out, n.Text...)
	}
}

func appendString(out []byte, text string) []byte {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return append(append(append(out, '"'), text...), '"')
	}
	quoted, _ := EncodeJSON(text) // a string always encodes
	return append(out, quoted...)
}
