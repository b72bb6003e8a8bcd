package parse

import (
	"path/filepath"
	"strings"

	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/parse/inputs"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/template"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// Catalog finds the actions, connectors and vars that a file may use.
type Catalog interface {
	// Find returns an action, or an error that suggests the nearest name.
	Find(name string) (*action.Action, error)
	Connectors() step.Connectors
	// CheckVar says why vars.name cannot be read, if it cannot.
	CheckVar(name string) error
}

// A reader turns the parsed YAML of one file into a [File]. It records each mistake and
// goes on, so that one reading finds them all.
type reader struct {
	*yamlnode.Problems
	file    *File
	catalog Catalog
}

// Read reads a file, native or OPCODE's. The result is of use only if problems.Err() is nil.
func Read(path string, data []byte, catalog Catalog, problems *yamlnode.Problems) *File {
	root := yamlnode.Parse(path, data, problems)
	if root == nil {
		return nil
	}
	if root.Absent() {
		problems.Add(root.Pos, `the file is empty; a workflow needs a list of "steps"`)
		return nil
	}
	if root.Kind != yamlnode.Map {
		problems.Add(root.Pos, `a workflow file is a map with a list of "steps", but this holds %s`, root.Describe())
		return nil
	}
	f := &File{}
	r := &reader{Problems: problems, file: f, catalog: catalog}
	translated := isOPCODE(root)
	if translated {
		root = r.translateOPCODE(root)
		f.Dialect = opcodeDialect
	}
	r.header(path, root)
	r.structure(root)
	f.Walk(r.bind)
	if translated {
		f.Walk(finishOPCODE)
	}
	if outputs := root.Get("outputs"); r.Map(r.constant(outputs, "outputs"), "outputs") {
		r.warnOfBarePaths(outputs)
		f.Outputs = place{reader: r}.tree(outputs, nil)
	}
	r.order(f.Steps)
	r.order(f.OnComplete)
	r.order(f.OnError)
	return f
}

func (r *reader) header(path string, root *yamlnode.Node) {
	f := r.file
	r.Map(root, "the workflow", decl.NamesOf(fileKeys)...)
	f.Name = r.String(r.constant(root.Get("name"), "name"), "name")
	if f.Name == "" {
		f.Name = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	}
	f.Description = r.String(root.Get("description"), "description")
	if r.Map(root.Get("metadata"), "metadata") {
		f.Metadata = root.Get("metadata")
	}
	f.Inputs = inputs.Declare(r.constant(root.Get("inputs"), "inputs"), r.Problems)
	if schema := r.constant(root.Get("input_schema"), "input_schema"); !schema.Absent() {
		if !root.Get("inputs").Absent() {
			r.Add(schema.Pos, `"inputs" and "input_schema" both describe the inputs; keep one`)
		}
		f.Inputs = inputs.Compile(schema, r.Problems)
	}
	f.Timeout = r.Duration(r.constant(root.Get("timeout"), "timeout"), "timeout")
	onTimeout := r.constant(root.Get("on_timeout"), "on_timeout")
	f.OnTimeout = r.Choice(onTimeout, "on_timeout", timeoutActions...)
	if f.OnTimeout != "" && root.Get("timeout").Absent() {
		r.Warn(onTimeout.Pos, `on_timeout has no effect without "timeout"`)
	}
}

// structure reads the steps as far as is possible without knowing all their ids.
func (r *reader) structure(root *yamlnode.Node) {
	f := r.file
	f.Steps = r.list(r.Require(root, "the workflow", "steps"), "steps", nil, false)
	hook := func(name string) *List {
		l := &List{byID: map[string]*Step{}}
		n := r.constant(root.Get(name), name)
		if !r.Map(n, name+", which is one step,") {
			return l
		}
		if n.Get("id") == nil {
			n = n.With("id", yamlnode.FromValue(name, n.Pos))
		}
		r.add(l, n)
		if s := l.Steps[0]; f.Steps.byID[s.ID] != nil {
			r.Add(s.Pos, "a step and a hook are both called %q; give each its own id", s.ID)
		}
		return l
	}
	f.OnComplete = hook("on_complete")
	f.OnError = hook("on_error")
}

// constant returns n, or nil if it is a template, which it reports: the value
// shapes the graph, and so is needed before the run starts.
func (r *reader) constant(n *yamlnode.Node, what string) *yamlnode.Node {
	if n.IsTemplate() {
		r.Add(n.Pos, "%s cannot be a template; write the value itself", what)
		return nil
	}
	return n
}

// mode is how [template.CompileTree] is told about each value.
type mode = func(keys []string, n *yamlnode.Node) template.Mode
