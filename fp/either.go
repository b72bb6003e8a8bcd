package fp

import (
	"errors"
	"iter"
)

// ErrOtherArm is the error, for errors.Is, with which the Must accessors of
// [Either] and of [Either3] to [Either5] panic.
var ErrOtherArm = errors.New("fp: the value is in another arm")

// Either is a value of one of two types. By convention Right is the expected
// one. The zero value is Right with the zero value of R. Eithers of comparable
// types can be compared with ==.
type Either[L, R any] struct {
	left   L
	right  R
	isLeft bool
}

// Left returns an Either that holds value on the left.
func Left[L, R any](value L) Either[L, R] { return Either[L, R]{left: value, isLeft: true} }

// Right returns an Either that holds value on the right.
func Right[L, R any](value R) Either[L, R] { return Either[L, R]{right: value} }

// IsLeft reports whether e holds a left value.
func (e Either[L, R]) IsLeft() bool { return e.isLeft }

// IsRight reports whether e holds a right value.
func (e Either[L, R]) IsRight() bool { return !e.isLeft }

// Left returns the left value and true, or the zero value and false.
func (e Either[L, R]) Left() (L, bool) { return e.left, e.isLeft }

// Right returns the right value and true, or the zero value and false.
func (e Either[L, R]) Right() (R, bool) { return e.right, !e.isLeft }

// MustLeft returns the left value, and panics with [ErrOtherArm] if there is none.
func (e Either[L, R]) MustLeft() L {
	if !e.isLeft {
		panic(unmetArm)
	}
	return e.left
}

// MustRight returns the right value, and panics with [ErrOtherArm] if there is none.
func (e Either[L, R]) MustRight() R {
	if e.isLeft {
		panic(unmetArm)
	}
	return e.right
}

// LeftOrElse returns the left value, or fallback if there is none.
func (e Either[L, R]) LeftOrElse(fallback L) L {
	if !e.isLeft {
		return fallback
	}
	return e.left
}

// RightOrElse returns the right value, or fallback if there is none.
func (e Either[L, R]) RightOrElse(fallback R) R {
	if e.isLeft {
		return fallback
	}
	return e.right
}

// LeftOrEmpty returns the left value, or the zero value if there is none.
func (e Either[L, R]) LeftOrEmpty() L { return e.left }

// RightOrEmpty returns the right value, or the zero value if there is none.
func (e Either[L, R]) RightOrEmpty() R { return e.right }

// Unpack returns both sides; the one that is not held is the zero value.
func (e Either[L, R]) Unpack() (L, R) { return e.left, e.right }

// Swap returns e with its sides exchanged.
func (e Either[L, R]) Swap() Either[R, L] {
	return Either[R, L]{left: e.right, right: e.left, isLeft: !e.isLeft}
}

// Equal reports whether both hold, on the same side, values that are equal as
// [reflect.DeepEqual] has it.
func (e Either[L, R]) Equal(other Either[L, R]) bool {
	if e.isLeft {
		return other.isLeft && equal(e.left, other.left)
	}
	return !other.isLeft && equal(e.right, other.right)
}

// All yields the right value, if there is one.
func (e Either[L, R]) All() iter.Seq[R] { return Option[R]{e.right, !e.isLeft}.All() }

// ForEach calls the function for the side that e holds.
func (e Either[L, R]) ForEach(onLeft func(L), onRight func(R)) {
	if e.isLeft {
		onLeft(e.left)
	} else {
		onRight(e.right)
	}
}

// Match is [MatchEither] within one type.
func (e Either[L, R]) Match(onLeft func(L) Either[L, R], onRight func(R) Either[L, R]) Either[L, R] {
	return MatchEither(e, onLeft, onRight)
}

// MapLeft is [FlatMapLeft] within one type, under the name that mo gives it.
func (e Either[L, R]) MapLeft(f func(L) Either[L, R]) Either[L, R] { return FlatMapLeft(e, f) }

// MapRight is [FlatMapRight] within one type, under the name that mo gives it.
func (e Either[L, R]) MapRight(f func(R) Either[L, R]) Either[L, R] { return FlatMapRight(e, f) }

// MatchEither returns what the function for e's side makes of its value.
func MatchEither[L, R, T any](e Either[L, R], onLeft func(L) T, onRight func(R) T) T {
	if e.isLeft {
		return onLeft(e.left)
	}
	return onRight(e.right)
}

// MapLeft replaces a left value with what f makes of it, and keeps a right one.
func MapLeft[L, R, T any](e Either[L, R], f func(L) T) Either[T, R] {
	return MapRight(e.Swap(), f).Swap()
}

// MapRight replaces a right value with what f makes of it, and keeps a left one.
func MapRight[L, R, T any](e Either[L, R], f func(R) T) Either[L, T] {
	if e.isLeft {
		return Left[L, T](e.left)
	}
	return Right[L](f(e.right))
}

// FlatMapLeft returns what f makes of a left value, and keeps a right one.
func FlatMapLeft[L, R, T any](e Either[L, R], f func(L) Either[T, R]) Either[T, R] {
	return MatchEither(e, f, Right[T, R])
}

// FlatMapRight returns what f makes of a right value, and keeps a left one.
func FlatMapRight[L, R, T any](e Either[L, R], f func(R) Either[L, T]) Either[L, T] {
	return MatchEither(e, Left[L, T], f)
}
