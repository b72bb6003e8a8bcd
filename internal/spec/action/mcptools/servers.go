// Package mcptools makes the tools of MCP servers into actions named
// <server>.<tool>. The servers are listed in a settings file:
//
//	mcp_servers:
//	  github:
//	    command: github-mcp-server
//	    args: [stdio]
//	    env: { GITHUB_TOKEN: "${{ secrets.GITHUB_TOKEN }}" }
//
// A server is started when one of its tools is first looked up, and again if it
// has died.
package mcptools

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/template"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

var (
	validName = regexp.MustCompile(`^[A-Za-z][\w-]*$`)
	reserved  = []string{"assert", "crypto", "expr", "fs", "http", "jq", "shell", "sql", "workflow"}
)

// Servers is the servers of one settings file. It is safe for concurrent use,
// and a nil *Servers has none.
type Servers struct{ byName map[string]*server }

// Read reads the value of mcp_servers, which may be nil, and starts nothing. secret
// resolves the templates in it, each time a server starts.
func Read(listed *yamlnode.Node, secret func(string) (string, error), problems *yamlnode.Problems) (*Servers, error) {
	if !problems.Map(listed, "mcp_servers") {
		return nil, nil
	}
	dir, err := filepath.Abs(".")
	if err != nil {
		return nil, err
	}
	s := &Servers{byName: map[string]*server{}}
	for _, f := range listed.Fields {
		checkName(f, problems)
		decodeCommand(f.Value, dir, problems)
		s.byName[f.Key] = &server{
			name: f.Key, dir: dir, secret: secret, turn: make(chan struct{}, 1),
			settings: template.CompileTree(f.Value, template.Only("secrets"), nil, problems),
		}
	}
	return s, nil
}

func checkName(f yamlnode.Field, problems *yamlnode.Problems) {
	if !validName.MatchString(f.Key) {
		problems.Add(f.Pos, "%q cannot name a server; use letters, digits, - and _", f.Key)
	} else if slices.Contains(reserved, f.Key) {
		problems.Add(f.Pos, "%s.* are built-in actions; give the server another name", f.Key)
	}
}

// Names lists the servers.
func (s *Servers) Names() []string {
	if s == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(s.byName))
}

// Find returns the action for a name. It returns nil and no error if the name
// does not start with that of a server.
func (s *Servers) Find(name string) (*action.Action, error) {
	prefix, tool, dotted := strings.Cut(name, ".")
	if s == nil || !dotted || s.byName[prefix] == nil {
		return nil, nil
	}
	return s.byName[prefix].action(tool)
}

// Close ends the servers that are running.
func (s *Servers) Close() error {
	var all sync.WaitGroup
	for _, name := range s.Names() {
		all.Go(s.byName[name].close)
	}
	all.Wait()
	return nil
}
