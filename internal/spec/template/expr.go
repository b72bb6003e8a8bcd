// Package template compiles the ${{ … }} templates and the CEL expressions of
// a workflow file, once, and evaluates them against a [Scope].
//
// Values are those of [yamlnode.Node.Value]: nil, bool, json.Number, string, []any
// and map[string]any.
package template

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// roots are the names with which a path may start.
var roots = []string{
	"inputs", "steps", "loop", "iter", "workflow", "step", "context", "secrets", "error", "row", "rows",
	"response", "output", "cursor", "vars",
}

// Scope returns the value of root.name, or of the whole root if name is empty.
// An expression asks only for what it reads.
type Scope func(root, name string) (any, error)

// Values is the scope that holds the given roots.
func Values(values map[string]any) Scope {
	return func(root, name string) (any, error) {
		value, ok := values[root]
		switch {
		case !ok:
			return nil, Missing("%s is not available here", root)
		case name == "":
			return value, nil
		}
		return Child(value, Path{root}, name)
	}
}

// Checker says why a path cannot be read where an expression stands, or
// returns nil. It is also asked about paths that are then not used.
type Checker func(Path) error

// Only is the checker that accepts any path under the given roots.
func Only(allowed ...string) Checker {
	return func(p Path) error {
		if slices.Contains(allowed, p[0]) {
			return nil
		}
		return fmt.Errorf("%s is not available here; use %s", p[0], strings.Join(allowed, ", "))
	}
}

// Expr is a compiled path or CEL expression, safe for concurrent use.
type Expr struct {
	path Path
	// With a path, cel is the other reading of a hyphen: a.n-1 is a subtraction
	// unless the key "n-1" exists.
	cel *program
}

// CompileExpr compiles a path or, failing that, a CEL expression.
func CompileExpr(text string, check Checker) (*Expr, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil, fmt.Errorf("the expression is empty; write a path such as inputs.name")
	}
	path := parsePath(text)
	if path == nil {
		compiled, err := compileCEL(text, check)
		if err != nil {
			return nil, err
		}
		return &Expr{cel: compiled}, nil
	}
	e := &Expr{path: path.canonical(check)}
	err := check(e.path)
	keys := e.path[1:]
	if e.path[0] == "steps" && len(keys) > 0 {
		keys = keys[1:]
	}
	if slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(key, "-") }) {
		e.cel, _ = compileCEL(text, check) // if that fails, the hyphen is part of a key
	}
	switch {
	case err != nil && e.cel == nil:
		return nil, err
	case err != nil:
		e.path = nil
	}
	return e, nil
}

// Reads lists the paths that the expression reads.
func (e *Expr) Reads() []Path {
	var paths []Path
	if e.path != nil {
		paths = append(paths, e.path)
	}
	if e.cel != nil {
		for _, r := range e.cel.reads {
			paths = append(paths, r.path)
		}
	}
	return paths
}

// Eval returns the expression's value.
func (e *Expr) Eval(ctx context.Context, scope Scope) (any, error) {
	if e.path == nil {
		return e.cel.eval(ctx, scope)
	}
	value, err := e.path.eval(scope)
	if err != nil && e.cel != nil {
		if other, otherErr := e.cel.eval(ctx, scope); otherErr == nil {
			return other, nil
		}
	}
	return value, err
}

// Bool evaluates an expression that must be true or false.
func (e *Expr) Bool(ctx context.Context, scope Scope) (bool, error) {
	value, err := e.Eval(ctx, scope)
	answer, ok := value.(bool)
	if err == nil && !ok {
		err = fmt.Errorf("the condition gave %s, not true or false; compare it with something",
			yamlnode.FromValue(value, yamlnode.Pos{}).Describe())
	}
	return answer, err
}
