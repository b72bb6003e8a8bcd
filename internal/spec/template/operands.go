package template

import (
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/cost"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types/ref"
)

// These functions cannot be written in CEL. The rewriter puts them around operands.
const (
	asPlain      = "@plain"
	asAlike      = "@alike"
	asSearchable = "@searchable"
)

var showings = map[string]showing{asPlain: plain, asAlike: alike, asSearchable: searchable}

func showingFunctions() (options []cel.EnvOption) {
	same := cel.TypeParamType("T")
	for name, show := range showings {
		binding := cel.UnaryBinding(func(v ref.Val) ref.Val { return show(v) })
		options = append(options, cel.Function(name, cel.Overload(name, []*cel.Type{same}, same, binding)))
	}
	return options
}

// showingIsFree keeps operations that the author did not write from counting toward the limit.
func showingIsFree() cel.ProgramOption {
	var trackers []cost.TrackerOption
	free := new(uint64)
	for name := range showings {
		trackers = append(trackers, cost.OverloadTracker(name, func([]ref.Val, ref.Val) *uint64 { return free }))
	}
	return cel.CostTrackerOptions(trackers...)
}

// takeSpelt lists the functions that pass their arguments on, never look at a number, or deal with a [spelt] themselves.
var takeSpelt = []string{
	operators.Conditional, operators.OptSelect, operators.LogicalAnd, operators.LogicalOr, operators.LogicalNot,
	operators.NotStrictlyFalse, "dyn", "string", "size", "of", "ofNonZeroValue", "or", "orValue", "unwrap",
}

// targetShowings has the methods that compare the items of their list. Any other passes them on.
var targetShowings = map[string]string{
	"sort": asAlike, "distinct": asAlike,
	"hasOnly": asPlain, "hasAny": asPlain, "hasAll": asPlain, "hasExactly": asPlain, "hasValue": asPlain,
}

// argumentShowing names the function that goes around an argument, if any.
func argumentShowing(call ast.CallExpr, place int) string {
	name := call.FunctionName()
	_, isArithmetic := arithmetic[name]
	switch {
	case isArithmetic, slices.Contains(takeSpelt, name), place == 0 && (name == operators.Index || name == operators.OptIndex):
		return ""
	case name == "math.@min", name == "math.@max", name == "@min", name == "@max":
		return asAlike
	}
	return asPlain
}

// showOperands makes a call see numbers in the way that its function needs.
func (r *rewriter) showOperands(e ast.Expr) {
	call := e.AsCall()
	if call.IsMemberFunction() {
		r.wrap(call.Target(), targetShowings[call.FunctionName()])
	}
	for place, argument := range call.Args() {
		r.wrap(argument, argumentShowing(call, place))
	}
}

// wrap turns e into a call of a function on e. It leaves alone a literal, which CEL checks beforehand.
func (r *rewriter) wrap(e ast.Expr, function string) {
	if function == "" || e.Kind() == ast.LiteralKind && function != asAlike {
		return
	}
	inner := r.make.NewUnspecifiedExpr(r.id())
	inner.SetKindCase(e)
	e.SetKindCase(r.make.NewCall(e.ID(), function, inner))
}
