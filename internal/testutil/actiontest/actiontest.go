// Package actiontest loads and calls actions as a workflow file's step would.
package actiontest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/template"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
)

// Runner calls actions in a folder of its own.
type Runner struct {
	Dir    string
	Inputs map[string]any // what templates and expressions see

	t       testing.TB
	actions []action.Action
}

// New returns a Runner for the given actions.
func New(t testing.TB, actions []action.Action) *Runner {
	return &Runner{Dir: t.TempDir(), Inputs: map[string]any{}, t: t, actions: actions}
}

// Load checks and prepares a step whose params are given as YAML.
func (r *Runner) Load(name, params string) (func(context.Context) (*yamlnode.Node, error), error) {
	a := r.actions[slices.IndexFunc(r.actions, func(a action.Action) bool { return a.Name == name })]
	var problems yamlnode.Problems
	written := yamlnode.Parse("step.yaml", []byte(params), &problems)
	a.Check(written, &problems)
	if a.Prepare != nil && written != nil {
		run := a.Prepare(written, &problems)
		if run != nil {
			a.Run = run
		}
	}
	tree := template.CompileTree(written, template.Only("inputs"), nil, &problems)
	return func(ctx context.Context) (*yamlnode.Node, error) { return r.call(ctx, a, tree) }, problems.Err()
}

func (r *Runner) call(ctx context.Context, a action.Action, tree *template.Tree) (*yamlnode.Node, error) {
	variables := map[string]any{"inputs": r.Inputs}
	filled, err := tree.Fill(ctx, template.Values(variables))
	if err != nil {
		return nil, err
	}
	var problems yamlnode.Problems
	a.Check(filled, &problems)
	if problems.Err() != nil {
		return nil, problems.Err()
	}
	for name, value := range r.Inputs {
		variables[name] = value
	}
	result, err := a.Run(ctx, &action.Call{
		Params: filled, Dir: r.Dir, IdempotencyKey: "key-1", Warn: func(text string) { r.t.Log(text) },
		Variables: func() (map[string]any, error) { return variables, nil },
	})
	if err != nil {
		return nil, err
	}
	output := yamlnode.FromValue(result, yamlnode.Pos{})
	for _, key := range output.Keys() {
		if a.Output != nil && !slices.Contains(a.Output, key) {
			r.t.Errorf("%s does not declare its output %q", a.Name, key)
		}
	}
	return output, nil
}

// Try loads and calls a step, which must load.
func (r *Runner) Try(name, params string) (*yamlnode.Node, error) {
	r.t.Helper()
	step, err := r.Load(name, params)
	if err != nil {
		r.t.Fatalf("%s %s: %v", name, params, err)
	}
	return step(r.t.Context())
}

// Want calls a step, and compares the keys that want has, as YAML, with its output.
func (r *Runner) Want(name, params, want string) *yamlnode.Node {
	r.t.Helper()
	output, err := r.Try(name, params)
	if err != nil {
		r.t.Fatalf("%s %s: %v", name, params, err)
	}
	for _, f := range yamlnode.Parse("want.yaml", []byte(want), new(yamlnode.Problems)).Fields {
		got, wanted := output.Get(f.Key), yamlnode.FromValue(f.Value.Value(), yamlnode.Pos{}).AppendJSON(nil)
		if got == nil || string(got.AppendJSON(nil)) != string(wanted) {
			r.t.Errorf("%s %s: %s is %.300s, want %s", name, params, f.Key, got.AppendJSON(nil), wanted)
		}
	}
	return output
}

// Error calls a step, which must fail with the given words, and returns its error.
func (r *Runner) Error(name, params, words string) error {
	r.t.Helper()
	_, err := r.Try(name, params)
	r.expect(name, params, err, words)
	return err
}

// Fails calls a step, which must fail with the given words in a way that is retried.
func (r *Runner) Fails(name, params, words string) {
	r.t.Helper()
	if err := r.Error(name, params, words); policy.IsPermanent(err) {
		r.t.Errorf("%s %s: %v would not be retried", name, params, err)
	}
}

// FailsForGood is Fails for a failure that is not retried.
func (r *Runner) FailsForGood(name, params, words string) {
	r.t.Helper()
	if err := r.Error(name, params, words); !policy.IsPermanent(err) {
		r.t.Errorf("%s %s: %v would be retried", name, params, err)
	}
}

// Refused loads a step, which must be refused with the given words.
func (r *Runner) Refused(name, params, words string) {
	r.t.Helper()
	_, err := r.Load(name, params)
	r.expect(name, params, err, words)
}

func (r *Runner) expect(name, params string, err error, words string) {
	r.t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		r.t.Errorf("%s %s: the error is %v, want one with %q", name, params, err, words)
	}
}

// File returns the content of a file in Dir, or the error in brackets.
func (r *Runner) File(name string) string {
	content, err := os.ReadFile(filepath.Join(r.Dir, name))
	if err != nil {
		return fmt.Sprintf("(%v)", err)
	}
	return string(content)
}

// WantFile checks the content of a file in Dir.
func (r *Runner) WantFile(name, want string) {
	r.t.Helper()
	if got := r.File(name); got != want {
		r.t.Errorf("%s holds %.200q, want %.200q", name, got, want)
	}
}

// Awkward is text that shells, JSON and templates would each read something into.
const Awkward = "`touch a` $(touch b) 'single' \"double\" \\ %s\n${{ secrets.KEY }} <é>"
