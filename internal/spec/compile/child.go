package compile

import (
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/parse"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
)

// maxGenerations stops a workflow that starts itself without end.
const maxGenerations = 32

// runAction only declares parameters: its steps compile to child nodes.
var runAction = action.Action{
	Name: parse.RunAction, Description: "Runs another workflow, and gives its outputs.",
	Params: []decl.Key{
		{Name: "template_name", Type: decl.String, Description: "The name of a stored workflow."},
		{Name: "version", Type: decl.String, Description: "Its version; by default the latest."},
		{Name: "file", Type: decl.String, Description: "A workflow file, in place of template_name."},
		{Name: "params", Type: decl.Map, Description: "The child's inputs."},
	},
	Prepare: func(params *yamlnode.Node, problems *yamlnode.Problems) action.Func {
		readChild(params, problems)
		return nil
	},
}

// readChild checks which workflow is meant, and returns its version or 0.
func readChild(params *yamlnode.Node, problems *yamlnode.Problems) int {
	file, version := params.Get("file"), params.Get("version")
	switch {
	case file.Absent() == params.Get("template_name").Absent():
		problems.Add(params.Pos, `%s needs either "template_name" or "file"`, parse.RunAction)
	case version.Absent() || version.Text == "" || version.Text == "latest":
	case !file.Absent():
		problems.Add(version.Pos, `only a stored workflow has a version; remove it, or use "template_name"`)
	default:
		digits := *version
		digits.Text = strings.TrimPrefix(version.Text, "v")
		return problems.Count(&digits, "version", 1)
	}
	return 0
}

func (v *view) child() (backend.Child, error) {
	if strings.Count(v.env.Header().ID, core.ChildMark) >= maxGenerations {
		return backend.Child{}, policy.Permanent(fmt.Errorf("child runs are nested more than %d deep; "+
			"does a workflow start itself without end", maxGenerations))
	}
	params, err := v.params(v.env, v.step.Call)
	if err != nil {
		return backend.Child{}, err
	}
	def, err := v.childDefinition(params)
	if err != nil {
		return backend.Child{}, err
	}
	input, err := def.Accept(yamlnode.FromValue(params.Get("params").Value(), params.Pos).AppendJSON(nil))
	if err != nil {
		return backend.Child{}, policy.Permanent(fmt.Errorf("%s: workflow %q: %w", params.Pos, def.Name, err))
	}
	return backend.Child{Definition: def, Input: v.stored(input), Labels: v.loader.varLabelsOf(def)}, nil
}

func (v *view) childDefinition(params *yamlnode.Node) (*backend.Definition, error) {
	var problems yamlnode.Problems
	version := readChild(params, &problems)
	if err := problems.Err(); err != nil {
		return nil, policy.Permanent(err)
	}
	call := action.Call{Params: params, Dir: v.dir(), Fence: v.loader.fence}
	if params.Get("file").Absent() {
		return v.env.Stored(call.String("template_name", ""), version)
	}
	path, err := call.Path(call.String("file", ""))
	if err != nil {
		return nil, err
	}
	w, err := v.loader.Load(path)
	if err != nil {
		return nil, err
	}
	return w.definition, nil
}
