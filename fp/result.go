package fp

import (
	"errors"
	"fmt"
	"iter"
)

var errNilError = errors.New("fp: Err was given a nil error")

// Result is a value or the error that stands in its place. The zero value is Ok
// with the zero value of T.
type Result[T any] struct {
	value T
	err   error
}

// Ok returns a Result that holds value.
func Ok[T any](value T) Result[T] { return Result[T]{value: value} }

// Err returns a failed Result. If err is nil, it holds an error that says so.
func Err[T any](err error) Result[T] {
	if err == nil {
		err = errNilError
	}
	return Result[T]{err: err}
}

// Errf returns a failed Result with the error that [fmt.Errorf] makes.
func Errf[T any](format string, args ...any) Result[T] {
	return Result[T]{err: fmt.Errorf(format, args...)}
}

// TupleToResult returns Ok(value) if err is nil, and otherwise Err(err).
func TupleToResult[T any](value T, err error) Result[T] {
	if err != nil {
		return Result[T]{err: err}
	}
	return Ok(value)
}

// Try calls f and returns its outcome. It does not recover a panic.
func Try[T any](f func() (T, error)) Result[T] { return TupleToResult(f()) }

// IsOk reports whether r holds a value.
func (r Result[T]) IsOk() bool { return r.err == nil }

// IsError reports whether r holds an error.
func (r Result[T]) IsError() bool { return r.err != nil }

// Err returns the error, or nil. It is mo's Error, renamed so that a Result is
// not mistaken for an error.
func (r Result[T]) Err() error { return r.err }

// Get returns the value and nil, or the zero value and the error.
func (r Result[T]) Get() (T, error) { return r.value, r.err }

// MustGet returns the value, and if r failed panics with an error that wraps its own.
func (r Result[T]) MustGet() T {
	if r.err != nil {
		panic(unmet{r.err})
	}
	return r.value
}

// OrElse returns the value, or fallback if r failed.
func (r Result[T]) OrElse(fallback T) T {
	if r.err != nil {
		return fallback
	}
	return r.value
}

// OrEmpty returns the value, or the zero value if r failed.
func (r Result[T]) OrEmpty() T { return r.value }

// ToOption returns Some with the value, or None if r failed.
func (r Result[T]) ToOption() Option[T] { return Option[T]{r.value, r.err == nil} }

// ToEither returns Right with the value, or Left with the error.
func (r Result[T]) ToEither() Either[error, T] {
	return Either[error, T]{left: r.err, right: r.value, isLeft: r.err != nil}
}

// Equal reports whether both hold values, or both errors, that are equal as
// [reflect.DeepEqual] has it.
func (r Result[T]) Equal(other Result[T]) bool {
	if r.err == nil && other.err == nil {
		return equal(r.value, other.value)
	}
	return equal(r.err, other.err)
}

// All yields the value, unless r failed.
func (r Result[T]) All() iter.Seq[T] { return r.ToOption().All() }

// ForEach calls f with the value, unless r failed.
func (r Result[T]) ForEach(f func(T)) { r.ToOption().ForEach(f) }

// Map returns the outcome of f for the value, or r if that has failed.
func (r Result[T]) Map(f func(T) (T, error)) Result[T] {
	if r.err != nil {
		return r
	}
	return TupleToResult(f(r.value))
}

// MapValue is [MapResult] within one type.
func (r Result[T]) MapValue(f func(T) T) Result[T] { return MapResult(r, f) }

// MapErr returns the outcome of f for the error, or r if that has not failed.
func (r Result[T]) MapErr(f func(error) (T, error)) Result[T] {
	if r.err == nil {
		return r
	}
	return TupleToResult(f(r.err))
}

// FlatMap is [FlatMapResult] within one type.
func (r Result[T]) FlatMap(f func(T) Result[T]) Result[T] { return FlatMapResult(r, f) }

// Match is Map(onOk) if r holds a value, and otherwise MapErr(onErr).
func (r Result[T]) Match(onOk func(T) (T, error), onErr func(error) (T, error)) Result[T] {
	if r.err == nil {
		return r.Map(onOk)
	}
	return r.MapErr(onErr)
}

// MapResult returns Ok of what f makes of r's value, or else r's error.
func MapResult[A, B any](r Result[A], f func(A) B) Result[B] {
	if r.err != nil {
		return Result[B]{err: r.err}
	}
	return Ok(f(r.value))
}

// FlatMapResult returns what f makes of r's value, or else r's error.
func FlatMapResult[A, B any](r Result[A], f func(A) Result[B]) Result[B] {
	if r.err != nil {
		return Result[B]{err: r.err}
	}
	return f(r.value)
}

// MatchResult returns what onOk makes of r's value, or onErr of its error.
func MatchResult[A, B any](r Result[A], onOk func(A) B, onErr func(error) B) B {
	if r.err != nil {
		return onErr(r.err)
	}
	return onOk(r.value)
}

// CollectResults returns all the values, or the first error, at which it stops.
func CollectResults[T any](results iter.Seq[Result[T]]) Result[[]T] {
	var values []T
	for r := range results {
		if r.err != nil {
			return Result[[]T]{err: r.err}
		}
		values = append(values, r.value)
	}
	return Ok(values)
}
