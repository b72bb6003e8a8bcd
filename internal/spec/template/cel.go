package template

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/interpreter"

	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// Limits on a CEL expression.
const (
	maxExpression = 16 << 10   // characters
	maxCost       = 10_000_000 // CEL's cost units: about one for each operation
	maxValue      = 64 << 20   // bytes of a text, or items of a list, that + may build
)

// environment is built on first use, so a file that has only paths never pays for it.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(append(slices.Concat(arithmeticFunctions(), showingFunctions()),
		jsonFunction(),
		cel.CustomTypeAdapter(adapter{}),
		cel.Variable(readsVariable, cel.DynType),
		cel.EnableIdentifierEscapeSyntax(),
		cel.CrossTypeNumericComparisons(true),
		cel.ParserExpressionSizeLimit(maxExpression),
		cel.ParserRecursionLimit(yamlnode.MaxDepth),
		cel.OptionalTypes(), ext.Strings(), ext.Lists(), ext.Math(), ext.Encoders(),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
	)...)
})

type program struct {
	run   cel.Program
	reads []read
	loops bool
}

// read is a path in an expression, or has() of one.
type read struct {
	path Path
	has  bool
}

func compileCEL(text string, check Checker) (*program, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	parsed, issues := env.Parse(respell(text, check))
	if issues.Err() != nil {
		return nil, syntaxError(text, issues)
	}
	p := &program{}
	if err := rewrite(parsed.NativeRep(), p, check); err != nil {
		return nil, err
	}
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return nil, checkError(env, issues)
	}
	p.run, err = env.Program(checked, cel.CostLimit(maxCost), showingIsFree(), jsonCostsItsLength(), cel.InterruptCheckFrequency(1000))
	return p, err
}

// respelled matches a string literal, to pass over it, steps.a-b, or loop.
var respelled = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\bsteps\.[\w-]+|\.?\bloop\b`)

// respell lets paths be written in CEL as they are outside it. CEL would read
// steps.fetch-a as a subtraction, and reserves the word loop.
func respell(text string, check Checker) string {
	return respelled.ReplaceAllStringFunc(text, func(match string) string {
		if match == "loop" {
			return "iter"
		}
		id, ok := strings.CutPrefix(match, "steps.")
		first, _, hyphen := strings.Cut(id, "-")
		if !ok || hyphen && check(Path{"steps", id}) != nil && check(Path{"steps", first}) == nil {
			return match
		}
		return "steps.`" + id + "`"
	})
}

var wordOperator = regexp.MustCompile(`\b(and|or|not)\b`)

func syntaxError(text string, issues *cel.Issues) error {
	message := strings.TrimPrefix(issues.Errors()[0].Message, "Syntax error: ")
	message, _, _ = strings.Cut(message, " expecting {")
	hint := ""
	switch {
	case strings.Contains(text, "${{"):
		hint = "; write it without ${{ }}"
	case wordOperator.MatchString(text):
		hint = "; CEL writes and, or, not as &&, ||, !"
	case strings.Contains(message, "'="):
		hint = "; compare with =="
	case strings.Contains(message, "<EOF>"):
		hint = "; it ends too early"
	}
	return fmt.Errorf("bad expression %.80q: %s%s", text, message, hint)
}

var undeclared = regexp.MustCompile(`^undeclared reference to '([^']*)'`)

func checkError(env *cel.Env, issues *cel.Issues) error {
	message := issues.Errors()[0].Message
	match := undeclared.FindStringSubmatch(message)
	if match == nil {
		return errors.New("bad expression: " + operatorNames.Replace(message))
	}
	if match[1] == "env" {
		return errors.New(`unknown name "env"; ` +
			`pass the value as an input, or set MILLRACE_SECRET_NAME and read secrets.NAME`)
	}
	known := append(slices.Clone(roots), "status", "has", "all", "exists", "map", "filter")
	known = append(known, slices.Sorted(maps.Keys(env.Functions()))...)
	if near := suggest.Nearest(match[1], known); near != "" {
		return fmt.Errorf("unknown name %q; did you mean %q?", match[1], near)
	}
	return fmt.Errorf("unknown name %q; a value is written like inputs.%s, and text needs quotes", match[1], match[1])
}

var operatorNames = strings.NewReplacer("'_", "'", "_'", "'")

func (p *program) eval(ctx context.Context, scope Scope) (any, error) {
	var (
		result ref.Val
		err    error
	)
	vars := &activation{reads: p.reads, scope: scope}
	if p.loops {
		result, _, err = p.run.ContextEval(ctx, vars)
	} else {
		result, _, err = p.run.Eval(vars)
	}
	if err == nil {
		budget := maxCost
		return fromCEL(result, &budget)
	}
	cancelled, isCancelled := errors.AsType[interpreter.EvalCancelledError](err)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case isCancelled && cancelled.Cause == interpreter.CostLimitExceeded:
		return nil, errTooCostly
	case isTypeMismatch(err):
		return nil, fmt.Errorf("the values' types do not fit the operation (%w); "+
			"convert with int(), double() or string()", err)
	}
	return nil, err
}

// isTypeMismatch reports whether CEL found no overload for the types of the values. It says so only in words.
func isTypeMismatch(err error) bool { return strings.HasPrefix(err.Error(), "no such overload") }

var errTooCostly = fmt.Errorf("the expression passed the limit of %d operations; use a stream step for this much data",
	maxCost)

// activation serves the one variable, which is itself: item i is reads[i].
type activation struct {
	types.Null // the methods of ref.Val, none of which is reached
	reads      []read
	scope      Scope
}

func (a *activation) Parent() cel.Activation { return nil }

func (a *activation) ResolveName(name string) (any, bool) { return a, name == readsVariable }

func (a *activation) Get(index ref.Val) ref.Val {
	i, _ := index.(types.Int)
	var (
		value any
		err   error
	)
	if r := a.reads[i]; r.has {
		value, err = r.path.exists(a.scope)
	} else {
		value, err = r.path.walk(a.scope)
	}
	if err != nil {
		return types.WrapErr(err)
	}
	return adapter{}.NativeToValue(value)
}
