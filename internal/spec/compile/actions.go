package compile

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/steplog"
	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
)

var levels = map[string]slog.Level{
	"debug": slog.LevelDebug, "info": slog.LevelInfo,
	"warn": slog.LevelWarn, "warning": slog.LevelWarn, "error": slog.LevelError,
}

// workflowActions returns the actions that work on the run itself.
func (l *Loader) workflowActions() []action.Action {
	message := decl.Key{Name: "message", Type: decl.String, Required: true, Description: "The text."}
	data := decl.Key{Name: "data", Description: "Any value to go with it."}
	return []action.Action{runAction, {
		Name: "workflow.log", Description: "Writes a line to the log and to the run's events.",
		Params: []decl.Key{message, data, {
			Name: "level", Type: decl.String,
			Choices: []string{"debug", "info", "warn", "warning", "error"}, Description: "By default info.",
		}},
		Output: []string{"logged"}, Run: l.announce("log", "logged"),
	}, {
		Name: "workflow.notify", Description: "Tells whoever watches the run, as an event called notification.",
		Params: []decl.Key{message, data}, Output: []string{"notified"}, Run: l.announce("notification", "notified"),
	}, {
		Name: "workflow.emit", Description: "Adds an event of your own to the run.",
		Params: []decl.Key{
			{Name: "event_type", Type: decl.String, Description: "The event's name; by default event."},
			{Name: "payload", Description: "Any value."},
		},
		Output: []string{"emitted"}, Run: l.emit,
	}, {
		Name: "workflow.fail", Description: "Fails the step, without retries.",
		Params: []decl.Key{{Name: "reason", Type: decl.String, Required: true, Description: "The error's message."}},
		Run: func(_ context.Context, call *action.Call) (any, error) {
			return nil, policy.Permanent(errors.New(call.String("reason", "")))
		},
	}, {
		Name: "workflow.context", Description: "Reads or changes the values that templates see as context.",
		Params: []decl.Key{
			{
				Name: "action", Type: decl.String, Required: true,
				Choices: []string{"read", "update"}, Description: "What to do.",
			},
			{Name: "data", Type: decl.Map, Description: "The keys to set; others stay."},
			{Name: "agent_notes", Description: "Kept as context.agent_notes."},
		},
		Output: []string{"context"}, Prepare: checkContext, Run: l.context,
	}}
}

// masked returns a parameter as JSON that may be shown.
func (l *Loader) masked(n *yamlnode.Node) json.RawMessage {
	if n == nil {
		return json.RawMessage("null")
	}
	return l.masker.JSON(n.AppendJSON(nil))
}

func (l *Loader) announce(event, result string) action.Func {
	return func(ctx context.Context, call *action.Call) (any, error) {
		env := backend.EnvOf(ctx)
		step, _ := env.Step()
		attrs := []any{"run", env.Header().ID, "step", step}
		level, message := call.String("level", "info"), l.masker.Text(call.String("message", ""))
		if level == "warn" {
			level = steplog.Warning
		}
		line := message
		if data := call.Params.Get("data"); !data.Absent() {
			shown := string(l.masked(data))
			attrs = append(attrs, "data", shown)
			line += " " + shown
		}
		l.config.Logger.Log(ctx, levels[level], message, attrs...)
		l.log(env, level, line)
		if ctx.Value(perRow{}) != nil { // the journal must not grow with the rows
			return map[string]bool{result: true}, nil
		}
		return map[string]bool{result: true}, env.Emit(event, l.masked(call.Params))
	}
}

func (l *Loader) emit(ctx context.Context, call *action.Call) (any, error) {
	name := l.masker.Text(call.String("event_type", "event"))
	return map[string]bool{"emitted": true}, backend.EnvOf(ctx).Emit(name, l.masked(call.Params.Get("payload")))
}

func checkContext(params *yamlnode.Node, problems *yamlnode.Problems) action.Func {
	changes := !params.Get("data").Absent() || !params.Get("agent_notes").Absent()
	if verb := params.Get("action"); changes && verb != nil && verb.Text == "read" {
		problems.Add(verb.Pos, `"read" changes nothing, so it takes no data or agent_notes; did you mean "update"?`)
	}
	return nil
}

func (l *Loader) context(ctx context.Context, call *action.Call) (any, error) {
	env, values := backend.EnvOf(ctx), map[string]json.RawMessage{}
	keys := map[string]string{} // as they are stored, by name
	for key, stored := range env.Context() {
		name, err := l.sealer.OpenName(key)
		if err != nil {
			return nil, err
		}
		keys[name], values[name] = key, stored
	}
	var changes *yamlnode.Node
	if call.String("action", "") == "update" {
		changes = call.Params.Get("data")
		if notes := call.Params.Get("agent_notes"); notes != nil {
			changes = changes.With("agent_notes", notes)
		}
	}
	for _, name := range changes.Keys() {
		key, found := keys[name]
		if !found {
			key = l.sealer.SealName(name)
		}
		values[name] = l.sealer.SealJSON(changes.Get(name).AppendJSON(nil))
		if err := env.SetContext(key, values[name]); err != nil {
			return nil, err
		}
	}
	for name, stored := range values {
		value, err := l.sealer.OpenJSON(stored)
		if err != nil {
			return nil, err
		}
		values[name] = value
	}
	return map[string]any{"context": values}, nil
}
