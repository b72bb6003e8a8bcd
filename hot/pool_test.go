package hot_test

import (
	"context"
	"errors"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/hot"
)

// A synctest bubble fails if a goroutine is left behind, so each test in one
// also checks that Close ends the workers.

func submit(t *testing.T, pool *hot.Pool, task func()) {
	t.Helper()
	if err := pool.Submit(t.Context(), task); err != nil {
		t.Errorf("Submit: %v", err)
	}
}

func TestPoolRunsAsManyAtOnceAsItHasWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := hot.NewPool(4)
		start := time.Now()
		for range 20 {
			submit(t, pool, func() { time.Sleep(time.Second) })
		}
		if err := pool.Close(); err != nil || time.Since(start) != 5*time.Second {
			t.Errorf("Close = %v after %v, want nil after 5s", err, time.Since(start))
		}
	})
}

func TestPoolStartsWorkersOnDemandAndReusesThem(t *testing.T) {
	pool := hot.NewPool(100)
	defer pool.Close()
	goroutines := map[string]bool{}
	for range 50 {
		submit(t, pool, func() {
			stack := make([]byte, 64)
			id, _, _ := strings.Cut(string(stack[:runtime.Stack(stack, false)]), "[")
			goroutines[id] = true
		})
		if err := pool.Wait(); err != nil {
			t.Fatal(err)
		}
	}
	if len(goroutines) != 1 {
		t.Errorf("tasks in sequence ran on %d goroutines, want 1", len(goroutines))
	}
}

func TestBlockedSubmitEndsWithItsContextOrThePool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := hot.NewPool(1)
		refused := func() { t.Error("a refused task ran") }
		submit(t, pool, func() { time.Sleep(time.Hour) })

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := pool.Submit(ctx, refused); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Submit to a full pool = %v", err)
		}

		time.AfterFunc(time.Second, func() { pool.Close() })
		start := time.Now()
		if err := pool.Submit(t.Context(), refused); !errors.Is(err, hot.ErrClosed) || time.Since(start) != time.Second {
			t.Errorf("Submit during Close = %v after %v", err, time.Since(start))
		}
		pool.Close()
		if err := pool.Submit(t.Context(), refused); !errors.Is(err, hot.ErrClosed) {
			t.Errorf("Submit after Close = %v", err)
		}
	})
}

func TestPoolOutlivesAPanic(t *testing.T) {
	for want, task := range map[string]func(){
		"EOF":    func() { panic(io.EOF) },
		"Goexit": runtime.Goexit,
	} {
		synctest.Test(t, func(t *testing.T) {
			pool := hot.NewPool(1)
			submit(t, pool, task)
			submit(t, pool, func() { panic("a later one") })
			err := pool.Wait()
			report, ok := errors.AsType[*hot.PanicError](err)
			if !ok || !strings.Contains(report.Unwrap().Error(), want) || !strings.Contains(err.Error(), "goroutine") {
				t.Errorf("Wait = %v, want a panic about %s with its stack", err, want)
			}
			ran := false
			submit(t, pool, func() { ran = true })
			if err := pool.Close(); err != nil || !ran {
				t.Errorf("after %s: Close = %v, next task ran = %v", want, err, ran)
			}
		})
	}
}

func TestOnPanicGetsEveryPanic(t *testing.T) {
	var values []any
	pool := hot.NewPool(1, hot.OnPanic(func(err *hot.PanicError) { values = append(values, err.Value) }))
	submit(t, pool, func() { panic(1) })
	submit(t, pool, func() { panic(2) })
	if err := pool.Close(); err != nil || len(values) != 2 || values[0] != 1 || values[1] != 2 {
		t.Errorf("Close = %v, reported %v", err, values)
	}
}

func TestEveryAcceptedTaskRunsDespiteClose(t *testing.T) {
	for range 200 {
		pool := hot.NewPool(3)
		var accepted, ran atomic.Int64
		var submitters sync.WaitGroup
		for range 4 {
			submitters.Go(func() {
				for pool.Submit(t.Context(), func() { ran.Add(1) }) == nil {
					accepted.Add(1)
				}
			})
		}
		for ran.Load() < 20 {
			runtime.Gosched()
		}
		pool.Close()
		atClose := ran.Load()
		submitters.Wait()
		if atClose != accepted.Load() {
			t.Fatalf("%d tasks accepted, %d had run when Close returned", accepted.Load(), atClose)
		}
	}
}

func TestPoolDoesNotAllocatePerTask(t *testing.T) {
	pool, ctx := hot.NewPool(2), t.Context()
	defer pool.Close()
	allocs := testing.AllocsPerRun(1000, func() {
		if err := pool.Submit(ctx, func() {}); err != nil {
			t.Fatal(err)
		}
	})
	if allocs != 0 {
		t.Errorf("%v allocations per task, want 0", allocs)
	}
}

func TestBacklogAndBlockedCallsKeepOrderAndAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := hot.NewPool(1, hot.Backlog(20))
		submit(t, pool, func() { time.Sleep(time.Hour); panic("counted") })
		impatient, cancel := context.WithCancel(t.Context())
		var ran, want []int
		for i := range 26 {
			ctx := impatient
			if i != 20 && i != 22 && i != 25 { // the first, a middle and the last of the blocked
				ctx, want = t.Context(), append(want, i)
			}
			go func() { _ = pool.Submit(ctx, func() { ran = append(ran, i) }) }()
			synctest.Wait()
		}
		if got := pool.Stats(); got != (hot.PoolStats{Workers: 1, Running: 1, Queued: 20, Blocked: 6, Submitted: 21}) {
			t.Errorf("when full: %+v", got)
		}
		cancel()
		if err := pool.Wait(); err == nil || !slices.Equal(ran, want) {
			t.Errorf("Wait = %v, ran %v", err, ran)
		}
		pool.Close()
		if got := pool.Stats(); got != (hot.PoolStats{Submitted: 24, Completed: 24, Panicked: 1}) {
			t.Errorf("when closed: %+v", got)
		}
	})
}

func TestTasksThatNeedEachOtherAllGetAWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // a lost wake-up is a deadlock, which the bubble reports
		pool := hot.NewPool(math.MaxInt, hot.Backlog(math.MaxInt))
		for round := range 500 {
			var meeting sync.WaitGroup
			meeting.Add(1 + round%20)
			for range 1 + round%20 {
				submit(t, pool, func() { meeting.Done(); meeting.Wait() })
			}
			if err := pool.Wait(); err != nil {
				t.Fatal(err)
			}
		}
		if got := pool.Stats().Workers; got != 20 {
			t.Errorf("%d workers, want 20", got)
		}
		pool.Close()
	})
}

func TestATaskRunsExactlyWhenSubmitSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := hot.NewPool(2)
		var balance, running atomic.Int64
		var submitters sync.WaitGroup
		for range 8 {
			submitters.Go(func() {
				for range 2000 {
					ctx, cancel := context.WithCancel(t.Context())
					go cancel()
					if pool.Submit(ctx, func() {
						if running.Add(1) > 2 {
							t.Error("more tasks at once than workers")
						}
						runtime.Gosched()
						running.Add(-1)
						balance.Add(-1)
					}) == nil {
						balance.Add(1)
					}
				}
			})
		}
		submitters.Wait()
		if err := pool.Close(); err != nil || balance.Load() != 0 {
			t.Errorf("Close = %v; accepted minus run = %d", err, balance.Load())
		}
	})
}
