// Package expr evaluates Expr expressions over rows.
//
// The common forms compile to closures that read column slots. Any other part
// of an expression runs on Expr's machine, patched to call the same operators
// and functions, so that the rules for null, text and overflow are the same.
package expr

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/millrace/millrace/internal/base/headercase"
	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/data/batch"
)

// A Func gives the value of an expression for a row. It is for one goroutine.
type Func func(*batch.Row) (batch.Value, error)

// An Expr is a checked expression.
type Expr struct {
	// Columns lists the columns that it names.
	Columns []string
	// Empties lists the columns that it compares with "".
	Empties []string
	// Paired lists the columns that it adds to another or orders against another, which for text is no arithmetic.
	Paired []string

	tree func() (ast.Node, error) // a new one each time, as compiling changes it
}

// Compile checks an expression.
func Compile(source string) (*Expr, error) {
	return newExpr(func() (ast.Node, error) { return parse(source) })
}

// CompileCall checks text of the form name(argument). The argument is nil if there is none.
func CompileCall(source string) (name string, argument *Expr, err error) {
	name, rest, opened := strings.Cut(source, "(")
	rest, closed := strings.CutSuffix(strings.TrimSpace(rest), ")")
	if _, err := parser.Parse("[" + rest + "]"); !opened || !closed || err != nil && rest != "*" {
		return "", nil, errors.New("it must be one call, such as count() or sum(price); compute with its result in a later set stage")
	}
	if rest = strings.TrimSpace(rest); rest != "" && rest != "*" {
		argument, err = Compile(rest)
	}
	return strings.TrimSpace(name), argument, err
}

func newExpr(tree func() (ast.Node, error)) (*Expr, error) {
	node, err := tree()
	if err != nil {
		return nil, err
	}
	e := &Expr{tree: tree}
	walk(&node, func(n *ast.Node) { err = errors.Join(err, e.note(*n)) })
	if err == nil {
		_, err = compile(node, nil)
	}
	return e, err
}

// Column returns the name of a column if that is all there is to the expression.
func (e *Expr) Column() (string, bool) {
	node, _ := e.tree() // it has succeeded before
	return columnName(node)
}

// Bind returns a function for one goroutine. It tells warn, which may be nil, of doubtful cells.
func (e *Expr) Bind(warn func(string)) Func {
	node, _ := e.tree() // both have succeeded before
	f, _ := compile(node, warn)
	return f
}

// Names that start with a space cannot be written by a user.
const (
	columnPrefix   = " column "
	variablePrefix = " let "
	wholeRow       = " row"
)

// parse returns a tree in which each name is marked as a column, a variable or the row.
func parse(source string) (ast.Node, error) {
	if strings.TrimSpace(source) == "" {
		return nil, errors.New("it is empty")
	}
	tree, err := parser.Parse(source)
	if err != nil {
		return nil, explainSyntax(source, err)
	}
	walk(&tree.Node, func(n *ast.Node) {
		switch n := (*n).(type) {
		case *ast.VariableDeclaratorNode:
			rename(&n.Expr, n.Name, variablePrefix+n.Name)
			n.Name = variablePrefix + n.Name
		case *ast.CallNode:
			if callee, ok := n.Callee.(*ast.IdentifierNode); ok && err == nil {
				err = fmt.Errorf("there is no function %s%s", callee.Value, suggestFunction(callee.Value))
			}
		}
	})
	walk(&tree.Node, resolveName)
	walk(&tree.Node, headercase.Patch)
	return tree.Node, err
}

func suggestFunction(name string) string {
	if near := suggest.Nearest(strings.ToLower(name), builtin.Names); near != "" {
		return fmt.Sprintf("; did you mean %s?", near)
	}
	return "; the functions are those of expr-lang.org"
}

func rename(root *ast.Node, from, to string) {
	walk(root, func(n *ast.Node) {
		if name, ok := (*n).(*ast.IdentifierNode); ok && name.Value == from {
			name.Value = to
		}
	})
}

func resolveName(n *ast.Node) {
	switch node := (*n).(type) {
	case *ast.IdentifierNode:
		switch {
		case node.Value == "null":
			*n = &ast.NilNode{}
		case node.Value == "row":
			node.Value = wholeRow
		case !strings.HasPrefix(node.Value, " "): // a < b < c has one node for b, which is met twice
			node.Value = columnPrefix + node.Value
		}
	case *ast.MemberNode:
		owner, _ := node.Node.(*ast.IdentifierNode)
		if name, ok := node.Property.(*ast.StringNode); ok && owner != nil && owner.Value == wholeRow {
			*n = &ast.IdentifierNode{Value: columnPrefix + name.Value}
		}
	}
}

func columnName(n ast.Node) (string, bool) {
	if name, ok := n.(*ast.IdentifierNode); ok {
		return strings.CutPrefix(name.Value, columnPrefix)
	}
	return "", false
}

func (e *Expr) note(n ast.Node) error {
	if name, ok := columnName(n); ok && !slices.Contains(e.Columns, name) {
		e.Columns = append(e.Columns, name)
	}
	switch n := n.(type) {
	case *ast.BinaryNode:
		name, isColumn := columnName(n.Left)
		if text, ok := n.Right.(*ast.StringNode); ok && isColumn && text.Value == "" && (n.Operator == "==" || n.Operator == "!=") {
			e.Empties = append(e.Empties, name)
		}
		if other, ok := columnName(n.Right); ok && isColumn && slices.Contains([]string{"+", "<", "<=", ">", ">="}, n.Operator) {
			e.Paired = append(e.Paired, name, other)
		}
	case *ast.BuiltinNode:
		if f, ok := functions[n.Name]; ok && (len(n.Arguments) < f.least || len(n.Arguments) > f.most) {
			return fmt.Errorf("%s cannot take %d arguments", n.Name, len(n.Arguments))
		}
	}
	return nil
}

var sqlWord = regexp.MustCompile(`Identifier\("(AND|OR|NOT|IN)"\)`)

func explainSyntax(source string, err error) error {
	syntax, ok := errors.AsType[*file.Error](err)
	if !ok {
		return err
	}
	hint := ""
	switch {
	case strings.Contains(syntax.Message, `Operator("=")`):
		hint = "; compare with =="
	case sqlWord.MatchString(syntax.Message):
		hint = "; write and, or, not and in with small letters"
	case strings.Contains(source, "<>"):
		hint = "; write != for <>"
	case strings.Count(source, "(") > strings.Count(source, ")"):
		hint = "; if it holds a comma, put the whole expression in quotes"
	case strings.Contains(syntax.Message, "Identifier("):
		hint = `; write a column with spaces in its name as row["Unit Price"], and text in quotes`
	}
	return fmt.Errorf("%s at character %d%s", syntax.Message, syntax.From+1, hint)
}

type visitor func(*ast.Node)

func (v visitor) Visit(n *ast.Node) { v(n) }

// walk visits each node after its children.
func walk(root *ast.Node, visit func(*ast.Node)) { ast.Walk(root, visitor(visit)) }
