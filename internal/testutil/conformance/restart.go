package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/stream"
	"github.com/millrace/millrace/workflow"
)

var restartTests = map[string]func(*world){
	"the count and the due time of a backoff survive": func(w *world) {
		wf := workflow.New[none]("backoff")
		workflow.Step(wf, "flaky", w.failing(9), w.retry(4))
		e, began := w.open(), time.Now()
		id := start(w, e, wf).ID()
		w.reach(3, "flaky", 2)
		w.ok(e.Close())
		w.sleep(1)
		run := w.open(workflow.Register(wf)).Run(id)
		w.ends(run, workflow.Failed)
		w.took(began, 2+4+8)
		equal(w, w.status(run).Step("flaky").Attempts, 4)
		w.wantCalls(map[string]int{"flaky": 4})
	},

	"closing is prompt and cancels nothing": func(w *world) {
		wf := workflow.New[none]("close")
		first := workflow.Step(wf, "first", w.count)
		workflow.Step(wf, "stuck", w.stuckOnce, workflow.After(first))
		finishing := workflow.Step(wf, "finishing", func(c ctx, _ none) (int, error) {
			defer func() { <-c.Done() }()
			return w.called(c), nil
		})
		workflow.Step(wf, "next", w.count, workflow.After(finishing))
		workflow.Sleep(wf, "nap", 10*w.tick)
		workflow.Await[none](wf, "go")
		e, began := w.open(), time.Now()
		run := start(w, e, wf)
		w.reach(1, "stuck", 1)
		w.reach(0, "finishing", 1)
		var waiter sync.WaitGroup
		var waited error
		waiter.Go(func() { waited = run.Wait(w.ctx) })
		w.ok(e.Close())
		waiter.Wait()
		w.is(waited, workflow.ErrClosed)
		w.took(began, 1)
		w.wantCalls(map[string]int{"first": 1, "stuck": 1, "finishing": 1})
		_, err := wf.Start(w.ctx, e, none{})
		w.is(err, workflow.ErrClosed)

		status := w.status(w.open().Run(run.ID()))
		equal(w, status.State == workflow.Running && status.Live == w.cluster, true)
		run = w.open(workflow.Register(wf)).Run(run.ID())
		w.ok(run.Signal(w.ctx, "go", nil))
		w.ok(run.Wait(w.ctx))
		w.took(began, 10)
		w.wantCalls(map[string]int{"first": 1, "stuck": 2, "finishing": 1, "next": 1})
		equal(w, w.status(run).Step("stuck").Attempts, 1)
	},

	"engines that reach for the same runs run each step once": func(w *world) {
		wf := workflow.New[none]("contended")
		workflow.Step(wf, "once", func(c ctx, _ none) (none, error) {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.calls[workflow.Info(c).Run]++
			return none{}, nil
		}, workflow.After(workflow.Sleep(wf, "nap", 2*w.tick)))
		e, want := w.open(), map[string]int{}
		for i := range 20 {
			want[fmt.Sprint(i)] = 1
			if i < 10 {
				start(w, e, wf, workflow.ID(fmt.Sprint(i)))
			}
		}
		w.ok(e.Close())
		var rivals sync.WaitGroup
		for range 3 {
			rivals.Go(func() {
				e := w.open(workflow.Register(wf))
				var runs []*workflow.Run
				for id := range want {
					runs = append(runs, start(w, e, wf, workflow.ID(id)))
				}
				for _, run := range runs {
					w.ok(run.Wait(w.ctx))
				}
			})
		}
		rivals.Wait()
		w.wantCalls(want)
	},

	"one id gives one run": func(w *world) {
		wf := workflow.New[string]("once")
		step := workflow.Step(wf, "step", func(c ctx, _ string) (int, error) { w.sleep(1); return w.called(c), nil })
		e := w.open()
		for range 2 { // while it runs, and when it is over
			run, err := wf.Start(w.ctx, e, "A", workflow.ID("X"))
			w.ok(err)
			_, err = wf.Start(w.ctx, e, "B", workflow.ID("X"))
			w.is(err, workflow.ErrConflict)
			_, err = workflow.New[string]("other").Start(w.ctx, e, "A", workflow.ID("X"))
			w.is(err, workflow.ErrConflict)
			equal(w, result(w, run, step), 1)
		}
	},

	"a waiter takes over when the owner goes": func(w *world) {
		wf := workflow.New[none]("takeover")
		step := workflow.Step(wf, "stuck", w.stuckOnce)
		owner := w.open()
		id := start(w, owner, wf).ID()
		w.reach(1, "stuck", 1)
		run := w.open(workflow.Register(wf)).Run(id)
		equal(w, w.status(run).Live, true)
		if err := run.Resume(w.ctx); w.cluster {
			w.ok(err)
		} else {
			w.is(err, workflow.ErrOwned)
		}
		time.AfterFunc(2*w.tick, func() { owner.Close() })
		equal(w, result(w, run, step), 2)
	},

	"a run that no longer matches is reported and left alone": func(w *world) {
		build := func(version, step string) *workflow.Workflow[none] {
			wf := workflow.New[none]("changing", workflow.Version(version))
			workflow.Step(wf, step, w.count, workflow.After(workflow.Await[none](wf, "go")))
			return wf
		}
		e := w.open()
		id, doomed := start(w, e, build("1", "nap")).ID(), start(w, e, build("1", "nap")).ID()
		w.ok(e.Close())
		changed := []*workflow.Engine{
			w.open(workflow.Register(build("2", "nap"))), w.open(workflow.Register(build("1", "doze"))),
		}
		for _, e := range changed {
			w.is(e.Run(id).Resume(w.ctx), workflow.ErrMismatch)
		}
		bystander := w.open()
		w.ok(bystander.Run(id).Signal(w.ctx, "go", nil))
		w.until(func() bool {
			w.mu.Lock()
			defer w.mu.Unlock()
			reports := strings.Count(w.log.String(), id)
			return reports == 2 || w.cluster && reports > 0 // whose workers report each time they get the step
		})
		w.wantCalls(map[string]int{})
		w.ok(bystander.Run(doomed).Cancel(w.ctx))
		w.until(func() bool { return w.status(bystander.Run(doomed)).State == workflow.Cancelled })
		w.ok(errors.Join(changed[0].Close(), changed[1].Close()))
		w.ok(w.open(workflow.Register(build("1", "nap"), build("2", "nap"))).Run(id).Wait(w.ctx))
		w.wantCalls(map[string]int{"nap": 1})
	},

	"a stream goes on from its checkpoint": func(w *world) {
		var seen []int
		stopAt := 3
		wf := workflow.New[none]("stream")
		workflow.Step(wf, "load", func(c ctx, _ none) (none, error) {
			source := stream.From(&ticker{w: w, end: 6})
			_, err := source.ForEach(func(_ ctx, n int) error {
				if n == stopAt {
					return errBoom
				}
				seen = append(seen, n)
				return nil
			}).Run(c, stream.Checkpoint(workflow.Checkpoints(c, "items")), stream.CheckpointEvery(w.tick/4))
			return none{}, err
		})
		e := w.open()
		id := start(w, e, wf).ID()
		w.ends(e.Run(id), workflow.Failed)
		run := w.open(workflow.Register(wf)).Run(id)
		stopAt = 5
		w.ok(run.Retry(w.ctx))
		w.ends(run, workflow.Failed)
		stopAt = -1
		w.ok(run.Retry(w.ctx, workflow.Fresh()))
		w.ok(run.Wait(w.ctx))
		equal(w, fmt.Sprint(seen), "[0 1 2 3 4 0 1 2 3 4 5]")
	},

	"a failed step remembers that it has inserted rows": func(w *world) {
		wf := workflow.New[none]("insert")
		workflow.Step(wf, "load", func(c ctx, _ none) (none, error) {
			backend.ReportInsert(backend.EnvOf(c), "orders")
			return none{}, errBoom
		})
		e := w.open()
		run := start(w, e, wf)
		w.ends(run, workflow.Failed)
		repeats, err := (*backend.Engine)(e).Repeats(w.ctx, run.ID())
		w.ok(err)
		equal(w, strings.Count(fmt.Sprint(repeats), `load the step has inserted rows into the table "orders"`), 1)
	},

	"a log of checkpoints keeps its contract": func(w *world) {
		wf := workflow.New[none]("log")
		step := workflow.Step(wf, "step", func(c ctx, _ none) (frames string, _ error) {
			store := workflow.Checkpoints(c, "a")
			log, err := store.OpenLog(c, "job")
			if err != nil {
				return "", err
			}
			defer log.Close()
			_, second := store.OpenLog(c, "job")
			for seq, frame := range []string{"a", "b", "C", "d"} {
				err = errors.Join(err, log.Append(c, uint64(seq+1), []byte(frame), frame == "C"))
			}
			if second == nil || log.Append(c, 4, []byte("e"), false) == nil {
				return "", errBoom
			}
			for frame, failure := range log.Frames(c) {
				frames += string(frame)
				err = errors.Join(err, failure)
			}
			return frames, err
		})
		equal(w, result(w, start(w, w.open(), wf), step), "Cd")
	},
}

// A ticker is a source of the numbers below end, each a tick after the last was checkpointed.
type ticker struct {
	w         *world
	end, next int
	saved     atomic.Int32
}

func (t *ticker) Open(_ ctx, resume stream.Resume) (stream.Reader[int], error) {
	if resume.Saved != nil {
		t.next = int(resume.Saved[0])
		t.saved.Store(int32(t.next))
	}
	return t, nil
}

func (t *ticker) Read(c ctx, buf []int) (int, []byte, error) {
	if t.next == t.end {
		return 0, nil, io.EOF
	}
	for waited := false; !waited || int(t.saved.Load()) < t.next; waited = true {
		select {
		case <-time.After(t.w.tick):
		case <-c.Done():
			return 0, nil, context.Cause(c)
		}
	}
	buf[0] = t.next
	t.next++
	return 1, []byte{byte(t.next)}, nil
}

func (t *ticker) Ack(_ ctx, position []byte) error {
	if len(position) > 0 {
		t.saved.Store(int32(position[0]))
	}
	return nil
}

func (*ticker) Close() error { return nil }
