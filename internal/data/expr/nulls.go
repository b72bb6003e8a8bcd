package expr

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/expr-lang/expr/ast"
)

// Expr's own functions know no null. They fail in the words of Go, or take it for a zero.

// testsOfItems are the functions whose second argument is a condition, in which null counts as false.
var testsOfItems = []string{"all", "any", "one", "none", "count", "filter", "find", "findLast", "findIndex", "findLastIndex"}

// neededArguments returns those for which a null makes the result null.
func neededArguments(n *ast.BuiltinNode) []*ast.Node {
	switch n.Name {
	case "type":
		return nil
	case "reduce": // it may start from null
		return placesOf(n.Arguments[:1])
	}
	return placesOf(n.Arguments)
}

func placesOf(nodes []ast.Node) (places []*ast.Node) {
	for i := range nodes {
		places = append(places, &nodes[i])
	}
	return places
}

// unlessNull is `let a = argument; a == nil ? nil : call(a)`, for each of some arguments of a call.
// It replaces those, so the call must be a copy: the middle of a < b < c has two parents.
func (m *machine) unlessNull(call ast.Node, arguments ...*ast.Node) ast.Node {
	for _, argument := range slices.Backward(arguments) {
		switch (*argument).(type) {
		case *ast.PredicateNode, *ast.IntegerNode, *ast.StringNode, *ast.ArrayNode, *ast.MapNode:
			continue
		}
		m.variables++
		name := fmt.Sprint(" argument ", m.variables)
		isNull := &ast.BinaryNode{Operator: "==", Left: &ast.IdentifierNode{Value: name}, Right: &ast.NilNode{}}
		call = &ast.VariableDeclaratorNode{Name: name, Value: *argument, Expr: &ast.ConditionalNode{
			Cond: isNull, Exp1: &ast.NilNode{}, Exp2: call,
		}}
		*argument = &ast.IdentifierNode{Value: name}
	}
	return call
}

var metNull = regexp.MustCompile(`^invalid .*<nil>|^interface conversion: .* is nil`)

// inPlainWords rewords the error of a null that no argument shows, as in a list that is sorted.
func inPlainWords(err error) error {
	if !metNull.MatchString(err.Error()) {
		return err
	}
	return errors.New("an item of a list or an index is null where a value is needed; " +
		"give it a default with ??, or leave such items out, as in filter(list, # != nil)")
}
