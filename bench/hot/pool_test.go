package hot_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/alitto/pond/v2"
	"github.com/panjf2000/ants/v2"

	"github.com/millrace/millrace/hot"
)

// pools each start a pool, and return its way to submit a task. All block the
// submitter while every worker is busy, except the two with a backlog of 256.
var pools = []struct {
	name  string
	start func(b *testing.B, workers int) func(task func()) error
}{
	{"millrace", func(b *testing.B, workers int) func(func()) error { return startHot(b, workers) }},
	{"semaphore", func(_ *testing.B, workers int) func(func()) error {
		slots := make(chan struct{}, workers)
		return func(task func()) error {
			slots <- struct{}{}
			go func() {
				task()
				<-slots
			}()
			return nil
		}
	}},
	{"ants", func(b *testing.B, workers int) func(func()) error {
		pool, err := ants.NewPool(workers)
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(pool.Release)
		return pool.Submit
	}},
	{"pond", func(b *testing.B, workers int) func(func()) error { return startPond(b, workers, 0) }},
	{"millrace-backlog", func(b *testing.B, workers int) func(func()) error { return startHot(b, workers, hot.Backlog(256)) }},
	{"pond-backlog", func(b *testing.B, workers int) func(func()) error { return startPond(b, workers, 256) }},
}

func startHot(b *testing.B, workers int, opts ...hot.PoolOption) func(func()) error {
	ctx, pool := b.Context(), hot.NewPool(workers, opts...)
	b.Cleanup(func() { pool.Close() })
	return func(task func()) error { return pool.Submit(ctx, task) }
}

func startPond(b *testing.B, workers, backlog int) func(func()) error {
	pool := pond.NewPool(workers, pond.WithQueueSize(backlog))
	b.Cleanup(pool.StopAndWait)
	return pool.Go
}

// dispatch returns when n tasks have run. One that ran twice would panic.
func dispatch(b *testing.B, submit func(func()) error, n int) {
	var pending sync.WaitGroup
	pending.Add(n)
	task := pending.Done
	for range n {
		if err := submit(task); err != nil {
			b.Fatal(err)
		}
	}
	pending.Wait()
}

func BenchmarkDispatch(b *testing.B) {
	for _, workers := range []int{10, 100, 1000} {
		for _, pool := range pools {
			b.Run(fmt.Sprintf("workers=%d/impl=%s", workers, pool.name), func(b *testing.B) {
				submit := pool.start(b, workers)
				b.ReportAllocs()
				b.ResetTimer()
				dispatch(b, submit, b.N)
			})
		}
	}
}

func Benchmark5000Tasks(b *testing.B) {
	for _, pool := range pools {
		b.Run("impl="+pool.name, func(b *testing.B) {
			submit := pool.start(b, 10)
			b.ReportAllocs()
			for b.Loop() {
				dispatch(b, submit, 5000)
			}
		})
	}
}
