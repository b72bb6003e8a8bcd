package conformance

import (
	"context"
	"runtime"
	"time"

	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/workflow"
)

// retry waits 2, 4, 8… ticks between attempts.
func (w *world) retry(attempts int) workflow.StepOption {
	return workflow.Retry(policy.Retry{Attempts: attempts, Delay: 2 * w.tick})
}

var failureTests = map[string]func(*world){
	"retries back off and share their key": func(w *world) {
		wf := workflow.New[none]("retry")
		keys := map[string]bool{}
		step := workflow.Step(wf, "flaky", func(c ctx, _ none) (int, error) {
			info := workflow.Info(c)
			keys[info.IdempotencyKey] = true
			if info.Attempt < 3 {
				return 0, errBoom
			}
			return info.Attempt, nil
		}, w.retry(5))
		e, began := w.open(), time.Now()
		equal(w, result(w, start(w, e, wf), step), 3)
		w.took(began, 6)
		equal(w, len(keys), 1)
		result(w, start(w, e, wf), step)
		equal(w, len(keys), 2)
	},

	"a retry waits for the attempt that timed out": func(w *world) {
		wf := workflow.New[none]("timeout")
		workflow.Step(wf, "slow", func(c ctx, _ none) (none, error) {
			derived, cancel := context.WithCancel(c)
			defer cancel()
			<-derived.Done()
			w.sleep(3)
			return none{}, c.Err()
		}, workflow.Timeout(w.tick), w.retry(2))
		began := time.Now()
		equal(w, w.failure(start(w, w.open(), wf)).Message, "timed out after "+w.tick.String())
		w.took(began, 4+2+4)
	},

	"a failure stops the rest, runs the hook and can be retried": func(w *world) {
		wf := workflow.New[none]("fail")
		first := workflow.Step(wf, "first", func(c ctx, _ none) (int, error) {
			for w.callsOf("stuck") == 0 && c.Err() == nil {
				w.sleep(1)
			}
			return w.called(c), nil
		})
		workflow.Step(wf, "stuck", w.stuckOnce)
		pause := workflow.Sleep(wf, "pause", w.tick, workflow.After(first))
		bad := workflow.Step(wf, "bad", w.failing(1), workflow.After(pause))
		last := workflow.Step(wf, "last", w.count, workflow.After(bad))
		var told string
		workflow.OnError(wf, "undo", func(c ctx, _ none, cause *workflow.RunError) error {
			if _, ran := last.Lookup(c); !ran && first.Output(c) == 1 {
				told = cause.Step + " " + cause.Message
			}
			return nil
		})
		run := start(w, w.open(), wf)
		equal(w, w.failure(run).Step, "bad")
		status := w.status(run)
		equal(w, told, "bad boom")
		equal(w, status.Step("stuck").State, workflow.Cancelled)
		equal(w, status.Step("last").State, workflow.Pending)

		again := w.open(workflow.Register(wf)).Run(run.ID())
		w.ok(again.Retry(w.ctx))
		equal(w, result(w, again, bad), 2)
		w.ok(run.Wait(w.ctx))
		w.wantCalls(map[string]int{"first": 1, "stuck": 2, "bad": 2, "last": 1})
		w.says(run.Retry(w.ctx), "it is completed")
	},

	"panics and Goexit fail the attempt and spare the workers": func(w *world) {
		wf := workflow.New[none]("panic")
		step := workflow.Step(wf, "step", func(c ctx, _ none) (int, error) {
			switch w.called(c) {
			case 1, 2:
				runtime.Goexit()
			case 3:
				panic("oops")
			}
			return 4, nil
		}, workflow.Retry(policy.Retry{Attempts: 3, Backoff: policy.None}))
		run := start(w, w.open(workflow.MaxSteps(1)), wf)
		w.says(w.failure(run), "panic: oops")
		w.ok(run.Retry(w.ctx))
		equal(w, result(w, run, step), 4)
	},

	"optional steps and fallbacks": func(w *world) {
		wf := workflow.New[none]("fallback")
		workflow.Step(wf, "optional", w.failing(9), workflow.Optional())
		workflow.Step(wf, "fine", w.count).FallBackTo(workflow.Step(wf, "unused", w.count))
		broken := workflow.Step(wf, "broken", w.failing(9), w.retry(2)).
			FallBackTo(workflow.Step(wf, "spare", constant(42)))
		run := start(w, w.open(), wf)
		equal(w, result(w, run, broken), 42)
		equal(w, w.status(run).Step("optional").Error, "boom")
		w.wantCalls(map[string]int{"optional": 1, "fine": 1, "broken": 2})
	},

	"a failing hook leaves the state alone": func(w *world) {
		wf := workflow.New[none]("hook")
		workflow.Step(wf, "step", w.count)
		workflow.OnComplete(wf, "tell", func(ctx, none) error { return errBoom })
		run := start(w, w.open(), wf)
		w.ok(run.Wait(w.ctx))
		equal(w, w.status(run).Step("tell").State, workflow.Failed)
	},

	"the run's timeout includes waiting": func(w *world) {
		wf := workflow.New[none]("deadline", workflow.RunTimeout(3*w.tick))
		workflow.Await[none](wf, "never")
		began := time.Now()
		w.says(w.failure(start(w, w.open(), wf)), "timed out")
		w.took(began, 3)
	},

	"cancelling reaches a step from another engine": func(w *world) {
		wf := workflow.New[none]("cancel")
		workflow.Step(wf, "stuck", w.stuckOnce)
		workflow.OnError(wf, "hook", func(c ctx, _ none, _ *workflow.RunError) error { w.called(c); return nil })
		run := start(w, w.open(), wf)
		w.reach(1, "stuck", 1)
		remote := w.open().Run(run.ID())
		w.ok(remote.Cancel(w.ctx))
		w.ends(remote, workflow.Cancelled)
		w.is(run.Cancel(w.ctx), workflow.ErrFinished)
		w.wantCalls(map[string]int{"stuck": 1})
	},
}
