package conformance

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/millrace/millrace/workflow"
)

// lists checks the ids that a filter finds. A cluster's lists lag behind its runs.
func (w *world) lists(e *workflow.Engine, filter workflow.Filter, want string) {
	w.Helper()
	w.until(func() bool {
		runs, err := e.Runs(w.ctx, filter)
		w.ok(err)
		ids := make([]string, len(runs))
		for i, run := range runs {
			ids[i] = run.ID
		}
		got := strings.Join(ids, " ")
		if got != want {
			w.Logf("listed %q, want %q", got, want)
		}
		return got == want
	})
}

func line(e workflow.Event) string {
	line := fmt.Sprint(e.Kind, " ", e.Step, " ", e.State, " ", e.Text, " ", string(e.Data))
	return strings.Join(strings.Fields(line), " ") + "\n"
}

var recordTests = map[string]func(*world){
	"observers and followers see the same events": func(w *world) {
		wf := workflow.New[none]("events")
		workflow.Step(wf, "step", func(c ctx, _ none) (int, error) {
			w.sleep(1)
			if w.called(c) == 1 {
				return 0, errBoom
			}
			return 5, workflow.Emit(c, "progress", 50)
		}, w.retry(2))
		const want = `run_started {}
step_started step
step_retrying step boom
step_started step
emitted step progress 50
step_ended step completed 5
run_ended completed
`
		var observed string
		latest := map[string]int64{}
		e := w.open(workflow.Observe(func(e workflow.Event) {
			if !w.cluster || e.Seq > latest[e.Run] { // a worker repeats what the server did not take
				observed, latest[e.Run] = observed+line(e), e.Seq
			}
		}))
		for _, watcher := range []*workflow.Engine{e, w.open()} {
			observed = ""
			clear(w.calls)
			own := start(w, e, wf)
			run := watcher.Run(own.ID())
			var followed string
			var last workflow.Event
			for event, err := range run.Events(w.ctx, workflow.Follow()) {
				w.ok(err)
				followed, last = followed+line(event), event
			}
			w.ok(own.Wait(w.ctx))
			equal(w, followed, want)
			equal(w, observed, want)
			w.lasted(last.Elapsed, 4)
			for event, err := range run.Events(w.ctx, workflow.Since(last.Seq-1)) {
				w.ok(err)
				followed = line(event)
			}
			equal(w, followed, "run_ended completed\n")
		}
	},

	"runs are listed and pruned": func(w *world) {
		quick := workflow.New[none]("quick")
		parent, _ := parentOf(quick, workflow.Step(quick, "step", w.count))
		waiting := workflow.New[none]("waiting")
		workflow.Await[none](waiting, "go")
		e := w.open()
		w.ok(start(w, e, parent, workflow.ID("a"), workflow.Key("k")).Wait(w.ctx))
		start(w, e, waiting, workflow.ID("ab"), workflow.Key("k"))
		w.sleep(1)
		cutoff := time.Now()
		w.ok(start(w, e, quick, workflow.ID("c")).Wait(w.ctx))
		w.lists(e, workflow.Filter{}, "c ab a")
		w.lists(e, workflow.Filter{Children: true, Workflow: "quick"}, "c a~child")
		w.lists(e, workflow.Filter{Key: "k", Limit: 1}, "ab")
		w.lists(e, workflow.Filter{Before: "ab"}, "a")
		w.lists(e, workflow.Filter{States: []workflow.State{workflow.Running, workflow.Suspended}}, "ab")
		w.lists(e, workflow.Filter{Children: true, States: []workflow.State{workflow.Completed}}, "c a~child a")

		pruned, err := e.Prune(w.ctx, cutoff)
		w.ok(err)
		equal(w, pruned, 1)
		w.lists(e, workflow.Filter{Children: true}, "c ab")
		equal(w, w.status(e.Run("c")).Step("step").State, workflow.Completed)
		for _, id := range []string{"a", "a~child"} {
			w.until(func() bool {
				_, err := e.Run(id).Status(w.ctx)
				return errors.Is(err, workflow.ErrNotFound)
			})
		}
		w.ok(start(w, e, parent, workflow.ID("a")).Wait(w.ctx))
		w.wantCalls(map[string]int{"step": 3})
	},

	"an unknown run is not found": func(w *world) {
		run := w.open().Run("nobody")
		_, err := run.Status(w.ctx)
		errs := []error{
			err, run.Wait(w.ctx), run.Cancel(w.ctx), run.Signal(w.ctx, "go", nil), run.Retry(w.ctx), run.Resume(w.ctx),
		}
		for _, err := range errs {
			w.is(err, workflow.ErrNotFound)
		}
	},

	"a run starts from a name and JSON": func(w *world) {
		type input struct{ N int }
		wf := workflow.New[input]("double")
		step := workflow.Step(wf, "step", func(_ ctx, in input) (int, error) { return 2 * in.N, nil })
		e := w.open(workflow.Register(wf))
		_, err := e.Start(w.ctx, "double", json.RawMessage(`{"M": 4}`))
		w.says(err, `unknown field "M"`)
		_, err = e.Start(w.ctx, "triple", nil)
		w.is(err, workflow.ErrNotFound)
		run, err := e.Start(w.ctx, "double", json.RawMessage(`{"N": 4}`))
		w.ok(err)
		equal(w, result(w, run, step), 8)
	},
}
