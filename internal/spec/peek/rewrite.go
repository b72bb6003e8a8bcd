package peek

import (
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// A rewriter takes out of a step's config all that would have an effect, and notes how the rows then differ.
type rewriter struct {
	Options
	notes []Note
}

func (r *rewriter) note(text string) { r.add(Note{Text: text}) }
func (r *rewriter) warn(text string) { r.add(Note{Text: text, Warning: true}) }

func (r *rewriter) add(n Note) {
	if !slices.Contains(r.notes, n) {
		r.notes = append(r.notes, n)
	}
}

func (r *rewriter) rewrite(config *yamlnode.Node) *yamlnode.Node {
	entries := step.Entries(config.Get("to"))
	var later []*yamlnode.Node
	for _, to := range entries {
		later = append(later, step.Entries(to.Get("stages"))...)
	}
	shared, isWhole := r.stages(step.Entries(config.Get("stages")), later)
	var outputs []*yamlnode.Node
	for _, to := range entries {
		var own []*yamlnode.Node
		if isWhole {
			own, _ = r.stages(step.Entries(to.Get("stages")), nil)
		}
		outputs = append(outputs, to.With("stages", listOf(append(own, limitTo(r.Rows))...)))
	}
	return config.With("from", r.source(config.Get("from"))).With("stages", listOf(shared...)).With("to", listOf(outputs...))
}

// sharingKeys make the source of each broker one of several readers, from whom a peek would take messages.
var sharingKeys = map[string][]string{"kafka": {"group", "session_timeout"}, "jetstream": {"consumer"}}

func (r *rewriter) source(from *yamlnode.Node) *yamlnode.Node {
	if len(from.Keys()) != 1 || !from.Fields[0].Value.Is(yamlnode.Map) {
		return from
	}
	name, settings := from.Fields[0].Key, from.Fields[0].Value
	if incremental := settings.Get("incremental"); !incremental.Absent() && incremental.Text != "false" {
		r.note("the step is incremental, and its source is read from the start here, as in a first run, whatever earlier runs have loaded")
		if name == "sql" && !incremental.Get("initial").Absent() {
			r.warn("the rows below initial are shown too, and a run leaves them out")
		}
		settings = settings.With("incremental", nil)
	}
	if keys, isBroker := sharingKeys[name]; isBroker {
		r.note("these rows are from the earliest messages that the broker has, and none is acknowledged")
		for _, key := range keys {
			settings = settings.With(key, nil)
		}
		settings = settings.With("start", nil).With("stop_at_end", yamlnode.FromValue(true, yamlnode.Pos{}))
	}
	return from.With(name, settings)
}

// stages reports whether the rows reach the end of the list. Later has the stages that may follow it.
func (r *rewriter) stages(list, later []*yamlnode.Node) (kept []*yamlnode.Node, isWhole bool) {
	for i, stage := range list {
		call := stage.Get("call")
		switch {
		case call == nil:
		case r.Call && !slices.ContainsFunc(slices.Concat(list[i+1:], later), needsMoreRows):
			kept = append(kept, limitTo(r.Rows)) // or calls would be made ahead, for rows that are not shown
		case r.Call:
		case call.Get("into").Absent():
			r.note(fmt.Sprintf("the call of %s is left out (%s makes it)", call.Get("action").Text, r.Words.Call))
			continue
		default:
			r.warn(fmt.Sprintf("the rows are shown as they reach the call of %s, without it and the stages after it (%s makes it)",
				call.Get("action").Text, r.Words.Call))
			return kept, false
		}
		kept = append(kept, stage)
	}
	return kept, true
}

// needsMoreRows reports whether a stage's first rows may depend on more than as many rows of its input.
func needsMoreRows(stage *yamlnode.Node) bool {
	return !slices.ContainsFunc([]string{"call", "check", "drop", "limit", "rename", "select", "set"},
		func(name string) bool { return stage.Get(name) != nil })
}
