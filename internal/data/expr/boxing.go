package expr

import (
	"github.com/expr-lang/expr/ast"

	"github.com/millrace/millrace/internal/data/batch"
)

// boxed fits a function to the machine. A null result is nil, as Expr's ?? and ?. expect.
func boxed(f scalar, count int) func([]any) (any, error) {
	values := make([]batch.Value, count)
	return func(arguments []any) (_ any, err error) {
		for a, argument := range arguments {
			values[a], err = batch.OfAny(argument)
			if err != nil {
				return nil, err
			}
		}
		v, err := f(values)
		if err != nil || v.Kind == batch.Null {
			return nil, err
		}
		return v, nil
	}
}

func makePlain(arguments []any) (any, error) {
	if v, ok := arguments[0].(batch.Value); ok {
		return v.Any()
	}
	return arguments[0], nil
}

// plain wraps a node that may give a [batch.Value], which Expr's own forms do not know.
func plain(node ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: plainFunction}, Arguments: []ast.Node{node}}
}

// unwrapped undoes plain. It copies what it changes, since a node may have two consumers.
func unwrapped(node ast.Node) ast.Node {
	switch n := node.(type) {
	case *ast.CallNode:
		if callee, ok := n.Callee.(*ast.IdentifierNode); ok && callee.Value == plainFunction {
			return unwrapped(n.Arguments[0])
		}
	case *ast.ConditionalNode:
		return &ast.ConditionalNode{Cond: n.Cond, Exp1: unwrapped(n.Exp1), Exp2: unwrapped(n.Exp2)}
	case *ast.VariableDeclaratorNode:
		return &ast.VariableDeclaratorNode{Name: n.Name, Value: n.Value, Expr: unwrapped(n.Expr)}
	case *ast.BinaryNode:
		if n.Operator == "??" {
			return &ast.BinaryNode{Operator: n.Operator, Left: unwrapped(n.Left), Right: unwrapped(n.Right)}
		}
	}
	return node
}
