// Package assert holds the actions that fail a step unless a value is as expected.
package assert

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/action/internal/params"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
)

// Actions returns the assert.* actions.
func Actions() []action.Action {
	need := func(name string, holds decl.Type, description string) decl.Key {
		return decl.Key{Name: name, Type: holds, Required: true, Description: description}
	}
	held := func(name, description string) decl.Key {
		return decl.Key{Name: name, Required: true, Held: true, Description: description}
	}
	define := func(name, description string, first, second decl.Key) action.Action {
		message := decl.Key{Name: "message", Type: decl.String, Description: "What to say if it fails."}
		return action.Action{
			Name: name, Description: description, Params: []decl.Key{first, second, message}, Output: []string{"pass"},
		}
	}
	equality := define("assert.equals", "Fails unless two values are equal.",
		need("expected", decl.Any, "What it should be."), need("actual", decl.Any, "What it is."))
	equality.Run = equals
	containment := define("assert.contains", "Fails unless text has a part, a list an item, or a map a key.",
		held("haystack", "Text, a list or a map."), need("needle", decl.Any, "What to look for."))
	containment.Run = contains
	matching := define("assert.matches", "Fails unless text matches a regular expression.",
		need("value", decl.String, "The text."), need("pattern", decl.String, "A regular expression in RE2's syntax."))
	matching.Output = []string{"pass", "matches"}
	fitting := define("assert.schema", "Fails unless a value fits a JSON Schema.",
		held("data", "The value."), need("schema", decl.Map, "The JSON Schema."))
	return []action.Action{
		equality, containment,
		params.Compiled(matching, "pattern", compilePattern, matches),
		params.Compiled(fitting, "schema", compileSchema, fits),
	}
}

func passed() (any, error) { return map[string]bool{"pass": true}, nil }

// failed is permanent, since another attempt would see the same values.
func failed(call *action.Call, format string, args ...any) (any, error) {
	reason := fmt.Sprintf(format, args...)
	if message := call.String("message", ""); message != "" {
		reason = message + ": " + reason
	}
	return nil, policy.Permanent(errors.New(reason))
}

func show(n *yamlnode.Node) string { return suggest.FirstOf(n.AppendJSON(nil)) }

func equals(_ context.Context, call *action.Call) (any, error) {
	expected, actual := call.Params.Get("expected"), call.Params.Get("actual")
	if d := differ(expected, actual); d != nil {
		return failed(call, "%s", d)
	}
	return passed()
}

func contains(_ context.Context, call *action.Call) (any, error) {
	haystack, needle := call.Params.Get("haystack"), call.Params.Get("needle")
	scalar := !needle.Absent() && needle.Kind != yamlnode.List && needle.Kind != yamlnode.Map
	var found bool
	switch within := haystack.Value().(type) {
	case []any:
		wanted := needle.Value()
		found = slices.ContainsFunc(within, func(item any) bool { return same(wanted, item) })
	case map[string]any:
		_, hasKey := within[needle.Text]
		found = scalar && hasKey
	default:
		found = scalar && !haystack.Absent() && strings.Contains(haystack.Text, needle.Text)
	}
	if !found {
		return failed(call, "%s is not in %s", show(needle), show(haystack))
	}
	return passed()
}

func compilePattern(n *yamlnode.Node) (*regexp.Regexp, error) { return regexp.Compile(n.Text) }

func matches(pattern *regexp.Regexp) action.Func {
	return func(_ context.Context, call *action.Call) (any, error) {
		groups := pattern.FindStringSubmatch(call.String("value", ""))
		if groups == nil {
			return failed(call, "%s does not match %s", show(call.Params.Get("value")), pattern)
		}
		return map[string]any{"pass": true, "matches": groups}, nil
	}
}
