package server

import "net/http"

// An Option configures a [Server].
type Option func(*settings)

type settings struct {
	dir, toolPrefix string
	hosts           []string
	metrics         http.Handler
}

// Dir is where the relative paths of the server's runs start. The default is
// the current directory.
func Dir(path string) Option { return func(s *settings) { s.dir = path } }

// Hosts lists the names under which the server is reached, without ports.
// Localhost and IP addresses always pass. Any other name is refused, since a
// web page could have pointed it at this machine.
func Hosts(names ...string) Option {
	return func(s *settings) { s.hosts = append(s.hosts, names...) }
}

// ToolPrefix goes before the name of each MCP tool. "opcode." gives the names
// that OPCODE's clients call.
func ToolPrefix(prefix string) Option { return func(s *settings) { s.toolPrefix = prefix } }

// Metrics serves a handler, such as one from package telemetry, at /metrics.
func Metrics(handler http.Handler) Option { return func(s *settings) { s.metrics = handler } }
