// Package decl declares the keys of workflow files. An action, a connector, a
// format and a stage each describe their keys once, as values of [Key], and the
// parser's checks, the JSON Schema and the MCP catalogue are all made from those.
package decl

import (
	"encoding/json"

	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// Type is what a key holds.
type Type uint8

// The types. Where text is wanted any scalar will do, and text that spells a
// number or a truth value passes for one.
const (
	Any Type = iota
	String
	URL      // text in which a value placed after the start is percent-encoded
	Database // a path, or such a URL
	Code     // an expression, in which a value placed between quotes stays text
	Bool
	Int
	Number
	Duration
	Size  // of bytes
	Names // a list of texts, or one alone
	List
	Map
	Source // a connector and its settings, which package step checks
	PerRow // anything, with templates that are filled for each row
)

// A Key declares one place in a workflow file, and what lies within it.
type Key struct {
	Name        string
	Type        Type
	Description string
	// Required keys must be there. Only an action's parameter of type Any may then be null.
	Required bool
	Choices  []string // if set, the only values allowed
	Literal  bool     // may hold no template
	// Held marks a parameter that its action reads only by [yamlnode.Node.Value], and never
	// changes. Templates then insert lists and maps without a copy, however large they are.
	Held bool
	// Schema, if set, describes the value to editors in place of Type.
	Schema json.RawMessage

	// Keys, if set, are all that a Map may have.
	Keys []Key
	// Short names the one of Keys whose value may stand for the whole map, as in { csv: a.csv }.
	Short string
	// Values is the type of each value of a Map that has no Keys.
	Values Type
}

// NamesOf lists the names of keys.
func NamesOf(keys []Key) []string {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = key.Name
	}
	return names
}

// Expand writes the short form of a value out as a map.
func (k *Key) Expand(n *yamlnode.Node) *yamlnode.Node {
	if k.Short == "" || n == nil || n.Is(yamlnode.Map) {
		return n
	}
	if n.Absent() { // as an unquoted - is; the key's own check has better words for it
		n = &yamlnode.Node{Kind: yamlnode.String, Pos: n.Pos}
	}
	return &yamlnode.Node{Kind: yamlnode.Map, Pos: n.Pos, Fields: []yamlnode.Field{{Key: k.Short, Pos: n.Pos, Value: n}}}
}

// Walk visits a value and the declared values within it.
func (k *Key) Walk(n *yamlnode.Node, visit func(Type, *yamlnode.Node)) {
	if n == nil {
		return
	}
	visit(k.Type, n)
	n = k.Expand(n)
	for i := range k.Keys {
		k.Keys[i].Walk(n.Get(k.Keys[i].Name), visit)
	}
	if k.Values != Any {
		for _, field := range n.Fields {
			visit(k.Values, field.Value)
		}
	}
}
