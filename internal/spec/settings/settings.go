// Package settings reads the settings file, which holds what belongs to a machine and not to a workflow.
package settings

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strings"

	"github.com/millrace/millrace/internal/spec/action/mcptools"
	"github.com/millrace/millrace/internal/spec/template"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// Settings is one settings file. It does not change, and is safe for concurrent use.
type Settings struct {
	Vars    Vars
	Servers *mcptools.Servers
	Notify  []Rule
	// ServerURL is where people reach the web pages, or "".
	ServerURL string

	smtp   *template.Tree // nil if there is none
	secret func(name string) (string, error)
}

// Load reads the file at path, which may be empty or lead nowhere. It starts nothing, and asks
// for a secret only when that is used. The mistakes in the file come back as a [yamlnode.Error].
func Load(path string, secret func(name string) (string, error)) (*Settings, error) {
	var problems yamlnode.Problems
	root, err := readFile(path, &problems)
	if err != nil {
		return nil, err
	}
	problems.Map(root, "the settings", "vars", "smtp", "notify", "server_url", "mcp_servers")
	s := &Settings{secret: secret, Vars: readVars(path, root.Get("vars"), &problems)}
	s.readSMTP(root.Get("smtp"), &problems)
	s.readRules(root.Get("notify"), &problems)
	s.readServerURL(root.Get("server_url"), &problems)
	s.Servers, err = mcptools.Read(written(root.Get("mcp_servers"), "mcp_servers", &problems), secret, &problems)
	if err != nil {
		return nil, err
	}
	if err := problems.Err(); err != nil {
		return nil, err
	}
	return s, nil
}

func readFile(path string, problems *yamlnode.Problems) (*yamlnode.Node, error) {
	if path == "" {
		return nil, nil
	}
	data, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("the settings file: %w", err)
	case len(bytes.TrimSpace(data)) == 0:
		return nil, nil
	}
	return written(yamlnode.Parse(path, data, problems), "the settings", problems), nil
}

// written refuses a template in place of a value that is needed on loading.
func written(n *yamlnode.Node, what string, problems *yamlnode.Problems) *yamlnode.Node {
	if n.IsTemplate() {
		problems.Add(n.Pos, "%s cannot be a template; write the value out", what)
		return nil
	}
	return n
}

func (s *Settings) readServerURL(n *yamlnode.Node, problems *yamlnode.Problems) {
	text := problems.String(written(n, "server_url", problems), "server_url")
	if text == "" {
		return
	}
	if u := webAddress(text); u == nil || u.User != nil || strings.ContainsAny(text, "?#") {
		problems.Add(n.Pos, "server_url must be an address such as https://jobs.example.com, with no token or password")
	}
	s.ServerURL = text
}

// webAddress returns nil unless text is an HTTP URL.
func webAddress(text string) *url.URL {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil
	}
	return u
}

// compile compiles a value whose templates may read secrets and vars.
func (s *Settings) compile(n *yamlnode.Node, problems *yamlnode.Problems) *template.Tree {
	check := func(path template.Path) error {
		if path[0] == "vars" && len(path) > 1 {
			return s.Vars.Check(path[1])
		}
		return template.Only("secrets", "vars")(path)
	}
	return template.CompileTree(n, check, nil, problems)
}

// filled fills the templates of a value, and decodes it as it was on loading.
func filled[T any](
	ctx context.Context, s *Settings, tree *template.Tree, decode func(*yamlnode.Node, *yamlnode.Problems) T,
) (value T, err error) {
	n, err := tree.Fill(ctx, func(root, name string) (any, error) {
		switch {
		case root == "vars":
			return s.Vars.Lookup(name)
		case name == "":
			return nil, errors.New("secrets are read one at a time, as in secrets.SMTP")
		}
		return s.secret(name)
	})
	if err != nil {
		return value, err
	}
	var problems yamlnode.Problems
	value = decode(n, &problems)
	return value, problems.Err()
}
