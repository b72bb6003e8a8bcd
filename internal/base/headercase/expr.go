package headercase

import (
	"maps"

	"github.com/expr-lang/expr/ast"
)

// Function is the name by which a patched expression calls [Respell]. No user can write it.
const Function = " respell header"

// Patch changes an Expr node that looks a name up in x.headers, so that it
// looks in Respell(x, name).headers.
func Patch(node *ast.Node) {
	var headers, name ast.Node
	switch n := (*node).(type) {
	case *ast.MemberNode:
		headers, name = n.Node, n.Property
	case *ast.BinaryNode:
		if n.Operator == "in" {
			headers, name = n.Right, n.Left
		}
	case *ast.BuiltinNode:
		if n.Name == "get" && len(n.Arguments) == 2 {
			headers, name = n.Arguments[0], n.Arguments[1]
		}
	}
	if chain, ok := headers.(*ast.ChainNode); ok {
		headers = chain.Node
	}
	member, ok := headers.(*ast.MemberNode)
	if !ok {
		return
	}
	if key, ok := member.Property.(*ast.StringNode); ok && key.Value == Key {
		member.Node = &ast.CallNode{Callee: &ast.IdentifierNode{Value: Function}, Arguments: []ast.Node{member.Node, name}}
	}
}

// Respell takes a value and a name. If the value is a response that has the
// header in another case, it returns one that has it under that name.
func Respell(arguments ...any) (any, error) {
	headers, _ := Of(arguments[0])
	name, _ := arguments[1].(string)
	spelling := Spelling(headers, name)
	if spelling == name {
		return arguments[0], nil
	}
	respelled := maps.Clone(headers)
	respelled[name] = headers[spelling]
	return map[string]any{Key: respelled}, nil
}
