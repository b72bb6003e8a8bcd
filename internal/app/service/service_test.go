package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

func TestOnlyAChangeMakesANewVersion(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	equal(t, r.define("greet", greets).Version, 1)
	equal(t, r.define("greet", greets).Version, 1)
	equal(t, r.define("greet", fails).Version, 2)
	r.define("ask", asks)

	first, err := r.Workflow(ctx, "greet", 1)
	check.OK(t, err)
	equal(t, first.File.Text(), greets)
	equal(t, first.Latest, 2)
	all, err := r.Workflows(ctx)
	check.OK(t, err)
	var listed []string
	for _, w := range all {
		listed = append(listed, fmt.Sprint(w.Name, w.Version))
	}
	equal(t, strings.Join(listed, " "), "ask1 greet2")

	for words, err := range map[string]error{
		"the latest is 2":      errorOf(r.Workflow(ctx, "greet", 3)),
		`did you mean "greet"`: errorOf(r.Workflow(ctx, "gret", 0)),
	} {
		check.Error(t, err, words)
		equal(t, errors.Is(err, workflow.ErrNotFound), true)
	}
}

func TestABadDraftIsInvalid(t *testing.T) {
	r := newRig(t)
	for words, d := range map[string]Draft{
		"without slashes":          draft("a/b", greets),
		"more than dots":           draft("", "name: '..'"+greets),
		"needs a name":             draft("", greets),
		`calls itself "b"`:         draft("a", "name: b"+greets),
		"unknown action":           draft("a", "steps: [{ id: a, action: no.such }]"),
		"or an object with its st": {Name: "a", Definition: json.RawMessage("7")},
	} {
		r.refused(errorOf(r.Define(t.Context(), d)), fault.Invalid, words)
	}
}

func TestTheNameOfGoCodeCannotBeDefined(t *testing.T) {
	r := newRig(t, workflow.Register(workflow.New[int]("mine")))
	r.refused(errorOf(r.Define(t.Context(), draft("mine", greets))), fault.Conflict, "belongs to a workflow")
}

func TestStart(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	r.define("greet", greets)
	run, err := r.Start(ctx, Launch{Workflow: "greet", Inputs: []byte(`{"who": "Ada"}`), Labels: map[string]string{"team": "ops"}})
	check.OK(t, err)
	status := r.atRest(run)
	equal(t, string(status.Outputs), `{"text":"hello Ada"}`)
	equal(t, status.Labels["team"], "ops")
	equal(t, status.Labels[compile.DirLabel], r.Dir)

	for words, launch := range map[string]Launch{
		"set by the server":    {Workflow: "greet", Labels: map[string]string{compile.DirLabel: "elsewhere"}},
		"cannot be a run's id": {Workflow: "greet", ID: ".."},
		"must be a map":        {Workflow: "greet", Inputs: []byte("[]")},
	} {
		r.refused(errorOf(r.Start(ctx, launch)), fault.Invalid, words)
	}
	check.Error(t, errorOf(r.Runs(ctx, workflow.Filter{Before: "gone"})), "begin again with the first page")
}

func TestAWrongAnswerIsInvalidAndALateOneAConflict(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	run := r.run("ask", asks)
	decide := func(step, choice string) error { return r.Decide(ctx, run, step, workflow.Answer{Choice: choice}) }
	r.refused(decide("review", "maybe"), fault.Invalid, "not an option")
	r.refused(decide("other", "go"), fault.Invalid, "there is no decision")
	check.OK(t, decide("review", "go"))
	r.refused(decide("review", "stop"), fault.Conflict, "made already")
	check.OK(t, r.Signal(ctx, run, "uploaded", nil))
	equal(t, string(r.atRest(run).Outputs), `{"choice":"go"}`)
}

func TestASignalIsCheckedThoughNobodyOwnsTheRun(t *testing.T) {
	r := newRig(t)
	r.run("ask", asks)
	r.restart()
	r.refused(r.Signal(t.Context(), r.Engine.Run("ask"), "uploded", nil), fault.Invalid, `did you mean "uploaded"`)
}

