// Code generated from internal/generate/either.tmpl; DO NOT EDIT.

package fp

import (
	"fmt"
	"log/slog"
)

// Either4 is a value of one of 4 types. The zero value holds the zero value of T1.
type Either4[T1, T2, T3, T4 any] struct {
	arg1 T1
	arg2 T2
	arg3 T3
	arg4 T4
	arm  uint8
}

// NewEither4Arg1 returns an Either4 that holds value in arm 1.
func NewEither4Arg1[T1, T2, T3, T4 any](value T1) Either4[T1, T2, T3, T4] {
	return Either4[T1, T2, T3, T4]{arg1: value, arm: 0}
}

// IsArg1 reports whether e holds arm 1.
func (e Either4[T1, T2, T3, T4]) IsArg1() bool { return e.arm == 0 }

// Arg1 returns the value of arm 1 and true, or the zero value and false.
func (e Either4[T1, T2, T3, T4]) Arg1() (T1, bool) { return e.arg1, e.arm == 0 }

// MustArg1 returns the value of arm 1, and panics with [ErrOtherArm] if there is none.
func (e Either4[T1, T2, T3, T4]) MustArg1() T1 {
	if e.arm != 0 {
		panic(unmetArm)
	}
	return e.arg1
}

// Arg1OrElse returns the value of arm 1, or fallback if there is none.
func (e Either4[T1, T2, T3, T4]) Arg1OrElse(fallback T1) T1 {
	if e.arm != 0 {
		return fallback
	}
	return e.arg1
}

// Arg1OrEmpty returns the value of arm 1, or the zero value if there is none.
func (e Either4[T1, T2, T3, T4]) Arg1OrEmpty() T1 { return e.arg1 }

// MapArg1 returns what f makes of the value of arm 1, or e if it holds another.
func (e Either4[T1, T2, T3, T4]) MapArg1(f func(T1) Either4[T1, T2, T3, T4]) Either4[T1, T2, T3, T4] {
	if e.arm != 0 {
		return e
	}
	return f(e.arg1)
}

// MapEither4Arg1 replaces a value in arm 1 with what f makes of it, and keeps any other.
func MapEither4Arg1[T1, T2, T3, T4, U any](e Either4[T1, T2, T3, T4], f func(T1) U) Either4[U, T2, T3, T4] {
	if e.arm == 0 {
		return NewEither4Arg1[U, T2, T3, T4](f(e.arg1))
	}
	return Either4[U, T2, T3, T4]{arg2: e.arg2, arg3: e.arg3, arg4: e.arg4, arm: e.arm}
}

// NewEither4Arg2 returns an Either4 that holds value in arm 2.
func NewEither4Arg2[T1, T2, T3, T4 any](value T2) Either4[T1, T2, T3, T4] {
	return Either4[T1, T2, T3, T4]{arg2: value, arm: 1}
}

// IsArg2 reports whether e holds arm 2.
func (e Either4[T1, T2, T3, T4]) IsArg2() bool { return e.arm == 1 }

// Arg2 returns the value of arm 2 and true, or the zero value and false.
func (e Either4[T1, T2, T3, T4]) Arg2() (T2, bool) { return e.arg2, e.arm == 1 }

// MustArg2 returns the value of arm 2, and panics with [ErrOtherArm] if there is none.
func (e Either4[T1, T2, T3, T4]) MustArg2() T2 {
	if e.arm != 1 {
		panic(unmetArm)
	}
	return e.arg2
}

// Arg2OrElse returns the value of arm 2, or fallback if there is none.
func (e Either4[T1, T2, T3, T4]) Arg2OrElse(fallback T2) T2 {
	if e.arm != 1 {
		return fallback
	}
	return e.arg2
}

// Arg2OrEmpty returns the value of arm 2, or the zero value if there is none.
func (e Either4[T1, T2, T3, T4]) Arg2OrEmpty() T2 { return e.arg2 }

// MapArg2 returns what f makes of the value of arm 2, or e if it holds another.
func (e Either4[T1, T2, T3, T4]) MapArg2(f func(T2) Either4[T1, T2, T3, T4]) Either4[T1, T2, T3, T4] {
	if e.arm != 1 {
		return e
	}
	return f(e.arg2)
}

// MapEither4Arg2 replaces a value in arm 2 with what f makes of it, and keeps any other.
func MapEither4Arg2[T1, T2, T3, T4, U any](e Either4[T1, T2, T3, T4], f func(T2) U) Either4[T1, U, T3, T4] {
	if e.arm == 1 {
		return NewEither4Arg2[T1, U, T3, T4](f(e.arg2))
	}
	return Either4[T1, U, T3, T4]{arg1: e.arg1, arg3: e.arg3, arg4: e.arg4, arm: e.arm}
}

// NewEither4Arg3 returns an Either4 that holds value in arm 3.
func NewEither4Arg3[T1, T2, T3, T4 any](value T3) Either4[T1, T2, T3, T4] {
	return Either4[T1, T2, T3, T4]{arg3: value, arm: 2}
}

