package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/workflow"
)

// signalPatience is well below the minute after which clients tend to give up.
const signalPatience = 30 * time.Second

var signalTool = tool{
	name: "signal", title: "Steer a run",
	description: "Steers a run, and returns it as {run} does once it ends or suspends again. " +
		"If it is still active after the wait, follow it with {status}.\n" +
		"decision: answers a pending decision; payload is {choice, data?}.\n" +
		"data: gives payload to a step that waits for a signal, now or later.\n" +
		"cancel: stops the run.\n" +
		"retry: takes a failed, cancelled or timed-out run on from its unfinished steps; " +
		"payload {fresh: true} drops their checkpoints, " +
		"so calls and HTTP outputs send every row again under a new idempotency key; " +
		"{update: true} goes on with the template's latest version, if the finished steps are unchanged; " +
		"{from: [step ids]} runs those steps again with all that depend on them, even in a completed run.\n" +
		"skip: gives up a step, even one that has failed the run, so that the others go on.",
	params: []decl.Key{
		runParam,
		{
			Name: "signal_type", Type: decl.String, Required: true,
			Choices: []string{"decision", "data", "cancel", "retry", "skip"}, Description: "What to do.",
		},
		{
			Name: "step_id", Type: decl.String,
			Description: "The step's full id, or for data a signal's name. " +
				"Decision and data need none if only one step is waiting.",
		},
		{Name: "payload", Schema: json.RawMessage(`{"type": "object"}`), Description: "Depends on signal_type."},
		{Name: "reasoning", Type: decl.String, Description: "Why you decided so; kept with a decision."},
		{Name: "agent_id", Type: decl.String, Description: "Your name; kept with a decision."},
		{Name: "wait", Type: decl.Duration, Description: "The longest to wait for the outcome; by default 30s."},
	},
	hints: executes,
	run: func(ctx context.Context, c *call) (any, error) {
		run := c.service.Engine.Run(c.args.text("workflow_id"))
		kind := c.args.text("signal_type")
		status, err := c.inspect(ctx, run)
		if err != nil {
			return nil, err
		}
		began := time.Now()
		warnings, err := c.steer(ctx, kind, run, status)
		if err != nil {
			timedOut := status.State == workflow.Suspended && !status.Ended.IsZero()
			if timedOut && (kind == "decision" || kind == "data") {
				err = fmt.Errorf("%w; its timeout has suspended the run, so send a retry signal first", err)
			}
			return nil, err
		}
		if kind == "retry" || kind == "skip" { // these can take on a run whose end has been told
			c.audience.follow(listenerOf(ctx, c.request.Session), status.Labels[service.AgentLabel], run.ID(), began)
		}
		result := signalResult{OK: true, Type: kind}
		var until []workflow.WaitOption
		if kind != "cancel" {
			until = append(until, workflow.UntilSuspended())
			if err := c.takeOver(ctx, status); err != nil {
				result.Warning = "the signal is recorded, but the run cannot go on in this server: " + err.Error()
			}
			result.Resumed = result.Warning == ""
		}
		if result.Warning == "" {
			status, err = c.await(ctx, run, signalPatience, until...)
		} else {
			status, err = c.inspect(ctx, run)
		}
		if err != nil {
			return nil, fmt.Errorf("the signal is recorded, but: %w", err)
		}
		if len(warnings) > 0 { // only a retry has any, and that needs no takeover
			result.Warning = forAgents.Replace(strings.Join(warnings, "\n"))
		}
		result.report = reportOf(status, 0)
		return result, nil
	},
}

type signalResult struct {
	OK      bool   `json:"ok"`
	Type    string `json:"signal_type"`
	Resumed bool   `json:"resumed"`
	Warning string `json:"warning,omitempty"`
	*report
}

func (c *call) steer(
	ctx context.Context, kind string, run *workflow.Run, status *workflow.Status,
) (warnings []string, _ error) {
	switch kind {
	case "decision":
		return nil, c.decide(ctx, run, status)
	case "data":
		return nil, c.send(ctx, run, status)
	case "retry":
		return c.retry(ctx, run, status)
	case "skip":
		return nil, c.skip(ctx, run, status)
	}
	return nil, c.service.Cancel(ctx, run)
}

// takeOver resumes a run that had no owner, which would otherwise look suspended until it is adopted.
func (c *call) takeOver(ctx context.Context, before *workflow.Status) error {
	if before.Live || !before.Ended.IsZero() { // a retry has resumed it
		return nil
	}
	return c.service.TakeOver(ctx, before.ID)
}

// waitingStep returns step_id, or without one the only step that is waiting.
func (c *call) waitingStep(status *workflow.Status, what string, waiting []string) (string, error) {
	switch id := c.args.text("step_id"); {
	case id != "":
		return id, nil
	case len(waiting) == 1:
		return waiting[0], nil
	case len(waiting) == 0:
		return "", fmt.Errorf("run %s is %s, and no step of it is waiting for %s",
			status.ID, statusName(status.State), what)
	}
	return "", fmt.Errorf("%d steps are waiting for %s; give one as step_id: %s",
		len(waiting), what, shorten(strings.Join(waiting, ", ")))
}

