package expr

import (
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/millrace/millrace/internal/data/batch"
)

// A Vector gives the values of an expression for the rows of a block, in a
// column that is valid until its next call. It gives nil if any row fails: the
// caller then takes the rows one by one, to learn which and why. It is for one
// goroutine.
//
// But for the kernels of plain arithmetic, vectors call the same operators and
// functions as a [Func].
type Vector func(*batch.Block) []batch.Value

// BindVector is [Expr.Bind] for blocks.
func (e *Expr) BindVector(warn func(string)) Vector {
	node, _ := e.tree() // it has succeeded before
	c := closures{warn: warn}
	return c.vector(node)
}

// BindTest is BindVector with the values as true, false or null, as by [Func.Truth].
func (e *Expr) BindTest(warn func(string)) Vector {
	node, _ := e.tree() // it has succeeded before
	n, isBinary := node.(*ast.BinaryNode)
	c := closures{warn: warn}
	values := c.vector(node)
	if isBinary && isComparison(n.Operator) {
		return values
	}
	var out []batch.Value
	return func(b *batch.Block) []batch.Value {
		in := values(b)
		if in == nil {
			return nil
		}
		out = b.Fit(out)
		for _, i := range b.Rows {
			var err error
			if out[i], err = in[i].Truth(); err != nil {
				return nil
			}
		}
		return out
	}
}

// ColumnVector reads a column by name.
func ColumnVector(name string) Vector {
	slots := batch.Cache[int]{Make: func(s *batch.Shape) (int, error) { return s.Find(name) }}
	return func(b *batch.Block) []batch.Value {
		if slot, err := slots.Get(b.Shape); err == nil && slot >= 0 {
			return b.Column(slot)
		}
		return nil
	}
}

// Constant gives the same value for every row.
func Constant(v batch.Value) Vector {
	var out []batch.Value
	return func(b *batch.Block) []batch.Value {
		for len(out) < len(b.Lines) {
			out = append(out, v)
		}
		return out
	}
}

func (c *closures) vector(node ast.Node) Vector {
	if name, ok := columnName(node); ok {
		return ColumnVector(name)
	}
	if v, ok := literal(node); ok {
		return Constant(v)
	}
	switch n := node.(type) {
	case *ast.BinaryNode:
		if operate, _ := operatorFor(n); operate != nil && n.Operator != "in" {
			if test := c.textTest(n); test != nil {
				return test.vector(operate)
			}
			return vectorOperator(operate, kernels[n.Operator], c.vector(n.Left), c.vector(n.Right))
		}
	case *ast.BuiltinNode:
		if digits, ok := fixedDigits(n); ok {
			return vectorRound(c.vector(n.Arguments[0]), digits)
		} else if f, ok := functions[n.Name]; ok {
			return c.vectorCall(f.call, n.Arguments)
		}
	}
	return c.rowByRow(node)
}

// vectorOperator gives operate the rows that the kernel, if there is one, leaves.
func vectorOperator(operate operator, k kernel, left, right Vector) Vector {
	var out []batch.Value
	var quickX, quickY []batch.Quick
	var leftOver []int32
	r := new(batch.Row) // only its shape is looked at
	return func(b *batch.Block) []batch.Value {
		x, y, rows := left(b), right(b), b.Rows
		if x == nil || y == nil {
			return nil
		}
		out, r.Shape = b.Fit(out), b.Shape
		if k != noKernel {
			quickX, quickY = b.Quicks(quickX, x), b.Quicks(quickY, y)
			leftOver = k.apply(out, quickX, quickY, rows, leftOver[:0])
			rows = leftOver
		}
		for _, i := range rows {
			var err error
			if out[i], err = operate(r, x[i], y[i]); err != nil {
				return nil
			}
		}
		return out
	}
}

func (c *closures) vectorCall(f func([]batch.Value) (batch.Value, error), nodes []ast.Node) Vector {
	var out []batch.Value
	arguments, columns, values := make([]Vector, len(nodes)), make([][]batch.Value, len(nodes)), make([]batch.Value, len(nodes))
	for a, node := range nodes {
		arguments[a] = c.vector(node)
	}
	return func(b *batch.Block) []batch.Value {
		for a, argument := range arguments {
			if columns[a] = argument(b); columns[a] == nil {
				return nil
			}
		}
		out = b.Fit(out)
		for _, i := range b.Rows {
			for a, column := range columns {
				values[a] = column[i]
			}
			var err error
			if out[i], err = f(values); err != nil {
				return nil
			}
		}
		return out
	}
}

// rowByRow is for the forms that evaluate a part for some rows only, and for
// those that need the machine. Its rows have only the cells that are named.
func (c *closures) rowByRow(node ast.Node) Vector {
	var named Expr
	usesAll := false
	walk(&node, func(n *ast.Node) {
		_ = named.note(*n) // it has succeeded before
		name, ok := (*n).(*ast.IdentifierNode)
		usesAll = usesAll || ok && name.Value == wholeRow
	})
	needed := batch.Cache[[]int]{Make: func(s *batch.Shape) (slots []int, _ error) {
		for slot := range s.Names {
			if usesAll || slices.ContainsFunc(named.Columns, func(name string) bool { return s.Index(name) == slot }) {
				slots = append(slots, slot)
			}
		}
		return slots, nil
	}}
	var out []batch.Value
	var columns [][]batch.Value
	f, r := c.node(node), new(batch.Row)
	return func(b *batch.Block) []batch.Value {
		slots, _ := needed.Get(b.Shape)
		columns = columns[:0]
		for _, slot := range slots {
			columns = append(columns, b.Column(slot))
		}
		out, r.Shape, r.Values = b.Fit(out), b.Shape, slices.Grow(r.Values[:0], len(b.Shape.Names))[:len(b.Shape.Names)]
		for _, i := range b.Rows {
			for a, slot := range slots {
				r.Values[slot] = columns[a][i]
			}
			var err error
			if out[i], err = f(r); err != nil {
				return nil
			}
		}
		return out
	}
}
