package conformance

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/workflow"
)

// A ledger has what undos and hooks did, in order.
type ledger struct {
	mu    sync.Mutex
	lines []string
}

func (l *ledger) note(what ...any) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, fmt.Sprint(what...))
	return nil
}

func (l *ledger) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Join(l.lines, ", ")
}

func undoer[O any](l *ledger, what string) func(ctx, O) error {
	return func(_ ctx, output O) error { return l.note(what, " ", output) }
}

// booking reserves, and then waits for the signal "go".
func booking(w *world, l *ledger) *workflow.Workflow[none] {
	wf, _ := function(func(f *workflow.Flow) (none, error) {
		hold, err := w.do(f, "reserve")
		if err != nil {
			return none{}, err
		}
		f.Undo("release", func(ctx) error { return l.note("release ", hold) })
		return workflow.Receive[none](f, "go")
	})
	return wf
}

// callingHotel calls a child that books and then waits. The child's undo ends with the given error.
func callingHotel(w *world, refusal error) *workflow.Workflow[none] {
	hotel := workflow.New[none]("hotel")
	stay := workflow.Func(hotel, "f", func(f *workflow.Flow, _ none) (none, error) {
		f.Undo("release", func(c ctx) error {
			w.called(c)
			return policy.Permanent(refusal)
		})
		return workflow.Receive[none](f, "go")
	})
	wf, _ := function(func(f *workflow.Flow) (none, error) { return workflow.Call(f, "hotel", hotel, stay, none{}) })
	return wf
}

