package policy_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/policy"
)

func TestDelays(t *testing.T) {
	for want, retry := range map[string]policy.Retry{
		"[100ms 200ms 400ms 800ms]":     {},
		"[1s 2s 4s 5s]":                 {Delay: time.Second, MaxDelay: 5 * time.Second},
		"[1s 2s 3s 4s]":                 {Backoff: policy.Linear, Delay: time.Second},
		"[1h0m0s 1h0m0s 1h0m0s 1h0m0s]": {Backoff: policy.Constant, Delay: time.Hour},
		"[0s 0s 0s 0s]":                 {Backoff: policy.None},
		"[5ms 5ms 5ms 5ms]":             {MaxDelay: 5 * time.Millisecond},
	} {
		var delays []time.Duration
		for attempt := 2; attempt <= 5; attempt++ {
			delays = append(delays, retry.DelayBefore(attempt, 0))
		}
		if got := fmt.Sprint(delays); got != want || retry.Validate() != nil {
			t.Errorf("%+v: got %s, %v; want %s", retry, got, retry.Validate(), want)
		}
	}
	if got := (policy.Retry{}).DelayBefore(100, 0); got != 30*time.Second {
		t.Errorf("the default cap is %v", got)
	}
}

func TestDelayStaysPositiveAndWithinTheCap(t *testing.T) {
	attempts := []int{math.MinInt}
	for attempt := range 10_001 {
		attempts = append(attempts, attempt)
	}
	attempts = append(attempts, math.MaxInt)
	for _, retry := range []policy.Retry{
		{Delay: 100 * time.Millisecond, MaxDelay: 30 * time.Second},
		{Delay: 1, MaxDelay: math.MaxInt64},
		{Delay: math.MaxInt64 / 2, MaxDelay: math.MaxInt64},
	} {
		for _, retry.Backoff = range []policy.Backoff{policy.Exponential, policy.Linear, policy.Constant} {
			for _, retry.Jitter = range []float64{0, 0.5, 1} {
				var last time.Duration
				for _, attempt := range attempts {
					delay := retry.DelayBefore(attempt, 7)
					if delay <= 0 || delay > retry.MaxDelay || retry.Jitter == 0 && delay < last {
						t.Fatalf("%+v, attempt %d: %v after %v", retry, attempt, delay, last)
					}
					last = delay
				}
			}
		}
	}
}

func TestJitterSpreadsOverItsShare(t *testing.T) {
	retry := policy.Retry{Delay: time.Second, Jitter: 0.25}
	lowest, highest := time.Hour, time.Duration(0)
	for seed := range uint64(1000) {
		delay := retry.DelayBefore(2, seed)
		lowest, highest = min(lowest, delay), max(highest, delay)
	}
	const ms = time.Millisecond
	if lowest < 750*ms || lowest > 760*ms || highest < 990*ms || highest > 1000*ms {
		t.Errorf("delays from %v to %v, want 750ms to 1s", lowest, highest)
	}
	// SplitMix64 from seed 0 starts with 0xe220a8397b1dcdaf, or 0.8833 of the range.
	if got := retry.DelayBefore(2, 0).Truncate(time.Microsecond); got != 779172*time.Microsecond {
		t.Errorf("the jitter of seed 0 has changed: %v", got)
	}
}

func TestNext(t *testing.T) {
	retry := policy.Retry{Attempts: 3, Delay: time.Second, MaxDelay: time.Minute}
	for _, c := range []struct {
		attempt int
		err     error
		want    time.Duration // 0: give up
	}{
		{1, io.EOF, time.Second},
		{2, io.EOF, 2 * time.Second},
		{3, io.EOF, 0},
		{1, nil, 0},
		{1, fmt.Errorf("wrapped: %w", policy.Permanent(io.EOF)), 0},
		{1, fmt.Errorf("wrapped: %w", policy.After(io.EOF, time.Hour)), time.Hour},
		{1, policy.After(io.EOF, -time.Hour), time.Second},
		{3, policy.After(io.EOF, time.Hour), 0},
	} {
		if delay, again := retry.Next(c.attempt, c.err, 0); delay != c.want || again != (c.want > 0) {
			t.Errorf("Next(%d, %v) = %v, %v; want %v", c.attempt, c.err, delay, again, c.want)
		}
	}
	if _, again := (policy.Retry{}).Next(1, io.EOF, 0); again {
		t.Error("the zero Retry tries twice")
	}
}

func TestMarksKeepTheError(t *testing.T) {
	for _, err := range []error{policy.Permanent(io.EOF), policy.After(io.EOF, time.Second)} {
		if !errors.Is(err, io.EOF) || err.Error() != "EOF" {
			t.Errorf("got %v", err)
		}
	}
	if policy.Permanent(nil) != nil || policy.After(nil, time.Second) != nil {
		t.Error("a mark turned nil into an error")
	}
}

func TestValidateNamesTheField(t *testing.T) {
	for want, retry := range map[string]policy.Retry{
		"attempts is -1":    {Attempts: -1},
		"unknown backoff":   {Backoff: 9},
		"the delay is -1ns": {Delay: -1},
		"maximum delay is":  {MaxDelay: -1},
		"below the delay":   {Delay: 2, MaxDelay: 1},
		"jitter is 1.5":     {Jitter: 1.5},
		"jitter is NaN":     {Jitter: math.NaN()},
	} {
		if err := retry.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v, want %q", retry, err, want)
		}
	}
}

func TestRetryJSON(t *testing.T) {
	const text = `{"attempts":3,"backoff":"linear","delay":1,"max_delay":2,"jitter":0.5}`
	want := policy.Retry{Attempts: 3, Backoff: policy.Linear, Delay: 1, MaxDelay: 2, Jitter: 0.5}
	if got, err := json.Marshal(want); err != nil || string(got) != text {
		t.Errorf("wrote %s, %v", got, err)
	}
	var got policy.Retry
	if err := json.Unmarshal([]byte(text), &got); err != nil || got != want {
		t.Errorf("read %+v, %v", got, err)
	}
	if err := got.Backoff.UnmarshalText([]byte("fast")); err == nil || !strings.Contains(err.Error(), "exponential") {
		t.Errorf("unknown name: %v", err)
	}
}
