package step

import (
	"cmp"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// A Connector declares one kind of source and sink. It may lack either.
type Connector struct {
	Name, Description string
	// Short names the key whose value may stand for all the settings.
	Short string

	// Source and Sink get settings that have been checked against their keys, and
	// may still hold mistakes or templates. They record what the keys cannot
	// express, open nothing, and never return nil.
	SourceKeys []decl.Key
	Source     func(*Parser, *yamlnode.Node) pipeline.Source
	SinkKeys   []decl.Key
	Sink       func(*Parser, *yamlnode.Node) pipeline.Sink

	// Stdio says that "-" for the Short key is standard input or output.
	Stdio bool
	// OneColumn says that the sink takes rows of one column only.
	OneColumn bool
	// KeepsCheckpoints says that even a step that completes leaves some where the sink writes.
	KeepsCheckpoints bool
	// SendsKeys says that the sink gives rows keys by which their receiver can drop repeats.
	SendsKeys bool
}

// A Direction tells a source from a sink.
type Direction bool

// The directions.
const (
	From Direction = false
	To   Direction = true
)

// Key declares the connector's settings, or is nil if it does not work in that direction.
func (c *Connector) Key(d Direction) *decl.Key {
	keys, works := c.SourceKeys, c.Source != nil
	if d == To {
		keys, works = c.SinkKeys, c.Sink != nil
	}
	if !works {
		return nil
	}
	return &decl.Key{Name: c.Name, Type: decl.Map, Description: c.Description, Keys: keys, Short: c.Short}
}

// Connectors are those that a file may name.
type Connectors []Connector

// Find returns the connector of a name, or nil.
func (c Connectors) Find(name string) *Connector {
	for i := range c {
		if c[i].Name == name {
			return &c[i]
		}
	}
	return nil
}

// Keys declares the settings of each connector that works in a direction, in order of name.
func (c Connectors) Keys(d Direction) (keys []decl.Key) {
	for i := range c {
		if key := c[i].Key(d); key != nil {
			keys = append(keys, *key)
		}
	}
	slices.SortFunc(keys, func(a, b decl.Key) int { return cmp.Compare(a.Name, b.Name) })
	return keys
}

// named returns the connector that a value such as { csv: a.csv } names, and its settings. It returns nil if there is none.
func (c Connectors) named(n *yamlnode.Node) (*Connector, *yamlnode.Node) {
	for _, name := range n.Keys() {
		if found := c.Find(name); found != nil {
			return found, n.Get(name)
		}
	}
	return nil, nil
}

// isSetting reports whether a name is a key of a file connector, where it is easily put one level too high.
func (c Connectors) isSetting(name string) bool {
	return slices.ContainsFunc(c, func(c Connector) bool {
		return c.Stdio && slices.Contains(decl.NamesOf(slices.Concat(c.SourceKeys, c.SinkKeys)), name)
	})
}

func (p *Parser) source(n *yamlnode.Node, what string) (pipeline.Source, string) {
	c, settings := p.connector(n, From, what)
	if c == nil {
		return nil, ""
	}
	return c.Source(p, settings), c.Name
}

func (p *Parser) sink(n *yamlnode.Node, what string, otherKeys ...string) (pipeline.Sink, string) {
	c, settings := p.connector(n, To, what, otherKeys...)
	if c == nil {
		return nil, ""
	}
	return c.Sink(p, settings), c.Name
}

// connector finds the one connector that n names, and checks its settings.
func (p *Parser) connector(
	n *yamlnode.Node, d Direction, what string, otherKeys ...string,
) (found *Connector, settings *yamlnode.Node) {
	if n == nil || n.IsTemplate() {
		return nil, nil
	}
	connectors, count := p.env.Connectors, 0
	for _, field := range n.Fields {
		if slices.Contains(otherKeys, field.Key) {
			continue
		}
		count++
		switch c := connectors.Find(field.Key); {
		case c == nil && connectors.isSetting(field.Key):
			p.Add(field.Pos, "%s goes inside the connector, as in { csv: { path: a.csv, %[1]s: … } }", field.Key)
		case c == nil:
			p.Unknown(field.Pos, "connector", field.Key, decl.NamesOf(connectors.Keys(d)))
		case c.Key(d) == nil:
			p.Add(field.Pos, "the connector %s cannot be used in %s; choose from %s",
				c.Name, what, strings.Join(decl.NamesOf(connectors.Keys(d)), ", "))
		case found != nil:
			p.Add(field.Pos, "%s names one connector, not %s", what, strings.Join(n.Keys(), " and "))
		default:
			found, settings = c, field.Value
		}
	}
	if count == 0 {
		p.Add(n.Pos, "%s must name a connector, as in { csv: orders.csv }", what)
	}
	if found == nil {
		return nil, nil
	}
	key := found.Key(d)
	if key.Keys == nil {
		key.Check(settings, p.Problems)
	} else {
		key.CheckKeys(settings, p.Problems)
	}
	return found, key.Expand(settings)
}
