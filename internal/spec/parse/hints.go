package parse

import (
	"regexp"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// This file knows the habits that people bring from other tools.

var foreignKeys = map[string]string{
	"name": "id", "uses": "action", "with": "params", "if": "condition", "when": "condition",
	"needs": "depends_on", "after": "depends_on", "depends": "depends_on",
}

// respellStep reports the keys that other tools give a step, and returns it as
// it was meant, so that one slip causes one complaint.
func (r *reader) respellStep(n *yamlnode.Node) *yamlnode.Node {
	for _, f := range n.Fields {
		switch ours := foreignKeys[f.Key]; {
		case ours != "" && n.Get(ours) == nil:
			r.Add(f.Pos, "unknown key %q in a step; here it is called %q", f.Key, ours)
			n = n.With(f.Key, nil).With(ours, f.Value)
		case slices.Contains([]string{"run", "command", "script"}, f.Key) &&
			n.Get("action") == nil && n.Get("params") == nil && n.Get("type") == nil:
			r.Add(f.Pos, "unknown key %q in a step; "+
				"to run a command, write action: shell.exec and params: { shell: true, command: … }", f.Key)
			params := yamlnode.FromValue(map[string]any{"command": "true"}, f.Pos)
			n = n.With(f.Key, nil).With("action", yamlnode.FromValue("shell.exec", f.Pos)).With("params", params)
		case f.Key == "retry" && f.Value.Is(yamlnode.Number):
			r.Add(f.Value.Pos, "retry is a map; write retry: { max: %s }", f.Value.Text)
			n = n.With(f.Key, nil)
		}
	}
	return n
}

var (
	almostTemplate = regexp.MustCompile(
		`(?:(?:^|[^$])\{\{|\$\{)\s*((?:inputs|steps|loop|secrets|vars|workflow|rows?)\.[\w.-]+)\s*\}`)
	pathKeys = []string{"path", "src", "dst", "cwd", "save_to", "file", "database"}
)

// warnOfUnfilled warns of text that is used as it stands, though it looks meant to be filled in.
func (r *reader) warnOfUnfilled(keys []string, n *yamlnode.Node) {
	if !n.Is(yamlnode.String) {
		return
	}
	if strings.Contains(n.Text, "{") {
		if match := almostTemplate.FindStringSubmatch(n.Text); match != nil {
			r.Warn(n.Pos, "%s is not filled in here; a template is written ${{ %[1]s }}", match[1])
		}
	}
	if strings.HasPrefix(n.Text, "~/") && len(keys) > 0 && r.holdsPath(keys[len(keys)-1]) {
		r.Warn(n.Pos, `only a shell reads "~" as the home folder, so this names a folder called "~"; write the full path`)
	}
}

func (r *reader) holdsPath(key string) bool {
	connector := r.catalog.Connectors().Find(key)
	return slices.Contains(pathKeys, key) || connector != nil && slices.Contains(pathKeys, connector.Short)
}

// warnOfBarePaths warns of an output that is a path without ${{ }}.
func (r *reader) warnOfBarePaths(outputs *yamlnode.Node) {
	for _, f := range outputs.Fields {
		rest, isPath := strings.CutPrefix(f.Value.Text, "steps.")
		if id, _, _ := strings.Cut(rest, "."); isPath && r.file.Steps.byID[id] != nil && !f.Value.IsTemplate() {
			r.Warn(f.Value.Pos, `the output %q is this very text; for its value, write "${{ %s }}"`, f.Key, f.Value.Text)
		}
	}
}

// checkMaxOutput warns of a limit that a step's output cannot reach. That of a
// call stage can, since it does not pass through the journal.
func (r *reader) checkMaxOutput(limit *yamlnode.Node) {
	var reportedElsewhere yamlnode.Problems
	if reportedElsewhere.Size(limit, "max_output") > backend.MaxPayload {
		r.Warn(limit.Pos, "the output of a step holds at most %d MiB, whatever max_output says; "+
			"leave it out, and pass more than that in a file", backend.MaxPayload>>20)
	}
}
