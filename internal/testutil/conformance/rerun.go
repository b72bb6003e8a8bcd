package conformance

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/workflow"
)

// sketch makes a file whose steps run in order, from words such as "a=1 b=fail". A step gives its setting,
// unless that is fail, wait (for the signal go) or child (the stored workflow inner), or begins with "each:".
func (w *world) sketch(source string) (*backend.Definition, *workflow.Workflow[json.RawMessage]) {
	name, steps, _ := strings.Cut(source, ": ")
	var nodes []*core.Node
	for word := range strings.FieldsSeq(steps) {
		id, setting, _ := strings.Cut(word, "=")
		nodes = append(nodes, w.sketchStep(id, setting))
	}
	def, wf := asFile(source, nodes...)
	def.Name, def.Root.Lists[core.MainList].InOrder = name, true
	return def, wf
}

func (w *world) sketchStep(id, setting string) *core.Node {
	code := &backend.Code{Settings: func() string { return setting }}
	n := &core.Node{ID: id, Code: code}
	body, loops := strings.CutPrefix(setting, "each:")
	switch {
	case loops:
		n.Kind, n.Lists = core.ForEach, []*core.List{{Nodes: []*core.Node{w.sketchStep("turn", body)}}}
		code.Argument, code.Settings = value(`["x","y","z"]`), nil
	case setting == "wait":
		n.Kind, n.Signal = core.Await, "go"
	case setting == "child":
		n.Kind, code.Result = core.Child, "last"
		code.Child = func(env backend.Env) (backend.Child, error) {
			def, err := env.Stored("inner", 0)
			return backend.Child{Definition: def, Input: []byte("null")}, err
		}
	default:
		code.Run = func(env backend.Env) ([]byte, error) {
			w.called(env)
			if item, _, _ := env.Iteration(); setting == "fail" || setting == "fail-y" && string(item) == `"y"` {
				return nil, errBoom
			}
			return json.Marshal(setting + " " + env.IdempotencyKey())
		}
	}
	return n
}

func (w *world) loadSketch(c *backend.Config) error {
	c.Load = func(source []byte) (*backend.Definition, error) {
		def, _ := w.sketch(string(source))
		return def, nil
	}
	return nil
}

func (w *world) startSketch(e *workflow.Engine, source string) *workflow.Run {
	_, wf := w.sketch(source)
	return start(w, e, wf)
}

func (w *world) defineSketch(e *workflow.Engine, source string) {
	_, wf := w.sketch(source)
	_, err := e.Define(w.ctx, wf)
	w.ok(err)
}

// rerun retries a run with an edited source, unless that is empty.
func (w *world) rerun(e *workflow.Engine, run *workflow.Run, source string, from ...string) error {
	how := backend.Rerun{From: from}
	if source != "" {
		how.Update, _ = w.sketch(source)
	}
	_, err := (*backend.Engine)(e).Rerun(w.ctx, run.ID(), how)
	return err
}

func (w *world) needsFrom(err error, want string) {
	w.Helper()
	refusal, ok := errors.AsType[*backend.EditError](err)
	if !ok {
		w.Fatalf("got %v, want the edit refused", err)
	}
	equal(w, strings.Join(refusal.From, " "), want)
}

