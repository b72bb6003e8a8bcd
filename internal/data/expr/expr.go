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
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"

	"github.com/millrace/millrace/internal/data/batch"
)

// An Expr is a checked expression.
type Expr struct {
	// Columns lists the columns that it names.
	Columns []string
	// Paths lists the members that it reads of them, as in a.b.
	Paths []string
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

// ErrNotOneCall is for a value of a group that has more to it than its call.
var ErrNotOneCall = errors.New("it must be one call, such as count() or sum(price); " +
	"compute with its result in a later set stage")

var callee = regexp.MustCompile(`^\s*\w+\s*$`)

// IsFunction reports whether an expression can call a function of that name.
func IsFunction(name string) bool { return slices.Contains(functionNames(), name) }

// CompileCall checks text of the form name(argument, …). It gives the name even if an argument is wrong.
func CompileCall(source string) (name string, arguments []*Expr, _ error) {
	name, rest, opened := strings.Cut(source, "(")
	rest, closed := strings.CutSuffix(strings.TrimSpace(rest), ")")
	if strings.TrimSpace(rest) == "*" {
		rest = ""
	}
	if _, err := parseExactly("[" + rest + "]"); !opened || !closed || err != nil || !callee.MatchString(name) {
		return "", nil, ErrNotOneCall
	}
	name = strings.TrimSpace(name)
	for _, text := range splitArguments(rest) {
		argument, err := Compile(text)
		if err != nil {
			return name, nil, err
		}
		arguments = append(arguments, argument)
	}
	return name, arguments, nil
}

// splitArguments takes text that has been parsed.
func splitArguments(source string) (arguments []string) {
	tokens, _ := lexer.Lex(file.NewSource(source))
	characters, start, depth := []rune(source), 0, 0
	for _, token := range tokens {
		switch {
		case token.Is(lexer.Bracket, "(", "[", "{"):
			depth++
		case token.Is(lexer.Bracket):
			depth--
		case token.Is(lexer.Operator, ",") && depth == 0:
			arguments, start = append(arguments, string(characters[start:token.From])), token.To
		}
	}
	if last := string(characters[start:]); strings.TrimSpace(last) != "" {
		arguments = append(arguments, last)
	}
	return arguments
}

// Constant returns the value of an expression that is just a literal.
func (e *Expr) Constant() (batch.Value, bool) {
	root, _ := parse(e.source) // it has succeeded before
	return literal(root)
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
	case *ast.MemberNode:
		if path, ok := pathOf(n); ok {
			e.Paths = append(e.Paths, path)
		}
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

// pathOf spells a column, or a chain of its members.
func pathOf(n ast.Node) (string, bool) {
	member, ok := n.(*ast.MemberNode)
	if !ok {
		return columnName(n)
	}
	owner, isPath := pathOf(member.Node)
	key, isQuoted := quoted(member.Property)
	return owner + "." + key, isPath && isQuoted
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
