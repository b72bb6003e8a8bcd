package compile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// verdicts maps a step to part of the only thing said about it, or to "" if it is sound.
var verdicts = map[string]string{
	`action: expr.eval, params: {expression: limt * 2}`:                           `unknown name "limt" in the expression; did you mean "limit"?`,
	`action: expr.eval, params: {expression: inputs.limt}`:                        `unknown input "limt"`,
	`action: expr.eval, params: {expression: steps.frist.uuid}`:                   `unknown step "frist"`,
	`action: expr.eval, params: {expression: len(data)}`:                          `no parameter "data"`,
	`action: expr.eval, params: {expression: iter.item}`:                          "only in the body of a loop",
	`action: expr.eval, params: {expression: "'steps.txt' + steps?.first.uuid"}`:  "",
	`action: expr.eval, params: {expression: "let x = limit; x + data", data: 1}`: "",
	`action: expr.eval, params: {expression: "${{ inputs.limit }} + limit"}`:      "",

	`action: shell.exec, params: {command: /bin/sh, args: [-ec, "echo ${{ inputs.limit }}"]}`:    "warning: /bin/sh would run the value",
	`action: shell.exec, params: {command: sh, args: [-c, 'echo "$0"', "${{ inputs.limit }}"]}`:  "",
	`action: shell.exec, params: {shell: true, command: "echo ${{ inputs.limit }}"}`:             "may hold no template",
	`action: workflow.log, params: {message: "at most {{ inputs.limit }}"}`:                      "warning: inputs.limit is not filled in",
	`action: workflow.log, params: {message: "at most ${inputs.limit}"}`:                         "a template is written ${{ inputs.limit }}",
	`action: workflow.log, params: {message: "${HOME} {{ .Name }} ${{inputs.limit}}", data: ~/}`: "",
	`action: fs.read, params: {path: ~/notes.txt}`:                                               "warning: only a shell reads",
}

func fileWith(step string) string {
	return "inputs: {limit: {default: 1}}\nsteps:\n- {id: first, action: crypto.uuid}\n- {id: a, " + step + "}\n"
}

func said(l *Loader, text string) yamlnode.Error {
	w, err := l.Parse("f.yaml", []byte(text))
	if err == nil {
		return w.Warnings
	}
	problems, _ := errors.AsType[yamlnode.Error](err)
	return problems
}

func TestWhatIsSaidOnLoading(t *testing.T) {
	l := newLoader(t)
	check := func(text, want string) {
		if got := said(l, text); len(got) != min(len(want), 1) || !strings.Contains(got.Error(), want) {
			t.Errorf("%sgot  %v\nwant %s", text, got, want)
		}
	}
	for step, want := range verdicts {
		check(fileWith(step), want)
	}
	check(fileWith("action: crypto.uuid")+"outputs: {id: steps.a.uuid}", `write "${{ steps.a.uuid }}"`)
}

// FuzzLoad goes through the real actions and on to the graph. Whatever is
// wrong must be found while its line is known.
func FuzzLoad(f *testing.F) {
	for step := range verdicts {
		f.Add(fileWith(step))
	}
	examples, _ := filepath.Glob("../../../examples/*/*.yaml")
	for _, path := range examples {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text))
	}
	l := newLoader(f)
	f.Fuzz(func(t *testing.T, text string) {
		for _, p := range said(l, text) {
			if p.Line == 0 {
				t.Errorf("no line in: %v", p)
			}
		}
	})
}

// Bytes changed at random seldom parse, so this changes values: each in turn, to each kind.
func TestAValueOfTheWrongKindAnywhere(t *testing.T) {
	text, err := os.ReadFile("testdata/everything.yaml")
	if err != nil {
		t.Fatal(err)
	}
	l := newLoader(t)
	if problems := said(l, string(text)); len(problems) > 0 {
		t.Fatal(problems)
	}
	var root *yamlnode.Node
	var visit func(n *yamlnode.Node)
	visit = func(n *yamlnode.Node) {
		original := *n
		for _, wrong := range []any{nil, "", -1, []any{nil}, map[string]any{}, "${{ inputs.n }}"} {
			*n = *yamlnode.FromValue(wrong, n.Pos)
			changed := string(root.AppendJSON(nil))
			for _, p := range said(l, changed) {
				if p.Line == 0 || strings.Contains(p.Message, "%!") {
					t.Errorf("%v in place of the value at %s: %v", wrong, original.Pos, p)
				}
			}
		}
		*n = original
		for _, item := range n.Items {
			visit(item)
		}
		for _, f := range n.Fields {
			visit(f.Value)
		}
	}
	// Step by step, which keeps each file small.
	whole := yamlnode.Parse("everything.yaml", text, new(yamlnode.Problems))
	steps := whole.Get("steps").Items
	for _, step := range steps[1:] {
		root = (*yamlnode.Node)(nil).With("inputs", whole.Get("inputs")).With("steps", &yamlnode.Node{Kind: yamlnode.List, Items: []*yamlnode.Node{steps[0], step}})
		visit(step)
	}
	root = whole.With("steps", &yamlnode.Node{Kind: yamlnode.List, Items: steps[:1]})
	visit(root)
	root = root.With("steps", nil).With("definition", (*yamlnode.Node)(nil).With("steps", root.Get("steps")).With("inputs", yamlnode.FromValue(map[string]any{}, yamlnode.Pos{})))
	visit(root)
}
