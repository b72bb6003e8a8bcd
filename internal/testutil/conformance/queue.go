package conformance

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/workflow"
)

// A desk is a workflow whose runs note their id when they begin, and end at the signal "go".
type desk struct {
	*workflow.Workflow[none]
	w     *world
	begun []string // under the world's lock
}

func (w *world) newDesk(opts ...workflow.Option) *desk {
	d := &desk{Workflow: workflow.New[none]("desk", opts...), w: w}
	note := workflow.Step(d.Workflow, "note", func(c ctx, _ none) (none, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		d.begun = append(d.begun, workflow.Info(c).Run)
		return none{}, nil
	})
	workflow.Await[none](d.Workflow, "go", workflow.After(note))
	return d
}

// start returns once the run has begun or is in line, except on a cluster.
func (d *desk) start(e *workflow.Engine, id string, opts ...workflow.StartOption) *workflow.Run {
	d.w.Helper()
	run := start(d.w, e, d.Workflow, append(opts, workflow.ID(id))...)
	if !d.w.cluster {
		d.w.sleep(2)
	}
	return run
}

// finish ends runs that must begin in this order. Nothing shows when a run has reached
// a cluster's line, so there any order will do.
func (d *desk) finish(e *workflow.Engine, ids ...string) {
	d.w.Helper()
	for _, id := range ids {
		d.w.ok(e.Run(id).Signal(d.w.ctx, "go", nil))
		if !d.w.cluster {
			d.w.ok(e.Run(id).Wait(d.w.ctx))
		}
	}
	for _, id := range ids {
		d.w.ok(e.Run(id).Wait(d.w.ctx))
	}
}

func (d *desk) hasBegun(want string) {
	d.w.Helper()
	got := func() string {
		d.w.mu.Lock()
		defer d.w.mu.Unlock()
		return strings.Join(d.begun, " ")
	}
	d.w.sleep(2)
	if d.w.cluster {
		d.w.until(func() bool { return len(got()) >= len(want) })
	}
	equal(d.w, got(), want)
}

func (w *world) enqueue(e *workflow.Engine, name, input string, opts ...workflow.StartOption) *workflow.Run {
	w.Helper()
	run, err := e.Enqueue(w.ctx, name, json.RawMessage(input), opts...)
	w.ok(err)
	return run
}

// embedded marks a test of what engines do in place of a cluster.
func embedded(test func(*world)) func(*world) {
	return func(w *world) {
		if !w.cluster {
			test(w)
		}
	}
}

type order struct {
	Item  string `json:"item"`
	Count int    `json:"count"`
}

// newOrders returns a workflow that multiplies an order's count by the signal "price".
func newOrders() (*workflow.Workflow[order], *workflow.Node[int]) {
	wf := workflow.New[order]("orders")
	price := workflow.Await[int](wf, "price")
	return wf, workflow.Step(wf, "total", func(c ctx, o order) (int, error) {
		return o.Count * price.Output(c), nil
	}, workflow.After(price))
}

// waitsAtMaxSteps has more steps wait for other runs than the engine has places.
func waitsAtMaxSteps(w *world, wait func(ctx, *workflow.Run) error) {
	e := w.open(workflow.MaxSteps(1))
	running, most := 0, 0
	work := func(ctx, none) (none, error) {
		w.mu.Lock()
		running++
		most = max(most, running)
		w.mu.Unlock()
		time.Sleep(w.tick / 4)
		w.mu.Lock()
		defer w.mu.Unlock()
		running--
		return none{}, nil
	}
	inner, outer := workflow.New[none]("inner"), workflow.New[none]("outer")
	workflow.Step(inner, "work", work)
	for i := range 3 {
		workflow.Step(outer, fmt.Sprint("call", i), func(c ctx, _ none) (none, error) {
			run, err := inner.Start(c, e, none{})
			if err == nil {
				err = wait(c, run)
			}
			if err != nil {
				return none{}, err
			}
			return work(c, none{})
		})
	}
	w.ok(start(w, e, outer).Wait(w.ctx))
	equal(w, most, 1)
}

