package compile

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/spec/parse"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// This file tells a retry what an edit of a workflow file means for the work that a run has done.

// Definition returns the workflow as a back end knows it.
func (w *Workflow) Definition() *backend.Definition { return w.definition }

// content is [backend.Definition.Content].
func (w *Workflow) content() string {
	return asText(yamlnode.Parse(w.Path, []byte(w.text), new(yamlnode.Problems)))
}

func asText(n *yamlnode.Node) string {
	if n == nil {
		return ""
	}
	return string(n.AppendJSON(nil))
}

// settingsOf is [backend.Code.Settings]. The order of a step's keys means nothing, but further in it may be that of columns.
func settingsOf(s *parse.Step) string {
	work, text := s.OwnWork(), ""
	for _, key := range slices.Sorted(slices.Values(work.Keys())) {
		text += key + asText(work.Get(key))
	}
	return text
}

// inputsAfter is [backend.Definition.InputsAfter]. A run does not record which of its inputs were defaults.
func (w *Workflow) inputsAfter(earlier *backend.Definition, input []byte) (warnings []string) {
	before, err := w.loader.Restore(earlier.Source)
	if err != nil {
		return nil
	}
	decoded, _ := yamlnode.DecodeJSON(input)
	has, _ := decoded.(map[string]any)
	was, _ := before.File.Inputs.Resolve(nil) // it gives the defaults, whatever else is missing
	now, _ := w.File.Inputs.Resolve(nil)
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if old, had := was[name]; had && reflect.DeepEqual(has[name], old) && !reflect.DeepEqual(now[name], old) {
			warnings = append(warnings, fmt.Sprintf("the input %q has a new default, "+
				"but a run keeps the inputs that it began with; start a new run to use it", name))
		}
	}
	return warnings
}

// A streamStep is a [backend.Stream].
type streamStep struct {
	*Workflow
	step *parse.Step
}

func (s streamStep) IsIncremental() bool {
	return s.loader.connectors.IsIncremental(s.step.RawConfig())
}

func (s streamStep) Continues(earlier backend.Stream) (can, mixes bool) {
	before, ok := earlier.(streamStep)
	if !ok {
		return false, false
	}
	if s.IsIncremental() && before.IsIncremental() { // any run may finish its round, and its state says if it cannot
		return true, false
	}
	was, now := before.step.RawConfig(), s.step.RawConfig()
	// A new table for bad rows might come to keep the checkpoints, and the rows set aside so far would be lost with an old output.
	wasAside, nowAside := was.Get("on_bad_row").Get("to"), now.Get("on_bad_row").Get("to")
	if asText(wasAside) != asText(nowAside) && (wasAside != nil || nowAside.Get("sql") != nil) {
		return false, false
	}
	policies := []string{"on_bad_row", "max_bad_rows", "checkpoint_every", "memory"}
	was, now = was.Without(policies...), now.Without(policies...)
	return asText(skeleton(was)) == asText(skeleton(now)), asText(was) != asText(now)
}

// skeleton keeps of a config, or of one of its outputs, what a checkpoint rests on: which rows are read,
// the columns, the stages that remember rows, and where the rows go.
func skeleton(config *yamlnode.Node) *yamlnode.Node {
	if !config.Is(yamlnode.Map) {
		return config
	}
	stages := config.Get("stages")
	if stages == nil || stages.Is(yamlnode.List) {
		stages = stageSkeletons(stages)
	}
	config = config.Without("stages").With("stages", stages)
	if from := config.Get("from"); from.Is(yamlnode.Map) && len(from.Fields) == 1 {
		connector := from.Fields[0]
		settings := connector.Value.Without("types", "null_values", "max_row_bytes", "auth", "retry", "timeout", "rate")
		if len(settings.Fields) == 1 && settings.Get("path") != nil { // as it is written with no other key
			settings = settings.Get("path")
		}
		config = config.With("from", from.With(connector.Key, settings))
	}
	if to := config.Get("to"); to != nil {
		outputs := &yamlnode.Node{Kind: yamlnode.List}
		for _, output := range step.Entries(to) {
			if http := output.Get("http"); http != nil {
				output = output.With("http", http.Without("auth", "headers", "retry", "timeout", "rate"))
			}
			outputs.Items = append(outputs.Items, skeleton(output))
		}
		config = config.With("to", outputs)
	}
	return config
}

func stageSkeletons(stages *yamlnode.Node) *yamlnode.Node {
	kept := &yamlnode.Node{Kind: yamlnode.List}
	for _, stage := range step.Entries(stages) {
		switch set, call := stage.Get("set"), stage.Get("call"); {
		case stage.Get("filter") != nil, stage.Get("check") != nil:
			continue
		case set.Is(yamlnode.Map):
			stage = stage.With("set", yamlnode.FromValue(fmt.Sprintf("%q", set.Keys()), set.Pos))
		case call != nil:
			stage = stage.With("call", call.Without("params", "retry", "timeout", "rate", "workers"))
		}
		kept.Items = append(kept.Items, stage)
	}
	return kept
}

// outputs returns the step's config and all its outputs, filled if that can be done.
func (s streamStep) outputs(env backend.Env) (config *yamlnode.Node, outputs []*yamlnode.Node) {
	config, err := s.view(env, s.step).streamConfig()
	if err != nil {
		config = s.step.RawConfig()
	}
	return config, slices.Concat(step.Entries(config.Get("to")), step.Entries(config.Get("on_bad_row").Get("to")))
}

func (s streamStep) Inserts(env backend.Env) (tables []string) {
	if s.IsIncremental() {
		return nil
	}
	_, outputs := s.outputs(env)
	for _, output := range outputs {
		table, mode := output.Get("sql").Get("table"), output.Get("sql").Get("mode")
		if !table.Absent() && (mode.Absent() || mode.Text == "insert") {
			tables = append(tables, s.loader.masker.Text(table.Text))
		}
	}
	return tables
}

func (s streamStep) Sends(env backend.Env) bool {
	if s.IsIncremental() {
		return false
	}
	config, outputs := s.outputs(env)
	files := s.loader.connectors.FilesWritten(config, func(n *yamlnode.Node) *yamlnode.Node { return n })
	adds := func(f step.File) bool { return f.Numbered || f.Path == "-" }
	return len(step.Calls(config)) > 0 || len(files) < len(outputs) || slices.ContainsFunc(files, adds)
}
