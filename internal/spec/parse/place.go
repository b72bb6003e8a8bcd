package parse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/spec/template"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// place is where an expression stands, which decides what it may read.
type place struct {
	*reader
	step    *Step // nil for the workflow's outputs
	testing bool  // the test of a while or until loop, which sees the loop's body
	row     bool  // the params of a call stage
	batch   bool  // those of one that has batch
	cursor  bool  // the config of a step whose source is incremental
	secrets bool  // the value is used, and not stored
}

// fixedKeys lists the keys of the roots whose keys are always the same.
var fixedKeys = map[string][]string{
	"loop":     {"item", "index"},
	"workflow": {"run_id", "name", "dir", "date", "scheduled_at"},
	"step":     {"id", "idempotency_key", "attempt"},
	"error":    {"step", "message"},
}

// check is the [template.Checker] of the place.
func (p place) check(path template.Path) error {
	root := path[0]
	if err := p.available(root); err != nil || len(path) == 1 {
		return err
	}
	name := path[1]
	switch root {
	case "inputs":
		if inputs := p.file.Inputs; !inputs.Accepts(name) && !p.file.Dialect.Forgiving {
			hint := suggest.Tail(name, inputs.Names())
			if hint == "" {
				hint = `; declare it under "inputs"`
			}
			return fmt.Errorf("unknown input %q%s", name, hint)
		}
	case "vars":
		return p.catalog.CheckVar(name)
	case "steps", "status":
		target := p.resolve(name)
		if target == nil {
			return unknownStep{p, name}
		}
		keys := target.outputKeys()
		if root == "steps" && len(path) > 2 && keys != nil && !slices.Contains(keys, path[2]) && !p.file.Dialect.Forgiving {
			return fmt.Errorf("the output of step %q has no key %q%s", name, path[2], suggest.Tail(path[2], keys))
		}
	default:
		if keys := fixedKeys[root]; keys != nil && !slices.Contains(keys, name) {
			return fmt.Errorf("%s has no key %q%s", root, name, suggest.Tail(name, keys))
		}
	}
	return nil
}

func (p place) available(root string) error {
	switch {
	case root == "loop" && !p.testing && !p.inLoop():
		return errors.New("loop.item and loop.index exist only in the body of a loop")
	case root == "step" && p.step == nil:
		return errors.New("step exists only inside a step; the outputs of steps are under steps")
	case root == "error" && (p.step == nil || p.step.top() != p.file.OnError):
		return errors.New("error.step and error.message exist only in the workflow's on_error hook")
	case root == "row" && !p.row:
		return errors.New("row exists only in the params of a call stage; " +
			"a stage's expression names columns without ${{ }}")
	case root == "row" && p.batch:
		return errors.New("with batch, a call has many rows; read the list rows, as in rows.map(r, r.id)")
	case root == "rows" && !p.batch:
		return errors.New("rows exists only in the params of a call stage that has batch, such as batch: 100")
	case root == "cursor" && !p.cursor:
		return errors.New("cursor exists only in the config of a stream step whose source has incremental; " +
			"where that step has ended is steps.ID.cursor")
	case root == "output":
		return errors.New("output exists only in the items of a call stage, written without ${{ }}; " +
			"that of a step is steps.ID.output")
	case root == "response":
		return errors.New("response exists only in the items and next of an http source, written without ${{ }}")
	case root == "secrets" && !p.secrets:
		return errors.New("this value is stored with the run, so it cannot read a secret; " +
			"read it in the params of the step that needs it")
	}
	return nil
}

func (p place) inLoop() bool {
	for s := p.step; s != nil; s = s.list.parent {
		if parent := s.list.parent; parent != nil && parent.Type == Loop {
			return true
		}
	}
	return false
}

// unknownStep works out its suggestion only if it is shown: most are answers to guesses.
type unknownStep struct {
	place
	id string
}

func (e unknownStep) Error() string {
	var known []string
	nested := ""
	e.file.Steps.walk(func(s *Step) {
		if s.ID == e.id {
			nested = s.fullID()
		}
		if e.resolve(s.ID) == s {
			known = append(known, s.ID)
		} else {
			known = append(known, s.fullID())
		}
	})
	if nested != "" {
		return fmt.Sprintf("step %q is nested in another; from here it is steps['%s']", e.id, nested)
	}
	return fmt.Sprintf("unknown step %q%s", e.id, suggest.Tail(e.id, known))
}

// resolve finds a step as a run will: in the loop's body for its test, then
// among the siblings of the step and of those around it, from the inside out.
func (p place) resolve(id string) *Step {
	if p.testing {
		if found := p.step.Lists[0].find(id); found != nil {
			return found
		}
	}
	for s := p.step; s != nil; s = s.list.parent {
		if found := s.list.find(id); found != nil {
			return found
		}
	}
	return p.file.Steps.find(id)
}