var queueTests = map[string]func(*world){
	"waiting runs begin by priority and then by age, across a restart": func(w *world) {
		d := w.newDesk(workflow.MaxRuns(1))
		e := w.open()
		w.ends(d.start(e, "first", workflow.Priority(-9)), workflow.Suspended)
		d.start(e, "low", workflow.Priority(-1))
		d.start(e, "old")
		d.start(e, "high", workflow.Priority(5))
		d.start(e, "new")
		w.ok(e.Close())
		e = w.open(workflow.Register(d))
		d.hasBegun("first")
		d.finish(e, "first", "high", "old", "new", "low")
		if !w.cluster {
			d.hasBegun("first high old new low")
		}
	},

	"a run waits for its time without a slot, across a restart": func(w *world) {
		d := w.newDesk(workflow.MaxRuns(1))
		e, began := w.open(), time.Now()
		late := d.start(e, "late", workflow.NotBefore(began.Add(20*w.tick)))
		never := d.start(e, "never", workflow.NotBefore(began.Add(24*time.Hour)), workflow.Priority(1))
		equal(w, w.status(never).Queued, true)
		w.ok(late.Signal(w.ctx, "go", nil))
		d.start(e, "now", workflow.NotBefore(time.Time{}))
		d.finish(e, "now")
		w.ok(e.Close())
		e = w.open(workflow.Register(d))
		w.ok(e.Run("late").Wait(w.ctx))
		w.lasted(w.status(e.Run("late")).Step("note").Started.Sub(began), 20)
		w.ok(e.Run("never").Cancel(w.ctx))
		w.ends(e.Run("never"), workflow.Cancelled)
		equal(w, w.status(e.Run("never")).Step("note").Attempts, 0)
		_, err := d.Start(w.ctx, e, none{}, workflow.NotBefore(began.AddDate(1000, 0, 0)))
		w.says(err, "up to the year")
	},

	"a full key holds up no other, on any engine and across a restart": func(w *world) {
		d := w.newDesk(workflow.MaxRuns(3), workflow.MaxRunsPerKey(1))
		e, other := w.open(), w.open(workflow.Register(d))
		w.ends(d.start(e, "a1", workflow.Key("a")), workflow.Suspended)
		d.start(e, "a2", workflow.Key("a"))
		d.start(other, "a3", workflow.Key("a"), workflow.Priority(1))
		d.start(e, "a4", workflow.Key("a"))
		w.ends(d.start(e, "b1", workflow.Key("b")), workflow.Suspended)
		w.ends(d.start(e, "none"), workflow.Suspended)
		w.ok(e.Close())
		d.hasBegun("a1 b1 none")
		e = w.open(workflow.Register(d))
		d.finish(e, "none", "b1")
		d.hasBegun("a1 b1 none")
		w.ok(e.Run("a2").Cancel(w.ctx))
		w.ends(e.Run("a2"), workflow.Cancelled)
		d.finish(e, "a1", "a3", "a4")
	},

	"a retry waits for its key again, with its priority": func(w *world) {
		d := w.newDesk(workflow.MaxRunsPerKey(1))
		e, key := w.open(), workflow.Key("k")
		w.ends(d.start(e, "first", key), workflow.Suspended)
		d.start(e, "plain", key)
		urgent := d.start(e, "urgent", key, workflow.Priority(1))
		w.ok(urgent.Cancel(w.ctx))
		w.ends(urgent, workflow.Cancelled)
		w.ok(urgent.Retry(w.ctx))
		d.hasBegun("first")
		d.finish(e, "first", "urgent", "plain")
	},

	"a run that began before its workflow had a limit for keys counts": embedded(func(w *world) {
		e, key := w.open(), workflow.Key("k")
		w.newDesk().start(e, "old", key)
		w.ok(e.Close())
		d := w.newDesk(workflow.MaxRunsPerKey(1))
		e = w.open(workflow.Register(d))
		d.start(e, "new", key)
		d.hasBegun("")
		d.finish(e, "old", "new")
	}),

	"engines that share have MaxRuns each, and one limit for a key": embedded(func(w *world) {
		d := w.newDesk(workflow.MaxRuns(1), workflow.MaxRunsPerKey(1))
		e := w.open(workflow.Register(d), workflow.Share())
		other := w.open(workflow.Register(d), workflow.Share())
		d.start(e, "a1", workflow.Key("a"))
		d.start(e, "a2", workflow.Key("a"))
		d.start(e, "b1", workflow.Key("b"))
		d.start(e, "c1", workflow.Key("c"))
		d.hasBegun("a1 b1")
		w.ok(e.Close())
		d.hasBegun("a1 b1")
		equal(w, w.status(other.Run("a1")).Live, true) // taken over, beyond MaxRuns
		equal(w, w.status(other.Run("a2")).Live, false)
		d.finish(other, "a1")
		d.hasBegun("a1 b1")
		d.finish(other, "b1", "a2", "c1")
		d.hasBegun("a1 b1 a2 c1")
	}),

	"a pool runs each run once, within the limits": embedded(func(w *world) {
		const runs, keys = 60, 4
		running, most := map[int]int{}, 0
		wf := workflow.New[int]("pool", workflow.MaxRuns(3), workflow.MaxRunsPerKey(2))
		workflow.Step(wf, "work", func(c ctx, key int) (none, error) {
			w.called(c)
			w.mu.Lock()
			running[key]++
			most = max(most, running[key])
			w.mu.Unlock()
			w.sleep(1)
			w.mu.Lock()
			defer w.mu.Unlock()
			running[key]--
			return none{}, nil
		})
		client := w.open()
		var all []*workflow.Run
		for i := range runs {
			key := fmt.Sprint(i * keys / runs)
			all = append(all, w.enqueue(client, "pool", key, workflow.Key(key)))
		}
		began := time.Now()
		for range 3 {
			w.open(workflow.Register(wf), workflow.Share())
		}
		for _, run := range all {
			w.ok(run.Wait(w.ctx))
		}
		w.took(began, 8) // 15 runs of each key, two at a time
		equal(w, most, 2)
		w.wantCalls(map[string]int{"work": runs})
	}),

	"a run is enqueued by name, and steered before and after it is taken": func(w *world) {
		client := w.open()
		if w.cluster {
			_, err := client.Enqueue(w.ctx, "orders", nil)
			w.says(err, "temporal.ClientOnly")
			return
		}
		wf, total := newOrders()
		early := w.enqueue(client, "orders", `{"count": 2, "item": "tea"}`, workflow.ID("early"))
		late, dropped := w.enqueue(client, "orders", `{"count": 3}`), w.enqueue(client, "orders", `{"count": 4}`)
		w.ok(early.Signal(w.ctx, "price", 10))
		w.ok(dropped.Cancel(w.ctx))
		w.ends(dropped, workflow.Cancelled)
		equal(w, w.status(late).Queued, true)
		followed := make(chan string, 1)
		go func() {
			var kinds []workflow.EventKind
			for event, err := range early.Events(w.ctx, workflow.Follow()) {
				if err != nil {
					w.Error(err)
				}
				kinds = append(kinds, event.Kind)
			}
			followed <- fmt.Sprint(kinds)
		}()
		w.sleep(1)

		worker := w.open(workflow.Register(wf), workflow.Share())
		equal(w, result(w, early, total), 20)
		equal(w, <-followed, "[run_started step_started signal_received step_ended step_started step_ended run_ended]")
		w.ends(late, workflow.Suspended)
		w.ok(late.Signal(w.ctx, "price", 100))
		equal(w, result(w, late, total), 300)
		taken := w.enqueue(client, "orders", `{}`)
		w.ends(taken, workflow.Suspended)
		w.ok(taken.Cancel(w.ctx))
		w.ends(taken, workflow.Cancelled)
		w.ok(worker.Run(dropped.ID()).Retry(w.ctx))
		w.ok(dropped.Signal(w.ctx, "price", 1))
		equal(w, result(w, dropped, total), 4)
	},

	"enqueuing under an id is idempotent": embedded(func(w *world) {
		wf, _ := newOrders()
		client, id := w.open(), workflow.ID("order")
		repeat := func() {
			w.enqueue(client, "orders", `{"count": 2, "item": "tea"}`, id)
			w.enqueue(client, "orders", `{"item":"tea","count":2}`, id)
			_, err := client.Enqueue(w.ctx, "orders", json.RawMessage(`{"count": 3}`), id)
			w.is(err, workflow.ErrConflict)
			_, err = client.Enqueue(w.ctx, "refunds", json.RawMessage(`{"count": 2, "item": "tea"}`), id)
			w.is(err, workflow.ErrConflict)
		}
		repeat()
		run, err := wf.Start(w.ctx, w.open(), order{"tea", 2}, id)
		w.ok(err)
		w.ends(run, workflow.Suspended)
		repeat()
		runs, err := client.Runs(w.ctx, workflow.Filter{})
		w.ok(err)
		equal(w, len(runs), 1)
	}),

	"an enqueued input that does not fit fails its run, and reaches no hook": embedded(func(w *world) {
		wf := workflow.New[order]("orders", workflow.MaxRuns(1))
		workflow.OnError(wf, "alert", func(c ctx, _ order, _ *workflow.RunError) error {
			w.called(c)
			return nil
		})
		client := w.open()
		for _, opts := range [][]workflow.EngineOption{{workflow.Register(wf)}, {workflow.Register(wf), workflow.Share()}} {
			bad, good := w.enqueue(client, "orders", `{"count": "two"}`), w.enqueue(client, "orders", `{}`)
			worker := w.open(opts...)
			w.says(w.failure(bad), `the input of workflow "orders": json: cannot unmarshal string`)
			w.ok(good.Wait(w.ctx))
			w.ok(worker.Run(bad.ID()).Retry(w.ctx))
			w.says(w.failure(bad), "cannot unmarshal string")
			w.ok(w.enqueue(worker, "orders", `{}`).Wait(w.ctx))
			w.ok(worker.Close())
		}
		w.wantCalls(map[string]int{})
		_, err := client.Enqueue(w.ctx, "orders", json.RawMessage(`{`))
		w.says(err, "the input of workflow")
		_, err = client.Enqueue(w.ctx, "", nil)
		w.says(err, "name the workflow")
	}),

	"a stored file fills in the defaults of an enqueued input": embedded(func(w *world) {
		def, file := asFile("source", &core.Node{ID: "wait", Kind: core.Await, Signal: "go"})
		def.Accept = func([]byte) ([]byte, error) { return []byte(`{"size":1}`), nil }
		load := func(c *backend.Config) error {
			c.Load = func([]byte) (*backend.Definition, error) { return def, nil }
			return nil
		}
		client := w.open()
		_, err := client.Define(w.ctx, file)
		w.ok(err)
		w.open(workflow.Share(), load)
		run := w.enqueue(client, "file", `{}`, workflow.ID("run"))
		w.ends(run, workflow.Suspended)
		equal(w, string(w.status(run).Input), `{"size":1}`)
		w.enqueue(client, "file", `{}`, workflow.ID("run"))
	}),

	"runs of another version are left to other engines, with one warning each": embedded(func(w *world) {
		old := w.newDesk(workflow.Version("1"), workflow.MaxRuns(1))
		e := w.open(workflow.Register(old), workflow.Share())
		old.start(e, "begun")
		old.start(e, "waiting", workflow.Priority(1))
		d := w.newDesk(workflow.Version("2"), workflow.MaxRuns(1))
		other := w.open(workflow.Register(d), workflow.Share())
		w.ok(e.Close())
		w.enqueue(other, "desk", `{}`, workflow.ID("new"))
		d.hasBegun("new")
		w.sleep(150)
		w.mu.Lock()
		log := w.log.String()
		w.mu.Unlock()
		equal(w, strings.Count(log, "run=begun"), 1)
		equal(w, strings.Count(log, "run=waiting"), 1)
		old.finish(w.open(workflow.Register(old), workflow.Share()), "begun", "waiting")
	}),

	"a step that waits for a run gives its place up": func(w *world) {
		waitsAtMaxSteps(w, func(c ctx, run *workflow.Run) error { return run.Wait(c) })
	},

	"a step that follows a run gives its place up": func(w *world) {
		waitsAtMaxSteps(w, func(c ctx, run *workflow.Run) (err error) {
			for _, err = range run.Events(c, workflow.Follow()) {
			}
			return err
		})
	},
}
