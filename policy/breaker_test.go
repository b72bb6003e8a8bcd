package policy_test

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/policy"
)

func allow(t *testing.T, b *policy.Breaker) policy.Permit {
	t.Helper()
	permit, err := b.Allow()
	if err != nil {
		t.Fatalf("refused in state %v: %v", b.State(), err)
	}
	return permit
}

// expect makes a call for each outcome, then checks the state.
func expect(t *testing.T, b *policy.Breaker, want policy.BreakerState, outcomes ...error) {
	t.Helper()
	for _, outcome := range outcomes {
		allow(t, b).Done(outcome)
	}
	if got := b.State(); got != want {
		t.Fatalf("%v after %v, want %v", got, outcomes, want)
	}
}

func TestBreakerOpensAndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := policy.NewBreaker(3, time.Minute)
		expect(t, b, policy.Closed, io.EOF, io.EOF, nil, io.EOF, io.EOF)
		expect(t, b, policy.Open, context.Canceled, io.EOF)

		time.Sleep(20 * time.Second)
		err := b.Do(func() error { panic("called through an open breaker") })
		if wait, _ := policy.RetryAfter(err); !errors.Is(err, policy.ErrOpen) || wait != 40*time.Second {
			t.Fatalf("refusal = %v, retry after %v", err, wait)
		}

		time.Sleep(40 * time.Second)
		expect(t, b, policy.HalfOpen)
		expect(t, b, policy.Open, io.EOF)
		time.Sleep(time.Minute)
		expect(t, b, policy.HalfOpen, context.Canceled)
		expect(t, b, policy.Closed, nil, io.EOF, io.EOF)
	})
}

func TestBreakerAllowsOneTrialAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := policy.NewBreaker(1, time.Minute)
		expect(t, b, policy.Open, io.EOF)
		for range 2 { // the first trial is never reported
			time.Sleep(time.Minute)
			var trials atomic.Int64
			var callers sync.WaitGroup
			for range 20 {
				callers.Go(func() {
					if _, err := b.Allow(); err == nil {
						trials.Add(1)
					}
				})
			}
			if callers.Wait(); trials.Load() != 1 {
				t.Fatalf("%d trials, want 1", trials.Load())
			}
		}
	})
}

func TestBreakerIgnoresStaleOutcomes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := policy.NewBreaker(1, time.Minute)
		slowSuccess, slowFailure := allow(t, b), allow(t, b)
		expect(t, b, policy.Open, io.EOF)
		slowSuccess.Done(nil)
		expect(t, b, policy.Open)
		time.Sleep(time.Minute)
		expect(t, b, policy.Closed, nil)
		slowFailure.Done(io.EOF)
		policy.Permit{}.Done(io.EOF)
		expect(t, b, policy.Closed)
	})
}

func TestWhatCountsAsAFailure(t *testing.T) {
	expect(t, policy.NewBreaker(1, time.Hour), policy.Closed, policy.Permanent(io.EOF))
	expect(t, policy.NewBreaker(1, time.Hour), policy.Open, context.DeadlineExceeded)

	b := policy.NewBreaker(1, time.Hour, policy.FailsOn(func(err error) bool { return errors.Is(err, io.EOF) }))
	expect(t, b, policy.Closed, io.ErrClosedPipe)
	expect(t, b, policy.Open, policy.Permanent(io.EOF))
}

func TestNoAllocationWhileAllIsWell(t *testing.T) {
	b, l, ctx := policy.NewBreaker(1, time.Hour), policy.NewLimiter(1, time.Hour, policy.Burst(1000)), t.Context()
	allocs := testing.AllocsPerRun(100, func() {
		if b.Do(func() error { return l.Wait(ctx) }) != nil || !l.Allow() {
			t.Fatal("refused")
		}
	})
	if allocs != 0 {
		t.Errorf("%v allocations, want 0", allocs)
	}
}
