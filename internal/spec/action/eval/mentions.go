package eval

import (
	"regexp"
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"github.com/millrace/millrace/internal/spec/yamlnode"
)

var stepOrSecret = regexp.MustCompile(`(?:^|[^.\w])(steps|secrets)(?:\??\.(\w+)|\[\s*["']([^"']+)["']\s*\])`)

// exprMentions is [action.Action.Mentions] for Expr.
func exprMentions(expression *yamlnode.Node) [][]string {
	var m mentions
	if expression.IsTemplate() { // it cannot be parsed until it is filled
		for _, match := range stepOrSecret.FindAllStringSubmatch(expression.Text, -1) {
			m.paths = append(m.paths, []string{match[1], match[2] + match[3]})
		}
	} else if tree, err := parser.Parse(expression.Text); err == nil { // compileExpr reports the error
		ast.Walk(&tree.Node, &m)
	}
	return slices.DeleteFunc(m.paths, func(path []string) bool {
		return path[0] == "$env" || slices.Contains(m.declared, path[0])
	})
}

type mentions struct {
	paths    [][]string
	declared []string // by let
}

func (m *mentions) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		m.paths = append(m.paths, []string{n.Value})
	case *ast.VariableDeclaratorNode:
		m.declared = append(m.declared, n.Name)
	case *ast.MemberNode:
		name, isName := n.Node.(*ast.IdentifierNode)
		if key, isKey := n.Property.(*ast.StringNode); isName && isKey {
			m.paths = append(m.paths, []string{name.Value, key.Value})
		}
	}
}
