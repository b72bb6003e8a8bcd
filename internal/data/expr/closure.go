package expr

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/expr-lang/expr/ast"

	"github.com/millrace/millrace/internal/data/batch"
)

func compile(node ast.Node, warn func(string)) (Func, error) {
	c := closures{warn: warn}
	f := c.node(node)
	return f, c.err
}

// closures compiles a tree, and keeps the first mistake.
type closures struct {
	err  error
	warn func(string)
}

func (c *closures) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *closures) node(node ast.Node) Func {
	if name, ok := columnName(node); ok {
		return batch.NewColumn(name).Get
	}
	if v, ok := literal(node); ok {
		return func(*batch.Row) (batch.Value, error) { return v, nil }
	}
	switch n := node.(type) {
	case *ast.UnaryNode:
		return c.call(unaryOperators[n.Operator], n.Node)
	case *ast.BinaryNode:
		if f := c.binary(n); f != nil {
			return f
		}
	case *ast.ConditionalNode:
		return c.conditional(n)
	case *ast.SliceNode:
		return c.call(slice, sliceArguments(n)...)
	case *ast.BuiltinNode:
		if f, ok := functions[n.Name]; ok {
			return c.call(f.call, n.Arguments...)
		}
	}
	f, err := onMachine(node)
	c.fail(err)
	return f
}

func literal(node ast.Node) (batch.Value, bool) {
	switch n := node.(type) {
	case *ast.NilNode:
		return batch.Value{}, true
	case *ast.BoolNode:
		return batch.OfBool(n.Value), true
	case *ast.IntegerNode:
		return batch.OfInt(int64(n.Value)), true
	case *ast.FloatNode:
		return batch.OfFloat(n.Value), true
	case *ast.StringNode:
		return batch.OfText(n.Value), true
	}
	return batch.Value{}, false
}

func (c *closures) call(f func([]batch.Value) (batch.Value, error), nodes ...ast.Node) Func {
	values, arguments := make([]batch.Value, len(nodes)), make([]Func, len(nodes))
	for i, node := range nodes {
		var constant bool
		if values[i], constant = literal(node); !constant {
			arguments[i] = c.node(node)
		}
	}
	return func(r *batch.Row) (_ batch.Value, err error) {
		for i, argument := range arguments {
			if argument == nil {
				continue
			}
			if values[i], err = argument(r); err != nil {
				return batch.Value{}, err
			}
		}
		return f(values)
	}
}

func (c *closures) conditional(n *ast.ConditionalNode) Func {
	test, yes, no := c.node(n.Cond), c.node(n.Exp1), c.node(n.Exp2)
	return func(r *batch.Row) (batch.Value, error) {
		switch v, err := test.Truth(r); {
		case err != nil:
			return v, err
		case v.IsTrue():
			return yes(r)
		}
		return no(r)
	}
}

// Truth returns the value for r as true, false or null.
func (f Func) Truth(r *batch.Row) (batch.Value, error) {
	v, err := f(r)
	if err != nil || v.Kind <= batch.Bool {
		return v, err
	}
	return v.Truth()
}

// binary returns nil for what the machine must do.
func (c *closures) binary(n *ast.BinaryNode) Func {
	switch n.Operator {
	case "and", "&&":
		return logic(c.node(n.Left), c.node(n.Right), false)
	case "or", "||":
		return logic(c.node(n.Left), c.node(n.Right), true)
	case "??":
		left, right := c.node(n.Left), c.node(n.Right)
		return func(r *batch.Row) (batch.Value, error) {
			if v, err := left(r); err != nil || v.Kind != batch.Null {
				return v, err
			}
			return right(r)
		}
	case "in":
		if list, ok := n.Right.(*ast.ArrayNode); ok {
			return c.call(func(v []batch.Value) (batch.Value, error) { return isAmong(v[0], v[1:]) }, append([]ast.Node{n.Left}, list.Nodes...)...)
		}
	}
	operate, err := operatorFor(n)
	if c.fail(err); operate == nil {
		return nil
	}
	left, right := c.node(n.Left), c.node(n.Right)
	general := func(r *batch.Row) (batch.Value, error) {
		a, err := left(r)
		if err != nil {
			return a, err
		}
		b, err := right(r)
		if err != nil {
			return b, err
		}
		return operate(r, a, b)
	}
	if test := c.textTest(n); test != nil {
		return test.function(general)
	}
	return general
}

// logic is `or` if decisive is true and `and` if not. Null is "unknown", as in SQL.
func logic(left, right Func, decisive bool) Func {
	return func(r *batch.Row) (batch.Value, error) {
		a, err := left.Truth(r)
		if err != nil || a == batch.OfBool(decisive) {
			return a, err
		}
		b, err := right.Truth(r)
		if err != nil || b == batch.OfBool(decisive) || a.Kind != batch.Null {
			return b, err
		}
		return a, nil
	}
}

// operatorFor returns the operator of n, fitted to its literals, or nil if Expr's own will do.
func operatorFor(n *ast.BinaryNode) (operator, error) {
	operate := operators[n.Operator]
	_, leftIsText := n.Left.(*ast.StringNode)
	text, rightIsText := n.Right.(*ast.StringNode)
	switch {
	case n.Operator == "matches" && rightIsText:
		pattern, err := regexp.Compile(batch.Compose(text.Value))
		if err != nil {
			return nil, err
		}
		return onText(func(s, _ string) bool { return pattern.MatchString(s) }), nil
	case isComparison(n.Operator) && (leftIsText || rightIsText):
		return refusingNumbers(operate), nil
	}
	return operate, nil
}

func isComparison(operator string) bool {
	switch operator {
	case "==", "!=", "<", "<=", ">", ">=":
		return true
	}
	return false
}

// refusingNumbers guards a comparison with text in quotes.
func refusingNumbers(compare operator) operator {
	return func(r *batch.Row, a, b batch.Value) (batch.Value, error) {
		if !a.IsNumber() && !b.IsNumber() {
			return compare(r, a, b)
		}
		if b.IsNumber() {
			a, b = b, a
		}
		message := fmt.Sprintf("the number %s is compared with the text %s; write a number without quotes, test for an empty cell with == nil, or declare the column string under types",
			a.Describe(), b.Describe())
		if r.Shape.Fixed {
			return a, batch.Mistakef("%s", message)
		}
		return a, errors.New(message)
	}
}
