package parse

import (
	"encoding/json"
	"maps"

	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/step"
)

type object = map[string]any

// Schema returns a JSON Schema of the native format, for editors. It is made
// from the lists of keys that the reader checks against, and from the declarations
// of actions, stages and connectors.
// It admits every valid file; only [Read] finds every mistake.
func Schema(actions []*action.Action, connectors step.Connectors) ([]byte, error) {
	var names []string
	var cases []any
	for _, a := range actions {
		names = append(names, a.Name)
		cases = append(cases, when("action", a.Name, object{"params": paramsSchema(a)}))
	}
	for _, t := range stepTypes[1:] {
		config := ref("stream")
		if t != Stream {
			config = closed(configKeys[t], configFields[t])
		}
		c := when("type", t, object{"config": config})
		c["then"].(object)["required"] = []string{"config"} //nolint:forcetypeassert // made by when
		cases = append(cases, c)
	}
	fields := maps.Clone(stepFields)
	fields["action"] = object{"description": "The action to run.", "anyOf": []any{object{"enum": names}, object{"type": "string"}}}
	oneStep := closed(stepKeys, fields)
	oneStep["allOf"] = cases

	schema := closed(fileKeys, fileFields)
	schema["$schema"], schema["title"] = "http://json-schema.org/draft-07/schema#", "Millrace workflow"
	schema["required"] = []string{"steps"}
	schema["definitions"] = object{
		"step":     oneStep,
		"steps":    object{"type": "array", "minItems": 1, "items": object{"allOf": []any{ref("step"), object{"required": []string{"id"}}}}},
		"template": object{"type": "string", "pattern": `\$\{\{`},
		"stream":   streamSchema(),
		"stages":   stagesSchema(),
		"source":   connectorSchema(connectors.Keys(step.From)),
		"sink":     connectorSchema(connectors.Keys(step.To)),
	}
	return json.MarshalIndent(schema, "", "  ")
}

func ref(name string) object { return object{"$ref": "#/definitions/" + name} }

func when(key, value string, properties object) object {
	return object{
		"if":   object{"required": []string{key}, "properties": object{key: object{"const": value}}},
		"then": object{"properties": properties},
	}
}

// closed describes a map with the given keys and no others.
func closed(keys []string, fields map[string]object) object {
	properties := object{}
	for _, key := range keys {
		properties[key] = fields[key] // a key that lacks a description makes the schema invalid
	}
	return object{"type": "object", "additionalProperties": false, "properties": properties}
}

func about(description string, schema object) object {
	if schema["$ref"] != nil {
		return object{"description": description, "allOf": []any{schema}}
	}
	described := object{"description": description}
	maps.Copy(described, schema)
	return described
}

func enum(values ...string) object { return object{"enum": values} }

func orTemplate(schema object) object { return object{"anyOf": []any{schema, ref("template")}} }

var (
	anything = object{}
	scalar   = object{"type": []string{"string", "number", "boolean"}}
	duration = object{"type": []string{"string", "integer"}, "examples": []string{"30s", "5m", "1h30m", "7d"}}
	count    = object{"type": "integer", "minimum": 0}
	anyMap   = object{"type": "object"}
)

var fileFields = map[string]object{
	"$schema":      about("The address of this schema, for editors.", scalar),
	"name":         about("The workflow's name; by default the file's.", scalar),
	"description":  about("What the workflow is for.", scalar),
	"metadata":     about("Anything; Millrace does not read it.", anyMap),
	"inputs":       about("Name → JSON Schema. An input is required unless it has a default.", anyMap),
	"input_schema": about("One JSON Schema for all the inputs, in place of inputs.", anyMap),
	"steps":        about("Each step starts when those that it depends on or reads are done.", ref("steps")),
	"outputs":      about("Name → template: the run's result.", anyMap),
	"timeout":      about("The deadline of the run, suspended time included.", duration),
	"on_timeout":   about("What becomes of the run at its deadline.", enum("fail", "cancel", "suspend")),
	"on_complete":  about("A step to run after success.", ref("step")),
	"on_error":     about("A step to run after a failure; it can read error.step and error.message.", ref("step")),
}

var stepFields = map[string]object{
	"id":         about("Unique among its siblings.", scalar),
	"type":       about("The type of step; by default action.", enum(stepTypes...)),
	"params":     about("The action's parameters.", anything),
	"config":     about("The settings of a step that is not an action.", anyMap),
	"depends_on": about("The ids of siblings that must be done first.", object{"type": []string{"array", "string"}}),
	"condition":  about("A CEL expression; false skips the step.", scalar),
	"timeout":    about("The limit on each attempt.", duration),
	"retry":      about(decl.Retry.Description, closed(decl.NamesOf(decl.Retry.Keys), constantFields(decl.Retry.Keys))),
	"on_error": about("What to do once the step has failed for good.", object{"anyOf": []any{strategies, closed(onErrorKeys, map[string]object{
		"strategy":      about("Fail the run, count the step as skipped, or run another in its place.", strategies),
		"fallback_step": about("The id of the sibling to run in its place.", scalar),
	})}}),
}

var strategies = enum("fail_workflow", "retry", "ignore", "fallback_step")

var configFields = map[string]map[string]object{
	Condition: {
		"expression": about("A CEL expression whose value names a branch.", scalar),
		"branches":   about("Value → steps.", object{"type": "object", "additionalProperties": ref("steps")}),
		"default":    about("The steps for any other value.", ref("steps")),
	},
	Loop: {
		"mode":        about("By default for_each.", enum("for_each", "while", "until")),
		"over":        about("A list, or a CEL expression that gives one.", object{"type": []string{"string", "array"}}),
		"condition":   about("The CEL test of a while or until loop.", scalar),
		"body":        about("The steps of one iteration.", ref("steps")),
		"max_iter":    about("Needing more iterations fails the loop.", count),
		"concurrency": about("How many iterations run at once; by default 1.", count),
	},
	Parallel: {
		"branches": about("Lists of steps.", object{"type": "array", "items": object{"anyOf": []any{ref("steps"), ref("step")}}}),
		"mode":     about("all, or race: the first success wins.", enum("all", "race")),
	},
	Wait: {
		"duration": about("How long to wait.", duration),
		"signal":   about("The name of the signal to wait for.", scalar),
	},
	Reasoning: {
		"prompt_context": about("The question.", scalar),
		"options": about("The possible choices; none means free text.", orTemplate(object{"type": "array", "items": object{"anyOf": []any{
			scalar, closed(optionKeys, map[string]object{"id": about("The choice.", scalar), "description": about("What it means.", scalar)}),
		}}})),
		"data_inject":  about("Name → path or template: what is shown with the question.", anyMap),
		"timeout":      about("How long to wait for an answer.", duration),
		"fallback":     about("The choice made at the deadline.", scalar),
		"target_agent": about("Who should answer.", scalar),
	},
}
