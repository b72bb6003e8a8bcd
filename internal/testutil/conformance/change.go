package conformance

import (
	"errors"
	"fmt"
	"strings"

	"github.com/millrace/millrace/workflow"
)

// calling returns a function that makes calls of these names. It waits at "go", and takes the path "?name" only if patched.
func calling(w *world, names ...string) (*workflow.Workflow[none], *workflow.Node[string]) {
	return function(func(f *workflow.Flow) (path string, err error) {
		for _, name := range names {
			switch {
			case name == "go":
				_, err = workflow.Receive[none](f, name)
			case name[0] != '?':
				_, err = w.do(f, name)
			case f.Patched("extra"):
				_, err = w.do(f, name[1:])
			default:
				continue
			}
			if path += name + " "; err != nil {
				break
			}
		}
		return path, err
	})
}

// suspend leaves a run of that id waiting, with no engine.
func suspend(w *world, wf *workflow.Workflow[none], id string) {
	w.Helper()
	e := w.open(workflow.Register(wf))
	w.ends(start(w, e, wf, workflow.ID(id)), workflow.Suspended)
	w.ok(e.Close())
}

// priced reads back, after the signal "go", a price of type P.
func priced[P any](price P, opts ...workflow.Option) (*workflow.Workflow[none], *workflow.Node[string]) {
	wf := workflow.New[none]("priced", opts...)
	quote := workflow.Step(wf, "quote", constant(price))
	wait := workflow.Await[none](wf, "go", workflow.After(quote))
	return wf, workflow.Step(wf, "bill", func(c ctx, _ none) (string, error) {
		return fmt.Sprint(quote.Output(c)), nil
	}, workflow.After(wait))
}

// quoting asks for a price of type P three times, and then waits for the signal "go".
func quoting[P any](price P) *workflow.Workflow[none] {
	wf, _ := function(func(f *workflow.Flow) (none, error) {
		for range 3 {
			if _, err := workflow.Do(f, "quote", constant0(price)); err != nil {
				return none{}, err
			}
		}
		return workflow.Receive[none](f, "go")
	})
	return wf
}

type (
	oldPrice struct{ Cents int }
	newPrice struct{ Amount int }
)

