// Code generated from internal/generate/either.tmpl; DO NOT EDIT.

package fp

import (
	"fmt"
	"log/slog"
)

// Either3 is a value of one of 3 types. The zero value holds the zero value of T1.
type Either3[T1, T2, T3 any] struct {
	arg1 T1
	arg2 T2
	arg3 T3
	arm  uint8
}

// NewEither3Arg1 returns an Either3 that holds value in arm 1.
func NewEither3Arg1[T1, T2, T3 any](value T1) Either3[T1, T2, T3] {
	return Either3[T1, T2, T3]{arg1: value, arm: 0}
}

// IsArg1 reports whether e holds arm 1.
func (e Either3[T1, T2, T3]) IsArg1() bool { return e.arm == 0 }

// Arg1 returns the value of arm 1 and true, or the zero value and false.
func (e Either3[T1, T2, T3]) Arg1() (T1, bool) { return e.arg1, e.arm == 0 }

// MustArg1 returns the value of arm 1, and panics with [ErrOtherArm] if there is none.
func (e Either3[T1, T2, T3]) MustArg1() T1 {
	if e.arm != 0 {
		panic(unmetArm)
	}
	return e.arg1
}

// Arg1OrElse returns the value of arm 1, or fallback if there is none.
func (e Either3[T1, T2, T3]) Arg1OrElse(fallback T1) T1 {
	if e.arm != 0 {
		return fallback
	}
	return e.arg1
}

// Arg1OrEmpty returns the value of arm 1, or the zero value if there is none.
func (e Either3[T1, T2, T3]) Arg1OrEmpty() T1 { return e.arg1 }

// MapArg1 returns what f makes of the value of arm 1, or e if it holds another.
func (e Either3[T1, T2, T3]) MapArg1(f func(T1) Either3[T1, T2, T3]) Either3[T1, T2, T3] {
	if e.arm != 0 {
		return e
	}
	return f(e.arg1)
}

// MapEither3Arg1 replaces a value in arm 1 with what f makes of it, and keeps any other.
func MapEither3Arg1[T1, T2, T3, U any](e Either3[T1, T2, T3], f func(T1) U) Either3[U, T2, T3] {
	if e.arm == 0 {
		return NewEither3Arg1[U, T2, T3](f(e.arg1))
	}
	return Either3[U, T2, T3]{arg2: e.arg2, arg3: e.arg3, arm: e.arm}
}

// NewEither3Arg2 returns an Either3 that holds value in arm 2.
func NewEither3Arg2[T1, T2, T3 any](value T2) Either3[T1, T2, T3] {
	return Either3[T1, T2, T3]{arg2: value, arm: 1}
}

// IsArg2 reports whether e holds arm 2.
func (e Either3[T1, T2, T3]) IsArg2() bool { return e.arm == 1 }

// Arg2 returns the value of arm 2 and true, or the zero value and false.
func (e Either3[T1, T2, T3]) Arg2() (T2, bool) { return e.arg2, e.arm == 1 }

// MustArg2 returns the value of arm 2, and panics with [ErrOtherArm] if there is none.
func (e Either3[T1, T2, T3]) MustArg2() T2 {
	if e.arm != 1 {
		panic(unmetArm)
	}
	return e.arg2
}

// Arg2OrElse returns the value of arm 2, or fallback if there is none.
func (e Either3[T1, T2, T3]) Arg2OrElse(fallback T2) T2 {
	if e.arm != 1 {
		return fallback
	}
	return e.arg2
}

// Arg2OrEmpty returns the value of arm 2, or the zero value if there is none.
func (e Either3[T1, T2, T3]) Arg2OrEmpty() T2 { return e.arg2 }

// MapArg2 returns what f makes of the value of arm 2, or e if it holds another.
func (e Either3[T1, T2, T3]) MapArg2(f func(T2) Either3[T1, T2, T3]) Either3[T1, T2, T3] {
	if e.arm != 1 {
		return e
	}
	return f(e.arg2)
}

