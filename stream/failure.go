package stream

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/millrace/millrace/policy"
)

// Retry calls a stage's function again when it fails, unless the error is
// marked by [policy.Permanent]. Each attempt gets the same item or batch, and
// sees what earlier ones have changed through a map, a slice or a pointer.
func Retry(retry policy.Retry) Option {
	return Option{"Retry", optAttempt, func(s *settings) error {
		s.retry = retry
		return retry.Validate()
	}}
}

// Timeout ends the context of each attempt after d.
func Timeout(d time.Duration) Option {
	return Option{"Timeout", optAttempt, func(s *settings) error {
		s.timeout = d
		return positive("Timeout", d)
	}}
}

// Breaker guards each attempt with a circuit breaker, which stages and jobs may
// share. While it is open an attempt fails with [policy.ErrOpen], and [Retry]
// waits for the end of its cool-down.
func Breaker(breaker *policy.Breaker) Option {
	return Option{"Breaker", optAttempt, func(s *settings) error {
		s.breaker = breaker
		if breaker == nil {
			return errors.New("the breaker given to Breaker is nil; make one with policy.NewBreaker")
		}
		return nil
	}}
}

// Fallback gives the result for an item whose attempts have all failed. If it
// fails too, its error is the item's.
func Fallback[A, B any](f func(ctx context.Context, item A, err error) (B, error)) Option {
	return Option{"Fallback", optFallback, func(s *settings) error {
		s.fallback = f
		if f == nil {
			return errors.New("the function given to Fallback is nil")
		}
		return nil
	}}
}

// SkipErrors leaves out an item that fails, rather than failing the job. It is
// counted in [Report.Rejected] and told to hooks.
func SkipErrors() Option {
	return Option{"SkipErrors", optReject, func(s *settings) error {
		s.skip = true
		return nil
	}}
}

// DeadLetter is [SkipErrors] that also writes the item to a sink, which takes
// part in checkpoints like any other.
func DeadLetter[T any](sink Sink[Rejected[T]]) Option {
	return Option{"DeadLetter", optReject, func(s *settings) error {
		s.deadLetter = sink
		if sink == nil {
			return errors.New("the sink given to DeadLetter is nil")
		}
		return nil
	}}
}

// Rejected is an item that a stage gave up on. In a CSV file, the columns of an
// item that is a struct come before those of the stage and the reason.
type Rejected[T any] struct {
	Item   T      `json:"item" csv:"item,inline"`
	Stage  string `json:"stage"`
	Reason string `json:"reason"` // the text of Err
	Err    error  `json:"-" csv:"-"`
}

// Restart opens a source again when it fails: [From] at the last position that
// it gave, [Generate] by calling its function again. The attempts count
// failures in a row, with no item between them. A source that cannot be opened
// when the job starts fails it at once.
func Restart(retry policy.Retry) Option {
	return Option{"Restart", optRestart, func(s *settings) error {
		s.restart = retry
		return retry.Validate()
	}}
}

// A call is a stage's function.
type call[A, B any] = func(context.Context, A) (B, error)

func (s *settings) guardsAttempts() bool {
	return s.timeout > 0 || s.breaker != nil || s.retry.Attempts > 1
}

// guard wraps f in the stage's policies, from the inside out: timeout, breaker,
// retry, fallback. With none it returns f itself.
func guard[A, B any](s *stage, f call[A, B]) call[A, B] { return guardResult(s, guardAttempts(s, f)) }

func guardAttempts[A, B any](s *stage, f call[A, B]) call[A, B] {
	if s.timeout > 0 {
		f = withTimeout(s.timeout, f)
	}
	if s.breaker != nil {
		f = withBreaker(s.breaker, f)
	}
	if s.retry.Attempts > 1 {
		f = withRetry(s, f)
	}
	return f
}

func guardResult[A, B any](s *stage, f call[A, B]) call[A, B] {
	if fallback := typedOption[func(context.Context, A, error) (B, error)](s, "Fallback", s.fallback); fallback != nil {
		f = withFallback(s, f, fallback)
	}
	return f
}

func withTimeout[A, B any](timeout time.Duration, f call[A, B]) call[A, B] {
	return func(outer context.Context, item A) (B, error) {
		ctx, cancel := context.WithTimeout(outer, timeout)
		defer cancel()
		result, err := f(ctx, item)
		if err != nil && ctx.Err() != nil && outer.Err() == nil {
			err = fmt.Errorf("the attempt took longer than its Timeout of %v: %w", timeout, err)
		}
		return result, err
	}
}

func withBreaker[A, B any](breaker *policy.Breaker, f call[A, B]) call[A, B] {
	return func(ctx context.Context, item A) (result B, err error) {
		permit, err := breaker.Allow()
		if err != nil {
			return result, err
		}
		result, err = f(ctx, item)
		permit.Done(err)
		return result, err
	}
}

func withRetry[A, B any](s *stage, f call[A, B]) call[A, B] {
	return func(ctx context.Context, item A) (B, error) {
		for attempt := 1; ; attempt++ {
			result, err := f(ctx, item)
			if err == nil {
				return result, nil
			}
			if !s.backOff(ctx, s.retry, attempt, err) {
				if attempt > 1 {
					err = fmt.Errorf("after %d attempts: %w", attempt, err)
				}
				return result, err
			}
		}
	}
}

// backOff waits before the next attempt, and reports whether there is to be one.
func (s *stage) backOff(ctx context.Context, retry policy.Retry, attempt int, err error) bool {
	delay, again := retry.Next(attempt, err, rand.Uint64())
	if !again || ctx.Err() != nil {
		return false
	}
	s.errors.Add(1)
	s.run.notice(Event{Kind: EventRetrying, Stage: s.name, Err: err, Attempt: attempt})
	timer := time.NewTimer(delay)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

func withFallback[A, B any](s *stage, f call[A, B], fallback func(context.Context, A, error) (B, error)) call[A, B] {
	return func(ctx context.Context, item A) (B, error) {
		result, err := f(ctx, item)
		if err == nil || ctx.Err() != nil {
			return result, err
		}
		if result, err = fallback(ctx, item, err); err == nil {
			s.errors.Add(1) // otherwise it is counted with the item's fate
		}
		return result, err
	}
}

// rejecter returns the function that skips a failed item or writes it to the
// dead-letter sink, on the stage's own lane. It is nil if the job is to fail.
func rejecter[T any](s *stage) func(T, error) bool {
	if sink := typedOption[Sink[Rejected[T]]](s, "DeadLetter", s.deadLetter); sink != nil {
		return rejectInto(s, attachSink(s, sink, nil))
	}
	if s.skip {
		return rejectInto[T](s, nil)
	}
	return nil
}

func rejectInto[T any](s *stage, write func(Rejected[T]) bool) func(T, error) bool {
	return func(item T, err error) bool {
		s.lane.current = s.id
		if s.deadLetter != nil && !write(Rejected[T]{Item: item, Stage: s.name, Reason: err.Error(), Err: err}) {
			return false
		}
		s.lane.current = s.id
		s.errors.Add(1)
		s.rejected.Add(1)
		s.run.notice(Event{Kind: EventRejected, Stage: s.name, Err: err})
		return true
	}
}

// onFailure returns what a stage calls for a failed item. An item that failed
// because the job is ending is not at fault, and is never rejected.
func onFailure[T any](s *stage, reject func(T, error) bool) func(T, error) bool {
	return func(item T, err error) bool {
		if reject == nil || s.ctx.Err() != nil {
			return s.fail(err)
		}
		return reject(item, err)
	}
}
