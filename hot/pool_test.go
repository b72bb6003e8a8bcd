package hot_test

import (
	"context"
	"errors"
	"io"
	"runtime"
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
