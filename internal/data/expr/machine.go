package expr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/millrace/millrace/internal/data/batch"
)

// A machine runs a lowered tree on Expr's virtual machine, for one row at a time.
//
// Our functions hand one another a [batch.Value], so that no digit or kind is lost between them. Each
// call is wrapped in one that makes its result plain, which a consumer that needs no such thing takes off.
type machine struct {
	// varies says that the result depends on the row or the clock.
	varies bool

	config    *conf.Config
	program   *vm.Program
	vm        vm.VM
	variables int

	table *batch.Table
	row   int32
	// failure is the error of one of our own functions, which the machine would reword.
	failure error
}

const (
	plainFunction = " plain"
	// heldPrefix marks a variable that may hold a Value, and whose uses have been patched.
	heldPrefix = " held"
)

func newMachine(root ast.Node) (*machine, error) {
	m := &machine{config: conf.CreateNew()}
	m.define(plainFunction, makePlain)
	walk(&root, func(n *ast.Node) { *n = m.patch(*n) })
	tree := &parser.Tree{Node: unwrapped(root)}
	_, err := checker.Check(tree, m.config)
	if err == nil {
		m.program, err = compiler.Compile(tree, m.config)
	}
	return m, withoutSnippet(err)
}

func (m *machine) run(t *batch.Table, row int32) (batch.Value, error) {
	m.table, m.row, m.failure = t, row, nil
	result, err := m.vm.Run(m.program, nil)
	if err != nil {
		return batch.Value{}, cmp.Or(m.failure, inPlainWords(withoutSnippet(err)))
	}
	return batch.OfAny(result)
}

func withoutSnippet(err error) error {
	placed, ok := errors.AsType[*file.Error](err)
	switch {
	case !ok:
		return err
	case strings.Contains(placed.Message, "from <nil>"):
		return errors.New(placed.Message + optionalAdvice)
	}
	return errors.New(placed.Message)
}

func (m *machine) patch(node ast.Node) ast.Node {
	if f, arguments := asCall(node); f != nil {
		return m.call(f.call, arguments...)
	}
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return m.name(n)
	case *ast.ConstantNode:
		if v, ok := literal(n); ok {
			return m.constant(v)
		}
	case *ast.VariableDeclaratorNode:
		if strings.HasPrefix(n.Name, variablePrefix) {
			return &ast.VariableDeclaratorNode{Name: heldPrefix + n.Name, Value: unwrapped(n.Value), Expr: n.Expr}
		}
	case *ast.PointerNode:
		if n.Name == "acc" {
			return plain(n)
		}
	case *ast.ConditionalNode:
		n.Cond = m.is(n.Cond, batch.True)
	case *ast.BinaryNode:
		if decisive, ok := decisiveTruths[n.Operator]; ok {
			return m.logic(n, decisive)
		}
		if n.Operator == ".." {
			own := *n
			return m.unlessNull(&own, &own.Left, &own.Right)
		}
	case *ast.BuiltinNode:
		own := *n
		own.Arguments = slices.Clone(n.Arguments)
		return m.unlessNull(m.builtin(&own), neededArguments(&own)...)
	case *ast.MemberNode:
		if n.Optional && !n.Method {
			return &ast.ChainNode{Node: n}
		}
	case *ast.CallNode:
		if _, isMethod := n.Callee.(*ast.MemberNode); isMethod {
			return m.method(*n)
		}
	}
	return node
}

func (m *machine) method(n ast.CallNode) ast.Node {
	n.Arguments = slices.Clone(n.Arguments)
	var call ast.Node = &n
	if isOptional(&n) {
		call = &ast.ChainNode{Node: call}
	}
	return m.unlessNull(call, placesOf(n.Arguments)...)
}

func (m *machine) name(n *ast.IdentifierNode) ast.Node {
	m.varies = m.varies || readsRow(n)
	column, isColumn := columnName(n)
	switch {
	case isColumn:
		ref := batch.NewExprRef(column)
		return m.call(func([]batch.Value) (batch.Value, error) {
			values, err := ref.In(m.table, []int32{m.row})
			return values.At(m.row), err
		})
	case n.Value == wholeRow:
		row := new(batch.Row)
		return m.call(func([]batch.Value) (batch.Value, error) {
			m.table.Row(m.row, row)
			return row.Object(), nil
		})
	case strings.HasPrefix(n.Value, variablePrefix):
		return plain(&ast.IdentifierNode{Value: heldPrefix + n.Value})
	}
	return n
}

func (m *machine) builtin(n *ast.BuiltinNode) ast.Node {
	m.varies = m.varies || n.Name == "now"
	if n.Name == "now" && len(n.Arguments) == 0 { // no database keeps nanoseconds
		return m.call(func([]batch.Value) (batch.Value, error) {
			return batch.OfTime(time.Now().Truncate(time.Microsecond)), nil
		})
	}
	if slices.Contains(testsOfItems, n.Name) && len(n.Arguments) == 2 {
		if test, ok := n.Arguments[1].(*ast.PredicateNode); ok {
			test.Node = m.is(test.Node, batch.True)
		}
	}
	if n.Name != "reduce" || len(n.Arguments) < 2 {
		return n
	}
	if step, ok := n.Arguments[1].(*ast.PredicateNode); ok {
		step.Node = unwrapped(step.Node)
	}
	return plain(n)
}

// logic is `let a = left; a is decisive ? decisive : combine(a, right)`.
func (m *machine) logic(n *ast.BinaryNode, decisive batch.Truth) ast.Node {
	m.variables++
	name := fmt.Sprint(heldPrefix, m.variables)
	finish := func(a, b batch.Value) (batch.Value, error) {
		left, _ := truthOf(a) // it has succeeded before
		right, err := truthOf(b)
		return ofTruth(combine(left, right, decisive)), err
	}
	return &ast.VariableDeclaratorNode{Name: name, Value: unwrapped(n.Left), Expr: &ast.ConditionalNode{
		Cond: m.is(&ast.IdentifierNode{Value: name}, decisive),
		Exp1: m.constant(ofTruth(decisive)),
		Exp2: m.call(ofTwo(finish), &ast.IdentifierNode{Value: name}, n.Right),
	}}
}

func (m *machine) is(node ast.Node, want batch.Truth) ast.Node {
	return m.call(func(v []batch.Value) (batch.Value, error) {
		truth, err := truthOf(v[0])
		return batch.OfBool(truth == want), err
	}, node)
}

func (m *machine) constant(v batch.Value) ast.Node {
	return m.call(func([]batch.Value) (batch.Value, error) { return v, nil })
}

func (m *machine) call(f scalar, arguments ...ast.Node) ast.Node {
	name := fmt.Sprint(" call ", len(m.config.Functions))
	m.define(name, boxed(f, len(arguments)))
	call := &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}}
	for _, argument := range arguments {
		call.Arguments = append(call.Arguments, unwrapped(argument))
	}
	return plain(call)
}

func (m *machine) define(name string, f func([]any) (any, error)) {
	m.config.Functions[name] = &builtin.Function{Name: name, Func: func(arguments ...any) (result any, _ error) {
		result, m.failure = f(arguments)
		return result, m.failure
	}}
}
