package conformance

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/millrace/millrace/workflow"
)

var graphTests = map[string]func(*world){
	"outputs flow through a diamond": func(w *world) {
		type input struct{ N int64 }
		wf := workflow.New[input]("diamond")
		top := workflow.Step(wf, "top", func(_ ctx, in input) (int64, error) { return in.N, nil })
		left := workflow.Step(wf, "left", func(c ctx, _ input) (string, error) {
			return fmt.Sprint(top.Output(c)), nil
		}, workflow.After(top))
		right := workflow.Step(wf, "right", func(c ctx, _ input) (map[string]any, error) {
			return map[string]any{"n": top.Output(c)}, nil
		}, workflow.After(top))
		join := workflow.Step(wf, "join", func(c ctx, _ input) (string, error) {
			return fmt.Sprintf("%d %s %s", top.Output(c), left.Output(c), right.Output(c)["n"].(json.Number)), nil
		}, workflow.After(left, right))
		run, err := wf.Start(w.ctx, w.open(), input{9007199254740993})
		w.ok(err)
		equal(w, result(w, run, join), "9007199254740993 9007199254740993 9007199254740993")
	},

	"a step waits for its own dependencies alone": func(w *world) {
		wf := workflow.New[none]("levels")
		slow := workflow.Step(wf, "slow", func(c ctx, _ none) (int, error) {
			for w.callsOf("next") == 0 && c.Err() == nil {
				w.sleep(1)
			}
			return w.callsOf("next"), nil
		})
		workflow.Step(wf, "next", w.count, workflow.After(workflow.Step(wf, "quick", w.count)))
		equal(w, result(w, start(w, w.open(), wf), slow), 1)
	},

	"steps cannot change what others read": func(w *world) {
		type input struct{ List []int }
		wf := workflow.New[input]("isolation")
		list := workflow.Step(wf, "list", func(_ ctx, in input) ([]int, error) { return in.List, nil })
		spoil := workflow.Step(wf, "spoil", func(c ctx, in input) (none, error) {
			in.List[0], list.Output(c)[0] = -1, -1
			return none{}, nil
		}, workflow.After(list))
		sum := workflow.Step(wf, "sum", func(c ctx, in input) (int, error) {
			return in.List[0] + list.Output(c)[0], nil
		}, workflow.After(spoil))
		run, err := wf.Start(w.ctx, w.open(), input{[]int{4}})
		w.ok(err)
		equal(w, result(w, run, sum), 8)
	},

	"a guard skips its step and not those after it": func(w *world) {
		wf := workflow.New[bool]("guard")
		guarded := workflow.Step(wf, "guarded", func(ctx, bool) (int, error) { return 1, nil }, workflow.If(wf.Input))
		last := workflow.Step(wf, "last", func(c ctx, _ bool) (bool, error) {
			_, ran := guarded.Lookup(c)
			return ran, nil
		}, workflow.After(guarded))
		e := w.open()
		for _, want := range []bool{true, false} {
			run, err := wf.Start(w.ctx, e, want)
			w.ok(err)
			equal(w, result(w, run, last), want)
			if _, err := guarded.Result(w.ctx, run); !want {
				w.is(err, workflow.ErrNoOutput)
				equal(w, w.status(run).Step("guarded").State, workflow.Skipped)
			}
		}
	},

	"reading a step that is no ancestor fails without retry": func(w *world) {
		wf := workflow.New[none]("stray")
		other := workflow.Step(wf, "other", constant(1))
		later := workflow.Sleep(wf, "later", w.tick)
		workflow.Step(wf, "reader", func(c ctx, _ none) (n int, _ error) {
			defer func() { _ = recover() }()
			w.called(c)
			return other.Output(c), nil
		}, workflow.After(later), w.retry(3))
		w.says(w.failure(start(w, w.open(), wf)), `step "reader": it reads step "other" without coming after it`)
		w.wantCalls(map[string]int{"reader": 1})
	},

	"each keeps order and its concurrency": func(w *world) {
		wf := workflow.New[none]("each")
		ticks := workflow.Step(wf, "ticks", constant([]byte{3, 1, 1, 1, 2}))
		each := workflow.Each(wf, "each", ticks, func(c ctx, n byte) (string, error) {
			w.sleep(int(n))
			return workflow.Info(c).Step, nil
		}, workflow.Concurrency(2))
		began := time.Now()
		equal(w, strings.Join(result(w, start(w, w.open(), wf), each), " "),
			"each.iter_0 each.iter_1 each.iter_2 each.iter_3 each.iter_4")
		w.took(began, 5)
	},

	"each over nothing completes": func(w *world) {
		wf := workflow.New[none]("empty")
		each := workflow.Each(wf, "each", workflow.Step(wf, "nil", constant([]none(nil))), w.count)
		equal(w, len(result(w, start(w, w.open(), wf), each)), 0)
	},

	"payloads above the limit are refused": func(w *world) {
		huge := strings.Repeat("x", workflow.MaxPayload)
		wf := workflow.New[string]("huge")
		wait := workflow.Await[string](wf, "go")
		workflow.Step(wf, "big", func(c ctx, _ string) (string, error) {
			w.called(c)
			return huge, nil
		}, workflow.After(wait), w.retry(2))
		e := w.open()
		_, err := wf.Start(w.ctx, e, huge)
		w.is(err, workflow.ErrTooLarge)
		run := start(w, e, wf)
		w.is(run.Signal(w.ctx, "go", huge), workflow.ErrTooLarge)
		w.ok(run.Signal(w.ctx, "go", ""))
		limit := "the limit is 16 MiB"
		if w.cluster {
			limit = "the limit is 1 MiB"
		}
		w.says(w.failure(run), limit)
		w.wantCalls(map[string]int{"big": 1})
	},
}
