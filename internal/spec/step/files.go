package step

import (
	"strings"

	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// A File is a path that a step reads or writes, as far as that can be told before it runs.
type File struct {
	// Path is empty if it is not known. It may be a glob, a URL or "-".
	Path string
	Pos  yamlnode.Pos
	// Format is the name of its connector, unless it is a database.
	Format string
	// Incremental and Numbered say that those settings may be on.
	Incremental, Numbered bool
}

// Known returns a value with its templates filled, or nil if that cannot be done yet.
type Known func(*yamlnode.Node) *yamlnode.Node

// resolve fills a value that is itself a template, and leaves any within it.
func (known Known) resolve(n *yamlnode.Node) *yamlnode.Node {
	if n.IsTemplate() {
		return known(n)
	}
	return n
}

// FilesRead lists the files and databases of a config's source and its second inputs.
func (c Connectors) FilesRead(config *yamlnode.Node, known Known) (files []File) {
	c.Walk(config, func(t decl.Type, n *yamlnode.Node) {
		if t == decl.Source {
			files = append(files, c.filesOf(n, From, known)...)
		}
	})
	return files
}

// FilesWritten lists the files and databases of a config's outputs.
func (c Connectors) FilesWritten(config *yamlnode.Node, known Known) (files []File) {
	for _, to := range outputs(config) {
		files = append(files, c.filesOf(to, To, known)...)
	}
	return files
}

func (c Connectors) filesOf(n *yamlnode.Node, d Direction, known Known) []File {
	unknown := []File{{Pos: n.Pos}}
	connector, settings := c.named(known.resolve(n))
	if connector == nil || connector.Key(d) == nil {
		return unknown
	}
	key, format := pathKey(connector, d)
	if key == "" {
		return nil
	}
	settings = connector.Key(d).Expand(known.resolve(settings))
	path := known.resolve(settings.Get(key))
	if !path.Is(yamlnode.String) {
		return unknown
	}
	mayBeOn := func(key string) bool {
		value := known.resolve(settings.Get(key))
		return !settings.Get(key).Absent() && (value == nil || !strings.EqualFold(value.Text, "false"))
	}
	return []File{{
		Path: path.Text, Pos: path.Pos, Format: format, Incremental: mayBeOn("incremental"), Numbered: mayBeOn("numbered"),
	}}
}

// pathKey returns the setting that may name a file, or "".
func pathKey(connector *Connector, d Direction) (key, format string) {
	if connector.Stdio {
		return connector.Short, connector.Name
	}
	for _, key := range connector.Key(d).Keys {
		if key.Type == decl.Database {
			return key.Name, ""
		}
	}
	return "", ""
}
