package compile

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/millrace/millrace/internal/spec/parse"
	"github.com/millrace/millrace/internal/spec/template"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/workflow"
)

// An Intent is a run that has yet to start or to go on.
type Intent struct {
	Inputs map[string]any
	Dir    string
	At     time.Time
	// Resumed is the run so far, or nil.
	Resumed *workflow.Status
}

// Missing finds the secrets and input files that a run would lack. What it may yet get, or may not need, is a warning.
func (w *Workflow) Missing(ctx context.Context, intent Intent) *yamlnode.Problems {
	f := &forecast{Workflow: w, Intent: intent}
	for _, read := range w.File.SecretReads {
		f.checkSecret(ctx, read)
	}
	w.File.Walk(func(s *parse.Step) {
		f.checkFiles(ctx, s)
		f.checkMail(ctx, s)
	})
	f.checkReceivers(ctx)
	return &f.problems
}

// A forecast is what can be told of a run before it goes.
type forecast struct {
	*Workflow
	Intent
	problems yamlnode.Problems
}

// errNotYet is no [template.MissingError], for which an expression may have a default.
var errNotYet = errors.New("only the run will tell")

// lookup is a [template.Scope].
func (f *forecast) lookup(root, name string) (any, error) {
	known := map[string]any{
		"name": f.File.Name, "dir": filepath.Dir(f.Path),
		"scheduled_at": f.At.Format(time.RFC3339), "date": f.At.Format(time.DateOnly),
	}
	_, isGiven := f.Inputs[name]
	switch {
	case root == "vars":
		return f.loader.settings.Vars.Lookup(name)
	case root == "workflow" && known[name] != nil:
		return known[name], nil
	case root == "inputs" && (isGiven || !f.File.Dialect.Forgiving):
		return template.Values(map[string]any{root: f.Inputs})(root, name)
	}
	return nil, errNotYet
}

// fill returns nil if it cannot.
func fill(ctx context.Context, n *yamlnode.Node, scope template.Scope) *yamlnode.Node {
	var problems yamlnode.Problems
	tree := template.CompileTree(n, func(template.Path) error { return nil }, nil, &problems)
	filled, err := tree.Fill(ctx, scope)
	if err != nil || problems.Err() != nil {
		return nil
	}
	return filled
}

// A chance is whether a step will run.
type chance uint8

const (
	never chance = iota
	maybe
	surely
)

func (f *forecast) chanceOf(ctx context.Context, s *parse.Step) chance {
	if s == nil {
		return surely
	}
	parent, list := s.Parent()
	own := surely
	if list == f.File.OnError || len(s.Covers()) > 0 {
		own = maybe
	}
	if parent == nil && f.hasFinished(s) {
		return never
	}
	if s.Guard != nil {
		own = min(own, chanceIf(s.Guard(ctx, f.lookup)))
	}
	return min(own, f.chanceOfList(ctx, parent, list), f.chanceOf(ctx, parent))
}

func (f *forecast) hasFinished(s *parse.Step) bool {
	if f.Resumed == nil {
		return false
	}
	state := f.Resumed.Step(s.ID).State
	return state == workflow.Completed || state == workflow.Skipped
}

// chanceOfList is that of a list, given that its step runs.
func (f *forecast) chanceOfList(ctx context.Context, parent *parse.Step, list *parse.List) chance {
	switch {
	case parent == nil:
		return surely
	case f.Resumed != nil && f.Resumed.Step(parent.ID).State != workflow.Pending: // it may be past some of its steps
		return maybe
	case parent.Subject == nil || parent.Mode == "until":
		return surely
	}
	value, err := parent.Subject(ctx, f.lookup)
	if items, isList := value.([]any); isList && parent.Type == parse.Loop {
		return chanceIf(len(items) > 0, err)
	}
	if parent.Type == parse.Loop {
		return chanceIf(value, err)
	}
	isNamed := func(l *parse.List) bool { return !l.Default && l.Name == template.Text(value) }
	return chanceIf(isNamed(list) || list.Default && !slices.ContainsFunc(parent.Lists, isNamed), err)
}

func chanceIf(test any, err error) chance {
	switch {
	case err != nil:
		return maybe
	case test == true:
		return surely
	}
	return never
}

func (f *forecast) checkSecret(ctx context.Context, read parse.SecretRead) {
	if f.chanceOf(ctx, read.Step) == never {
		return
	}
	// The inputs may choose among the secrets of one template.
	var isUsed bool
	scope := func(root, name string) (any, error) {
		if root != "secrets" || name == "" {
			return f.lookup(root, name)
		}
		isUsed = isUsed || name == read.Name
		value, _ := f.loader.secret(name) // each has its own turn to be reported
		return value, nil
	}
	if around := read.Template(); around != nil && fill(ctx, around, scope) != nil && !isUsed {
		return
	}
	if _, err := f.loader.secret(read.Name); err != nil {
		f.problems.Add(read.Pos, "%v", f.loader.masker.Error(err))
	}
}
