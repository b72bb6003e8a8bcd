package conformance

import (
	"github.com/millrace/millrace/workflow"
)

// parentOf returns a workflow whose one step, "child", runs another.
func parentOf[O any](
	child *workflow.Workflow[none], result *workflow.Node[O], opts ...workflow.StepOption,
) (*workflow.Workflow[none], *workflow.Node[O]) {
	parent := workflow.New[none]("parent of " + child.Name())
	return parent, workflow.Child(parent, "child", child, result, constant(none{}), opts...)
}

var childTests = map[string]func(*world){
	"a parent rejoins its child after a restart": func(w *world) {
		child := workflow.New[none]("child")
		stuck := workflow.Step(child, "stuck", w.stuckOnce, workflow.After(workflow.Step(child, "first", w.count)))
		parent, node := parentOf(child, stuck)
		e := w.open()
		id := start(w, e, parent, workflow.Label("team", "data")).ID()
		w.reach(1, "stuck", 1)
		w.ok(e.Close())
		e = w.open(workflow.Register(parent, child))
		equal(w, result(w, e.Run(id), node), 2)
		w.wantCalls(map[string]int{"first": 1, "stuck": 2})
		inner := w.status(e.Run(w.status(e.Run(id)).Step("child").Child))
		equal(w, inner.Parent+inner.Labels["team"], id+"data")
	},

	"a failed child fails its parent, and retries keep its finished steps": func(w *world) {
		child := workflow.New[none]("child")
		flaky := workflow.Step(child, "flaky", w.failing(2), workflow.After(workflow.Step(child, "first", w.count)))
		parent, node := parentOf(child, flaky, w.retry(2))
		e := w.open()
		run := start(w, e, parent, workflow.ID("p"))
		equal(w, w.failure(run).Message, `child run p~child failed at step "flaky": boom`)
		w.says(e.Run("p~child").Retry(w.ctx), "retry run p")
		w.ok(run.Retry(w.ctx))
		equal(w, result(w, run, node), 3)
		w.wantCalls(map[string]int{"first": 1, "flaky": 3})
	},

	"cancelling reaches all descendants, across a restart": func(w *world) {
		leaf := workflow.New[none]("leaf")
		top, _ := parentOf(parentOf(leaf, workflow.Step(leaf, "stuck", func(c ctx, _ none) (none, error) {
			w.called(c)
			<-c.Done()
			return none{}, c.Err()
		})))
		e := w.open()
		start(w, e, top, workflow.ID("restarted"))
		live := start(w, e, top, workflow.ID("live"))
		w.reach(1, "stuck", 2)
		w.ok(live.Cancel(w.ctx))
		w.ends(live, workflow.Cancelled)
		w.ok(e.Close())
		e = w.open()
		w.ok(e.Run("restarted").Cancel(w.ctx))
		if w.cluster { // it takes a worker to act on that
			w.open(workflow.Register(top))
		}
		w.until(func() bool {
			runs, err := e.Runs(w.ctx, workflow.Filter{Children: true, States: []workflow.State{workflow.Cancelled}})
			w.ok(err)
			return len(runs) == 6
		})
		if !w.cluster { // whose worker may get the step before the news
			w.wantCalls(map[string]int{"stuck": 2})
		}
	},

	"a decision in a grandchild suspends the run and is answered through it": func(w *world) {
		leaf := workflow.New[none]("leaf")
		approve := workflow.Decision(leaf, "approve", approval(""))
		workflow.Sleep(leaf, "nap", w.tick, workflow.After(approve))
		top, node := parentOf(parentOf(leaf, approve))
		run := start(w, w.open(), top)
		w.ends(run, workflow.Suspended)
		step := w.status(run).Decisions[0].Step
		equal(w, step, "child~child~approve")
		w.ok(run.Decide(w.ctx, step, workflow.Answer{Choice: "yes"}))
		w.ok(run.Wait(w.ctx, workflow.UntilSuspended()))
		equal(w, result(w, run, node).Choice, "yes")
	},

	"waiting parents do not starve their children": func(w *world) {
		child := workflow.New[none]("child", workflow.MaxRuns(2))
		parent, node := parentOf(child, workflow.Step(child, "work", w.count))
		e := w.open(workflow.MaxSteps(1))
		var runs []*workflow.Run
		for range 10 {
			runs = append(runs, start(w, e, parent))
		}
		for _, run := range runs {
			result(w, run, node)
		}
		w.wantCalls(map[string]int{"work": 10})
	},
}
