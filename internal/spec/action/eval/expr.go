package eval

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"github.com/millrace/millrace/internal/base/headercase"
	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// meterName is a variable that no expression can spell.
const meterName = "cost meter"

type exprProgram struct {
	program  *vm.Program
	names    []string // the variables that it reads
	declared []string // by let
}

func compileExpr(n *yamlnode.Node) (action.Func, error) {
	p := &exprProgram{}
	var err error
	p.program, err = expr.Compile(n.Text, expr.Patch(p),
		expr.Function("$charge", charge), expr.Function(headercase.Function, headercase.Respell))
	if err != nil {
		return nil, fmt.Errorf("not a valid Expr expression: %w", oneLine(err))
	}
	p.names = slices.DeleteFunc(p.names, func(name string) bool { return slices.Contains(p.declared, name) })
	return p.evaluate, nil
}

// Visit notes the names that the expression reads, makes each loop pay for
// its items before it starts, and lets header names match in any case.
func (p *exprProgram) Visit(node *ast.Node) {
	headercase.Patch(node)
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if !slices.Contains(p.names, n.Value) {
			p.names = append(p.names, n.Value)
		}
		ast.Patch(node, &ast.IdentifierNode{Value: variable(n.Value)})
	case *ast.VariableDeclaratorNode:
		p.declared = append(p.declared, n.Name)
	case *ast.BuiltinNode:
		if len(n.Arguments) > 0 {
			if _, ok := n.Arguments[min(1, len(n.Arguments)-1)].(*ast.PredicateNode); ok {
				n.Arguments[0] = &ast.CallNode{
					Callee:    &ast.IdentifierNode{Value: "$charge"},
					Arguments: []ast.Node{&ast.IdentifierNode{Value: meterName}, n.Arguments[0]},
				}
			}
		}
	}
}

// variable keeps an input named like one of Expr's functions, such as date or
// count, from being taken for that function.
func variable(name string) string {
	if _, taken := builtin.Index[name]; taken {
		return "the input " + name
	}
	return name
}

type loopMeter struct {
	ctx   context.Context
	spent int
}

func charge(args ...any) (any, error) {
	m, items := args[0].(*loopMeter), reflect.ValueOf(args[1])
	if items.Kind() == reflect.Slice {
		m.spent += items.Len()
	}
	if m.spent > maxCost {
		return nil, errCost
	}
	return args[1], m.ctx.Err()
}

func (p *exprProgram) evaluate(ctx context.Context, call *action.Call) (any, error) {
	env, err := p.environment(call)
	if err != nil {
		return nil, err
	}
	env[meterName] = &loopMeter{ctx: ctx}
	machine := vm.VM{MemoryBudget: maxCost}
	value, err := machine.Run(p.program, env)
	delete(env, meterName) // the result may be $env itself
	if located, ok := errors.AsType[*file.Error](err); ok && located.Message == "memory budget exceeded" {
		return nil, errCost
	}
	return value, oneLine(err)
}

// environment converts only the variables that the expression reads.
func (p *exprProgram) environment(call *action.Call) (map[string]any, error) {
	available := map[string]any{}
	data := call.Params.Get("data")
	isVariable := func(name string) bool { return name != "data" || data == nil }
	if call.Variables != nil && slices.ContainsFunc(p.names, isVariable) {
		variables, err := call.Variables()
		if err != nil {
			return nil, err
		}
		maps.Copy(available, variables)
	}
	if data != nil {
		available["data"] = data.Value()
	}
	names := p.names
	if slices.Contains(names, "$env") {
		names = slices.Collect(maps.Keys(available))
	}
	env := make(map[string]any, len(names)+1)
	for _, name := range names {
		value, found := available[name]
		if !found {
			return nil, fmt.Errorf("unknown name %q in the expression%s",
				name, suggest.Tail(name, slices.Sorted(maps.Keys(available))))
		}
		env[variable(name)], _ = native(value)
	}
	return env, nil
}

// oneLine drops the drawing that Expr puts under its messages.
func oneLine(err error) error {
	located, ok := errors.AsType[*file.Error](err)
	switch {
	case errors.Is(err, errCost):
		return errCost
	case ok:
		return fmt.Errorf("%s (at %d:%d of the expression)", located.Message, located.Line, located.Column+1)
	}
	return err
}
