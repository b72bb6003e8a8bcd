package conformance

import (
	"time"

	"github.com/millrace/millrace/stream"
	"github.com/millrace/millrace/workflow"
)

var steerTests = map[string]func(*world){
	"a step is skipped while it waits or runs": func(w *world) {
		wf := workflow.New[none]("skip")
		ask, busy := workflow.Decision(wf, "ask", approval("")), workflow.Step(wf, "busy", w.stuckOnce)
		last := workflow.Step(wf, "last", w.count, workflow.After(ask, busy))
		run := start(w, w.open(), wf)
		w.reach(1, "busy", 1)
		w.says(run.Skip(w.ctx, "asc"), `no step "asc"`)
		w.ok(run.Skip(w.ctx, "busy"))
		w.ends(run, workflow.Suspended)
		w.says(run.Skip(w.ctx, "busy"), "skipped already")
		w.ok(w.open().Run(run.ID()).Skip(w.ctx, "ask"))
		equal(w, result(w, run, last), 1)
		equal(w, w.status(run).Step("ask").State, workflow.Skipped)
		w.is(run.Skip(w.ctx, "last"), workflow.ErrFinished)
	},

	"a step that is skipped ahead of time keeps its place in the order": func(w *world) {
		wf := workflow.New[none]("ahead")
		paid := workflow.Await[int](wf, "paid")
		middle := workflow.Step(wf, "middle", w.count, workflow.After(paid))
		last := workflow.Step(wf, "last",
			func(c ctx, _ none) (int, error) { return paid.Output(c), nil }, workflow.After(middle))
		first := w.open()
		run := start(w, first, wf)
		w.ends(run, workflow.Suspended)
		w.ok(run.Skip(w.ctx, "middle"))
		equal(w, w.status(run).Step("last").State, workflow.Pending)
		w.ok(first.Close())
		run = w.open(workflow.Register(wf)).Run(run.ID())
		w.ok(run.Signal(w.ctx, "paid", 5))
		equal(w, result(w, run, last), 5)
		w.wantCalls(map[string]int{})
	},

	"a failed run goes on without the step that is skipped": func(w *world) {
		wf := workflow.New[none]("past")
		bad := workflow.Step(wf, "bad", w.failing(9), workflow.After(workflow.Step(wf, "first", w.count)))
		last := workflow.Step(wf, "last", w.count, workflow.After(bad))
		run := start(w, w.open(), wf)
		w.ends(run, workflow.Failed)
		w.says(run.Skip(w.ctx, "first"), "completed already")
		equal(w, w.status(run).State, workflow.Failed)
		w.ok(run.Skip(w.ctx, "bad"))
		equal(w, result(w, run, last), 1)
		w.wantCalls(map[string]int{"first": 1, "bad": 1, "last": 1})
	},

	"another engine sees a step's stream": func(w *world) {
		wf := workflow.New[none]("watched")
		workflow.Step(wf, "load", func(c ctx, _ none) (int64, error) {
			job := stream.FromSlice([]int{1, 2, 3}).Filter(func(n int) bool { return n > 1 }, stream.Name("large")).
				ForEach(func(ctx, int) error { return nil })
			report, err := job.Run(c, stream.Checkpoint(workflow.Checkpoints(c, "rows")))
			return report.Written, err
		})
		run := start(w, w.open(), wf)
		w.ok(run.Wait(w.ctx))
		other := w.open()
		streams, err := other.Run(run.ID()).Streams(w.ctx)
		w.ok(err)
		equal(w, len(streams), 1)
		s := streams[0]
		equal(w, s.Step+" "+s.Name+" "+string(s.State)+" "+s.Stages[1].Name, "load rows completed large")
		equal(w, [...]int64{s.Read, s.Written, s.Stages[1].In, s.Stages[1].Out}, [...]int64{3, 2, 3, 2})
		_, err = other.Run("absent").Streams(w.ctx)
		w.is(err, workflow.ErrNotFound)
	},

	"runs are found by their labels and their start": func(w *world) {
		wf, e := workflow.New[none]("found"), w.open()
		workflow.Step(wf, "only", w.count)
		w.ok(start(w, e, wf, workflow.ID("a"), workflow.Label("team", `x"`), workflow.Label("kind", "1")).Wait(w.ctx))
		w.sleep(1)
		between := time.Now()
		w.ok(start(w, e, wf, workflow.ID("b"), workflow.Label("team", `x"`)).Wait(w.ctx))
		w.ok(start(w, e, wf, workflow.ID("c")).Wait(w.ctx))
		w.sleep(1)
		w.lists(e, workflow.Filter{Labels: map[string]string{"team": `x"`}}, "b a")
		w.lists(e, workflow.Filter{Labels: map[string]string{"team": `x"`, "kind": "1"}}, "a")
		w.lists(e, workflow.Filter{Labels: map[string]string{"kind": ""}}, "")
		w.lists(e, workflow.Filter{Since: between}, "c b")
	},
}