// MapEither3Arg2 replaces a value in arm 2 with what f makes of it, and keeps any other.
func MapEither3Arg2[T1, T2, T3, U any](e Either3[T1, T2, T3], f func(T2) U) Either3[T1, U, T3] {
	if e.arm == 1 {
		return NewEither3Arg2[T1, U, T3](f(e.arg2))
	}
	return Either3[T1, U, T3]{arg1: e.arg1, arg3: e.arg3, arm: e.arm}
}

// NewEither3Arg3 returns an Either3 that holds value in arm 3.
func NewEither3Arg3[T1, T2, T3 any](value T3) Either3[T1, T2, T3] {
	return Either3[T1, T2, T3]{arg3: value, arm: 2}
}

// IsArg3 reports whether e holds arm 3.
func (e Either3[T1, T2, T3]) IsArg3() bool { return e.arm == 2 }

// Arg3 returns the value of arm 3 and true, or the zero value and false.
func (e Either3[T1, T2, T3]) Arg3() (T3, bool) { return e.arg3, e.arm == 2 }

// MustArg3 returns the value of arm 3, and panics with [ErrOtherArm] if there is none.
func (e Either3[T1, T2, T3]) MustArg3() T3 {
	if e.arm != 2 {
		panic(unmetArm)
	}
	return e.arg3
}

// Arg3OrElse returns the value of arm 3, or fallback if there is none.
func (e Either3[T1, T2, T3]) Arg3OrElse(fallback T3) T3 {
	if e.arm != 2 {
		return fallback
	}
	return e.arg3
}

// Arg3OrEmpty returns the value of arm 3, or the zero value if there is none.
func (e Either3[T1, T2, T3]) Arg3OrEmpty() T3 { return e.arg3 }

// MapArg3 returns what f makes of the value of arm 3, or e if it holds another.
func (e Either3[T1, T2, T3]) MapArg3(f func(T3) Either3[T1, T2, T3]) Either3[T1, T2, T3] {
	if e.arm != 2 {
		return e
	}
	return f(e.arg3)
}

// MapEither3Arg3 replaces a value in arm 3 with what f makes of it, and keeps any other.
func MapEither3Arg3[T1, T2, T3, U any](e Either3[T1, T2, T3], f func(T3) U) Either3[T1, T2, U] {
	if e.arm == 2 {
		return NewEither3Arg3[T1, T2, U](f(e.arg3))
	}
	return Either3[T1, T2, U]{arg1: e.arg1, arg2: e.arg2, arm: e.arm}
}

// Unpack returns all the arms; those that are not held are zero values.
func (e Either3[T1, T2, T3]) Unpack() (T1, T2, T3) { return e.arg1, e.arg2, e.arg3 }

// ForEach calls the function for the arm that e holds.
func (e Either3[T1, T2, T3]) ForEach(on1 func(T1), on2 func(T2), on3 func(T3)) {
	switch e.arm {
	default:
		on1(e.arg1)
	case 1:
		on2(e.arg2)
	case 2:
		on3(e.arg3)
	}
}

// Match is [MatchEither3] within one type.
func (e Either3[T1, T2, T3]) Match(
	on1 func(T1) Either3[T1, T2, T3],
	on2 func(T2) Either3[T1, T2, T3],
	on3 func(T3) Either3[T1, T2, T3],
) Either3[T1, T2, T3] {
	return MatchEither3(e, on1, on2, on3)
}

// MatchEither3 returns what the function for e's arm makes of its value.
func MatchEither3[T1, T2, T3, U any](e Either3[T1, T2, T3], on1 func(T1) U, on2 func(T2) U, on3 func(T3) U) U {
	switch e.arm {
	default:
		return on1(e.arg1)
	case 1:
		return on2(e.arg2)
	case 2:
		return on3(e.arg3)
	}
}

