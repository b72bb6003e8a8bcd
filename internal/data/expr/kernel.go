package expr

import (
	"cmp"

	"github.com/expr-lang/expr/ast"

	"github.com/millrace/millrace/internal/data/batch"
)

// A kernel gives the values of one node of an expression at some rows.
type kernel func(t *batch.Table, rows []int32) batch.Vector

// A compilation makes the kernels of an evaluator, and keeps the first mistake.
type compilation struct {
	*Evaluator
	shared map[columnCall]*repeat
	err    error
}

// An operand is a compiled node.
type operand struct {
	kernel   kernel
	constant *batch.Constant // if it is one
}

func constant(v batch.Value) operand {
	vector := &batch.Constant{Value: v}
	return operand{func(*batch.Table, []int32) batch.Vector { return vector }, vector}
}

func (c *compilation) compile(node ast.Node) operand {
	if name, ok := columnName(node); ok {
		return operand{kernel: c.column(name)}
	}
	if v, ok := literal(node); ok {
		return constant(v)
	}
	if f, arguments := asCall(node); f != nil {
		return c.sharedCall(f, arguments)
	}
	switch n := node.(type) {
	case *ast.ConditionalNode:
		return operand{kernel: c.conditional(n)}
	case *ast.BinaryNode:
		if decisive, ok := decisiveTruths[n.Operator]; ok {
			return operand{kernel: c.logic(n, decisive)}
		}
		if n.Operator == "??" {
			return operand{kernel: c.coalesce(n)}
		}
	}
	return c.onMachine(node)
}

func (c *compilation) column(name string) kernel {
	ref := batch.NewExprRef(name)
	return func(t *batch.Table, rows []int32) batch.Vector {
		column, err := ref.In(t, rows)
		if err == nil {
			return column
		}
		out := t.NewValues() // rows of another shape may have the column
		for n, i := range rows {
			column, err := ref.In(t, rows[n:n+1])
			out.Items[i] = c.orNull(t, i, column.At(i), err)
		}
		return out
	}
}

func (c *compilation) onMachine(node ast.Node) operand {
	m, err := newMachine(node)
	if err != nil {
		c.err = cmp.Or(c.err, err)
		return constant(batch.Value{})
	}
	if !m.varies {
		v, err := m.run(nil, 0)
		if err == nil {
			return constant(v)
		}
	}
	return operand{kernel: func(t *batch.Table, rows []int32) batch.Vector {
		out := t.NewValues()
		for _, i := range rows {
			v, err := m.run(t, i)
			out.Items[i] = c.orNull(t, i, v, err)
		}
		return out
	}}
}

// A call is the kernel of a function.
type call struct {
	*Evaluator
	*function
	arguments []kernel
	vectors   []batch.Vector
	values    []batch.Value
}

func (c *compilation) call(f *function, nodes []ast.Node) operand {
	k := &call{Evaluator: c.Evaluator, function: f, vectors: make([]batch.Vector, len(nodes))}
	var constants []batch.Value
	for _, node := range nodes {
		argument := c.compile(node)
		k.arguments = append(k.arguments, argument.kernel)
		if argument.constant != nil {
			constants = append(constants, argument.constant.Value)
		}
	}
	if len(constants) == len(nodes) {
		v, err := f.call(constants)
		if err == nil { // an error belongs to the rows that get this far
			return constant(v)
		}
	}
	k.values = make([]batch.Value, len(nodes))
	return operand{kernel: k.run}
}

func (k *call) run(t *batch.Table, rows []int32) batch.Vector {
	for a, argument := range k.arguments {
		k.vectors[a] = argument(t, rows)
	}
	if k.loop == nil || len(rows) == 0 {
		return k.oneByOne(t, rows)
	}
	out, rest := k.loop(t, k.vectors, rows)
	switch {
	case out == nil:
		return k.oneByOne(t, rows)
	case len(rest) == 0:
		return out
	}
	others := k.oneByOne(t, rest)
	if absorb(out, others, rest) {
		return out
	}
	for _, i := range rows {
		if len(rest) > 0 && rest[0] == i {
			rest = rest[1:]
		} else {
			others.Items[i] = out.At(i)
		}
	}
	return others
}

func (k *call) oneByOne(t *batch.Table, rows []int32) *batch.Values {
	out := t.NewValues()
	for _, i := range rows {
		for a, vector := range k.vectors {
			k.values[a] = vector.At(i)
		}
		v, err := k.call(k.values)
		out.Items[i] = k.orNull(t, i, v, err)
	}
	return out
}
