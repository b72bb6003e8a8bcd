// Package expr evaluates Expr expressions over tables.
//
// Each operator and function has one definition, on single values. An expression compiles to
// kernels, whose loops deal with the usual rows and leave any other to that definition. What has
// no kernel runs on Expr's machine, patched to call the same definitions, so that the rules for
// null, text and numbers are the same everywhere.
package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
)

// An Expr is a checked expression.
type Expr struct {
	// Columns lists the columns that it names.
	Columns []string
	// UsesRow says that it may reach others too.
	UsesRow bool
	// Empties lists the columns that it compares with "".
	Empties []string
	// Paired lists the columns that it adds to another or orders against another, which for text is no arithmetic.
	Paired []string
	// Calculates says that it has an operator that gives a number.
	Calculates bool

	source string // parsed again for each use, as compiling changes a tree
}

// Compile checks an expression.
func Compile(source string) (*Expr, error) {
	root, err := parse(source)
	if err != nil {
		return nil, err
	}
	e := &Expr{source: source}
	walk(&root, func(n *ast.Node) { err = errors.Join(err, e.note(*n)) })
	if err == nil {
		_, err = newEvaluator(root, nil)
	}
	return e, err
}

var errNotOneCall = errors.New("it must be one call, such as count() or sum(price); " +
	"compute with its result in a later set stage")

// CompileCall checks text of the form name(argument). The argument is nil if there is none.
func CompileCall(source string) (name string, argument *Expr, err error) {
	name, rest, opened := strings.Cut(source, "(")
	rest, closed := strings.CutSuffix(strings.TrimSpace(rest), ")")
	rest = strings.TrimSpace(rest)
	if rest == "*" {
		rest = ""
	}
	_, err = parseExactly("[" + rest + "]")
	if !opened || !closed || err != nil {
		return "", nil, errNotOneCall
	}
	if rest != "" {
		argument, err = Compile(rest)
	}
	return strings.TrimSpace(name), argument, err
}

// Column returns the name of a column if that is all there is to the expression.
func (e *Expr) Column() (string, bool) {
	root, _ := parse(e.source) // it has succeeded before
	return columnName(root)
}

// Bind returns an evaluator for one goroutine. It tells warn, which may be nil, of doubtful cells.
func (e *Expr) Bind(warn func(string)) *Evaluator {
	root, _ := parse(e.source) // both have succeeded before
	v, _ := newEvaluator(root, warn)
	return v
}

func (e *Expr) note(n ast.Node) error {
	if name, ok := columnName(n); ok && !slices.Contains(e.Columns, name) {
		e.Columns = append(e.Columns, name)
	}
	switch n := n.(type) {
	case *ast.IdentifierNode:
		e.UsesRow = e.UsesRow || n.Value == wholeRow
	case *ast.BinaryNode:
		e.Calculates = e.Calculates || slices.Contains([]string{"+", "-", "*", "%"}, n.Operator)
		e.noteOperands(n)
	case *ast.BuiltinNode:
		if f, ok := functions[n.Name]; ok && (len(n.Arguments) < f.least || len(n.Arguments) > f.most) {
			return fmt.Errorf("%s cannot take %d arguments", n.Name, len(n.Arguments))
		}
	}
	return nil
}

func (e *Expr) noteOperands(n *ast.BinaryNode) {
	name, isColumn := columnName(n.Left)
	if !isColumn {
		return
	}
	switch n.Operator {
	case "==", "!=":
		if text, ok := quoted(n.Right); ok && text == "" {
			e.Empties = append(e.Empties, name)
		}
	case "+", "<", "<=", ">", ">=":
		if other, ok := columnName(n.Right); ok {
			e.Paired = append(e.Paired, name, other)
		}
	}
}
