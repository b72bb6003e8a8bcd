// Package policy says what to do about calls that fail or come too fast, in one
// vocabulary for stream stages and workflow steps.
//
// A [Retry] is plain data with pure methods: it computes delays and leaves the
// waiting to its caller. A callback steers it by returning an error marked with
// [Permanent] or [After]. A [Breaker] and a [Limiter] hold state, and guard
// whatever shares them: give the same one to all that call the same service.
package policy

import (
	"errors"
	"time"
)

type permanentError struct{ error }

func (e *permanentError) Unwrap() error { return e.error }

// Permanent marks err as one that trying again will not cure. The message stays
// the same and errors.Is and errors.As still find err. Permanent(nil) is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return &permanentError{err}
}

// IsPermanent reports whether err, or an error that it wraps, came from [Permanent].
func IsPermanent(err error) bool {
	_, ok := errors.AsType[*permanentError](err)
	return ok
}

type afterError struct {
	error
	delay time.Duration
}

func (e *afterError) Unwrap() error { return e.error }

// After marks err with the least time to wait before the next attempt, such as a
// server's Retry-After. It grants no extra attempt. After(nil, d) is nil.
func After(err error, delay time.Duration) error {
	if err == nil {
		return nil
	}
	return &afterError{err, max(delay, 0)}
}

// RetryAfter returns the delay that [After] put on err or an error that it wraps.
func RetryAfter(err error) (delay time.Duration, ok bool) {
	if after, ok := errors.AsType[*afterError](err); ok {
		return after.delay, true
	}
	return 0, false
}