var undoTests = map[string]func(*world){
	"undos run in reverse, for each finished element, and before hooks": func(w *world) {
		var l ledger
		wf := workflow.New[none]("order")
		items := workflow.Step(wf, "items", constant([]int{1, 2, 3})).Undo(undoer[[]int](&l, "forget"))
		charge := workflow.Step(wf, "charge", constant(50), workflow.After(items)).Undo(func(c ctx, _ int) error {
			w.called(c)
			return errBoom
		}, workflow.Retry(policy.Retry{Attempts: 2, Delay: time.Millisecond}))
		workflow.Each(wf, "reserve", items, func(_ ctx, n int) (int, error) {
			if n == 3 {
				return 0, errSoldOut
			}
			return 10 * n, nil
		}, workflow.After(charge)).Undo(undoer[[]int](&l, "release"))
		workflow.OnError(wf, "tell", func(ctx, none, *workflow.RunError) error { return l.note("tell") })
		run := start(w, w.open(workflow.Register(wf)), wf)
		equal(w, w.failure(run).Message, `sold out; then the undo "charge.undo" failed: boom`)
		equal(w, l.String(), "release [20], release [10], forget [1 2 3], tell")
		w.wantCalls(map[string]int{"charge.undo": 2})
		status := w.status(run)
		equal(w, status.Step("reserve.iter_1.undo").State, workflow.Completed)
		equal(w, status.Step("charge.undo").State, workflow.Failed)
		w.is(run.Retry(w.ctx), workflow.ErrUndone)
		w.is(run.Skip(w.ctx, "reserve"), workflow.ErrUndone)
		_, err := run.Fork(w.ctx, "reserve")
		w.says(err, `step "items" has been undone`)
	},

	"a cancellation undoes a call that finishes as it comes, and a second does not stop that": func(w *world) {
		var l ledger
		wf, _ := function(func(f *workflow.Flow) (int, error) {
			workflow.Go(f, "side", constant0(7)).Undo(undoer[int](&l, "side"))
			f.Sleep(w.tick)
			hold, err := workflow.Do(f, "reserve", func(c ctx) (int, error) {
				w.called(c)
				<-c.Done()
				return 9, nil
			})
			f.Undo("release", func(c ctx) error {
				w.called(c)
				w.sleep(4)
				if c.Err() != nil {
					return c.Err()
				}
				return l.note("release ", hold)
			})
			return hold, err
		})
		run := start(w, w.open(), wf)
		w.reach(2, "f.reserve", 1)
		w.ok(run.Cancel(w.ctx))
		w.reach(1, "f.release.undo", 1)
		_ = run.Cancel(w.ctx) // on a cluster it may come too late
		w.ends(run, workflow.Cancelled)
		equal(w, l.String(), "release 9, side 7")
	},

	"a step that was cut off is asked what it has done before its run is undone": func(w *world) {
		var l ledger
		task := func(c ctx) (int, error) {
			calls := w.called(c)
			if <-c.Done(); calls == 1 {
				return 0, c.Err() // its reply is lost
			}
			return 5, nil
		}
		wf, _ := function(func(f *workflow.Flow) (int, error) {
			return workflow.Go(f, "debit", task).Undo(undoer[int](&l, "refund")).Wait()
		})
		workflow.Step(wf, "debit", func(c ctx, _ none) (int, error) { return task(c) }).Undo(undoer[int](&l, "refund"))
		first := w.open()
		start(w, first, wf, workflow.ID("r"))
		w.reach(1, "f.debit", 1)
		w.reach(0, "debit", 1)
		w.ok(first.Close())
		outsider := w.open()
		w.ok(outsider.Run("r").Cancel(w.ctx))
		w.ok(outsider.Close())
		w.ends(w.open(workflow.Register(wf)).Run("r"), workflow.Cancelled)
		equal(w, l.String(), "refund 5, refund 5")
	},

	"an undo that is added while a run is undone does not take the place of another": func(w *world) {
		var l ledger
		build := func(released ...string) *workflow.Workflow[none] {
			wf, _ := function(func(f *workflow.Flow) (none, error) {
				for _, item := range []string{"wrap", "a", "b"} {
					if _, _ = w.do(f, item); !slices.Contains(released, item) {
						continue
					}
					f.Undo("release", func(c ctx) error {
						if w.called(c) == 1 && item == "a" {
							<-c.Done()
							return c.Err()
						}
						return l.note(item)
					})
				}
				return none{}, errBoom
			})
			return wf
		}
		first := w.open()
		start(w, first, build("a", "b"), workflow.ID("r"))
		w.reach(1, "f.release.undo", 1)
		w.ok(first.Close())
		w.ends(w.open(workflow.Register(build("wrap", "a", "b"))).Run("r"), workflow.Failed)
		equal(w, l.String(), "b, a")
	},

	"a fork takes the undos over from a run that was abandoned": func(w *world) {
		var l ledger
		wf := booking(w, &l)
		workflow.Step(wf, "label", w.count).Undo(undoer[int](&l, "void"))
		e := w.open(workflow.Register(wf))
		run := start(w, e, wf)
		w.ends(run, workflow.Suspended)
		_, err := run.Fork(w.ctx, "f.go")
		w.says(err, "Run.Abandon")
		w.ok(run.Abandon(w.ctx))
		w.ends(run, workflow.Cancelled)
		fork, err := run.Fork(w.ctx, "f.go", workflow.ID("heir"))
		w.ok(err)
		w.ends(fork, workflow.Suspended)
		w.ok(fork.Cancel(w.ctx))
		w.ends(fork, workflow.Cancelled)
		equal(w, fmt.Sprint(slices.Sorted(slices.Values(l.lines))), "[release 1 void 1]")

		w.until(func() bool { // a cluster's list lags
			runs, err := e.Runs(w.ctx, workflow.Filter{})
			return err == nil && len(runs) == 2
		})
		_, err = run.Fork(w.ctx, "f.go")
		w.says(err, "its fork heir has taken its undos over")
		w.says(run.Retry(w.ctx), "its fork heir has taken its undos over")
		_, err = run.Fork(w.ctx, "f.go", workflow.ID("heir"))
		w.ok(err)
	},

	"child runs are undone, finished or not": func(w *world) {
		var l ledger
		child := workflow.New[int]("leg")
		book := workflow.Step(child, "book", func(_ ctx, n int) (int, error) { return n, nil }).Undo(undoer[int](&l, "unbook"))
		check := workflow.Step(child, "check", func(_ ctx, n int) (int, error) {
			if n == 3 {
				return 0, errBoom
			}
			return n, nil
		}, workflow.After(book))
		wf := workflow.New[none]("trip")
		out := workflow.Child(wf, "out", child, check, constant(1))
		workflow.Func(wf, "f", func(f *workflow.Flow, _ none) (int, error) {
			if _, err := workflow.Call(f, "leg", child, check, 2); err != nil {
				return 0, err
			}
			return workflow.Call(f, "leg", child, check, 3, workflow.Retry(policy.Retry{Attempts: 3}))
		}, workflow.After(out))
		e := w.open()
		run := start(w, e, wf, workflow.ID("r"))
		equal(w, w.failure(run).Step, "f.leg.iter_1")
		equal(w, l.String(), "unbook 3, unbook 2, unbook 1")
		equal(w, w.status(e.Run("r~out")).State, workflow.Cancelled)
	},

	"a parent tells of an undo that has failed in a child that it stopped": func(w *world) {
		run := start(w, w.open(), callingHotel(w, errBoom))
		w.ends(run, workflow.Suspended)
		w.ok(run.Cancel(w.ctx))
		w.ends(run, workflow.Cancelled)
		w.says(run.Wait(w.ctx), `~f.hotel was cancelled, and the undo "f.release.undo" failed: boom`)
	},

	"a child that has run out of time and been undone is not tried again": func(w *world) {
		hotel := workflow.New[none]("hotel")
		book := workflow.Step(hotel, "book", w.count).Undo(func(ctx, int) error { return nil })
		stay := workflow.Await[none](hotel, "go", workflow.After(book))
		wf, node := function(func(f *workflow.Flow) (bool, error) {
			_, err := workflow.Call(f, "hotel", hotel, stay, none{}, workflow.Timeout(10*w.tick), workflow.Retry(policy.Retry{Attempts: 2}))
			return errors.Is(err, workflow.ErrTimeout), nil
		})
		equal(w, result(w, start(w, w.open(), wf), node), true)
	},

	"a child that was abandoned is undone after a retry, or its parent says that it is not": func(w *world) {
		run := start(w, w.open(), callingHotel(w, nil))
		w.ends(run, workflow.Suspended)
		w.ok(run.Abandon(w.ctx))
		w.ends(run, workflow.Cancelled)
		w.ok(run.Retry(w.ctx))
		w.ok(run.Cancel(w.ctx))
		w.ends(run, workflow.Cancelled)
		isTold := strings.Contains(run.Wait(w.ctx).Error(), "has not been undone, since it was abandoned")
		equal(w, isTold, w.callsOf("f.release.undo") == 0)
	},

	"a fork that is cancelled in the queue says what it has not undone": func(w *world) {
		var l ledger
		wf := booking(w, &l)
		run := start(w, w.open(workflow.Register(wf)), wf)
		w.ends(run, workflow.Suspended)
		w.ok(run.Abandon(w.ctx))
		w.ends(run, workflow.Cancelled)
		fork, err := run.Fork(w.ctx, "f.go", workflow.NotBefore(time.Now().Add(time.Hour)))
		w.ok(err)
		w.ok(fork.Cancel(w.ctx))
		w.says(fork.Wait(w.ctx), `such as "f.reserve", so their undos have not run; retry it`)
	},

	"a run whose only undone part is a child is not retried": func(w *world) {
		var l ledger
		child := workflow.New[none]("leg")
		book := workflow.Step(child, "book", w.count).Undo(undoer[int](&l, "unbook"))
		wf := workflow.New[none]("trip")
		workflow.Child(wf, "leg", child, workflow.Step(child, "pay", w.failing(1), workflow.After(book)), constant(none{}))
		run := start(w, w.open(), wf)
		w.ends(run, workflow.Failed)
		w.is(run.Retry(w.ctx), workflow.ErrUndone)
	},

	"a cancellation by a process without the code leaves the undos to one with it": func(w *world) {
		var l ledger
		wf := booking(w, &l)
		first := w.open()
		for _, id := range []string{"undone", "abandoned"} {
			w.ends(start(w, first, wf, workflow.ID(id)), workflow.Suspended)
		}
		w.ok(first.Close())
		outsider := w.open()
		w.ok(outsider.Run("undone").Cancel(w.ctx))
		w.ok(outsider.Run("abandoned").Cancel(w.ctx))
		w.ok(outsider.Run("abandoned").Abandon(w.ctx))
		w.ok(outsider.Close())
		e := w.open(workflow.Register(wf))
		w.ends(e.Run("undone"), workflow.Cancelled)
		w.ends(e.Run("abandoned"), workflow.Cancelled)
		equal(w, l.String(), "release 1")
	},
}

func constant0[T any](value T) func(ctx) (T, error) {
	return func(ctx) (T, error) { return value, nil }
}
