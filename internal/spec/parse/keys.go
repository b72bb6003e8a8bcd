package parse

import (
	"encoding/json"

	"github.com/millrace/millrace/internal/spec/decl"
)

// The keys of a file and of its steps. The reader admits these and no others, and [Schema] describes them.
// Those of a stream step are in package step, and those of an action's parameters are with the action.

var fileKeys = []decl.Key{
	{Name: "name", Type: decl.String, Description: "The workflow's name; by default the file's."},
	{Name: "description", Type: decl.String, Description: "What the workflow is for."},
	{Name: "metadata", Type: decl.Map, Description: "Anything; Millrace does not read it."},
	{Name: "inputs", Type: decl.Map, Description: "Name → JSON Schema. An input is required unless it has a default."},
	{Name: "input_schema", Type: decl.Map, Description: "One JSON Schema for all the inputs, in place of inputs."},
	{Name: "steps", Schema: stepList, Description: "Each step starts when those that it depends on or reads are done."},
	{Name: "outputs", Type: decl.Map, Description: "Name → template: the run's result."},
	{Name: "timeout", Type: decl.Duration, Description: "The deadline of the run, suspended time included."},
	{Name: "on_timeout", Choices: timeoutActions, Description: "What becomes of the run at its deadline."},
	{Name: "on_complete", Schema: oneStep, Description: "A step to run after success."},
	{
		Name: "on_error", Schema: oneStep,
		Description: "A step to run after a failure; it can read error.step and error.message.",
	},
	{Name: "$schema", Type: decl.String, Description: "The address of this schema, for editors."},
}

var stepKeys = []decl.Key{
	{Name: "id", Type: decl.String, Description: "Unique among its siblings."},
	{Name: "type", Choices: stepTypes, Description: "The type of step; by default action."},
	actionKey,
	{Name: "params", Type: decl.Any, Description: "The action's parameters."},
	{Name: "config", Type: decl.Map, Description: "The settings of a step that is not an action."},
	{Name: "depends_on", Schema: listOrText, Description: "The ids of siblings that must be done first."},
	{Name: "condition", Type: decl.Code, Description: "A CEL expression; false skips the step."},
	{Name: "timeout", Type: decl.Duration, Description: "The limit on each attempt."},
	decl.Retry,
	onErrorKey,
}

var actionKey = decl.Key{Name: "action", Type: decl.String, Description: "The action to run."}

var onErrorKey = decl.Key{
	Name: "on_error", Type: decl.Map, Short: "strategy", Description: "What to do once the step has failed for good.",
	Keys: []decl.Key{
		{
			Name: "strategy", Choices: errorStrategies,
			Description: "Fail the run, count the step as skipped, or run another in its place.",
		},
		{Name: "fallback_step", Type: decl.String, Description: "The id of the sibling to run in its place."},
	},
}

// configKeys has the keys of "config" for each type of step.
var configKeys = map[string][]decl.Key{
	Condition: {
		{Name: "expression", Type: decl.Code, Description: "A CEL expression whose value names a branch."},
		{Name: "branches", Schema: namedBranches, Description: "Value → steps."},
		{Name: "default", Schema: stepList, Description: "The steps for any other value."},
	},
	Loop: {
		{Name: "mode", Choices: loopModes, Description: "By default for_each."},
		{Name: "over", Schema: textOrList, Description: "A list, or a CEL expression that gives one."},
		{Name: "condition", Type: decl.Code, Description: "The CEL test of a while or until loop."},
		{Name: "body", Schema: stepList, Description: "The steps of one iteration."},
		{Name: "max_iter", Schema: count, Description: "Needing more iterations fails the loop."},
		{Name: "concurrency", Schema: count, Description: "How many iterations run at once; by default 1."},
	},
	Parallel: {
		{Name: "branches", Schema: branchList, Description: "Lists of steps."},
		{Name: "mode", Choices: parallelModes, Description: "all, or race: the first success wins."},
	},
	Wait: {
		{Name: "duration", Type: decl.Duration, Description: "How long to wait."},
		{Name: "signal", Type: decl.String, Description: "The name of the signal to wait for."},
	},
	Reasoning: {
		{Name: "prompt_context", Type: decl.String, Description: "The question."},
		{Name: "options", Schema: optionList, Description: "The possible choices; none means free text."},
		{Name: "data_inject", Type: decl.Map, Description: "Name → path or template: what is shown with the question."},
		{Name: "timeout", Type: decl.Duration, Description: "How long to wait for an answer."},
		{Name: "fallback", Type: decl.String, Description: "The choice made at the deadline."},
		{Name: "target_agent", Type: decl.String, Description: "Who should answer."},
	},
}

var optionKeys = []decl.Key{
	{Name: "id", Type: decl.String, Description: "The choice."},
	{Name: "description", Type: decl.String, Description: "What it means."},
}

var (
	stepTypes       = []string{Action, Stream, Condition, Loop, Parallel, Wait, Reasoning}
	timeoutActions  = []string{"fail", "cancel", "suspend"}
	errorStrategies = []string{"fail_workflow", "retry", "ignore", "fallback_step"}
	loopModes       = []string{"for_each", "while", "until"}
	parallelModes   = []string{"all", "race"}
)

// The schemas of the values that no [decl.Type] describes.
var (
	oneStep       = encode(ref("step"))
	stepList      = encode(ref("steps"))
	namedBranches = encode(object{"type": "object", "additionalProperties": ref("steps")})
	branchList    = encode(arrayOf(anyOf(ref("steps"), ref("step"))))
	optionList    = encode(orTemplate(arrayOf(anyOf(scalar, closedMap(optionKeys)))))
	count         = encode(object{"type": "integer", "minimum": 0})
	listOrText    = encode(object{"type": []string{"array", "string"}})
	textOrList    = encode(object{"type": []string{"string", "array"}})
)

func encode(schema object) json.RawMessage {
	data, _ := json.Marshal(schema) // it holds only text, numbers, lists and maps
	return data
}