func (c *call) decide(ctx context.Context, run *workflow.Run, status *workflow.Status) error {
	var asking []string
	for _, d := range status.Decisions {
		asking = append(asking, d.Step)
	}
	step, err := c.waitingStep(status, "a decision", asking)
	if err != nil {
		return err
	}
	answer, err := c.answer()
	if err != nil {
		return err
	}
	err = c.service.Decide(ctx, run, step, answer)
	inChild := func(id string) bool { return strings.Contains(id, service.ChildMark) }
	// the engine names only the run's own
	if err != nil && slices.ContainsFunc(asking, inChild) && !slices.Contains(asking, step) {
		return fmt.Errorf("%w; decisions are pending at: %s", err, shorten(strings.Join(asking, ", ")))
	}
	return err
}

func (c *call) answer() (workflow.Answer, error) {
	payload := c.args.Params.Get("payload")
	choice, data := payload.Get("choice"), payload.Get("data")
	if !choice.Is(yamlnode.String) && !choice.Is(yamlnode.Number) && !choice.Is(yamlnode.Bool) {
		return workflow.Answer{}, errors.New(`a decision needs a payload such as {"choice": "approve"}, ` +
			`with the id of an option, or any text if there are no options`)
	}
	answer := workflow.Answer{Choice: choice.Text, Reasoning: c.args.text("reasoning"), DecidedBy: c.agent}
	others := payload.With("choice", nil).With("data", nil)
	if reasoning := payload.Get("reasoning"); answer.Reasoning == "" && reasoning.Is(yamlnode.String) {
		answer.Reasoning, others = reasoning.Text, others.With("reasoning", nil)
	}
	switch {
	case len(others.Fields) > 0 && !data.Absent():
		return answer, fmt.Errorf("the payload of a decision has choice and data; move %.40q into data",
			others.Fields[0].Key)
	case len(others.Fields) > 0: // OPCODE takes any key, and none should be lost
		answer.Data = others.AppendJSON(nil)
	case !data.Absent():
		answer.Data = data.AppendJSON(nil)
	}
	return answer, nil
}

func (c *call) send(ctx context.Context, run *workflow.Run, status *workflow.Status) error {
	var waiting []string
	for _, p := range status.Signals {
		waiting = append(waiting, pathOf(status.ID, p))
	}
	name, err := c.waitingStep(status, "a signal", waiting)
	if err != nil {
		return err
	}
	i := slices.Index(waiting, name)
	if i < 0 {
		name, err = c.signalOf(status, name)
		if err != nil {
			return err
		}
		i = slices.IndexFunc(status.Signals, func(p workflow.PendingSignal) bool { return p.Name == name })
	}
	if i >= 0 {
		run, name = c.service.Engine.Run(status.Signals[i].Run), status.Signals[i].Name
	}
	return c.service.Signal(ctx, run, name, c.args.json("payload"))
}

// signalOf returns the signal that a step will wait for. Anything but such a step's id is a signal's name.
func (c *call) signalOf(status *workflow.Status, id string) (string, error) {
	w, err := c.service.Loader.Restore(status.Source)
	if err != nil || w.File.Find(id) == nil { // Go code has no file
		return id, nil
	}
	switch signal := w.File.Find(id).RawConfig().Get("signal"); {
	case signal.Absent():
		return id, nil
	case signal.IsTemplate():
		return "", fmt.Errorf("step %q is not waiting, and computes the name of its signal; give that name as step_id", id)
	case status.Step(id).State.Finished() && signal.Text != id:
		return "", fmt.Errorf("step %q is %s, and takes no more data", id, status.Step(id).State)
	default:
		return signal.Text, nil
	}
}

func (c *call) skip(ctx context.Context, run *workflow.Run, status *workflow.Status) error {
	id := c.args.text("step_id")
	if id == "" {
		return errors.New("skip needs the step's full id as step_id")
	}
	if child, inner, nested := strings.Cut(id, service.ChildMark); nested {
		for _, s := range status.Steps { // a child that has run again goes by a name such as billing@2
			if s.Child != "" && (s.ID == child || s.Child == status.ID+service.ChildMark+child) {
				run, id = c.service.Engine.Run(s.Child), inner
			}
		}
	}
	return c.service.Skip(ctx, run, id)
}

func unknownStep(status *workflow.Status, id string) error {
	ids := make([]string, len(status.Steps))
	for i, s := range status.Steps {
		ids[i] = s.ID
	}
	return fmt.Errorf("run %s has no step %.200q%s", status.ID, id, shorten(suggest.Tail(id, ids)))
}
