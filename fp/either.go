package fp

import "errors"

// ErrOtherArm is what the Must accessors of [Either], and of [Either3] to
// [Either5], panic with when the value is in another arm.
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
		panic(ErrOtherArm)
	}
	return e.left
}

// MustRight returns the right value, and panics with [ErrOtherArm] if there is none.
func (e Either[L, R]) MustRight() R {
	if e.isLeft {
		panic(ErrOtherArm)
	}
	return e.right
}
