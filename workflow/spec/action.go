package spec

import (
	"bytes"
	"cmp"
	"context"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/base/jsontype"
	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
)

var validName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)

// An ActionOption configures an [Action], a [Source] or a [Sink].
type ActionOption func(*action.Action)

// Describe gives an action or a connector the sentence that editors show.
func Describe(sentence string) ActionOption {
	return func(a *action.Action) { a.Description = sentence }
}

// Action adds an action for steps and call stages.
//
// If P is a struct, its fields are the parameters, named as in JSON, and files
// are checked against them on loading. One is required unless it is a pointer or
// tagged omitempty or omitzero. A [time.Duration] is written as "30s". A tag
// `description:"…"` is shown in editors. If P is a map, any parameters pass.
//
// An error from run is retried as the step asks, unless it is [policy.Permanent].
func Action[P, O any](name string, run func(context.Context, P) (O, error), opts ...ActionOption) Option {
	return func(c *compile.Config) error {
		a, err := declare[P, O](name, run != nil, opts)
		if err != nil {
			return fmt.Errorf("action %q: %w", name, err)
		}
		a.Output = (&action.Action{Params: fieldsOf(reflect.TypeFor[O]())}).Names()
		if len(a.Output) == 0 {
			a.Output = nil
		}
		a.Run = func(ctx context.Context, call *action.Call) (any, error) {
			var p P
			if err := decodeParams(a, call, &p); err != nil {
				return nil, policy.Permanent(fmt.Errorf("%s: the params of %s: %w", call.Params.Pos, name, err))
			}
			return run(context.WithValue(ctx, callKey{}, Call{call.Dir, call.IdempotencyKey}), p)
		}
		c.Actions = append(c.Actions, *a)
		return nil
	}
}

// declare checks what a program gives for an action or a connector, whose keys are the fields of P and whose values are Vs.
func declare[P, V any](name string, hasFunction bool, opts []ActionOption) (*action.Action, error) {
	params := reflect.TypeFor[P]()
	switch {
	case !validName.MatchString(name):
		return nil, errors.New(`a name is made of letters, digits, "_", "-" and dots, as in shop.refund`)
	case !hasFunction:
		return nil, errors.New("its function is nil")
	case params.Kind() != reflect.Struct && params.Kind() != reflect.Map:
		return nil, fmt.Errorf("its parameters must be a struct or a map, not %s", params)
	}
	if err := errors.Join(jsontype.Check(params), jsontype.Check(reflect.TypeFor[V]())); err != nil {
		return nil, err
	}
	a := &action.Action{Name: name, Params: fieldsOf(params), Open: params.Kind() == reflect.Map}
	for _, opt := range opts {
		opt(a)
	}
	return a, nil
}

// A Call tells an action or a connector where it stands.
type Call struct {
	// Dir is where the run's relative paths start.
	Dir string
	// IdempotencyKey is the same for every attempt of a step, or of a row in a call stage.
	// It is empty for a connector, which has [stream.Resume.Job].
	IdempotencyKey string
}

type callKey struct{}

// CallOf describes the call of an [Action], a [Source] or a [Sink] whose context is ctx.
func CallOf(ctx context.Context) Call {
	call, _ := ctx.Value(callKey{}).(Call)
	return call
}

func fieldsOf(t reflect.Type) (params []decl.Key) {
	if t.Kind() != reflect.Struct || encodesItself(t) {
		return nil
	}
	for field := range t.Fields() {
		tag := field.Tag.Get("json")
		name, options, _ := strings.Cut(tag, ",")
		inner, pointer := field.Type, field.Type.Kind() == reflect.Pointer
		if pointer {
			inner = inner.Elem()
		}
		switch {
		case field.Anonymous && name == "" && inner.Kind() == reflect.Struct && inner != t:
			params = append(params, fieldsOf(inner)...)
		case field.IsExported() && tag != "-":
			p := decl.Key{Name: cmp.Or(name, field.Name), Description: field.Tag.Get("description"), Type: typeOf(inner)}
			p.Required = !pointer && !strings.Contains(options, "omit")
			if strings.Contains(options, "string") {
				p.Type = decl.String
			}
			params = append(params, p)
		}
	}
	return params
}

func encodesItself(t reflect.Type) bool {
	switch reflect.New(t).Interface().(type) {
	case json.Marshaler, json.Unmarshaler, encoding.TextUnmarshaler, *json.Number, *[]byte:
		return true
	}
	return false
}

func typeOf(t reflect.Type) decl.Type {
	switch zero, kind := reflect.Zero(t), t.Kind(); {
	case t == reflect.TypeFor[time.Duration]():
		return decl.Duration
	case encodesItself(t):
		return decl.Any
	case kind == reflect.String:
		return decl.String
	case kind == reflect.Bool:
		return decl.Bool
	case zero.CanInt():
		return decl.Int
	case zero.CanFloat(), zero.CanUint():
		return decl.Number
	case kind == reflect.Slice, kind == reflect.Array:
		return decl.List
	case kind == reflect.Map, kind == reflect.Struct:
		return decl.Map
	}
	return decl.Any
}

// decodeParams converts scalars as the built-in actions do, and then decodes.
func decodeParams[P any](a *action.Action, call *action.Call, into *P) error {
	params := call.Params
	for _, p := range a.Params {
		n := params.Get(p.Name)
		if n.Absent() {
			continue
		}
		var value any
		switch p.Type {
		case decl.String:
			value = n.Text
		case decl.Bool:
			value = call.Bool(p.Name, false)
		case decl.Int:
			value = call.Int(p.Name, 0)
		case decl.Duration:
			value = int64(call.Duration(p.Name, 0))
		case decl.Number:
			value = json.Number(n.Text)
			if !yamlnode.IsNumber(n.Text) {
				value = new(yamlnode.Problems).Float(n, p.Name)
			}
		default:
			continue
		}
		params = params.With(p.Name, yamlnode.FromValue(value, n.Pos))
	}
	decoder := json.NewDecoder(bytes.NewReader(params.AppendJSON(nil)))
	decoder.UseNumber()
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}
