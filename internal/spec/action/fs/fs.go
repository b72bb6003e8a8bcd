// Package fs holds the actions that work on files. Outputs give paths as they
// were written, so that a later step can use them in the same way.
package fs

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/action/internal/params"
	"github.com/millrace/millrace/internal/spec/action/internal/payload"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// Actions returns the fs.* actions.
func Actions() []action.Action {
	path := decl.Key{Name: "path", Type: decl.String, Required: true, Description: "The file or folder."}
	createDirs := decl.Key{Name: "create_dirs", Type: decl.Bool, Description: "Make missing folders."}
	recursive := decl.Key{Name: "recursive", Type: decl.Bool, Description: "Also all that is inside."}
	reading := []decl.Key{
		path,
		{
			Name: "encoding", Type: decl.String, Choices: []string{"text", "base64", "auto"},
			Description: "By default auto: text if it is UTF-8, or else base64.",
		},
		payload.MaxOutput,
	}
	writing := []decl.Key{
		path,
		{Name: "content", Required: true, Description: "Text, or any other value as JSON."},
		{
			Name: "encoding", Type: decl.String, Choices: []string{"text", "base64"},
			Description: "With base64, content is decoded first.",
		},
		createDirs,
		{Name: "mode", Type: decl.String, Description: "Permissions in octal, such as 0600."},
	}
	moving := []decl.Key{
		{Name: "src", Type: decl.String, Required: true, Description: "The file or folder."},
		{Name: "dst", Type: decl.String, Required: true, Description: "Its new path, or for a file a folder to put it in."},
		createDirs,
		{Name: "overwrite", Type: decl.Bool, Description: "With false, fail rather than replace a file; by default true."},
	}
	listing := []decl.Key{
		path, {Name: "pattern", Type: decl.String, Description: "Only names that match, such as *.csv."}, recursive,
	}
	written, moved := []string{"path", "size"}, []string{"src", "dst", "size", "is_dir"}
	define := func(name, description string, parameters []decl.Key, output ...string) action.Action {
		return action.Action{Name: name, Description: description, Params: parameters, Output: output}
	}
	return []action.Action{
		params.Decoded(define("fs.read", "Reads a file.", reading, "path", "content", "encoding", "size"), decode, read),
		params.Decoded(define("fs.write", "Replaces a file in one step.", writing, written...), decode, writer(replace)),
		params.Decoded(define("fs.append", "Adds to the end of a file.", writing, written...), decode, writer(appendTo)),
		params.Decoded(define("fs.copy", "Copies a file or a folder.", moving, moved...), decode, transfer(copyTree, copyNew)),
		params.Decoded(define("fs.move", "Moves a file or a folder.", moving, moved...), decode, transfer(move, moveNew)),
		params.Decoded(define("fs.list", "Lists a folder.", listing, "path", "entries"), decode, list),
		params.Decoded(define("fs.stat", "Describes a file or a folder.",
			[]decl.Key{path}, "path", "size", "modified_at", "is_dir", "permissions"), decode, stat),
		params.Decoded(define("fs.delete", "Deletes a file or a folder.",
			[]decl.Key{path, recursive}, "path", "deleted"), decode, remove),
	}
}

// options holds the parameters that need more checking than their type gives.
type options struct {
	path    string
	pattern string
	mode    fs.FileMode // zero if not given
	limit   int64
}

func decode(n *yamlnode.Node, problems *yamlnode.Problems) options {
	for _, name := range []string{"path", "src", "dst"} {
		// An input left blank must not come to mean the run's whole directory.
		if path := n.Get(name); path.Is(yamlnode.String) && path.Text == "" {
			problems.Add(path.Pos, `%s is empty; name a file or a folder ("." is the current one)`, name)
		}
	}
	o := options{path: problems.String(n.Get("path"), "path"), limit: payload.Limit(n, problems)}
	if pattern := n.Get("pattern"); params.Known(pattern) {
		o.pattern = pattern.Text
		if _, err := path.Match(o.pattern, ""); err != nil {
			problems.Add(pattern.Pos, "%q is not a valid pattern; use *, ? and [a-z], as in *.csv", o.pattern)
		}
	}
	if mode := n.Get("mode"); params.Known(mode) {
		o.mode = decodeMode(mode, problems)
	}
	return o
}

// decodeMode reads octal digits. YAML makes the number 420 of 0o644, so a number
// that is no usual mode in octal digits stands for the bits themselves.
func decodeMode(n *yamlnode.Node, problems *yamlnode.Problems) fs.FileMode {
	base := 8
	number, err := strconv.Atoi(n.Text)
	if n.Kind == yamlnode.Number && err == nil && number <= 0o777 && !slices.Contains([]int{400, 440, 444, 500}, number) {
		base = 10
	}
	bits, err := strconv.ParseUint(strings.TrimPrefix(n.Text, "0o"), base, 9)
	if err != nil || bits&0o400 == 0 {
		problems.Add(n.Pos,
			`mode must be permissions in octal that let the owner read, such as "0644", not %s`, n.Describe())
	}
	return fs.FileMode(bits)
}
