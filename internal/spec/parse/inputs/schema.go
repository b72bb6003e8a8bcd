// Package inputs checks the inputs of a run against their JSON Schema, fills in
// defaults, and converts the text of a command line to the declared types.
package inputs

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// Schema describes the inputs of a workflow. It is safe for concurrent use.
type Schema struct {
	node     *yamlnode.Node
	compiled *jsonschema.Schema // nil if nothing is declared
}

var typeNames = []string{"string", "integer", "number", "boolean", "array", "object", "null"}

var keywords = strings.Fields(`type default description title examples enum const format pattern minLength maxLength
	minimum maximum exclusiveMinimum exclusiveMaximum multipleOf items prefixItems minItems maxItems uniqueItems contains
	minContains maxContains unevaluatedItems properties required additionalProperties patternProperties propertyNames
	minProperties maxProperties dependentRequired dependentSchemas unevaluatedProperties allOf anyOf oneOf not if then else
	contentEncoding contentMediaType contentSchema deprecated readOnly writeOnly $ref $defs $comment $id $anchor $schema`)

// Declare makes the schema of an `inputs` map, which may be nil: name → schema,
// each required unless it has a default.
func Declare(declared *yamlnode.Node, problems *yamlnode.Problems) *Schema {
	properties, required := &yamlnode.Node{Kind: yamlnode.Map}, &yamlnode.Node{Kind: yamlnode.List}
	if problems.Map(declared, "inputs") {
		properties.Pos = declared.Pos
		for _, f := range declared.Fields {
			f.Value = declaration(f, problems)
			properties.Fields = append(properties.Fields, f)
			if f.Value.Get("default") == nil {
				required.Items = append(required.Items, yamlnode.FromValue(f.Key, f.Pos))
			}
		}
	}
	whole := yamlnode.FromValue(map[string]any{"type": "object", "additionalProperties": false}, properties.Pos).
		With("properties", properties).With("required", required)
	if len(properties.Fields) == 0 {
		return &Schema{node: whole}
	}
	return Compile(whole, problems)
}

// declaration checks one input for the slips that JSON Schema would let pass.
func declaration(f yamlnode.Field, problems *yamlnode.Problems) *yamlnode.Node {
	n := f.Value
	if n.Kind != yamlnode.Map {
		if n.Kind != yamlnode.Null {
			problems.Add(n.Pos, "the input %q must be a JSON Schema, such as { type: string, default: x }", f.Key)
		}
		return &yamlnode.Node{Kind: yamlnode.Map, Pos: n.Pos}
	}
	for _, keyword := range n.Fields {
		if !slices.Contains(keywords, keyword.Key) && !strings.HasPrefix(keyword.Key, "x-") {
			problems.Add(keyword.Pos, "unknown key %q in the input %q%s",
				keyword.Key, f.Key, suggest.Tail(keyword.Key, keywords))
		}
	}
	if required := n.Get("required"); required.Is(yamlnode.Bool) {
		problems.Add(required.Pos, "an input is required unless it has a default; remove this key")
		n = n.With("required", nil)
	}
	if t := n.Get("type"); t.Is(yamlnode.String) && problems.Choice(t, "type", typeNames...) == "" {
		n = n.With("type", nil)
	}
	if d := n.Get("default"); d.HasTemplate() {
		problems.Add(d.Pos, "a default cannot hold a template; put the template where the input is used")
	}
	return n
}

// Compile makes the schema of an `input_schema`.
func Compile(whole *yamlnode.Node, problems *yamlnode.Problems) *Schema {
	s := &Schema{node: whole}
	if !problems.Map(whole, "input_schema") {
		return s
	}
	const name = "millrace:///inputs"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(noLoader{})
	compiler.AssertFormat()
	err := compiler.AddResource(name, whole.Value())
	if err == nil {
		s.compiled, err = compiler.Compile(name)
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		for _, fault := range faults(invalid.Err) {
			problems.Add(locate(whole, fault.InstanceLocation).Pos, "not a valid JSON Schema: %s", describe(fault))
		}
		return s
	} else if err != nil {
		problems.Add(whole.Pos, "not a valid JSON Schema: %v", err)
		return s
	}
	for name, property := range s.compiled.Properties {
		if d := s.property(name).Get("default"); !d.Absent() {
			for _, fault := range faults(property.Validate(s.coerce(name, d.Value()))) {
				problems.Add(d.Pos, "the default of %q does not fit its schema: %s", name, describe(fault))
			}
		}
	}
	return s
}

// noLoader keeps a workflow file from reading other files through $ref.
type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("$ref may point only within the file; copy the schema into $defs")
}

// faults returns the innermost causes of a validation error.
func faults(err error) []*jsonschema.ValidationError {
	top, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return nil
	}
	if len(top.Causes) == 0 {
		return []*jsonschema.ValidationError{top}
	}
	var all []*jsonschema.ValidationError
	for _, cause := range top.Causes {
		all = append(all, faults(cause)...)
	}
	return all
}

// locate follows keys and indexes as far as they lead.
func locate(n *yamlnode.Node, path []string) *yamlnode.Node {
	for _, key := range path {
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(n.Items) {
			n = n.Items[i]
		} else if next := n.Get(key); next != nil {
			n = next
		}
	}
	return n
}

// JSON returns the whole schema.
func (s *Schema) JSON() []byte { return s.node.AppendJSON(nil) }

// Names lists the declared inputs.
func (s *Schema) Names() []string { return s.node.Get("properties").Keys() }

// Accepts reports whether an input of this name may be given. A schema that
// lists properties and is silent about others takes no others: they are slips.
func (s *Schema) Accepts(name string) bool {
	if s.property(name) != nil {
		return true
	}
	for _, key := range []string{"patternProperties", "allOf", "anyOf", "oneOf", "$ref", "then"} {
		if s.node.Get(key) != nil {
			return true
		}
	}
	if others := s.node.Get("additionalProperties"); others != nil {
		return others.Text != "false"
	}
	return s.node.Get("properties") == nil
}

// Is reports whether an input is declared with the given JSON type, alone or among others.
func (s *Schema) Is(name, jsonType string) bool {
	return slices.Contains(s.types(name), jsonType)
}

func (s *Schema) property(name string) *yamlnode.Node { return s.node.Get("properties").Get(name) }

func (s *Schema) types(name string) []string {
	return new(yamlnode.Problems).Strings(s.property(name).Get("type"), "type")
}