var changeTests = map[string]func(*world){
	"changed code stops a run, names both calls, and the old code goes on": func(w *world) {
		old, node := calling(w, "a", "b", "go", "c")
		suspend(w, old, "r")
		for want, names := range map[string][]string{
			`call number 2 was Do "b", and now it is Do "x"`: {"a", "x", "go"},
			`call number 2 was Do "b", and now it returns`:   {"a"},
		} {
			changed, _ := calling(w, names...)
			e := w.open(workflow.Register(changed))
			_ = e.Run("r").Signal(w.ctx, "go", nil) // it may meet the stall
			_ = e.Run("r").Resume(w.ctx)            // likewise
			err := e.Run("r").Wait(w.ctx)
			w.is(err, workflow.ErrMismatch)
			w.says(err, want)
			w.says(errors.New(w.status(e.Run("r")).Stalled), want)
			w.ok(e.Close())
		}
		run := w.open(workflow.Register(old)).Run("r")
		w.ok(run.Resume(w.ctx))
		equal(w, result(w, run, node), "a b go c ")
		w.wantCalls(map[string]int{"f.a": 1, "f.b": 1, "f.c": 1})
	},

	"patched code replays old runs, and the patch can be taken out": func(w *world) {
		old, _ := calling(w, "a", "go")
		suspend(w, old, "old")
		patched, node := calling(w, "?x", "a", "go", "?y")
		suspend(w, patched, "new")
		suspend(w, patched, "later")
		e := w.open(workflow.Register(patched))
		for id, want := range map[string]string{"old": "a go ", "new": "?x a go ?y "} {
			w.signal(e.Run(id), "go", nil)
			equal(w, result(w, e.Run(id), node), want)
		}
		w.ok(e.Close())
		plain, node := calling(w, "x", "a", "go", "y")
		run := w.open(workflow.Register(plain)).Run("later")
		w.signal(run, "go", nil)
		equal(w, result(w, run, node), "x a go y ")
	},

	"a new hook or undo strands no run": func(w *world) {
		var l ledger
		build := func(grown bool) *workflow.Workflow[none] {
			wf := workflow.New[none]("order")
			if grown {
				workflow.OnError(wf, "new", func(ctx, none, *workflow.RunError) error { return l.note("new hook") })
			}
			pay := workflow.Func(wf, "pay", func(f *workflow.Flow, _ none) (int, error) {
				n, err := w.do(f, "charge")
				if grown {
					f.Undo("refund", func(ctx) error { return l.note("refund") })
				}
				_, _ = workflow.Receive[none](f, "go")
				return n, err
			})
			workflow.Step(wf, "ship", func(c ctx, _ none) (int, error) { return pay.Output(c), errBoom }, workflow.After(pay))
			workflow.OnError(wf, "old", func(ctx, none, *workflow.RunError) error { return l.note("old hook") })
			return wf
		}
		suspend(w, build(false), "r")
		run := w.open(workflow.Register(build(true))).Run("r")
		w.signal(run, "go", nil)
		equal(w, w.failure(run).Message, "boom")
		equal(w, l.String(), "refund, old hook")
	},

	"a renamed field is a warning, or stops a strict run": func(w *world) {
		const want = `the output of step "quote" no longer fits its type: ` +
			`the type has no field for the stored "Cents", and nothing is stored for "Amount"`
		old, bill := priced(oldPrice{500})
		suspend(w, old, "lax")
		suspend(w, old, "strict")
		lax, _ := priced(newPrice{})
		e := w.open(workflow.Register(lax))
		w.signal(e.Run("lax"), "go", nil)
		w.ok(e.Run("lax").Wait(w.ctx))
		w.says(errors.New(w.warnings(e.Run("lax"))), want)
		w.ok(e.Close())

		strict, _ := priced(newPrice{}, workflow.StrictTypes())
		e = w.open(workflow.Register(strict))
		w.signal(e.Run("strict"), "go", nil)
		w.says(e.Run("strict").Wait(w.ctx), want)
		w.ok(e.Close())
		run := w.open(workflow.Register(old)).Run("strict")
		w.ok(run.Resume(w.ctx))
		equal(w, result(w, run, bill), "{500}")
		equal(w, w.status(run).Stalled, "")
	},

	"a replay warns once of a renamed field in a loop": func(w *world) {
		suspend(w, quoting(oldPrice{500}), "r")
		run := w.open(workflow.Register(quoting(newPrice{}))).Run("r")
		w.signal(run, "go", nil)
		w.ok(run.Wait(w.ctx))
		equal(w, strings.Count(w.warnings(run), `call "quote" no longer fits`), 1)
	},

	"a fork keeps what came before a step, and runs the current code": func(w *world) {
		build := func(more bool) (*workflow.Workflow[none], *workflow.Node[string]) {
			wf := workflow.New[none]("forked")
			a := workflow.Step(wf, "a", w.count)
			wait := workflow.Await[int](wf, "wait")
			node := workflow.Func(wf, "f", func(f *workflow.Flow, _ none) (string, error) {
				winner := workflow.First(f, f.Timer(1000*w.tick), workflow.GoReceive[int](f, "quick"))
				_, failed := workflow.Do(f, "handled", func(c ctx) (int, error) { return w.failing(1)(c, none{}) })
				n, err := w.do(f, "b")
				return fmt.Sprint(wait.Output(f.Context()), winner, failed, n), err
			}, workflow.After(a, wait))
			if more {
				workflow.Step(wf, "added", w.count, workflow.After(node))
			}
			return wf, node
		}
		old, node := build(false)
		first := w.open()
		run := start(w, first, old, workflow.ID("r"))
		w.signal(run, "wait", 8)
		w.signal(run, "quick", 1)
		equal(w, result(w, run, node), "8 1 boom 1")
		w.ok(first.Close())

		current, node := build(true)
		run = w.open(workflow.Register(current)).Run("r")
		_, err := run.Fork(w.ctx, "f.nothing")
		w.says(err, `there is no step "f.nothing"`)
		fork, err := run.Fork(w.ctx, "f.b", workflow.ID("fork"))
		w.ok(err)
		equal(w, result(w, fork, node), "8 1 boom 2")
		w.wantCalls(map[string]int{"a": 1, "f.handled": 1, "f.b": 2, "added": 1})
		equal(w, result(w, run, node), "8 1 boom 1")
	},

	"a fork is patched where the old run was, or from where it begins": func(w *world) {
		for i, c := range []struct {
			old, current []string
			want         string
		}{
			{[]string{"a", "b", "c"}, []string{"a", "?x", "b", "c"}, "a b c "},
			{[]string{"a", "b", "c"}, []string{"a", "b", "?x", "c"}, "a b ?x c "},
			{[]string{"a", "?x", "b", "c"}, []string{"a", "?x", "b", "c"}, "a ?x b c "},
		} {
			id := fmt.Sprint("r", i)
			old, _ := calling(w, c.old...)
			first := w.open()
			w.ok(start(w, first, old, workflow.ID(id)).Wait(w.ctx))
			w.ok(first.Close())

			current, node := calling(w, c.current...)
			second := w.open(workflow.Register(current))
			fork, err := second.Run(id).Fork(w.ctx, "f.c")
			w.ok(err)
			equal(w, result(w, fork, node), c.want)
			w.ok(second.Close())
		}
		w.wantCalls(map[string]int{"f.a": 3, "f.b": 3, "f.x": 2, "f.c": 6})
	},

	"a step, a call and an undo can be replaced": func(w *world) {
		var l ledger
		wf := booking(w, &l)
		each := workflow.Each(wf, "each", workflow.Step(wf, "list", constant([]int{1, 2})), func(ctx, int) (int, error) { return 0, errBoom })
		_, err := workflow.Open(w.ctx, w.backend, workflow.Replace(wf, "lisp", constant(0)))
		w.says(err, "there is no such step")
		e := w.open(
			workflow.Replace(wf, "f.reserv", constant(0)),
			workflow.Replace(wf, "each", func(_ ctx, n int) (int, error) { return -n, nil }),
			workflow.Replace(wf, "f.reserve", constant(77)),
			workflow.Replace(wf, "f.release.undo", func(ctx, none) (none, error) { return none{}, l.note("stub") }),
		)
		run := start(w, e, wf)
		w.ends(run, workflow.Suspended)
		outputs, err := each.Result(w.ctx, run)
		w.ok(err)
		w.ok(run.Cancel(w.ctx))
		w.ends(run, workflow.Cancelled)
		equal(w, fmt.Sprint(outputs, string(w.status(run).Step("f.reserve").Output), &l), "[-1 -2]77stub")
		w.ok(e.Close())
		w.says(errors.New(w.log.String()), "id=f.reserv\n")
	},
}
