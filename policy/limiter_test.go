package policy_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/policy"
)

func TestLimiterRefillsUpToItsBurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := policy.NewLimiter(10, time.Second, policy.Burst(5))
		for _, c := range []struct {
			pause time.Duration
			want  int64
		}{{0, 5}, {99 * time.Millisecond, 0}, {time.Millisecond, 1}, {250 * time.Millisecond, 2}, {time.Hour, 5}} {
			time.Sleep(c.pause)
			var allowed atomic.Int64
			var callers sync.WaitGroup
			for range 20 {
				callers.Go(func() {
					if l.Allow() {
						allowed.Add(1)
					}
				})
			}
			if callers.Wait(); allowed.Load() != c.want {
				t.Errorf("after %v: %d allowed, want %d", c.pause, allowed.Load(), c.want)
			}
		}
	})
}

func TestReserve(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for want, l := range map[string]*policy.Limiter{
			"0s 0s 100ms":                  policy.NewLimiter(10, time.Second, policy.Burst(2)),
			"0s 333.333334ms 666.666668ms": policy.NewLimiter(3, time.Second),
		} {
			if got := fmt.Sprint(l.Reserve(), l.Reserve(), l.Reserve()); got != want {
				t.Errorf("delays %s, want %s", got, want)
			}
		}
		l := policy.NewLimiter(1, math.MaxInt64)
		l.Reserve()
		if second, third := l.Reserve(), l.Reserve(); second <= 0 || third <= 0 || l.Allow() {
			t.Error("a distant turn overflowed")
		}
	})
}

func TestWaitSpansGoroutines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, start := policy.NewLimiter(10, time.Second), time.Now()
		var callers sync.WaitGroup
		for range 31 {
			callers.Go(func() {
				if err := l.Wait(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		if callers.Wait(); time.Since(start) != 3*time.Second {
			t.Errorf("31 calls took %v, want 3s", time.Since(start))
		}
	})
}

func TestCancelledWaitGivesItsTurnBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := policy.NewLimiter(1, time.Minute)
		l.Allow()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		for range 2 {
			if err := l.Wait(ctx); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("Wait = %v", err)
			}
		}
		if delay := l.Reserve(); delay != 59*time.Second {
			t.Errorf("the next turn is in %v, want 59s", delay)
		}
	})
}

func TestSettingsMustBePositive(t *testing.T) {
	for name, construct := range map[string]func(){
		"rate":      func() { policy.NewLimiter(0, time.Second) },
		"period":    func() { policy.NewLimiter(1, 0) },
		"burst":     func() { policy.Burst(0) },
		"failures":  func() { policy.NewBreaker(0, time.Second) },
		"cool-down": func() { policy.NewBreaker(1, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, "must be positive") {
					t.Errorf("panic = %s", got)
				}
			}()
			construct()
		})
	}
}
