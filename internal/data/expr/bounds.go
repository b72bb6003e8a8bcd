package expr

import (
	"github.com/expr-lang/expr/ast"

	"github.com/millrace/millrace/internal/data/batch"
)

// Bounds returns the comparisons of a column with a constant that a test begins with,
// joined by and. It reports whether they are all of it.
func (e *Expr) Bounds() (bounds []batch.Bound, isAll bool) {
	root, _ := parse(e.source) // it has succeeded before
	return appendBounds(nil, root)
}

func appendBounds(bounds []batch.Bound, node ast.Node) (_ []batch.Bound, isAll bool) {
	n, isBinary := node.(*ast.BinaryNode)
	if !isBinary {
		return bounds, false
	}
	if n.Operator == "and" || n.Operator == "&&" {
		if bounds, isAll = appendBounds(bounds, n.Left); !isAll {
			return bounds, false
		}
		return appendBounds(bounds, n.Right)
	}
	c, compares := comparisons[n.Operator]
	if !compares || n.Operator == "!=" { // which holds for null
		return bounds, false
	}
	below, same, above := c.results[less] == batch.True, c.results[equal] == batch.True, c.results[greater] == batch.True
	left, right := n.Left, n.Right
	if _, isColumn := columnName(left); !isColumn {
		left, right, below, above = right, left, above, below
	}
	column, isColumn := columnName(left)
	value, isConstant := boundValue(right)
	if !isColumn || !isConstant || value.Kind == batch.Null {
		return bounds, false
	}
	return append(bounds, batch.Bound{Column: column, Value: value, Below: below, Equal: same, Above: above}), true
}

// boundValue reads a literal, a negative one, or date() of one.
func boundValue(node ast.Node) (batch.Value, bool) {
	switch n := node.(type) {
	case *ast.UnaryNode:
		if v, ok := literal(n.Node); ok && v.IsNumber() && n.Operator == "-" {
			negative, err := numberLiteral("-" + v.String())
			return negative, err == nil
		}
	case *ast.BuiltinNode:
		if n.Name == "date" && len(n.Arguments) == 1 {
			text, _ := quoted(n.Arguments[0])
			return batch.ParseISO(text)
		}
	}
	return literal(node)
}
