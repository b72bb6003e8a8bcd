package hot_test

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/hot"
)

// tickers are those that follow a synctest bubble's clock.
var tickers = map[string]func(time.Duration) hot.Periodic{
	"Ticker":      func(d time.Duration) hot.Periodic { return hot.NewTicker(d) },
	"ClockTicker": func(d time.Duration) hot.Periodic { return hot.NewClockTicker(d) },
	"BatchTicker": func(d time.Duration) hot.Periodic { return hot.NewBatchTicker(d, 4) },
	"StdTicker":   func(d time.Duration) hot.Periodic { return hot.NewStdTicker(d) },
	"TSCFallback": func(d time.Duration) hot.Periodic { return hot.NewTSCTickerAt(d, 0) },
}

func TestTickersKeepToTheirGrid(t *testing.T) {
	for name, construct := range tickers {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start, ticker := time.Now(), construct(100)
				defer ticker.Stop()
				expect := func(at time.Duration, want int, why string) {
					t.Helper()
					time.Sleep(at - time.Since(start))
					synctest.Wait()
					got := 0
					for range 12 {
						if ticker.Tick() {
							got++
						}
					}
					if got != want {
						t.Errorf("at %v: %d ticks, want %d: %s", at, got, want, why)
					}
				}
				expect(99, 0, "never early")
				expect(100, 1, "due")
				expect(270, 1, "seen late")
				expect(299, 0, "never early")
				expect(300, 1, "a late tick does not move the next")
				expect(950, 1, "missed ticks count as one")
				expect(1000, 1, "still on the grid")
				time.Sleep(130)
				ticker.Reset()
				expect(1229, 0, "Reset drops the pending tick")
				expect(1230, 1, "Reset moves the grid")
				time.Sleep(130)
				ticker.Stop()
				expect(2000, 0, "stopped")
				ticker.Reset()
				expect(2100, 1, "Reset starts it again")
			})
		})
	}
}

func TestBatchTickerCountsBetweenReadings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ticker := hot.NewBatchTicker(time.Second, 5)
		time.Sleep(time.Second)
		for check := 1; check <= 5; check++ {
			if got := ticker.Tick(); got != (check == 5) {
				t.Errorf("check %d: %v", check, got)
			}
		}
	})
}

func TestEachTickGoesToOneCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ticker := hot.NewTicker(10 * time.Second)
		defer ticker.Stop()
		var ticks atomic.Int64
		var callers sync.WaitGroup
		for range 8 {
			callers.Go(func() {
				for range 1005 {
					if time.Sleep(time.Second); ticker.Tick() {
						ticks.Add(1)
					}
				}
			})
		}
		if callers.Wait(); ticks.Load() != 100 {
			t.Errorf("%d ticks, want 100", ticks.Load())
		}
	})
}

func TestTickersFireOnTheRealClockAndDoNotAllocate(t *testing.T) {
	const interval, ticks = time.Millisecond, 5
	check := func(name string, construct func(time.Duration) hot.Periodic) {
		start, ticker := time.Now(), construct(interval)
		defer ticker.Stop()
		allocs := testing.AllocsPerRun(ticks-1, func() {
			for !ticker.Tick() {
				if runtime.Gosched(); time.Since(start) > time.Minute {
					t.Fatalf("%s does not fire", name)
				}
			}
		})
		if elapsed := time.Since(start); elapsed < ticks*interval || allocs != 0 {
			t.Errorf("%s: %d ticks in %v, with %v allocations each", name, ticks, elapsed, allocs)
		}
	}
	for name, construct := range tickers {
		check(name, construct)
	}
	check("TSCTicker", func(d time.Duration) hot.Periodic { return hot.NewTSCTicker(d) })
}

func TestTSCTickerSeesATickAsSoonAsTheClockDoes(t *testing.T) {
	const interval = 2 * time.Millisecond
	ticker := hot.NewTSCTicker(interval)
	if ticker.UsesCounter() != hot.CounterIsInvariant() {
		t.Errorf("UsesCounter = %v, against the CPU's word", ticker.UsesCounter())
	}
	for round := range 10 {
		ticker.Reset()
		early := ticker.Tick() // sets the counter's deadline
		if hot.Spin(interval); !ticker.Tick() && !early {
			t.Fatalf("round %d: no tick after the interval", round)
		}
	}
	ticker.Stop()
	if hot.Spin(interval); ticker.Tick() {
		t.Error("a tick after Stop")
	}
}

func TestSpinIsNeverEarly(t *testing.T) {
	for _, d := range []time.Duration{-1, 0, 200, 50 * time.Microsecond} {
		start := time.Now()
		if hot.Spin(d); time.Since(start) < d {
			t.Errorf("Spin(%v) returned early", d)
		}
	}
}