// IsArg3 reports whether e holds arm 3.
func (e Either4[T1, T2, T3, T4]) IsArg3() bool { return e.arm == 2 }

// Arg3 returns the value of arm 3 and true, or the zero value and false.
func (e Either4[T1, T2, T3, T4]) Arg3() (T3, bool) { return e.arg3, e.arm == 2 }

// MustArg3 returns the value of arm 3, and panics with [ErrOtherArm] if there is none.
func (e Either4[T1, T2, T3, T4]) MustArg3() T3 {
	if e.arm != 2 {
		panic(unmetArm)
	}
	return e.arg3
}

// Arg3OrElse returns the value of arm 3, or fallback if there is none.
func (e Either4[T1, T2, T3, T4]) Arg3OrElse(fallback T3) T3 {
	if e.arm != 2 {
		return fallback
	}
	return e.arg3
}

// Arg3OrEmpty returns the value of arm 3, or the zero value if there is none.
func (e Either4[T1, T2, T3, T4]) Arg3OrEmpty() T3 { return e.arg3 }

// MapArg3 returns what f makes of the value of arm 3, or e if it holds another.
func (e Either4[T1, T2, T3, T4]) MapArg3(f func(T3) Either4[T1, T2, T3, T4]) Either4[T1, T2, T3, T4] {
	if e.arm != 2 {
		return e
	}
	return f(e.arg3)
}

// MapEither4Arg3 replaces a value in arm 3 with what f makes of it, and keeps any other.
func MapEither4Arg3[T1, T2, T3, T4, U any](e Either4[T1, T2, T3, T4], f func(T3) U) Either4[T1, T2, U, T4] {
	if e.arm == 2 {
		return NewEither4Arg3[T1, T2, U, T4](f(e.arg3))
	}
	return Either4[T1, T2, U, T4]{arg1: e.arg1, arg2: e.arg2, arg4: e.arg4, arm: e.arm}
}

// NewEither4Arg4 returns an Either4 that holds value in arm 4.
func NewEither4Arg4[T1, T2, T3, T4 any](value T4) Either4[T1, T2, T3, T4] {
	return Either4[T1, T2, T3, T4]{arg4: value, arm: 3}
}

// IsArg4 reports whether e holds arm 4.
func (e Either4[T1, T2, T3, T4]) IsArg4() bool { return e.arm == 3 }

// Arg4 returns the value of arm 4 and true, or the zero value and false.
func (e Either4[T1, T2, T3, T4]) Arg4() (T4, bool) { return e.arg4, e.arm == 3 }

// MustArg4 returns the value of arm 4, and panics with [ErrOtherArm] if there is none.
func (e Either4[T1, T2, T3, T4]) MustArg4() T4 {
	if e.arm != 3 {
		panic(unmetArm)
	}
	return e.arg4
}

// Arg4OrElse returns the value of arm 4, or fallback if there is none.
func (e Either4[T1, T2, T3, T4]) Arg4OrElse(fallback T4) T4 {
	if e.arm != 3 {
		return fallback
	}
	return e.arg4
}

// Arg4OrEmpty returns the value of arm 4, or the zero value if there is none.
func (e Either4[T1, T2, T3, T4]) Arg4OrEmpty() T4 { return e.arg4 }

// MapArg4 returns what f makes of the value of arm 4, or e if it holds another.
func (e Either4[T1, T2, T3, T4]) MapArg4(f func(T4) Either4[T1, T2, T3, T4]) Either4[T1, T2, T3, T4] {
	if e.arm != 3 {
		return e
	}
	return f(e.arg4)
}

// MapEither4Arg4 replaces a value in arm 4 with what f makes of it, and keeps any other.
func MapEither4Arg4[T1, T2, T3, T4, U any](e Either4[T1, T2, T3, T4], f func(T4) U) Either4[T1, T2, T3, U] {
	if e.arm == 3 {
		return NewEither4Arg4[T1, T2, T3, U](f(e.arg4))
	}
	return Either4[T1, T2, T3, U]{arg1: e.arg1, arg2: e.arg2, arg3: e.arg3, arm: e.arm}
}

// Unpack returns all the arms; those that are not held are zero values.
func (e Either4[T1, T2, T3, T4]) Unpack() (T1, T2, T3, T4) { return e.arg1, e.arg2, e.arg3, e.arg4 }

// ForEach calls the function for the arm that e holds.
func (e Either4[T1, T2, T3, T4]) ForEach(on1 func(T1), on2 func(T2), on3 func(T3), on4 func(T4)) {
	switch e.arm {
	default:
		on1(e.arg1)
	case 1:
		on2(e.arg2)
	case 2:
		on3(e.arg3)
	case 3:
		on4(e.arg4)
	}
}

// Match is [MatchEither4] within one type.
func (e Either4[T1, T2, T3, T4]) Match(
	on1 func(T1) Either4[T1, T2, T3, T4],
	on2 func(T2) Either4[T1, T2, T3, T4],
	on3 func(T3) Either4[T1, T2, T3, T4],
	on4 func(T4) Either4[T1, T2, T3, T4],
) Either4[T1, T2, T3, T4] {
	return MatchEither4(e, on1, on2, on3, on4)
}