var rerunTests = map[string]func(*world){
	"an update edits, adds and removes unfinished steps, and outlasts its engine": func(w *world) {
		e := w.open(w.loadSketch)
		run := w.startSketch(e, "f: a=1 b=fail c=1")
		w.ends(run, workflow.Failed)
		w.ok(w.rerun(e, run, "f: a=1 new=fail b=2"))
		equal(w, w.failure(run).Step, "new")
		const last = "f: a=1 pause=wait b=3 new=4"
		w.ok(w.rerun(e, run, last))
		w.ends(run, workflow.Suspended)
		w.ok(e.Close())

		run = w.open(w.loadSketch).Run(run.ID())
		w.ok(run.Signal(w.ctx, "go", nil))
		w.ok(run.Resume(w.ctx))
		w.ok(run.Wait(w.ctx))
		w.wantCalls(map[string]int{"a": 1, "b": 2, "new": 2})
		status := w.status(run)
		equal(w, fmt.Sprintf("%s %d %.2s", status.Source, len(status.Steps), status.Step("b").Output), last+` 4 "3`)
		var failed []string
		for event, err := range run.Events(w.ctx) {
			w.ok(err)
			if event.Kind == workflow.StepEnded && event.State == workflow.Failed {
				failed = append(failed, event.Step)
			}
		}
		equal(w, strings.Join(failed, " "), "b new")
	},

	"an update of a finished step is refused until that runs again": func(w *world) {
		e := w.open(w.loadSketch)
		run := w.startSketch(e, "f: a=1 b=1 c=1 d=fail")
		w.ends(run, workflow.Failed)
		w.needsFrom(w.rerun(e, run, "f: a=1 b=2 c=2 d=1"), "b")
		w.needsFrom(w.rerun(e, run, "f: a=1 c=1 d=1"), "b")
		w.needsFrom(w.rerun(e, run, "f: a=1 b=1 new=1 c=1 d=1"), "c")
		w.says(w.rerun(e, run, "g: a=1 b=1 c=1 d=1"), `now called "g"`)
		w.ok(w.rerun(e, run, "f: a=1 c=2 d=1", "b"))
		w.ok(run.Wait(w.ctx))
		w.wantCalls(map[string]int{"a": 1, "b": 1, "c": 2, "d": 2})
	},

	"an update mends a loop half way, and one iteration can run again": func(w *world) {
		e := w.open(w.loadSketch)
		run := w.startSketch(e, "f: a=1 loop=each:fail-y")
		w.ends(run, workflow.Failed)
		w.ok(w.rerun(e, run, "f: a=1 loop=each:2 end=1"))
		w.ok(run.Wait(w.ctx))
		before := string(w.status(run).Step("loop").Output)
		w.ok(w.rerun(e, run, "", "loop.iter_0.turn"))
		w.ok(run.Wait(w.ctx))
		w.wantCalls(map[string]int{"a": 1, "loop.iter_0.turn": 2, "loop.iter_1.turn": 2, "loop.iter_2.turn": 1, "end": 2})
		equal(w, strings.Contains(before, "fail-y"), true)
		equal(w, strings.Contains(string(w.status(run).Step("loop").Output), "fail-y"), false)
	},

	"an update reaches a child run, wherever its step has moved": func(w *world) {
		e := w.open(w.loadSketch)
		w.defineSketch(e, "inner: first=1 last=fail")
		run := w.startSketch(e, "f: sub=child")
		w.ends(run, workflow.Failed)
		w.defineSketch(e, "inner: first=2 last=2")
		w.needsFrom(w.rerun(e, run, "f: sub=child"), "sub")
		w.defineSketch(e, "inner: first=1 more=1 last=2")
		w.ok(w.rerun(e, run, "f: a=1 sub=child"))
		w.ok(run.Wait(w.ctx))
		w.wantCalls(map[string]int{"a": 1, "first": 1, "more": 1, "last": 2})
	},

	"a completed run goes again from a step, with new keys and new children": func(w *world) {
		e := w.open(w.loadSketch)
		w.defineSketch(e, "inner: last=1")
		run := w.startSketch(e, "f: a=1 b=1 sub=child")
		w.ok(run.Wait(w.ctx))
		before := w.status(run)
		w.says(w.rerun(e, run, "", "nope"), `no step "nope"`)
		w.says(w.rerun(e, run, "f: a=1 b=1 sub=child"), "no step is left to run")
		w.ok(w.rerun(e, run, "", "b"))
		w.ok(run.Wait(w.ctx))
		w.wantCalls(map[string]int{"a": 1, "b": 2, "last": 2})
		after := w.status(run)
		for id, same := range map[string]bool{"a": true, "b": false, "sub": false} {
			equal(w, string(after.Step(id).Output) == string(before.Step(id).Output), same)
		}
		equal(w, w.status(e.Run(after.Step("sub").Child)).Parent, run.ID())
		equal(w, after.Step("sub").Child != before.Step("sub").Child, true)
	},

	"a status keeps earlier errors, and leaves out the wait for a retry": func(w *world) {
		wf := workflow.New[none]("errors")
		workflow.Step(wf, "load", func(c ctx, _ none) (int, error) {
			w.sleep(1)
			if calls := w.called(c); calls < 3 {
				return 0, fmt.Errorf("error %d", calls)
			}
			return 0, nil
		})
		run := start(w, w.open(), wf)
		w.ends(run, workflow.Failed)
		w.sleep(5)
		w.ok(run.Retry(w.ctx))
		w.ends(run, workflow.Failed)
		status := w.status(run)
		earlier := status.Step("load").EarlierErrors
		equal(w, len(earlier)+len(status.EarlierErrors), 2)
		equal(w, earlier[0].Message+status.EarlierErrors[0].Message+status.Error.Message, "error 1error 1error 2")
		w.ok(run.Retry(w.ctx))
		w.ok(run.Wait(w.ctx))
		status = w.status(run)
		load := status.Step("load")
		equal(w, len(load.EarlierErrors), 2)
		w.lasted(load.Elapsed, 3)
		w.lasted(status.Elapsed, 3)
		w.lasted(load.Ended.Sub(load.Started)-load.Elapsed+w.tick/2, 5)
	},

	"a duration leaves out an interruption": func(w *world) {
		if w.cluster {
			w.Skip("a cluster's run is never without an owner")
		}
		wf := workflow.New[none]("interrupted")
		workflow.Step(wf, "load", w.stuckOnce)
		first := w.open()
		run := start(w, first, wf)
		w.reach(1, "load", 1)
		w.ok(first.Close())
		w.sleep(50)
		run = w.open(workflow.Register(wf)).Run(run.ID())
		w.ok(run.Wait(w.ctx))
		status := w.status(run)
		w.lasted(status.Step("load").Elapsed+status.Elapsed, 0)
	},

	"a decision keeps its question, and tells who was first": func(w *world) {
		wf := workflow.New[none]("asked")
		workflow.Decision(wf, "late", approval("no"), workflow.Timeout(w.tick))
		workflow.Decision(wf, "free", constant(workflow.Question{Prompt: "Why?", Data: 7}))
		run := start(w, w.open(), wf)
		w.sleep(2)
		w.until(func() bool { return w.status(run).Step("late").Answer != nil })
		w.says(run.Decide(w.ctx, "late", workflow.Answer{Choice: "yes"}), `nobody answered in time, so the choice was "no"`)
		w.says(run.Decide(w.ctx, "free", workflow.Answer{Choice: " \n"}), "the choice is empty")
		other := w.open().Run(run.ID())
		w.ok(other.Decide(w.ctx, "free", workflow.Answer{Choice: "stock", DecidedBy: "ops"}))
		w.says(other.Decide(w.ctx, "free", workflow.Answer{Choice: "price"}), `"ops" chose "stock"`)
		w.ok(run.Wait(w.ctx))
		w.says(run.Decide(w.ctx, "free", workflow.Answer{Choice: "price"}), `"ops" chose "stock"`)
		status := w.status(run)
		free := status.Step("free")
		equal(w, free.Question.Prompt+string(free.Question.Data)+free.Answer.DecidedBy, "Why?7ops")
		equal(w, status.Step("late").Answer.TimedOut, true)
	},
}
