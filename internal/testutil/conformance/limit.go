package conformance

import (
	"errors"
	"time"

	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/workflow"
)

// sixTasks returns a workflow with six steps of one tick, which could all run at once.
func (w *world) sixTasks(opts ...workflow.StepOption) *workflow.Workflow[none] {
	wf := workflow.New[none]("six")
	workflow.Each(wf, "each", workflow.Step(wf, "list", constant(make([]none, 6))), func(ctx, none) (none, error) {
		w.sleep(1)
		return none{}, nil
	}, append(opts, workflow.Concurrency(6))...)
	return wf
}

func (w *world) twoRunsTake(ticks int, wf *workflow.Workflow[none], opts ...workflow.EngineOption) {
	w.Helper()
	e, began := w.open(opts...), time.Now()
	first, second := start(w, e, wf), start(w, e, wf)
	w.ok(errors.Join(first.Wait(w.ctx), second.Wait(w.ctx)))
	w.took(began, ticks)
	w.ok(e.Close()) // or it would be a worker for the next
}

var limitTests = map[string]func(*world){
	"steps are limited overall, by group and by rate": func(w *world) {
		grouped := w.sixTasks(workflow.Group("api"))
		w.twoRunsTake(1, w.sixTasks(), workflow.GroupLimit("api", 1))
		w.twoRunsTake(3, w.sixTasks(), workflow.MaxSteps(4))
		w.twoRunsTake(4, grouped, workflow.GroupLimit("api", 3))
		w.twoRunsTake(23, grouped, workflow.GroupRate("api", 1, 2*w.tick))
	},

	"a step that waits for its group can be cancelled at once": func(w *world) {
		e, began := w.open(workflow.GroupRate("api", 1, 100*w.tick)), time.Now()
		run := start(w, e, w.sixTasks(workflow.Group("api")))
		w.sleep(2)
		w.ok(run.Cancel(w.ctx))
		w.ends(run, workflow.Cancelled)
		w.took(began, 2)
	},

	"runs take turns, across a restart": func(w *world) {
		wf := workflow.New[none]("serial", workflow.MaxRuns(1))
		workflow.Sleep(wf, "nap", 2*w.tick, workflow.After(workflow.Await[none](wf, "go")))
		e, began := w.open(), time.Now()
		first := start(w, e, wf)
		w.ends(first, workflow.Suspended)
		dropped, second, third := start(w, e, wf), start(w, e, wf), start(w, e, wf)
		equal(w, w.status(second).Queued, true)
		w.ok(dropped.Cancel(w.ctx))
		w.ok(errors.Join(third.Signal(w.ctx, "go", nil), second.Signal(w.ctx, "go", nil), first.Signal(w.ctx, "go", nil)))
		w.sleep(3)
		w.ok(e.Close())
		e = w.open(workflow.Register(wf))
		w.ok(errors.Join(e.Run(second.ID()).Wait(w.ctx), e.Run(third.ID()).Wait(w.ctx)))
		w.took(began, 6)
	},

	"a breaker opens for one target alone": func(w *world) {
		wf := workflow.New[string]("call")
		workflow.Step(wf, "call", func(c ctx, host string) (none, error) {
			return none{}, workflow.Breaker(c, "get", host).Do(func() error {
				w.called(c)
				if host == "down" {
					return errBoom
				}
				return nil
			})
		})
		e := w.open(workflow.Breakers(2, 100*w.tick))
		call := func(host string) error {
			run, err := wf.Start(w.ctx, e, host)
			w.ok(err)
			return run.Wait(w.ctx)
		}
		w.says(errors.Join(call("down"), call("down")), "boom")
		w.says(call("down"), policy.ErrOpen.Error())
		w.ok(call("up"))
		w.wantCalls(map[string]int{"call": 3})
	},
}
