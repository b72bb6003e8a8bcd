package inputs

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// Resolve returns the given inputs with their defaults, or all that is wrong with them.
func (s *Schema) Resolve(given map[string]any) (map[string]any, error) {
	values := map[string]any{}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch {
		case s.Accepts(name):
			values[name] = s.coerce(name, yamlnode.FromValue(given[name], yamlnode.Pos{}).Value())
		case len(s.Names()) == 0:
			errs = append(errs, fmt.Errorf("unknown input %q; this workflow declares none", name))
		default:
			errs = append(errs, fmt.Errorf("unknown input %q%s", name, suggest.Tail(name, s.Names())))
		}
	}
	fillDefaults(s.node, values)
	if s.compiled == nil {
		return values, errors.Join(errs...)
	}
	for name, value := range values {
		values[name] = s.coerce(name, value)
	}
	var messages []string
	for _, fault := range faults(s.compiled.Validate(values)) {
		at := fault.InstanceLocation
		required, isMissing := fault.ErrorKind.(*kind.Required)
		switch {
		case isMissing && len(at) == 0:
			for _, name := range required.Missing {
				messages = append(messages, s.missing(name))
			}
		case len(at) == 0:
			messages = append(messages, "inputs: "+describe(fault))
		case len(at) == 1 && values[at[0]] == nil && s.property(at[0]).Get("default").Is(yamlnode.Null):
			// A default of null makes an input optional, whatever its type.
		default:
			messages = append(messages, fmt.Sprintf("input %q: %s", strings.Join(at, "."), describe(fault)))
		}
	}
	slices.Sort(messages)
	for _, m := range messages {
		errs = append(errs, errors.New(m))
	}
	return values, errors.Join(errs...)
}

func (s *Schema) missing(name string) string {
	message := fmt.Sprintf("the input %q is required", name)
	if description := s.property(name).Get("description"); description.Is(yamlnode.String) {
		message += " (" + description.Text + ")"
	}
	return message
}

func fillDefaults(schema *yamlnode.Node, values map[string]any) {
	properties := schema.Get("properties")
	if properties == nil {
		return
	}
	for _, f := range properties.Fields {
		if _, given := values[f.Key]; !given && f.Value.Get("default") != nil {
			values[f.Key] = f.Value.Get("default").Value()
		}
		if nested, ok := values[f.Key].(map[string]any); ok {
			fillDefaults(f.Value, nested)
		}
	}
}

// coerce turns a scalar into text where only text is wanted (`default: 2026`),
// and 3.0 into 3 where an integer is.
func (s *Schema) coerce(name string, value any) any {
	if n, ok := value.(json.Number); ok && slices.Equal(s.types(name), []string{"integer"}) {
		if whole, fraction, _ := strings.Cut(string(n), "."); strings.Trim(fraction, "0") == "" {
			return json.Number(whole)
		}
	}
	if !slices.Equal(s.types(name), []string{"string"}) {
		return value
	}
	switch v := value.(type) {
	case json.Number:
		return string(v)
	case bool:
		return strconv.FormatBool(v)
	}
	return value
}

// Convert reads text from a command line as the type that the input has.
func (s *Schema) Convert(name, text string) (any, error) {
	types := s.types(name)
	if len(types) == 0 {
		types = s.impliedTypes(name)
	}
	has := func(t string) bool { return slices.Contains(types, t) }
	trimmed := strings.TrimSpace(text)
	lower := strings.ToLower(trimmed)
	switch {
	case has("null") && trimmed == "null":
		return nil, nil
	case has("boolean") && (lower == "true" || lower == "false"):
		return lower == "true", nil
	case (has("number") || has("integer")) && yamlnode.IsNumber(trimmed):
		return json.Number(trimmed), nil
	case has("array") && strings.HasPrefix(trimmed, "["), has("object") && strings.HasPrefix(trimmed, "{"):
		var problems yamlnode.Problems
		n := yamlnode.Parse("", []byte(trimmed), &problems)
		if problems.Err() == nil {
			return n.Value(), nil
		}
		if !has("string") {
			return nil, fmt.Errorf("input %q: %s", name, problems.All()[0].Message)
		}
	}
	if has("string") {
		return text, nil
	}
	examples := map[string]string{
		"integer": "a whole number such as 42", "number": "a number such as 0.5", "boolean": "true or false",
		"array": `a list such as '["a", "b"]'`, "object": `a map such as '{"a": 1}'`, "null": "null",
	}
	return nil, fmt.Errorf("input %q must be %s, not %.60q", name, examples[types[0]], text)
}

// impliedTypes serves an input that states no type: its default tells, or else its text does.
func (s *Schema) impliedTypes(name string) []string {
	property := s.property(name)
	example := property.Get("default")
	if enum := property.Get("enum"); example == nil && enum != nil && len(enum.Items) > 0 {
		example = enum.Items[0]
	}
	if example.Is(yamlnode.String) {
		return []string{"string"}
	}
	return typeNames
}
