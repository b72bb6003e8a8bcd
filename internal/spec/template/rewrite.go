package template

import (
	"errors"
	"slices"
	"strconv"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
)

// readsVariable cannot be written in CEL, so it clashes with nothing.
const readsVariable = "@reads"

// rewriter replaces each path in a CEL expression with an index into
// readsVariable. A path thus means the same, fails with the same words and
// costs the same in CEL as it does alone.
type rewriter struct {
	program *program
	check   Checker
	make    ast.ExprFactory
	nextID  int64
	bound   []string // variables of the enclosing macros
	tested  []string // the vars that has() has asked about, which need not be set
	err     error
}

func rewrite(tree *ast.AST, p *program, check Checker) error {
	r := rewriter{program: p, check: check, make: ast.NewExprFactory(), nextID: ast.MaxID(tree)}
	r.visit(tree.Expr())
	return r.err
}

func (r *rewriter) id() int64 {
	r.nextID++
	return r.nextID
}

func (r *rewriter) replace(e ast.Expr, path Path, has bool) {
	path = path.canonical(r.check)
	checked := path
	if path[0] == "vars" && len(path) > 1 {
		if has {
			r.tested = append(r.tested, path[1])
		}
		if slices.Contains(r.tested, path[1]) {
			checked = path[:1]
		}
	}
	if r.err == nil {
		r.err = r.check(checked)
	}
	index := r.make.NewLiteral(r.id(), types.Int(len(r.program.reads)))
	e.SetKindCase(r.make.NewCall(e.ID(), operators.Index, r.make.NewIdent(r.id(), readsVariable), index))
	r.program.reads = append(r.program.reads, read{path: path, has: has})
}

// path returns the path that e spells, or nil.
func (r *rewriter) path(e ast.Expr) Path {
	var parent ast.Expr
	var key string
	switch {
	case e.Kind() == ast.IdentKind && slices.Contains(roots, e.AsIdent()) && !slices.Contains(r.bound, e.AsIdent()):
		return Path{e.AsIdent()}
	case e.Kind() == ast.SelectKind:
		parent = e.AsSelect().Operand()
		key = e.AsSelect().FieldName()
	case isIndexCall(e):
		parent = e.AsCall().Args()[0]
		switch literal := e.AsCall().Args()[1].AsLiteral().(type) {
		case types.String:
			key = string(literal)
		case types.Int:
			key = strconv.FormatInt(int64(literal), 10)
		}
	}
	if key == "" {
		return nil
	}
	if path := r.path(parent); path != nil {
		return append(path, key)
	}
	return nil
}

func isIndexCall(e ast.Expr) bool {
	return e.Kind() == ast.CallKind && e.AsCall().FunctionName() == operators.Index
}

func (r *rewriter) visit(e ast.Expr) {
	if path := r.path(e); path != nil {
		r.replace(e, path, e.Kind() == ast.SelectKind && e.AsSelect().IsTestOnly())
		return
	}
	switch e.Kind() {
	case ast.SelectKind:
		s := e.AsSelect()
		operand := s.Operand()
		computedStep := isIndexCall(operand) && slices.Equal(r.path(operand.AsCall().Args()[0]), Path{"steps"})
		r.visit(operand)
		if computedStep && s.FieldName() == "output" && !s.IsTestOnly() {
			e.SetKindCase(operand)
		}
	case ast.CallKind:
		r.call(e)
	case ast.ListKind:
		for _, item := range e.AsList().Elements() {
			r.visit(item)
		}
	case ast.MapKind:
		r.mapLiteral(e)
	case ast.ComprehensionKind:
		c, outer := e.AsComprehension(), len(r.bound)
		r.program.loops = true
		r.visit(c.IterRange())
		r.visit(c.AccuInit())
		r.bound = append(r.bound, c.IterVar(), c.IterVar2(), c.AccuVar())
		r.visit(c.LoopCondition())
		r.visit(c.LoopStep())
		r.visit(c.Result())
		r.bound = r.bound[:outer]
	default:
	}
}

func (r *rewriter) mapLiteral(e ast.Expr) {
	showing := ""
	for _, entry := range e.AsMap().Entries() {
		r.visit(entry.AsMapEntry().Key())
		r.visit(entry.AsMapEntry().Value())
		if entry.AsMapEntry().Key().Kind() != ast.LiteralKind {
			showing = asSearchable
		}
	}
	r.wrap(e, showing)
}

func (r *rewriter) call(e ast.Expr) {
	call := e.AsCall()
	args := call.Args()
	if call.FunctionName() == "status" && !call.IsMemberFunction() {
		if len(args) == 1 {
			if id, ok := args[0].AsLiteral().(types.String); ok && id != "" {
				r.replace(e, Path{"status", string(id)}, false)
				return
			}
		}
		r.err = errors.New("status takes the id of a step in quotes, as in status('load')")
		return
	}
	if isJSONEncode(call) {
		r.visit(args[0])
		e.SetKindCase(r.make.NewCall(e.ID(), asJSON, args[0]))
		return
	}
	if call.IsMemberFunction() {
		r.visit(call.Target())
	}
	for _, arg := range args {
		r.visit(arg)
	}
	r.showOperands(e)
	if call.FunctionName() == operators.Conditional { // CEL would want both results to have one type
		for _, arg := range args[1:] {
			if arg.AsLiteral() == types.NullValue {
				arg.SetKindCase(r.make.NewCall(arg.ID(), "dyn", r.make.NewLiteral(r.id(), types.NullValue)))
			}
		}
	}
	// Macros build lists with + and a literal, which CEL does in place.
	if _, mixes := arithmetic[call.FunctionName()]; mixes && args[1].Kind() != ast.ListKind {
		e.SetKindCase(r.make.NewCall(e.ID(), "@"+call.FunctionName(), args...))
	}
}
