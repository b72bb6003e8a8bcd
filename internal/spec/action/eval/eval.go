// Package eval holds expr.eval and jq.eval. An expression is compiled when its
// file is loaded, and each evaluation has a limit on its cost.
package eval

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"time"

	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/action/internal/params"
	"github.com/millrace/millrace/internal/spec/action/internal/payload"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
)

// maxCost bounds one evaluation: jq's instructions, and in Expr both the items
// that loops visit and the items and bytes that it makes.
const maxCost = 50_000_000

var (
	errCost = fmt.Errorf("the expression is past the cost limit of %d operations; "+
		"simplify it, or use a stream step for large data", maxCost)
	errSize = fmt.Errorf("the result is larger than the limit of %d MiB; use a stream step for large data",
		payload.DefaultLimit>>20)
)

// Actions returns expr.eval and jq.eval.
func Actions() []action.Action {
	define := func(name, language, data string, mentions func(*yamlnode.Node) [][]string) action.Action {
		return action.Action{
			Name: name, Description: "Evaluates an expression in " + language + ".",
			Params: []decl.Key{
				{Name: "expression", Type: decl.String, Required: true, Description: "In " + language + "."},
				{Name: "data", Description: data, Held: true},
			},
			Output: []string{"result"}, Mentions: mentions,
		}
	}
	return []action.Action{
		params.Compiled(define("expr.eval", "Expr", "What the expression sees as data.", exprMentions),
			"expression", compileExpr, evaluating),
		params.Compiled(define("jq.eval", "jq", "The program's input.", nil), "expression", compileJQ, evaluating),
	}
}

func evaluating(evaluate action.Func) action.Func {
	return func(ctx context.Context, call *action.Call) (any, error) {
		value, err := evaluate(ctx, call)
		if err == nil {
			room := budget(payload.DefaultLimit)
			value, err = room.plain(value)
		}
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil:
			return nil, policy.Permanent(err)
		}
		return map[string]any{"result": value}, nil
	}
}

// budget is roughly how many more bytes of JSON a result may take. A value that
// holds itself many times over is cheap to make and huge to write.
type budget int

// plain returns value in a form that JSON can hold.
func (b *budget) plain(value any) (any, error) {
	switch v := value.(type) {
	case nil, bool, int, time.Time:
	case string:
		*b -= budget(len(v))
	case json.Number:
		*b -= budget(len(v))
	case *big.Int:
		*b -= budget(v.BitLen() / 3)
	case time.Duration:
		value = v.String()
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, fmt.Errorf("the result holds %v, which JSON cannot; look for a division by zero", v)
		}
	default:
		return b.collection(reflect.ValueOf(value))
	}
	return value, b.spend()
}

func (b *budget) spend() error {
	*b -= 4
	if *b < 0 {
		return errSize
	}
	return nil
}

func (b *budget) collection(v reflect.Value) (_ any, err error) {
	if err := b.spend(); err != nil {
		return nil, err
	}
	switch v.Kind() {
	case reflect.Slice, reflect.Array:
		items := make([]any, v.Len())
		for i := range items {
			items[i], err = b.plain(v.Index(i).Interface())
			if err != nil {
				return nil, err
			}
		}
		return items, nil
	case reflect.Map:
		fields := make(map[string]any, v.Len())
		entry := v.MapRange()
		for entry.Next() {
			key := fmt.Sprint(entry.Key().Interface()) // groupBy makes keys of any type
			*b -= budget(len(key))
			fields[key], err = b.plain(entry.Value().Interface())
			if err != nil {
				return nil, err
			}
		}
		return fields, nil
	case reflect.Func:
		return nil, fmt.Errorf("the result is a function; call it with ()")
	default:
		return v.Interface(), nil
	}
}