func (l *List) find(id string) *Step {
	head, rest, nested := strings.Cut(id, ".")
	s := l.byID[head]
	if s == nil || !nested {
		return s
	}
	for i, inner := range s.Lists {
		name := inner.segment(i)
		if first, _, _ := strings.Cut(rest, "."); s.Type == Loop && strings.HasPrefix(first, "iter_") {
			if _, err := strconv.ParseUint(first[len("iter_"):], 10, 31); err == nil {
				name = first
			}
		}
		if after, ok := strings.CutPrefix(rest, name+"."); ok {
			return inner.find(after)
		}
	}
	return nil
}

// segment is the part of a full id that stands for the ith list of a step.
func (l *List) segment(i int) string {
	switch l.parent.Type {
	case Loop:
		return "iter_0"
	case Parallel:
		return "branch_" + strconv.Itoa(i)
	}
	return l.Name
}

// fullID is the step's id from the top, in the first iteration of any loop.
func (s *Step) fullID() string {
	parent := s.list.parent
	if parent == nil {
		return s.ID
	}
	return parent.fullID() + "." + s.list.segment(slices.Index(parent.Lists, s.list)) + "." + s.ID
}

func (s *Step) top() *List {
	for s.list.parent != nil {
		s = s.list.parent
	}
	return s.list
}

var outputKeys = map[string][]string{
	Stream:    {"read", "written", "rejected", "outputs", "cursor", "files"},
	Condition: {"branch", "output", "skipped"},
	Loop:      {"iterations", "results"},
	Parallel:  {"mode", "branches", "winner", "output"},
	Wait:      {"waited", "signal", "payload"},
	Reasoning: {"choice", "reasoning", "data", "decided_by", "timed_out"},
}

// outputKeys lists the keys that the step's output may have, if they are known.
func (s *Step) outputKeys() []string {
	switch {
	case s.Fallback != "": // the output may be the fallback's
		return nil
	case s.Call != nil:
		return s.Call.Action.Output
	}
	return outputKeys[s.Type]
}

// tree compiles the templates in n.
func (p place) tree(n *yamlnode.Node, mode mode) *template.Tree {
	t := template.CompileTree(n, p.check, func(keys []string, n *yamlnode.Node) template.Mode {
		p.warnOfUnfilled(keys, n)
		if mode == nil {
			return template.Plain
		}
		return mode(keys, n)
	}, p.Problems)
	t.Reads(p.reads)
	return t
}

// expression compiles CEL or a path. A template, a list or a map will do too.
func (p place) expression(n *yamlnode.Node) Value {
	if n.Absent() {
		return nil
	}
	if n.Kind != yamlnode.String || n.IsTemplate() {
		t := p.tree(n, nil)
		return func(ctx context.Context, scope template.Scope) (any, error) {
			filled, err := t.Fill(ctx, scope)
			return filled.Value(), err
		}
	}
	e, err := template.CompileExpr(n.Text, p.check)
	template.Report(p.Problems, n.Pos, err)
	if err != nil {
		return nil
	}
	for _, path := range e.Reads() {
		p.reads(path, n.Pos)
	}
	return func(ctx context.Context, scope template.Scope) (any, error) {
		value, err := e.Eval(ctx, scope)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", n.Pos, err)
		}
		return value, nil
	}
}

// typed compiles an expression whose value must be of one kind.
func (p place) typed(n *yamlnode.Node, what string, kind yamlnode.Kind) Value {
	if n.IsTemplate() {
		if t, err := template.Compile(n.Text, p.check); err == nil && t.Whole() == nil {
			p.Add(n.Pos, "%s is an expression, and text around ${{ }} would make it text; leave the ${{ }} out", what)
		}
	} else if !n.Absent() && n.Kind != yamlnode.String && n.Kind != kind {
		p.Add(n.Pos, "%s must be an expression or %s, not %s", what, kind, n.Describe())
	}
	eval := p.expression(n)
	if eval == nil {
		return nil
	}
	return func(ctx context.Context, scope template.Scope) (any, error) {
		value, err := eval(ctx, scope)
		_, isBool := value.(bool)
		_, isList := value.([]any)
		if err == nil && (kind == yamlnode.Bool && !isBool || kind == yamlnode.List && !isList) {
			err = fmt.Errorf("%s: %s must give %s, but gave %s",
				n.Pos, what, kind, yamlnode.FromValue(value, n.Pos).Describe())
		}
		return value, err
	}
}
