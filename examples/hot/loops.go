package main

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/hot"
)

const (
	interval  = time.Hour // so that every check finds no tick
	queueSize = 1024
	workers   = 10
)

// A loop makes n turns, and returns how many did their work. The cheapest name
// their types, since a call through an interface costs more than their checks.
type loop func(n int) (done int)

var comparisons = []struct {
	name            string
	standard, tuned loop
}{
	{"cancel check", standardCancel, tunedCancel},
	{"tick check: Ticker", standardTick, tunedTick},
	{"tick check: BatchTicker", standardTick, func(n int) int { return anyTick(hot.NewBatchTicker(interval, 1000), n) }},
	{"tick check: TSCTicker", standardTick, func(n int) int { return anyTick(hot.NewTSCTicker(interval), n) }},
	{"tick check: ClockTicker", standardTick, func(n int) int { return anyTick(hot.NewClockTicker(interval), n) }},
	{"push + pop", func(n int) int { return pushPop(hot.NewChan[int](queueSize), n) }, func(n int) int { return pushPop(hot.NewRing[int](queueSize), n) }},
	{"two goroutines", standardTransfer, tunedTransfer},
	{"dispatch to 10 workers", standardDispatch, tunedDispatch},
	{"cancel + tick", standardChecks, tunedChecks},
	{"cancel + tick + pop + push", standardFull, tunedFull},
}

func standardCancel(n int) (done int) {
	stop := hot.NewContextFlag(context.Background())
	defer stop.Cancel()
	for done < n && !stop.Done() {
		done++
	}
	return done
}

func tunedCancel(n int) (done int) {
	var stop hot.Flag
	for done < n && !stop.Done() {
		done++
	}
	return done
}

func standardTick(n int) int { return anyTick(hot.NewStdTicker(interval), n) }

func tunedTick(n int) (done int) {
	ticker := hot.NewTicker(interval)
	defer ticker.Stop()
	for done < n && !ticker.Tick() {
		done++
	}
	return done
}

func anyTick(ticker hot.Periodic, n int) (done int) {
	defer ticker.Stop()
	for done < n && !ticker.Tick() {
		done++
	}
	return done
}

func pushPop(queue hot.Queue[int], n int) (done int) {
	for range n {
		queue.Push(done + 1)
		done, _ = queue.Pop()
	}
	return done
}

func standardTransfer(n int) (done int) {
	items := make(chan int, queueSize)
	go func() {
		defer close(items)
		for range n {
			items <- 1
		}
	}()
	for item := range items {
		done += item
	}
	return done
}

func tunedTransfer(n int) (done int) {
	ctx, items := context.Background(), hot.NewRing[int](queueSize)
	go func() {
		defer items.Close()
		for i := 0; i < n && items.PushWait(ctx, 1) == nil; i++ {
		}
	}()
	for item, err := items.PopWait(ctx); err == nil; item, err = items.PopWait(ctx) {
		done += item
	}
	return done
}

func standardDispatch(n int) int {
	var done atomic.Int64
	var tasks sync.WaitGroup
	slots := make(chan struct{}, workers)
	task := func() { done.Add(1); <-slots }
	for range n {
		slots <- struct{}{}
		tasks.Go(task)
	}
	tasks.Wait()
	return int(done.Load())
}

func tunedDispatch(n int) int {
	var done atomic.Int64
	pool, task := hot.NewPool(workers), func() { done.Add(1) }
	for i := 0; i < n && pool.Submit(context.Background(), task) == nil; i++ {
	}
	if err := pool.Close(); err != nil {
		panic(err)
	}
	return int(done.Load())
}

func standardChecks(n int) (done int) {
	stop, ticker := hot.NewContextFlag(context.Background()), hot.NewStdTicker(interval)
	defer stop.Cancel()
	defer ticker.Stop()
	for done < n && !stop.Done() && !ticker.Tick() {
		done++
	}
	return done
}

func tunedChecks(n int) (done int) {
	stop, ticker := new(hot.Flag), hot.NewTicker(interval)
	defer ticker.Stop()
	for done < n && !stop.Done() && !ticker.Tick() {
		done++
	}
	return done
}

func standardFull(n int) (done int) {
	stop, ticker, queue := hot.NewContextFlag(context.Background()), hot.NewStdTicker(interval), hot.NewChan[int](queueSize)
	defer stop.Cancel()
	defer ticker.Stop()
	for i := 0; i < n && !stop.Done() && !ticker.Tick(); i++ {
		queue.Push(done + 1)
		done, _ = queue.Pop()
	}
	return done
}

func tunedFull(n int) (done int) {
	stop, ticker, queue := new(hot.Flag), hot.NewTicker(interval), hot.NewRing[int](queueSize)
	defer ticker.Stop()
	for i := 0; i < n && !stop.Done() && !ticker.Tick(); i++ {
		queue.Push(done + 1)
		done, _ = queue.Pop()
	}
	return done
}
