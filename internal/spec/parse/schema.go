package parse

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/step"
)

type object = map[string]any

// Schema returns a JSON Schema of the native format, for editors. It is made from the
// declarations that the reader checks against: those of files, steps, actions, stages and connectors.
// It admits every valid file; only [Read] finds every mistake.
func Schema(actions []*action.Action, connectors step.Connectors) ([]byte, error) {
	identified := object{"allOf": []any{ref("step"), object{"required": []string{"id"}}}}
	schema := closedMap(fileKeys)
	schema["$schema"] = "http://json-schema.org/draft-07/schema#"
	schema["title"] = "Millrace workflow"
	schema["required"] = []string{"steps"}
	schema["definitions"] = object{
		"step":     stepSchema(actions),
		"steps":    object{"type": "array", "minItems": 1, "items": identified},
		"template": object{"type": "string", "pattern": `\$\{\{`},
		"stream":   streamSchema(),
		"stages":   stagesSchema(),
		"source":   connectorSchema(connectors.Keys(step.From)),
		"sink":     connectorSchema(connectors.Keys(step.To)),
	}
	return json.MarshalIndent(schema, "", "  ")
}

// stepSchema describes a step, whose params depend on its action and whose config depends on its type.
func stepSchema(actions []*action.Action) object {
	var names []string
	var cases []any
	for _, a := range actions {
		names = append(names, a.Name)
		cases = append(cases, when("action", a.Name, object{"properties": object{"params": paramsSchema(a)}}))
	}
	for _, stepType := range stepTypes {
		if stepType == Action {
			continue
		}
		config := ref("stream")
		if stepType != Stream {
			config = closedMap(configKeys[stepType])
		}
		then := object{"required": []string{"config"}, "properties": object{"config": config}}
		cases = append(cases, when("type", stepType, then))
	}
	properties := propertiesOf(stepKeys)
	properties[actionKey.Name] = about(actionKey.Description, anyOf(enum(names...), object{"type": "string"}))
	return object{"type": "object", "additionalProperties": false, "properties": properties, "allOf": cases}
}

// closedMap describes a map with the given keys of a file or a step, and no others.
func closedMap(keys []decl.Key) object {
	return object{"type": "object", "additionalProperties": false, "properties": propertiesOf(keys)}
}

func propertiesOf(keys []decl.Key) object {
	properties := object{}
	for _, key := range keys {
		properties[key.Name] = about(key.Description, structureSchema(key))
	}
	return properties
}

// structureSchema describes the value of a key of a file or a step. Most of those shape
// the graph, so unlike [valueSchema] it does not admit a template in the value's place.
func structureSchema(key decl.Key) object {
	if key.Schema != nil {
		var schema object
		_ = json.Unmarshal(key.Schema, &schema) // it was encoded from an object
		return schema
	}
	if key.Keys == nil {
		return constantSchema(key)
	}
	if short := slices.Index(decl.NamesOf(key.Keys), key.Short); short >= 0 {
		return anyOf(structureSchema(key.Keys[short]), closedMap(key.Keys))
	}
	return closedMap(key.Keys)
}

func when(key, value string, then object) object {
	return object{
		"if":   object{"required": []string{key}, "properties": object{key: object{"const": value}}},
		"then": then,
	}
}

func about(description string, schema object) object {
	if schema["$ref"] != nil {
		return object{"description": description, "allOf": []any{schema}}
	}
	described := object{"description": description}
	maps.Copy(described, schema)
	return described
}

func ref(name string) object { return object{"$ref": "#/definitions/" + name} }

func enum(values ...string) object { return object{"enum": values} }

func anyOf(schemas ...object) object { return object{"anyOf": schemas} }

func arrayOf(item object) object { return object{"type": "array", "items": item} }

func orTemplate(schema object) object { return anyOf(schema, ref("template")) }

var (
	scalar   = object{"type": []string{"string", "number", "boolean"}}
	duration = object{"type": []string{"string", "integer"}, "examples": []string{"30s", "5m", "1h30m", "7d"}}
)
