// Package yamlnode reads YAML 1.2 and JSON into values that remember where they
// were written, and collects the mistakes found in them.
//
// Decoding goes through the methods of [Problems]. Each takes a node that may
// be nil (an absent key), records what is wrong with it and returns a zero
// value, so a caller decodes straight through and reports every mistake at once.
package yamlnode

import (
	"fmt"
	"strings"
)

// Kind is the JSON type of a node.
type Kind uint8

// The kinds of node.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Map
)

// String names the kind as a message would: "a list".
func (k Kind) String() string {
	return [...]string{"nothing", "true or false", "a number", "text", "a list", "a map"}[k]
}

// Pos is a place in a file. Lines and columns count from 1; zero is unknown.
type Pos struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

// String gives file:line:column, leaving out what is unknown.
func (p Pos) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Node is one value. Nodes may be shared, so treat them as read-only.
type Node struct {
	Kind Kind
	// Data marks a value that a template inserted. It is never read as a template.
	Data bool
	Pos  Pos
	// Text is a scalar: the string, "true" or "false", or a number's digits in JSON's grammar.
	Text   string
	Items  []*Node // of a List
	Fields []Field // of a Map, in the order written

	held any // a List or a Map that [Hold] has left as it was, in place of Items or Fields
}

// Field is one entry of a map.
type Field struct {
	Key   string
	Pos   Pos // of the key
	Value *Node
}

// Get returns the value of a key, or nil if n is nil, no map, or lacks the key.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	for i := range n.Fields {
		if n.Fields[i].Key == key {
			return n.Fields[i].Value
		}
	}
	return nil
}

// Keys lists a map's keys in the order written.
func (n *Node) Keys() []string {
	if n == nil {
		return nil
	}
	keys := make([]string, len(n.Fields))
	for i, f := range n.Fields {
		keys[i] = f.Key
	}
	return keys
}

// Absent reports whether n is nil or null.
func (n *Node) Absent() bool { return n == nil || n.Kind == Null }

// Is reports whether n is there and of the given kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// IsTemplate reports whether n is text that holds a ${{ … }} still to be filled.
func (n *Node) IsTemplate() bool {
	return n.Is(String) && !n.Data && strings.Contains(n.Text, "${{")
}

// HasTemplate reports whether n or any value inside it is a template.
func (n *Node) HasTemplate() bool {
	if n == nil {
		return false
	}
	for _, item := range n.Items {
		if item.HasTemplate() {
			return true
		}
	}
	for _, f := range n.Fields {
		if f.Value.HasTemplate() {
			return true
		}
	}
	return n.IsTemplate()
}

// With returns a copy of the map n in which key has the given value; a nil
// value removes the key.
func (n *Node) With(key string, value *Node) *Node {
	out := &Node{Kind: Map}
	found := false
	if n != nil {
		out.Pos, out.Data = n.Pos, n.Data
		for _, f := range n.Fields {
			if f.Key == key {
				f.Value, found = value, true
			}
			if f.Value != nil {
				out.Fields = append(out.Fields, f)
			}
		}
	}
	if !found && value != nil {
		out.Fields = append(out.Fields, Field{Key: key, Pos: value.Pos, Value: value})
	}
	return out
}

// Describe shows the value in a message: a short scalar itself, else its kind.
func (n *Node) Describe() string {
	switch {
	case n == nil:
		return Null.String()
	case n.Kind == String:
		return fmt.Sprintf("%.60q", n.Text)
	case n.Kind == Bool || n.Kind == Number:
		return n.Text
	}
	return n.Kind.String()
}
