package expr

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/file"

	"github.com/millrace/millrace/internal/base/headercase"
	"github.com/millrace/millrace/internal/base/suggest"
)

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
	root, err := parseExactly(source)
	if err != nil {
		return nil, explainSyntax(source, err)
	}
	walk(&root, markFunction)
	walk(&root, func(n *ast.Node) {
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
	walk(&root, resolveName)
	walk(&root, unchain)
	walk(&root, headercase.Patch)
	return root, err
}

// markFunction makes a call of a function that Expr lacks look like one of its own, so that the name is no column.
func markFunction(n *ast.Node) {
	call, ok := (*n).(*ast.CallNode)
	if !ok {
		return
	}
	if callee, ok := call.Callee.(*ast.IdentifierNode); ok && functions[callee.Value] != nil {
		*n = &ast.BuiltinNode{Name: callee.Value, Arguments: call.Arguments}
	}
}

func functionNames() []string {
	names := slices.AppendSeq(slices.Clone(builtin.Names), maps.Keys(functions))
	slices.Sort(names)
	return slices.Compact(names)
}

// namesInSQL has the functions that other tools know by a name too unlike ours to be guessed.
var namesInSQL = map[string]string{
	"date_trunc": `trunc_date(t, "month")`,
	"strftime":   `format_date(t, "%Y-%m")`,
	"strptime":   `date(text, "%d.%m.%Y")`,
	"coalesce":   "a ?? b",
	"substr":     "text[0:3]",
	"substring":  "text[0:3]",
}

func suggestFunction(name string) string {
	name = strings.ToLower(name)
	if form, ok := namesInSQL[name]; ok {
		return "; write it as in " + form
	}
	near := suggest.Nearest(name, functionNames())
	if near != "" {
		return fmt.Sprintf("; did you mean %s?", near)
	}
	return "; the functions are " + strings.Join(functionNames(), ", ")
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
		if name, ok := quoted(node.Property); ok && owner != nil && owner.Value == wholeRow {
			*n = &ast.IdentifierNode{Value: columnPrefix + name}
		}
	}
}

// unchain makes each step after a ?. optional by itself, so that a step needs no knowledge of its chain.
func unchain(n *ast.Node) {
	switch node := (*n).(type) {
	case *ast.ChainNode:
		*n = node.Node
	case *ast.MemberNode:
		node.Optional = node.Optional || isOptional(node.Node)
	}
}

func isOptional(n ast.Node) bool {
	if call, ok := n.(*ast.CallNode); ok {
		n = call.Callee
	}
	member, ok := n.(*ast.MemberNode)
	return ok && member.Optional
}

func columnName(n ast.Node) (string, bool) {
	if name, ok := n.(*ast.IdentifierNode); ok {
		return strings.CutPrefix(name.Value, columnPrefix)
	}
	return "", false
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
	case strings.Contains(syntax.Message, "invalid char escape"):
		hint = "; double the backslash, or put the text in backticks, as in `\\d+`"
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