func TestDecisionsComeInPages(t *testing.T) {
	r := newRig(t)
	r.run("older", asks)
	r.run("newer", asks)
	before := ""
	for _, want := range []string{"newer", "older"} {
		found, next, err := r.Decisions(t.Context(), before, 1)
		if err != nil || len(found) != 1 || found[0].Run != want || found[0].Prompt != "Go?" {
			t.Fatalf("got %+v, %v, want the question of %s", found, err, want)
		}
		before = next
	}
}

func TestRetrySkipResumeAndCancel(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	failed, waiting := r.run("fail", fails), r.run("ask", asks)
	r.refused(errorOf(r.Retry(ctx, waiting, false)), fault.Conflict, "only a failed or cancelled run")
	r.refused(r.Skip(ctx, waiting, "other"), fault.Invalid, "no step")
	r.refused(r.Skip(ctx, failed, "other"), fault.Invalid, "no step")
	r.refused(r.Skip(ctx, failed, ""), fault.Invalid, "name the step")
	equal(t, errors.Is(r.Resume(ctx, failed), workflow.ErrFinished), true)

	check.OK(t, errorOf(r.Retry(ctx, failed, true)))
	equal(t, r.atRest(failed).Step("bad").Attempts, 2)
	check.OK(t, r.Skip(ctx, failed, "bad"))
	equal(t, r.atRest(failed).State, workflow.Completed)
	check.OK(t, r.Cancel(ctx, waiting))
	equal(t, r.atRest(waiting).State, workflow.Cancelled)
}

func TestOnlyAProcessWithStdioGoesOnWithAPipe(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	r.run("pipe", pipes)
	r.run("ask", asks)
	r.restart()

	check.OK(t, r.adopt(ctx, "ask"))
	r.refused(r.adopt(ctx, "pipe"), fault.Conflict, `step "copy" uses standard input`)
	equal(t, r.status("ask").Live, true)
	equal(t, r.status("pipe").Live, false)
	r.refused(r.Resume(ctx, r.Engine.Run("pipe")), fault.Conflict, "standard input")
	r.refused(r.TakeOver(ctx, "pipe"), fault.Conflict, "standard input")

	r.HasStdio = true
	check.OK(t, r.TakeOver(ctx, "pipe"+ChildMark+"gate"))
	equal(t, r.status("pipe").Live, true)
}

func TestAdoptTakesARunThatWasEnqueuedByName(t *testing.T) {
	r := newRig(t)
	r.define("greet", greets)
	run := check.Must(r.Engine.Enqueue(t.Context(), "greet", json.RawMessage("{}")))
	ctx, stop := context.WithCancel(t.Context())
	var adopting sync.WaitGroup
	defer adopting.Wait()
	defer stop()
	adopting.Go(func() { r.Adopt(ctx) })
	equal(t, string(r.atRest(run).Outputs), `{"text":"hello world"}`)
}

func TestTimedOut(t *testing.T) {
	r := newRig(t)
	for name, c := range map[string]struct {
		file string
		want bool
	}{
		"run":   {"timeout: 1ms\nsteps: [{ id: a, type: wait, config: { duration: 1h } }]", true},
		"step":  {"steps: [{ id: a, type: wait, timeout: 1ms, config: { duration: 1h } }]", true},
		"other": {fails, false},
	} {
		if failure := r.status(r.run(name, c.file).ID()).Error; failure == nil || TimedOut(failure) != c.want {
			t.Errorf("%s: %v, want a timeout: %v", name, failure, c.want)
		}
	}
}

func TestBeforeFinishingGetsTheStoredEnd(t *testing.T) {
	ends := make(chan time.Time, 1)
	r := newRig(t, BeforeFinishing(func(_ string, ended time.Time) { ends <- ended }))
	r.run("greet", greets)
	equal(t, (<-ends).UnixNano(), r.status("greet").Ended.UnixNano())
}

func TestValidToken(t *testing.T) {
	for text, want := range map[string]bool{
		"!23456789012345~": true, "123456789012345": false, "12345678 90123456": false,
		"1234567890123456\n": false, "123456789012345é": false, "123456789012345\x7f": false,
	} {
		if ValidToken(text) != want {
			t.Errorf("ValidToken(%q) is not %v", text, want)
		}
	}
}
