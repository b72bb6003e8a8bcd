package expr

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/millrace/millrace/internal/base/headercase"
	"github.com/millrace/millrace/internal/data/batch"
)

// A machine runs a tree on Expr's virtual machine.
type machine struct {
	config    *conf.Config
	vm        vm.VM
	row       *batch.Row
	variables int
	// failure is the error of one of our own functions, which the machine would reword.
	failure error
}

func onMachine(node ast.Node) (Func, error) {
	m := &machine{config: conf.CreateNew()}
	m.config.Functions[headercase.Function] = &builtin.Function{Name: headercase.Function, Func: headercase.Respell}
	var err error
	walk(&node, func(n *ast.Node) { err = cmp.Or(err, m.patch(n)) })
	tree := &parser.Tree{Node: node}
	if err == nil {
		_, err = checker.Check(tree, m.config)
	}
	if err != nil {
		return nil, withoutSnippet(err)
	}
	program, err := compiler.Compile(tree, m.config)
	if err != nil {
		return nil, withoutSnippet(err)
	}
	return func(r *batch.Row) (batch.Value, error) {
		m.row, m.failure = r, nil
		result, err := m.vm.Run(program, nil)
		if err != nil {
			return batch.Value{}, cmp.Or(m.failure, withoutSnippet(err))
		}
		return batch.OfAny(result)
	}, nil
}

func withoutSnippet(err error) error {
	placed, ok := errors.AsType[*file.Error](err)
	switch {
	case !ok:
		return err
	case strings.Contains(placed.Message, "from <nil>"):
		return errors.New(placed.Message + "; write ?. in place of . where a value may be null")
	}
	return errors.New(placed.Message)
}

// patch turns columns, operators and our functions into calls.
func (m *machine) patch(node *ast.Node) error {
	if name, ok := columnName(*node); ok {
		column := batch.NewColumn(name)
		*node = m.call(func([]batch.Value) (batch.Value, error) { return column.Get(m.row) })
	}
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if n.Value == wholeRow {
			*node = m.call(func([]batch.Value) (batch.Value, error) {
				return batch.Value{S: batch.View(m.row.AppendJSON(nil)), Kind: batch.Nested}, nil
			})
		}
	case *ast.UnaryNode:
		*node = m.call(unaryOperators[n.Operator], n.Node)
	case *ast.ConditionalNode:
		n.Cond = m.is(n.Cond, true)
	case *ast.SliceNode:
		*node = m.call(slice, sliceArguments(n)...)
	case *ast.BuiltinNode:
		if f, ok := functions[n.Name]; ok {
			*node = m.call(f.call, n.Arguments...)
		}
	case *ast.BinaryNode:
		operate, err := operatorFor(n)
		switch {
		case err != nil:
			return err
		case operate != nil:
			*node = m.call(func(v []batch.Value) (batch.Value, error) { return operate(m.row, v[0], v[1]) }, n.Left, n.Right)
		case n.Operator == "and" || n.Operator == "&&":
			*node = m.logic(n, false)
		case n.Operator == "or" || n.Operator == "||":
			*node = m.logic(n, true)
		}
	}
	return nil
}

// logic is `let a = left; a is decisive ? decisive : combine(a, right)`.
func (m *machine) logic(n *ast.BinaryNode, decisive bool) ast.Node {
	m.variables++
	name := fmt.Sprint(variablePrefix, m.variables)
	combine := func(v []batch.Value) (batch.Value, error) {
		constant := func(v batch.Value) Func { return func(*batch.Row) (batch.Value, error) { return v, nil } }
		return logic(constant(v[0]), constant(v[1]), decisive)(m.row)
	}
	return &ast.VariableDeclaratorNode{Name: name, Value: n.Left, Expr: &ast.ConditionalNode{
		Cond: m.is(&ast.IdentifierNode{Value: name}, decisive),
		Exp1: m.call(func([]batch.Value) (batch.Value, error) { return batch.OfBool(decisive), nil }),
		Exp2: m.call(combine, &ast.IdentifierNode{Value: name}, n.Right),
	}}
}

func (m *machine) is(node ast.Node, want bool) ast.Node {
	return m.call(func(v []batch.Value) (batch.Value, error) {
		truth, err := v[0].Truth()
		return batch.OfBool(truth == batch.OfBool(want)), err
	}, node)
}

func (m *machine) call(f func([]batch.Value) (batch.Value, error), arguments ...ast.Node) ast.Node {
	name, values := fmt.Sprint(" call ", len(m.config.Functions)), make([]batch.Value, len(arguments))
	apply := func(arguments []any) (_ any, err error) {
		for i, argument := range arguments {
			if values[i], err = batch.OfAny(argument); err != nil {
				return nil, err
			}
		}
		v, err := f(values)
		if err != nil {
			return nil, err
		}
		return v.Any()
	}
	m.config.Functions[name] = &builtin.Function{Name: name, Func: func(arguments ...any) (result any, _ error) {
		result, m.failure = apply(arguments)
		return result, m.failure
	}}
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: arguments}
}
