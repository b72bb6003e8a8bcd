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

import "github.com/millrace/millrace/internal/action"

// Servers is the servers of one settings file. It is safe for concurrent use,
// and a nil *Servers has none.
type Servers struct{}

// Load reads a settings file and starts nothing. A file that does not exist
// names no servers. secret resolves the templates in it, each time a server starts.
func Load(path string, secret func(name string) (string, error)) (*Servers, error) { return nil, nil }

// Names lists the servers.
func (s *Servers) Names() []string { return nil }

// Find returns the action for a name. It returns nil and no error if the name
// does not start with that of a server.
func (s *Servers) Find(name string) (*action.Action, error) { return nil, nil }

// Close ends the servers that are running.
func (s *Servers) Close() error { return nil }
