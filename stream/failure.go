package stream

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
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

// RecoverPanics makes a panic in a stage's function the error of that attempt,
// a [*PanicError], which can be retried, skipped, dead-lettered or caught like
// any other. It fits every stage that takes [Retry]. It does not cover a key
// function, a [Fallback] or runtime.Goexit.
func RecoverPanics() Option {
	return Option{"RecoverPanics", optAttempt, func(s *settings) error {
		s.recovers = true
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
		if sink == nil {
			return errors.New("the sink given to DeadLetter is nil")
		}
		s.deadLetter = &deadLetter{
			sink:       sink,
			newWriter:  func(s *stage) func(T, error) bool { return deadLetterWriter(s, sink) },
			buildStage: func(s *stage) { acceptWrites(s, attachSink(s, sink, nil)) },
		}
		return nil
	}}
}

// A deadLetter holds all the code that mentions Rejected[T], so that only a
// program that calls DeadLetter compiles it.
type deadLetter struct {
	sink       any          // Sink[Rejected[T]]
	newWriter  any          // func(*stage) func(T, error) bool
	buildStage func(*stage) // of the stage that keeps the dead letters of a sink
}

func deadLetterWriter[T any](s *stage, sink Sink[Rejected[T]]) func(T, error) bool {
	var write func(Rejected[T]) bool
	if s.kind == kindSink {
		write = output[Rejected[T]](s)
	} else {
		write = attachSink(s, sink, nil)
	}
	return func(item T, err error) bool {
		return write(Rejected[T]{Item: item, Stage: s.name, Reason: reasonOf(err), Err: err})
	}
}

// reasonOf leaves out the stack of a panic, so that equal causes have equal reasons.
func reasonOf(err error) string {
	if p, ok := errors.AsType[*PanicError](err); ok {
		return strings.Replace(err.Error(), "\n\n"+string(p.Stack), "", 1)
	}
	return err.Error()
}

// fits reports whether the sink takes the items that s rejects, and refuses s
// if not. Of the two arguments only the types matter: that which newWriter must
// have, and a pointer to the stream that s reads.
func (d *deadLetter) fits(s *stage, newWriter, stream any) bool {
	if reflect.TypeOf(d.newWriter) == reflect.TypeOf(newWriter) {
		return true
	}
	streamType := pointeeType(stream)
	typeArgument := strings.TrimPrefix(streamType.Name(), "Stream")
	s.refuseOption("DeadLetter", d.sink, "stream.Sink["+streamType.PkgPath()+".Rejected"+typeArgument+"]")
	return false
}

func deadLetterFits[T any](s *stage, d *deadLetter) bool {
	return d.fits(s, (func(*stage) func(T, error) bool)(nil), (*Stream[T])(nil))
}

// Rejected is an item that a stage gave up on. In a CSV file, the columns of an
// item that is a struct come before those of the stage and the reason.
type Rejected[T any] struct {
	Item   T      `json:"item" csv:"item,inline"`
	Stage  string `json:"stage"`
	Reason string `json:"reason"` // the text of Err, without the stack of a panic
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
	return s.recovers || s.timeout > 0 || s.breaker != nil || s.retry.Attempts > 1
}

// guard wraps f in the stage's policies, from the inside out: recovery, timeout,
// breaker, retry, fallback. With none it returns f itself.
func guard[A, B any](s *stage, f call[A, B]) call[A, B] { return guardResult(s, guardAttempts(s, f)) }

//go:noinline
func guardAttempts[A, B any](s *stage, f call[A, B]) call[A, B] {
	if s.recovers {
		f = withRecovery(f)
	}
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

//go:noinline
func guardResult[A, B any](s *stage, f call[A, B]) call[A, B] {
	fallback, _ := s.fallback.(func(context.Context, A, error) (B, error))
	s.checkOptionType("Fallback", s.fallback, fallback)
	if fallback == nil {
		return f
	}
	return func(ctx context.Context, item A) (B, error) {
		result, err := f(ctx, item)
		if err == nil || ctx.Err() != nil {
			return result, err
		}
		result, err = fallback(ctx, item, err)
		if err == nil {
			s.errors.Add(1) // otherwise it is counted with the item's fate
		}
		return result, err
	}
}

//go:noinline
func withRecovery[A, B any](f call[A, B]) call[A, B] {
	return func(ctx context.Context, item A) (_ B, err error) {
		defer recoverInto(&err)
		return f(ctx, item)
	}
}

//go:noinline
func withTimeout[A, B any](timeout time.Duration, f call[A, B]) call[A, B] {
	return func(outer context.Context, item A) (B, error) {
		ctx, cancel := context.WithTimeout(outer, timeout)
		defer cancel()
		result, err := f(ctx, item)
		return result, blameTimeout(outer, ctx, timeout, err)
	}
}

func blameTimeout(outer, attempt context.Context, timeout time.Duration, err error) error {
	if err != nil && attempt.Err() != nil && outer.Err() == nil {
		return fmt.Errorf("the attempt took longer than its Timeout of %v: %w", timeout, err)
	}
	return err
}

//go:noinline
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

//go:noinline
func withRetry[A, B any](s *stage, f call[A, B]) call[A, B] {
	return func(ctx context.Context, item A) (B, error) {
		for attempt := 1; ; attempt++ {
			result, err := f(ctx, item)
			if err == nil {
				return result, nil
			}
			if !s.backOff(ctx, s.retry, attempt, err) {
				return result, afterAttempts(attempt, err)
			}
		}
	}
}

//go:noinline
func afterAttempts(attempts int, err error) error {
	if attempts > 1 {
		return fmt.Errorf("after %d attempts: %w", attempts, err)
	}
	return err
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

// rejecter returns the function that skips a failed item or writes it to the
// dead-letter sink, on the stage's own lane. It is nil if the job is to fail.
// A failure that will be caught goes this way too, and so keeps its place among the results of workers.
//
//go:noinline
func rejecter[T any](s *stage) func(T, error) bool {
	var write func(T, error) bool
	switch d := s.deadLetter; {
	case d != nil && deadLetterFits[T](s, d):
		write = d.newWriter.(func(*stage) func(T, error) bool)(s)
	case !s.skip && !s.catchable:
		return nil
	}
	return func(item T, err error) bool {
		if write == nil && !s.skip {
			return s.fail(err)
		}
		s.lane.current = s.id
		if write != nil && !write(item, err) {
			return false
		}
		s.countRejected(err)
		return true
	}
}

func (s *stage) countRejected(err error) {
	s.lane.current = s.id
	s.errors.Add(1)
	s.rejected.Add(1)
	s.run.notice(Event{Kind: EventRejected, Stage: s.name, Err: err})
}

// ending reports whether the stage is stopped or the run has failed.
func (s *stage) ending() bool { return s.ctx.Err() != nil }

// onFailure returns what a stage calls for a failed item. An item that failed
// because the job is ending is not at fault, and is never rejected.
//
//go:noinline
func onFailure[T any](s *stage, reject func(T, error) bool) func(T, error) bool {
	return func(item T, err error) bool {
		if reject == nil || s.ending() {
			return s.fail(err)
		}
		return reject(item, err)
	}
}
