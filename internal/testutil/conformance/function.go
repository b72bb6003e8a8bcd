package conformance

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/workflow"
)

var errSoldOut = workflow.Coded("sold_out", "sold out")

// do makes a call that outputs how often it was called.
func (w *world) do(f *workflow.Flow, name string) (int, error) {
	return workflow.Do(f, name, func(c ctx) (int, error) { return w.called(c), nil })
}

// function returns a workflow whose one step is the function "f".
func function[O any](body func(*workflow.Flow) (O, error), opts ...workflow.StepOption) (*workflow.Workflow[none], *workflow.Node[O]) {
	wf := workflow.New[none]("function")
	return wf, workflow.Func(wf, "f", func(f *workflow.Flow, _ none) (O, error) { return body(f) }, opts...)
}

func (w *world) signal(run *workflow.Run, name string, payload any) {
	w.Helper()
	w.ok(run.Signal(w.ctx, name, payload))
}

func (w *world) warnings(run *workflow.Run) string {
	w.Helper()
	var all []string
	for e, err := range run.Events(w.ctx) {
		if w.ok(err); e.Kind == workflow.Warning {
			all = append(all, e.Text)
		}
	}
	return strings.Join(all, "\n")
}

var functionTests = map[string]func(*world){
	"a function loops until something holds, and a restart repeats no call": func(w *world) {
		wf, node := function(func(f *workflow.Flow) (sum int, _ error) {
			for sum < 10 {
				n, err := workflow.Receive[int](f, "add.more")
				if err != nil {
					return 0, err
				}
				doubled, err := workflow.Do(f, "double", func(c ctx) (int, error) { return 2 * n * w.called(c), nil })
				if err != nil {
					return 0, err
				}
				sum += doubled
			}
			return sum, nil
		})
		first := w.open()
		run := start(w, first, wf, workflow.ID("r"))
		w.signal(run, "add.more", 1)
		w.signal(run, "add.more", 3)
		w.reach(1, "f.double.iter_1", 1)
		w.ends(run, workflow.Suspended)
		w.ok(first.Close())
		run = w.open(workflow.Register(wf)).Run("r")
		status := w.status(run)
		equal(w, status.Signals[0], workflow.PendingSignal{Run: "r", Step: "f.add.more.iter_2", Name: "add.more"})
		equal(w, string(status.Step("f.double.iter_1").Output), "6")
		equal(w, status.Step("f.double").Parent, "f")
		w.signal(run, "add.more", 5)
		equal(w, result(w, run, node), 18)
		w.wantCalls(map[string]int{"f.double": 1, "f.double.iter_1": 1, "f.double.iter_2": 1})
	},

	"a live function is not replayed, and reads the steps before it": func(w *world) {
		var entries atomic.Int32
		wf := workflow.New[none]("live")
		before := workflow.Step(wf, "before", constant(40))
		node := workflow.Func(wf, "f", func(f *workflow.Flow, _ none) (int, error) {
			entries.Add(1)
			keys := map[string]bool{}
			for range 2 {
				key, err := workflow.Do(f, "key", func(c ctx) (string, error) {
					return workflow.Info(c).IdempotencyKey[:before.Output(c)/2], nil
				})
				if keys[key] = true; err != nil {
					return 0, err
				}
			}
			return before.Output(f.Context()) + len(keys), nil
		}, workflow.After(before))
		equal(w, result(w, start(w, w.open(), wf), node), 42)
		if !w.cluster { // there a slow turn may outlast the function's stay
			equal(w, entries.Load(), 1)
		}
	},

	"an error is the same live and replayed": func(w *world) {
		child := workflow.New[none]("child")
		inner := workflow.Step(child, "take", func(ctx, none) (int, error) { return 0, fmt.Errorf("item 7: %w", errSoldOut) })
		describe := func(err error) string {
			return fmt.Sprint(err, errors.Is(err, errSoldOut), errors.Is(err, errBoom), errors.Is(err, workflow.ErrTimeout),
				policy.IsPermanent(err), ";")
		}
		wf, _ := function(func(f *workflow.Flow) (none, error) {
			var seen string
			for _, cause := range []error{fmt.Errorf("item 7: %w", errSoldOut), policy.Permanent(errBoom)} {
				_, err := workflow.Do(f, "fail", func(ctx) (int, error) { return 0, cause })
				seen += describe(err)
			}
			_, err := workflow.Receive[int](f, "never", workflow.Timeout(time.Millisecond))
			seen += describe(err)
			live, _ := workflow.Do(f, "note", func(ctx) (string, error) { return seen, nil })
			_, _ = workflow.Receive[none](f, "go")
			if live != seen {
				return none{}, fmt.Errorf("live %s, replayed %s", live, seen)
			}
			_, err = workflow.Call(f, "child", child, inner, none{})
			return none{}, fmt.Errorf("%s %w", seen, err)
		})
		first := w.open()
		run := start(w, first, wf, workflow.ID("r"))
		w.sleep(1)
		w.until(func() bool { return w.status(run).Step("f.go").State == workflow.Suspended })
		w.ok(first.Close())
		run = w.open(workflow.Register(wf, child)).Run("r")
		w.signal(run, "go", nil)
		equal(w, *w.failure(run), workflow.RunError{Run: "r", State: workflow.Failed, Step: "f.child",
			Message: "item 7: sold out true false false false;boom false false false true;" +
				`timed out after 1ms false false true false; child run r~f.child failed at step "take": item 7: sold out`})
		w.is(run.Wait(w.ctx), errSoldOut)
		equal(w, workflow.CodeOf(run.Wait(w.ctx)), "sold_out")
	},

	"a race in a loop drops no signal": func(w *world) {
		wf, node := function(func(f *workflow.Flow) (got []int, _ error) {
			for len(got) < 3 {
				next, nudge := workflow.GoReceive[int](f, "n"), f.Timer(2*w.tick)
				if workflow.First(f, next, nudge) == 1 {
					_, _ = workflow.Do(f, "remind", func(c ctx) (int, error) {
						w.called(c)
						w.sleep(2) // a signal comes meanwhile, to the receive that has lost
						return 0, nil
					})
					continue
				}
				nudge.Cancel()
				n, err := next.Wait()
				if got = append(got, n); err != nil {
					return nil, err
				}
			}
			return got, nil
		})
		run := start(w, w.open(), wf)
		w.reach(3, "f.remind", 1)
		for n := range 3 {
			w.signal(run, "n", n)
		}
		equal(w, fmt.Sprint(result(w, run, node)), "[0 1 2]")
	},

	"a race has the same winner after a restart, and losers are stopped": func(w *world) {
		wf, node := function(func(f *workflow.Flow) (int, error) {
			a, b := workflow.GoReceive[int](f, "a"), workflow.GoReceive[int](f, "b")
			slow := workflow.Go(f, "slow", func(c ctx) (int, error) {
				<-c.Done()
				return 0, c.Err()
			})
			_, _ = workflow.Receive[none](f, "look")
			return workflow.First(f, slow, a, b), nil
		})
		first := w.open()
		run := start(w, first, wf, workflow.ID("r"))
		w.sleep(1)
		w.until(func() bool { return len(w.status(run).Signals) == 3 })
		w.signal(run, "b", 1)
		w.signal(run, "a", 1)
		w.ok(first.Close())
		run = w.open(workflow.Register(wf)).Run("r")
		w.signal(run, "look", nil)
		equal(w, result(w, run, node), 2)
		equal(w, w.status(run).Step("f.slow").State, workflow.Cancelled)
	},

	"a signal that is sent after a deadline loses, though no engine was there": func(w *world) {
		wf, node := function(func(f *workflow.Flow) (int, error) {
			return workflow.First(f, workflow.GoReceive[int](f, "paid"), f.Timer(10*w.tick)), nil
		})
		first := w.open()
		run := start(w, first, wf, workflow.ID("r"))
		w.sleep(1)
		w.until(func() bool { return w.status(run).Step("f.sleep").Attempts == 1 })
		w.ok(first.Close())
		w.sleep(11)
		if err := w.open().Run("r").Signal(w.ctx, "paid", 1); !w.cluster || !errors.Is(err, workflow.ErrFinished) {
			w.ok(err)
		}
		equal(w, result(w, w.open(workflow.Register(wf)).Run("r"), node), 1)
	},

	"a payload of the wrong type is dropped, and the wait goes on": func(w *world) {
		wf, node := function(func(f *workflow.Flow) (int, error) {
			return workflow.Receive[int](f, "n", workflow.Timeout(time.Hour))
		})
		run := start(w, w.open(), wf)
		w.signal(run, "n", "x")
		w.signal(run, "n", 7)
		equal(w, result(w, run, node), 7)
		w.says(errors.New(w.warnings(run)), `its payload does not fit "n"`)
	},

	"a payload with a misnamed field is dropped, and one with a field more or less is not": func(w *world) {
		type payment struct {
			Cents int
			Note  string
		}
		wf, node := function(func(f *workflow.Flow) (sum int, _ error) {
			for range 2 {
				paid, err := workflow.Receive[payment](f, "paid")
				if sum += paid.Cents; err != nil {
					return 0, err
				}
			}
			return sum, nil
		})
		run := start(w, w.open(), wf)
		w.signal(run, "paid", map[string]any{"amount": 300, "note": "a"})
		w.signal(run, "paid", map[string]any{"cents": 20})
		w.signal(run, "paid", map[string]any{"cents": 1, "note": "b", "bank": "c"})
		equal(w, result(w, run, node), 21)
		w.says(errors.New(w.warnings(run)), `it has "amount", and lacks "Cents"`)
	},

	"a signal that comes after its race, and is never read, gets a warning": func(w *world) {
		wf, node := function(func(f *workflow.Flow) (int, error) {
			winner := workflow.First(f, workflow.GoReceive[int](f, "paid"), workflow.GoReceive[int](f, "late"))
			_, err := workflow.Receive[int](f, "go")
			return winner, err
		})
		run := start(w, w.open(), wf)
		w.ends(run, workflow.Suspended)
		for _, name := range []string{"late", "paid", "go"} {
			w.signal(run, name, 1)
		}
		equal(w, result(w, run, node), 1)
		w.says(errors.New(w.warnings(run)), `the signal "paid" came after its receive had lost a race`)
	},

	"a result that is not UTF-8 gets a warning": func(w *world) {
		wf, node := function(func(f *workflow.Flow) (string, error) { return workflow.Do(f, "name", constant0("caf\xe9")) })
		run := start(w, w.open(), wf)
		equal(w, result(w, run, node), "caf\ufffd")
		w.says(errors.New(w.warnings(run)), "not UTF-8")
	},

	"what belongs within a call or in the body is refused elsewhere, and not retried": func(w *world) {
		wf, _ := function(func(f *workflow.Flow) (int, error) {
			_, err := workflow.Checkpoints(f.Context(), "job").OpenLog(w.ctx, "log")
			if err == nil || !strings.Contains(err.Error(), "within one of its calls") {
				return 0, fmt.Errorf("the body has got a store: %w", err)
			}
			f.Undo("release", func(c ctx) error {
				w.called(c)
				f.Sleep(w.tick)
				return nil
			})
			return 0, errBoom
		})
		w.says(w.failure(start(w, w.open(), wf)), "for the body of its function alone")
		w.wantCalls(map[string]int{"f.release.undo": 1})
	},

	"a function fans out over child runs, asks, and waits for what it has started": func(w *world) {
		child := workflow.New[int]("square")
		square := workflow.Step(child, "square", func(_ ctx, n int) (int, error) { return n * n, nil })
		wf, node := function(func(f *workflow.Flow) (sum int, _ error) {
			var parts []*workflow.Handle[int]
			for n := range 3 {
				parts = append(parts, workflow.GoCall(f, "part", child, square, n+1))
			}
			for _, part := range parts {
				n, err := part.Wait()
				if sum += n; err != nil {
					return 0, err
				}
			}
			answer, err := workflow.Ask(f, "ok", workflow.Question{Prompt: fmt.Sprint(sum, "?"), Options: []workflow.Choice{{ID: "yes"}}})
			workflow.Go(f, answer.Choice, func(c ctx) (int, error) { return w.called(c), nil })
			return sum, err
		})
		run := start(w, w.open(), wf)
		w.ends(run, workflow.Suspended)
		question := w.status(run).Decisions[0]
		equal(w, question.Step+" "+question.Prompt, "f.ok 14?")
		w.says(run.Decide(w.ctx, "f.ok", workflow.Answer{Choice: "no"}), "not an option")
		w.ok(run.Decide(w.ctx, "f.ok", workflow.Answer{Choice: "yes"}))
		equal(w, result(w, run, node), 14)
		w.wantCalls(map[string]int{"f.yes": 1})
	},

	"a function sleeps until a time that it has computed": func(w *world) {
		wf, node := function(func(f *workflow.Flow) (time.Duration, error) {
			began := f.Now()
			f.SleepUntil(began.Add(-time.Hour))
			f.SleepUntil(began.Add(5 * w.tick))
			return f.Now().Sub(began), nil
		})
		first := w.open()
		start(w, first, wf, workflow.ID("r"))
		w.sleep(3)
		w.ok(first.Close())
		w.lasted(result(w, w.open(workflow.Register(wf)).Run("r"), node), 5)
	},

	"a retry repeats the call that failed, and not one that was handled": func(w *world) {
		wf, node := function(func(f *workflow.Flow) (int, error) {
			failOnce := func(c ctx) (int, error) { return w.failing(1)(c, none{}) }
			if _, err := workflow.Do(f, "optional", failOnce); err == nil {
				return 0, errors.New("the course has changed")
			}
			return workflow.Do(f, "needed", func(c ctx) (int, error) { return w.failing(2)(c, none{}) },
				workflow.Retry(policy.Retry{Attempts: 2, Delay: time.Millisecond}))
		})
		run := start(w, w.open(), wf)
		equal(w, w.failure(run).Step, "f.needed")
		w.ok(run.Retry(w.ctx))
		equal(w, result(w, run, node), 3)
		w.wantCalls(map[string]int{"f.optional": 1, "f.needed": 3})
	},

	"a cancelled function sees no error, and goes on after a retry": func(w *world) {
		wf, node := function(func(f *workflow.Flow) (int, error) {
			n, err := workflow.Do(f, "stuck", func(c ctx) (int, error) { return w.stuckOnce(c, none{}) })
			if err != nil {
				return w.do(f, "cleanup")
			}
			return n, nil
		})
		run := start(w, w.open(), wf)
		w.reach(1, "f.stuck", 1)
		w.ok(run.Cancel(w.ctx))
		w.ends(run, workflow.Cancelled)
		w.ok(run.Retry(w.ctx))
		equal(w, result(w, run, node), 2)
		w.wantCalls(map[string]int{"f.stuck": 2})
	},

	"mistakes in a function name their cause": func(w *world) {
		e := w.open()
		for want, body := range map[string]func(*workflow.Flow) (int, error){
			`call "a~b": a name needs`: func(f *workflow.Flow) (int, error) { return w.do(f, "a~b") },
			"write that in Go": func(f *workflow.Flow) (int, error) {
				return workflow.Receive[int](f, "a", workflow.Optional())
			},
			"for the body of its function alone": func(f *workflow.Flow) (int, error) {
				return workflow.Do(f, "outer", func(ctx) (int, error) { return w.do(f, "inner") })
			},
			"panic: oops":     func(*workflow.Flow) (int, error) { panic("oops") },
			"timed out after": func(f *workflow.Flow) (int, error) { return workflow.Receive[int](f, "never") },
		} {
			patience := time.Hour
			if want == "timed out after" {
				patience = w.tick
			}
			wf, _ := function(body, workflow.Timeout(patience))
			w.says(w.failure(start(w, e, wf)), want)
		}
	},

	"a signal that nothing will take gets one warning": func(w *world) {
		wf := workflow.New[none]("graph")
		workflow.Await[int](wf, "b", workflow.After(workflow.Await[int](wf, "a")))
		e := w.open()
		run := start(w, e, wf)
		for _, name := range []string{"a", "a", "b"} {
			w.signal(run, name, 1)
		}
		w.ok(run.Wait(w.ctx))
		equal(w, w.warnings(run), `the signal "a" will not be taken, since no step that is left waits for it`)

		wf, _ = function(func(f *workflow.Flow) (int, error) { return workflow.Receive[int](f, "approve") })
		run = start(w, e, wf)
		w.signal(run, "aprove", 1)
		w.signal(run, "approve", 1)
		w.ok(run.Wait(w.ctx))
		w.says(errors.New(w.warnings(run)), `left 1 of the signals named "aprove" untaken`)
	},

	"an error from nested runs stays short": func(w *world) {
		wf := workflow.New[int]("nest")
		var node *workflow.Node[int]
		node = workflow.Func(wf, "f", func(f *workflow.Flow, depth int) (int, error) {
			if depth == 4 {
				return 0, errBoom
			}
			return workflow.Call(f, "in", wf, node, depth+1)
		})
		run := start(w, w.open(), wf, workflow.ID("r"))
		equal(w, w.failure(run).Message, `child run r`+strings.Repeat("~f.in", 4)+` failed at step "f": boom`)
	},
}