// MatchEither4 returns what the function for e's arm makes of its value.
func MatchEither4[T1, T2, T3, T4, U any](e Either4[T1, T2, T3, T4], on1 func(T1) U, on2 func(T2) U, on3 func(T3) U, on4 func(T4) U) U {
	switch e.arm {
	default:
		return on1(e.arg1)
	case 1:
		return on2(e.arg2)
	case 2:
		return on3(e.arg3)
	case 3:
		return on4(e.arg4)
	}
}

// Equal reports whether both hold, in the same arm, values that are equal as
// [reflect.DeepEqual] has it.
func (e Either4[T1, T2, T3, T4]) Equal(other Either4[T1, T2, T3, T4]) bool {
	switch e.arm {
	default:
		return other.arm == e.arm && equal(e.arg1, other.arg1)
	case 1:
		return other.arm == e.arm && equal(e.arg2, other.arg2)
	case 2:
		return other.arm == e.arm && equal(e.arg3, other.arg3)
	case 3:
		return other.arm == e.arm && equal(e.arg4, other.arg4)
	}
}

// Format prints Arg1(value), or the like for another arm, as [Option.Format] does.
func (e Either4[T1, T2, T3, T4]) Format(f fmt.State, verb rune) {
	switch e.arm {
	default:
		printArm(f, verb, "Arg1", e.arg1)
	case 1:
		printArm(f, verb, "Arg2", e.arg2)
	case 2:
		printArm(f, verb, "Arg3", e.arg3)
	case 3:
		printArm(f, verb, "Arg4", e.arg4)
	}
}

// LogValue gives log/slog a group with the key that JSON has.
func (e Either4[T1, T2, T3, T4]) LogValue() slog.Value {
	switch e.arm {
	default:
		return logArm("arg1", e.arg1)
	case 1:
		return logArm("arg2", e.arg2)
	case 2:
		return logArm("arg3", e.arg3)
	case 3:
		return logArm("arg4", e.arg4)
	}
}

// MarshalJSON writes {"arg1": value}, or the like for another arm.
func (e Either4[T1, T2, T3, T4]) MarshalJSON() ([]byte, error) {
	switch e.arm {
	default:
		return marshalJSON(`{"arg1":`, e.arg1, "}")
	case 1:
		return marshalJSON(`{"arg2":`, e.arg2, "}")
	case 2:
		return marshalJSON(`{"arg3":`, e.arg3, "}")
	case 3:
		return marshalJSON(`{"arg4":`, e.arg4, "}")
	}
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (e *Either4[T1, T2, T3, T4]) UnmarshalJSON(data []byte) error {
	arm, value, err := cutArm(data, "Either4", "arg1", "arg2", "arg3", "arg4")
	if err != nil {
		return err
	}
	decoded := Either4[T1, T2, T3, T4]{arm: uint8(arm)}
	switch arm {
	default:
		err = unmarshalJSON(value, &decoded.arg1)
	case 1:
		err = unmarshalJSON(value, &decoded.arg2)
	case 2:
		err = unmarshalJSON(value, &decoded.arg3)
	case 3:
		err = unmarshalJSON(value, &decoded.arg4)
	}
	if err == nil {
		*e = decoded
	}
	return err
}

// AppendBinary appends the arm, counted from 0, and the gob of the value. For a
// boolean, a number or a string it allocates only if out has no room.
func (e Either4[T1, T2, T3, T4]) AppendBinary(out []byte) ([]byte, error) {
	switch e.arm {
	default:
		return appendArm(out, e.arm, e.arg1)
	case 1:
		return appendArm(out, e.arm, e.arg2)
	case 2:
		return appendArm(out, e.arm, e.arg3)
	case 3:
		return appendArm(out, e.arm, e.arg4)
	}
}

// MarshalBinary returns what AppendBinary appends.
func (e Either4[T1, T2, T3, T4]) MarshalBinary() ([]byte, error) { return e.AppendBinary(nil) }

// UnmarshalBinary reads what MarshalBinary wrote.
func (e *Either4[T1, T2, T3, T4]) UnmarshalBinary(data []byte) error {
	err := checkTag(data, 4, "Either4")
	if err != nil {
		return err
	}
	decoded := Either4[T1, T2, T3, T4]{arm: data[0]}
	switch decoded.arm {
	default:
		err = readArm(data, &decoded.arg1)
	case 1:
		err = readArm(data, &decoded.arg2)
	case 2:
		err = readArm(data, &decoded.arg3)
	case 3:
		err = readArm(data, &decoded.arg4)
	}
	if err == nil {
		*e = decoded
	}
	return err
}

// GobEncode is MarshalBinary. Gob records which of the two a type has.
func (e Either4[T1, T2, T3, T4]) GobEncode() ([]byte, error) { return e.MarshalBinary() }

// GobDecode is UnmarshalBinary.
func (e *Either4[T1, T2, T3, T4]) GobDecode(data []byte) error { return e.UnmarshalBinary(data) }
