package expr

import (
	"cmp"
	"math"

	"github.com/expr-lang/expr/ast"

	"github.com/millrace/millrace/internal/base/headercase"
	"github.com/millrace/millrace/internal/data/batch"
)

// lower turns each operator, slice, member, method and function that this package defines into a call of
// that definition. Kernels and the machine then have only calls, branches and Expr's own forms to deal with.
func lower(root *ast.Node, warn func(string)) error {
	l := lowering{warn: warn}
	walk(root, func(n *ast.Node) { *n = l.node(*n) })
	return l.err
}

type lowering struct {
	warn func(string)
	err  error
}

func callOf(f *function, arguments ...ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.ConstantNode{Value: f}, Arguments: arguments}
}

// asCall is the reverse of callOf. The function is nil for any other node.
func asCall(node ast.Node) (*function, []ast.Node) {
	call, ok := node.(*ast.CallNode)
	if !ok {
		return nil, nil
	}
	callee, ok := call.Callee.(*ast.ConstantNode)
	if !ok {
		return nil, nil
	}
	f, _ := callee.Value.(*function)
	return f, call.Arguments
}

func (l *lowering) node(node ast.Node) ast.Node {
	switch n := node.(type) {
	case *ast.UnaryNode:
		if n.Operator == "-" {
			return callOf(operators["*"], n.Node, &ast.IntegerNode{Value: -1})
		}
		return callOf(unaryOperators[n.Operator], n.Node)
	case *ast.BinaryNode:
		return l.binary(n)
	case *ast.SliceNode:
		from := cmp.Or[ast.Node](n.From, &ast.IntegerNode{})
		to := cmp.Or[ast.Node](n.To, &ast.IntegerNode{Value: math.MaxInt})
		return callOf(slicing, n.Node, from, to)
	case *ast.BuiltinNode:
		return l.builtin(n)
	case *ast.MemberNode:
		if !n.Method && isCell(n.Node) {
			return callOf(memberAccess(n.Optional), n.Node, n.Property)
		}
	case *ast.CallNode:
		return lowerCall(n)
	}
	return node
}

// isCell reports whether a node is sure to give a [batch.Value]. Expr's own lists may hold what JSON cannot.
func isCell(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.ConditionalNode:
		return isCell(n.Exp1) && isCell(n.Exp2)
	case *ast.BinaryNode:
		_, isLogic := decisiveTruths[n.Operator]
		return isLogic || n.Operator == "??" && isCell(n.Left) && isCell(n.Right)
	}
	f, _ := asCall(node)
	_, isLiteral := literal(node)
	return f != nil || isLiteral || readsRow(node)
}

func readsRow(node ast.Node) bool {
	_, isColumn := columnName(node)
	name, isName := node.(*ast.IdentifierNode)
	return isColumn || isName && name.Value == wholeRow
}

func (l *lowering) binary(n *ast.BinaryNode) ast.Node {
	if c, ok := comparisons[n.Operator]; ok {
		return callOf(l.comparing(c, n), n.Left, n.Right)
	}
	if list, ok := n.Right.(*ast.ArrayNode); ok && n.Operator == "in" {
		return callOf(amongArguments(), append([]ast.Node{n.Left}, list.Nodes...)...)
	}
	if text, ok := quoted(n.Right); ok && n.Operator == "matches" {
		pattern, err := compilePattern(text)
		if err != nil {
			l.err = cmp.Or(l.err, err)
			return n
		}
		return callOf(matching(pattern), n.Left, n.Right)
	}
	if f, ok := operators[n.Operator]; ok {
		return callOf(f, n.Left, n.Right)
	}
	return n
}

func (l *lowering) comparing(c comparison, n *ast.BinaryNode) *function {
	_, leftIsQuoted := quoted(n.Left)
	_, rightIsQuoted := quoted(n.Right)
	c.refusesNumbers = leftIsQuoted || rightIsQuoted
	if column, ok := columnName(n.Left); ok && rightIsQuoted {
		c.nearMiss = nearMiss{column, l.warn}
	}
	if c.refusesNumbers {
		return &function{call: blameQuoted(c.call), loop: c.loop}
	}
	if readsRow(n.Left) && readsRow(n.Right) {
		return &function{call: ofColumns(c.call), loop: c.loop}
	}
	return &function{call: c.call, loop: c.loop}
}

// ofColumns is for a comparison of cells that may be codes, and only look like numbers.
func ofColumns(compare scalar) scalar {
	return func(v []batch.Value) (batch.Value, error) {
		result, err := compare(v)
		return result, batch.UsedAs(batch.Compared, err)
	}
}

func (l *lowering) builtin(n *ast.BuiltinNode) ast.Node {
	if n.Name == "sum" && len(n.Arguments) == 2 {
		return sumByReduce(n.Arguments[0], n.Arguments[1])
	}
	if n.Name == "sum" { // a list in between would make floats of terms with many decimals
		if mapping, ok := n.Arguments[0].(*ast.BuiltinNode); ok && mapping.Name == "map" {
			return sumByReduce(mapping.Arguments[0], mapping.Arguments[1])
		}
	}
	if f, ok := functions[n.Name]; ok {
		call, err := lowerNamed(n.Name, f, n.Arguments)
		l.err = cmp.Or(l.err, err, checkConstantTime(n.Name, call))
		return call
	}
	return n
}

// sumByReduce replaces Expr's sum of a term for each item, which would add floats.
func sumByReduce(list, term ast.Node) ast.Node {
	if predicate, ok := term.(*ast.PredicateNode); ok {
		term = predicate.Node
	}
	step := callOf(&function{call: ofTwo(addTerm)}, &ast.PointerNode{Name: "acc"}, term)
	arguments := []ast.Node{list, &ast.PredicateNode{Node: step}, &ast.IntegerNode{}}
	return &ast.BuiltinNode{Name: "reduce", Arguments: arguments}
}

func lowerCall(n *ast.CallNode) ast.Node {
	switch callee := n.Callee.(type) {
	case *ast.IdentifierNode:
		if callee.Value == headercase.Function {
			return callOf(&function{call: ofTwo(respellHeader)}, n.Arguments...)
		}
	case *ast.MemberNode:
		name, _ := quoted(callee.Property)
		receiver := callee.Node
		if f, arguments := asCall(receiver); f != nil && f.method != "" && name == "String" {
			name, receiver = f.method+".String", arguments[0]
		}
		if m, ok := methods[name]; ok && len(n.Arguments) == m.arguments {
			return callOf(m.function(name, callee.Optional), append([]ast.Node{receiver}, n.Arguments...)...)
		}
	}
	return n
}
