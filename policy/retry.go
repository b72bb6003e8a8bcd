package policy

import (
	"fmt"
	"math"
	"time"
)

const (
	defaultDelay     = 100 * time.Millisecond
	defaultMaxFactor = 300
	forever          = time.Duration(math.MaxInt64)
)

// Retry says how often to try and how long to wait in between. The zero value
// tries once. Retry{Attempts: 5} waits 100, 200, 400 and 800 ms.
type Retry struct {
	// Attempts is the number of tries, the first included. Zero means one.
	Attempts int `json:"attempts,omitzero"`
	// Backoff is how the delay grows. The zero value is Exponential.
	Backoff Backoff `json:"backoff,omitzero"`
	// Delay is the wait before the second attempt. Zero means 100 ms; for no
	// wait, set Backoff to None.
	Delay time.Duration `json:"delay,omitzero"`
	// MaxDelay caps the delay. Zero means 300 times Delay, so 30 s by default.
	MaxDelay time.Duration `json:"max_delay,omitzero"`
	// Jitter, from 0 to 1, is the largest share of a delay that is taken off at
	// random, so that callers who failed together do not come back together.
	Jitter float64 `json:"jitter,omitzero"`
}

// Validate reports the first field that makes no sense.
func (r Retry) Validate() error {
	switch {
	case r.Attempts < 0:
		return fmt.Errorf("retry: attempts is %d: give the number of tries, 1 or more", r.Attempts)
	case r.Backoff > None:
		return fmt.Errorf("retry: %w", unknownBackoff(r.Backoff.String()))
	case r.Delay < 0:
		return fmt.Errorf("retry: the delay is %v: it cannot be negative", r.Delay)
	case r.MaxDelay < 0:
		return fmt.Errorf("retry: the maximum delay is %v: it cannot be negative", r.MaxDelay)
	case r.MaxDelay > 0 && r.MaxDelay < r.Delay:
		return fmt.Errorf("retry: the maximum delay %v is below the delay %v: raise it or leave it out", r.MaxDelay, r.Delay)
	case !(r.Jitter >= 0 && r.Jitter <= 1): // also NaN
		return fmt.Errorf("retry: jitter is %v: give a share from 0 to 1", r.Jitter)
	}
	return nil
}

// Next decides what follows when the given attempt, counted from 1, has ended
// with err: whether to try again, and after what delay. It does not if err is nil
// or [Permanent], or the attempts are used up. The delay is that of DelayBefore,
// or the one given to [After] if that is longer, even beyond MaxDelay.
func (r Retry) Next(attempt int, err error, seed uint64) (delay time.Duration, again bool) {
	attempt = max(attempt, 1)
	if err == nil || attempt >= r.Attempts || IsPermanent(err) {
		return 0, false
	}
	asked, _ := RetryAfter(err)
	return max(r.DelayBefore(attempt+1, seed), asked), true
}

// DelayBefore returns the wait before the given attempt, counted from 1, so the
// first retry is attempt 2; lower numbers get the same delay as that. It is
// never above the cap, and it is positive unless Backoff is None.
//
// The same arguments always give the same delay. Jitter is drawn from seed and
// attempt, so callers that should spread out pass different seeds.
func (r Retry) DelayBefore(attempt int, seed uint64) time.Duration {
	if r.Backoff == None {
		return 0
	}
	base, limit := r.Delay, r.MaxDelay
	if base <= 0 {
		base = defaultDelay
	}
	if limit <= 0 {
		limit = scale(base, defaultMaxFactor)
	}
	retry := int64(max(attempt, 2) - 1)
	factor := int64(1)
	switch r.Backoff {
	case Linear:
		factor = retry
	case Exponential:
		factor = math.MaxInt64
		if retry < 64 {
			factor = 1 << (retry - 1)
		}
	}
	delay := min(scale(base, factor), limit)
	if r.Jitter > 0 {
		// The share is below 1, so the product fits a Duration.
		share := min(r.Jitter, 1) * draw(seed, uint64(retry))
		delay -= time.Duration(share * float64(delay))
	}
	return max(delay, 1)
}

// scale multiplies two positive numbers, and saturates instead of overflowing.
func scale(d time.Duration, factor int64) time.Duration {
	if d > forever/time.Duration(factor) {
		return forever
	}
	return d * time.Duration(factor)
}

// draw returns the nth number of the SplitMix64 sequence from seed, in [0, 1).
// It must not change: a replayed run has to compute the delays it did before.
func draw(seed, n uint64) float64 {
	x := seed + n*0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return float64((x^x>>31)>>11) / (1 << 53)
}
