package engine_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

// A stuckStore cannot record that a run has ended, so its engine abandons each run there.
type stuckStore struct{ journal.Store }

func (s stuckStore) Commit(writes []*journal.Write) error {
	for _, w := range writes {
		if w.Ended != 0 {
			return errInjected
		}
	}
	return s.Store.Commit(writes)
}

func TestAnInterruptedRunIsLeftToOtherEngines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, connect := t.Context(), inMemory(t)
		var calls atomic.Int32
		w := workflow.New[int]("stuck")
		workflow.Step(w, "step", func(context.Context, int) (int32, error) { return calls.Add(1), nil })
		stuck := check.Must(open(ctx, func(ctx context.Context) (journal.Store, error) {
			return stuckStore{check.Must(connect(ctx))}, nil
		}, workflow.Register(w), workflow.Share()))
		defer stuck.Close()
		id := check.Must(w.Start(ctx, stuck, 0)).ID()
		time.Sleep(10 * time.Minute)
		if n := calls.Load(); n < 2 || n > 4 {
			t.Errorf("%d tries in ten minutes, with rests of one, two and four", n)
		}
		other := check.Must(open(ctx, connect, workflow.Register(w), workflow.Share()))
		defer other.Close()
		synctest.Wait()
		if status := check.Must(other.Run(id).Status(ctx)); status.State != workflow.Completed {
			t.Errorf("the run is %s", status.State)
		}
	})
}

// Engines on the real clock race for the same runs, while others are started and cancelled.
func TestAPoolKeepsTheLimitOfKeys(t *testing.T) {
	const engines, each, keys, limit = 3, 40, 3, 2
	for name, journal := range map[string]func(*testing.T) connector{"memory": inMemory, "sqlite": inSQLite} {
		t.Run(name, func(t *testing.T) {
			ctx, connect := t.Context(), journal(t)
			var running [keys]atomic.Int32
			var calls [engines * each]atomic.Int32
			w := workflow.New[int]("pool", workflow.MaxRuns(4), workflow.MaxRunsPerKey(limit))
			workflow.Step(w, "step", func(_ context.Context, n int) (int, error) {
				calls[n].Add(1)
				defer running[n%keys].Add(-1)
				if at := running[n%keys].Add(1); at > limit {
					t.Errorf("%d runs of one key at once", at)
				}
				time.Sleep(200 * time.Microsecond) // so that they overlap
				return n, nil
			})
			var all sync.WaitGroup
			for i := range engines {
				e := check.Must(open(ctx, connect, workflow.Register(w), workflow.Share()))
				defer e.Close()
				for n := i * each; n < (i+1)*each; n++ {
					all.Go(func() {
						run := check.Must(w.Start(ctx, e, n, workflow.Key(fmt.Sprint(n%keys)), workflow.Priority(n%5)))
						cancelled := n%7 == 0 && run.Cancel(ctx) == nil
						if err := run.Wait(ctx); !cancelled && (err != nil || calls[n].Load() != 1) {
							t.Errorf("run %d: %v after %d calls", n, err, calls[n].Load())
						}
					})
				}
			}
			all.Wait()
		})
	}
}
