package expr

import (
	"github.com/expr-lang/expr/ast"

	"github.com/millrace/millrace/internal/data/batch"
)

// decisiveTruths has the left operand for which an operator does not look at its right one.
var decisiveTruths = map[string]batch.Truth{"and": batch.False, "&&": batch.False, "or": batch.True, "||": batch.True}

// combine finishes an `and` or `or` whose left operand was not decisive. Null is "unknown", as in SQL.
func combine(left, right, decisive batch.Truth) batch.Truth {
	if left == batch.Unknown && right != decisive {
		return left
	}
	return right
}

func (c *compilation) logic(n *ast.BinaryNode, decisive batch.Truth) kernel {
	left, right := c.compile(n.Left).kernel, c.compile(n.Right).kernel
	return func(t *batch.Table, rows []int32) batch.Vector {
		first := c.asTruths(t, left(t, rows), rows)
		decided, open := t.Split(rows, first, decisive)
		second := c.asTruths(t, right(t, open), open)
		out := t.NewBools()
		for _, i := range decided {
			out.Truths[i] = decisive
		}
		for _, i := range open {
			out.Truths[i] = combine(first.Truths[i], second.Truths[i], decisive)
		}
		return out
	}
}

func (c *compilation) coalesce(n *ast.BinaryNode) kernel {
	left, right := c.compile(n.Left).kernel, c.compile(n.Right).kernel
	return func(t *batch.Table, rows []int32) batch.Vector {
		first := left(t, rows)
		present, absent := t.Split(rows, t.Present(first, rows), batch.True)
		return merge(t, piece{first, present}, piece{right(t, absent), absent})
	}
}

func (c *compilation) conditional(n *ast.ConditionalNode) kernel {
	test, yes, no := c.compile(n.Cond).kernel, c.compile(n.Exp1).kernel, c.compile(n.Exp2).kernel
	return func(t *batch.Table, rows []int32) batch.Vector {
		truths := c.asTruths(t, test(t, rows), rows)
		chosen, others := t.Split(rows, truths, batch.True)
		return merge(t, piece{yes(t, chosen), chosen}, piece{no(t, others), others})
	}
}

func truthOf(v batch.Value) (batch.Truth, error) {
	truth, err := v.Truth()
	if truth.Kind == batch.Null {
		return batch.Unknown, err
	}
	return batch.TruthOf(truth.IsTrue()), nil
}

func ofTruth(truth batch.Truth) batch.Value {
	if truth == batch.Unknown {
		return batch.Value{}
	}
	return batch.OfBool(truth == batch.True)
}

var opposites = [...]batch.Truth{batch.False: batch.True, batch.True: batch.False, batch.Unknown: batch.Unknown}

func not(v batch.Value) (batch.Value, error) {
	truth, err := truthOf(v)
	return ofTruth(opposites[truth]), err
}

func notLoop(t *batch.Table, arguments []batch.Vector, rows []int32) (batch.Vector, []int32) {
	in, ok := arguments[0].(*batch.Bools)
	if !ok {
		return nil, rows
	}
	return negated(t, in, rows), nil
}

func negated(t *batch.Table, in *batch.Bools, rows []int32) *batch.Bools {
	out := t.NewBools()
	for _, i := range rows {
		out.Truths[i] = opposites[in.Truths[i]]
	}
	return out
}
