package parse

import (
	"slices"

	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/step"
)

// The parts of the JSON Schema that describe actions, stages and connectors.

// constantSchemas has a value of each type as it is written without a template.
var constantSchemas = map[decl.Type]object{
	decl.String: scalar, decl.URL: scalar, decl.Database: scalar,
	decl.Code: scalar, decl.Size: scalar, decl.Duration: duration,
	decl.Bool: {"type": "boolean"}, decl.Int: {"type": "integer"}, decl.Number: {"type": "number"},
	decl.List: {"type": "array"}, decl.Map: {"type": "object"}, decl.Source: ref("source"),
	decl.Names: {"type": []string{"array", "string", "number", "boolean"}},
}

func constantSchema(key decl.Key) object {
	switch {
	case key.Choices != nil:
		return enum(key.Choices...)
	case key.Keys != nil:
		schema := keysSchema(key.Keys)
		schema["type"] = "object"
		return schema
	}
	return constantSchemas[key.Type]
}

func valueSchema(key decl.Key) object {
	if key.Schema != nil {
		return object{"anyOf": []any{key.Schema, ref("template")}}
	}
	schema := constantSchema(key)
	if short := slices.Index(decl.NamesOf(key.Keys), key.Short); short >= 0 {
		return anyOf(schema, valueSchema(key.Keys[short]))
	}
	if types, _ := schema["type"].([]string); schema == nil || slices.Contains(types, "string") {
		return schema
	}
	return orTemplate(schema)
}

func keysSchema(keys []decl.Key) object {
	properties, required := object{}, []string{}
	for _, key := range keys {
		properties[key.Name] = about(key.Description, valueSchema(key))
		if key.Required {
			required = append(required, key.Name)
		}
	}
	return object{"properties": properties, "required": required, "additionalProperties": false}
}

func paramsSchema(a *action.Action) object {
	schema := keysSchema(a.Params)
	schema["description"], schema["type"] = a.Description, []string{"object", "string", "null"}
	schema["additionalProperties"] = a.Open
	return schema
}

// connectorSchema admits other names, since a program may have connectors of its own.
func connectorSchema(connectors []decl.Key) object {
	return object{"properties": keysSchema(connectors)["properties"]}
}

func stagesSchema() object { return object{"items": keysSchema(step.Stages())} }

func streamSchema() object {
	output := object{"allOf": []any{ref("sink")}, "properties": object{"stages": ref("stages")}}
	within := map[string]object{
		"stages":     ref("stages"),
		"to":         {"allOf": []any{output}, "items": output},
		"on_bad_row": {"properties": object{"to": ref("sink")}},
	}
	properties := object{}
	for _, key := range step.Config.Keys {
		schema := within[key.Name]
		if schema == nil {
			schema = valueSchema(key)
		}
		properties[key.Name] = about(key.Description, schema)
	}
	return object{"type": "object", "required": []string{"from"}, "properties": properties}
}