// Equal reports whether both hold, in the same arm, values that are equal as
// [reflect.DeepEqual] has it.
func (e Either3[T1, T2, T3]) Equal(other Either3[T1, T2, T3]) bool {
	switch e.arm {
	default:
		return other.arm == e.arm && equal(e.arg1, other.arg1)
	case 1:
		return other.arm == e.arm && equal(e.arg2, other.arg2)
	case 2:
		return other.arm == e.arm && equal(e.arg3, other.arg3)
	}
}

// Format prints Arg1(value), or the like for another arm, as [Option.Format] does.
func (e Either3[T1, T2, T3]) Format(f fmt.State, verb rune) {
	switch e.arm {
	default:
		printArm(f, verb, "Arg1", e.arg1)
	case 1:
		printArm(f, verb, "Arg2", e.arg2)
	case 2:
		printArm(f, verb, "Arg3", e.arg3)
	}
}

// LogValue gives log/slog a group with the key that JSON has.
func (e Either3[T1, T2, T3]) LogValue() slog.Value {
	switch e.arm {
	default:
		return logArm("arg1", e.arg1)
	case 1:
		return logArm("arg2", e.arg2)
	case 2:
		return logArm("arg3", e.arg3)
	}
}

// MarshalJSON writes {"arg1": value}, or the like for another arm.
func (e Either3[T1, T2, T3]) MarshalJSON() ([]byte, error) {
	switch e.arm {
	default:
		return marshalJSON(`{"arg1":`, e.arg1, "}")
	case 1:
		return marshalJSON(`{"arg2":`, e.arg2, "}")
	case 2:
		return marshalJSON(`{"arg3":`, e.arg3, "}")
	}
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (e *Either3[T1, T2, T3]) UnmarshalJSON(data []byte) error {
	arm, value, err := cutArm(data, "Either3", "arg1", "arg2", "arg3")
	if err != nil {
		return err
	}
	decoded := Either3[T1, T2, T3]{arm: uint8(arm)}
	switch arm {
	default:
		err = unmarshalJSON(value, &decoded.arg1)
	case 1:
		err = unmarshalJSON(value, &decoded.arg2)
	case 2:
		err = unmarshalJSON(value, &decoded.arg3)
	}
	if err == nil {
		*e = decoded
	}
	return err
}

// AppendBinary appends the arm, counted from 0, and the gob of the value. For a
// boolean, a number or a string it allocates only if out has no room.
func (e Either3[T1, T2, T3]) AppendBinary(out []byte) ([]byte, error) {
	switch e.arm {
	default:
		return appendArm(out, e.arm, e.arg1)
	case 1:
		return appendArm(out, e.arm, e.arg2)
	case 2:
		return appendArm(out, e.arm, e.arg3)
	}
}

// MarshalBinary returns what AppendBinary appends.
func (e Either3[T1, T2, T3]) MarshalBinary() ([]byte, error) { return e.AppendBinary(nil) }

// UnmarshalBinary reads what MarshalBinary wrote.
func (e *Either3[T1, T2, T3]) UnmarshalBinary(data []byte) error {
	err := checkTag(data, 3, "Either3")
	if err != nil {
		return err
	}
	decoded := Either3[T1, T2, T3]{arm: data[0]}
	switch decoded.arm {
	default:
		err = readArm(data, &decoded.arg1)
	case 1:
		err = readArm(data, &decoded.arg2)
	case 2:
		err = readArm(data, &decoded.arg3)
	}
	if err == nil {
		*e = decoded
	}
	return err
}

// GobEncode is MarshalBinary. Gob records which of the two a type has.
func (e Either3[T1, T2, T3]) GobEncode() ([]byte, error) { return e.MarshalBinary() }

// GobDecode is UnmarshalBinary.
func (e *Either3[T1, T2, T3]) GobDecode(data []byte) error { return e.UnmarshalBinary(data) }
