// Code generated from internal/generate/either.tmpl; DO NOT EDIT.

package fp

import (
	"fmt"
	"log/slog"
)

// Either5 is a value of one of 5 types. The zero value holds the zero value of T1.
type Either5[T1, T2, T3, T4, T5 any] struct {
	arg1 T1
	arg2 T2
	arg3 T3
	arg4 T4
	arg5 T5
	arm  uint8
}

// NewEither5Arg1 returns an Either5 that holds value in arm 1.
func NewEither5Arg1[T1, T2, T3, T4, T5 any](value T1) Either5[T1, T2, T3, T4, T5] {
	return Either5[T1, T2, T3, T4, T5]{arg1: value, arm: 0}
}

// IsArg1 reports whether e holds arm 1.
func (e Either5[T1, T2, T3, T4, T5]) IsArg1() bool { return e.arm == 0 }

// Arg1 returns the value of arm 1 and true, or the zero value and false.
func (e Either5[T1, T2, T3, T4, T5]) Arg1() (T1, bool) { return e.arg1, e.arm == 0 }

// MustArg1 returns the value of arm 1, and panics with [ErrOtherArm] if there is none.
func (e Either5[T1, T2, T3, T4, T5]) MustArg1() T1 {
	if e.arm != 0 {
		panic(unmetArm)
	}
	return e.arg1
}

// Arg1OrElse returns the value of arm 1, or fallback if there is none.
func (e Either5[T1, T2, T3, T4, T5]) Arg1OrElse(fallback T1) T1 {
	if e.arm != 0 {
		return fallback
	}
	return e.arg1
}

// Arg1OrEmpty returns the value of arm 1, or the zero value if there is none.
func (e Either5[T1, T2, T3, T4, T5]) Arg1OrEmpty() T1 { return e.arg1 }

// MapArg1 returns what f makes of the value of arm 1, or e if it holds another.
func (e Either5[T1, T2, T3, T4, T5]) MapArg1(f func(T1) Either5[T1, T2, T3, T4, T5]) Either5[T1, T2, T3, T4, T5] {
	if e.arm != 0 {
		return e
	}
	return f(e.arg1)
}

// MapEither5Arg1 replaces a value in arm 1 with what f makes of it, and keeps any other.
func MapEither5Arg1[T1, T2, T3, T4, T5, U any](e Either5[T1, T2, T3, T4, T5], f func(T1) U) Either5[U, T2, T3, T4, T5] {
	if e.arm == 0 {
		return NewEither5Arg1[U, T2, T3, T4, T5](f(e.arg1))
	}
	return Either5[U, T2, T3, T4, T5]{arg2: e.arg2, arg3: e.arg3, arg4: e.arg4, arg5: e.arg5, arm: e.arm}
}

// NewEither5Arg2 returns an Either5 that holds value in arm 2.
func NewEither5Arg2[T1, T2, T3, T4, T5 any](value T2) Either5[T1, T2, T3, T4, T5] {
	return Either5[T1, T2, T3, T4, T5]{arg2: value, arm: 1}
}

// IsArg2 reports whether e holds arm 2.
func (e Either5[T1, T2, T3, T4, T5]) IsArg2() bool { return e.arm == 1 }

// Arg2 returns the value of arm 2 and true, or the zero value and false.
func (e Either5[T1, T2, T3, T4, T5]) Arg2() (T2, bool) { return e.arg2, e.arm == 1 }

// MustArg2 returns the value of arm 2, and panics with [ErrOtherArm] if there is none.
func (e Either5[T1, T2, T3, T4, T5]) MustArg2() T2 {
	if e.arm != 1 {
		panic(unmetArm)
	}
	return e.arg2
}

// Arg2OrElse returns the value of arm 2, or fallback if there is none.
func (e Either5[T1, T2, T3, T4, T5]) Arg2OrElse(fallback T2) T2 {
	if e.arm != 1 {
		return fallback
	}
	return e.arg2
}

// Arg2OrEmpty returns the value of arm 2, or the zero value if there is none.
func (e Either5[T1, T2, T3, T4, T5]) Arg2OrEmpty() T2 { return e.arg2 }

// MapArg2 returns what f makes of the value of arm 2, or e if it holds another.
func (e Either5[T1, T2, T3, T4, T5]) MapArg2(f func(T2) Either5[T1, T2, T3, T4, T5]) Either5[T1, T2, T3, T4, T5] {
	if e.arm != 1 {
		return e
	}
	return f(e.arg2)
}

// MapEither5Arg2 replaces a value in arm 2 with what f makes of it, and keeps any other.
func MapEither5Arg2[T1, T2, T3, T4, T5, U any](e Either5[T1, T2, T3, T4, T5], f func(T2) U) Either5[T1, U, T3, T4, T5] {
	if e.arm == 1 {
		return NewEither5Arg2[T1, U, T3, T4, T5](f(e.arg2))
	}
	return Either5[T1, U, T3, T4, T5]{arg1: e.arg1, arg3: e.arg3, arg4: e.arg4, arg5: e.arg5, arm: e.arm}
}

// NewEither5Arg3 returns an Either5 that holds value in arm 3.
func NewEither5Arg3[T1, T2, T3, T4, T5 any](value T3) Either5[T1, T2, T3, T4, T5] {
	return Either5[T1, T2, T3, T4, T5]{arg3: value, arm: 2}
}

// IsArg3 reports whether e holds arm 3.
func (e Either5[T1, T2, T3, T4, T5]) IsArg3() bool { return e.arm == 2 }

// Arg3 returns the value of arm 3 and true, or the zero value and false.
func (e Either5[T1, T2, T3, T4, T5]) Arg3() (T3, bool) { return e.arg3, e.arm == 2 }

// MustArg3 returns the value of arm 3, and panics with [ErrOtherArm] if there is none.
func (e Either5[T1, T2, T3, T4, T5]) MustArg3() T3 {
	if e.arm != 2 {
		panic(unmetArm)
	}
	return e.arg3
}

// Arg3OrElse returns the value of arm 3, or fallback if there is none.
func (e Either5[T1, T2, T3, T4, T5]) Arg3OrElse(fallback T3) T3 {
	if e.arm != 2 {
		return fallback
	}
	return e.arg3
}

// Arg3OrEmpty returns the value of arm 3, or the zero value if there is none.
func (e Either5[T1, T2, T3, T4, T5]) Arg3OrEmpty() T3 { return e.arg3 }

// MapArg3 returns what f makes of the value of arm 3, or e if it holds another.
func (e Either5[T1, T2, T3, T4, T5]) MapArg3(f func(T3) Either5[T1, T2, T3, T4, T5]) Either5[T1, T2, T3, T4, T5] {
	if e.arm != 2 {
		return e
	}
	return f(e.arg3)
}

// MapEither5Arg3 replaces a value in arm 3 with what f makes of it, and keeps any other.
func MapEither5Arg3[T1, T2, T3, T4, T5, U any](e Either5[T1, T2, T3, T4, T5], f func(T3) U) Either5[T1, T2, U, T4, T5] {
	if e.arm == 2 {
		return NewEither5Arg3[T1, T2, U, T4, T5](f(e.arg3))
	}
	return Either5[T1, T2, U, T4, T5]{arg1: e.arg1, arg2: e.arg2, arg4: e.arg4, arg5: e.arg5, arm: e.arm}
}

// NewEither5Arg4 returns an Either5 that holds value in arm 4.
func NewEither5Arg4[T1, T2, T3, T4, T5 any](value T4) Either5[T1, T2, T3, T4, T5] {
	return Either5[T1, T2, T3, T4, T5]{arg4: value, arm: 3}
}

// IsArg4 reports whether e holds arm 4.
func (e Either5[T1, T2, T3, T4, T5]) IsArg4() bool { return e.arm == 3 }

// Arg4 returns the value of arm 4 and true, or the zero value and false.
func (e Either5[T1, T2, T3, T4, T5]) Arg4() (T4, bool) { return e.arg4, e.arm == 3 }

// MustArg4 returns the value of arm 4, and panics with [ErrOtherArm] if there is none.
func (e Either5[T1, T2, T3, T4, T5]) MustArg4() T4 {
	if e.arm != 3 {
		panic(unmetArm)
	}
	return e.arg4
}

// Arg4OrElse returns the value of arm 4, or fallback if there is none.
func (e Either5[T1, T2, T3, T4, T5]) Arg4OrElse(fallback T4) T4 {
	if e.arm != 3 {
		return fallback
	}
	return e.arg4
}

// Arg4OrEmpty returns the value of arm 4, or the zero value if there is none.
func (e Either5[T1, T2, T3, T4, T5]) Arg4OrEmpty() T4 { return e.arg4 }

// MapArg4 returns what f makes of the value of arm 4, or e if it holds another.
func (e Either5[T1, T2, T3, T4, T5]) MapArg4(f func(T4) Either5[T1, T2, T3, T4, T5]) Either5[T1, T2, T3, T4, T5] {
	if e.arm != 3 {
		return e
	}
	return f(e.arg4)
}

// MapEither5Arg4 replaces a value in arm 4 with what f makes of it, and keeps any other.
func MapEither5Arg4[T1, T2, T3, T4, T5, U any](e Either5[T1, T2, T3, T4, T5], f func(T4) U) Either5[T1, T2, T3, U, T5] {
	if e.arm == 3 {
		return NewEither5Arg4[T1, T2, T3, U, T5](f(e.arg4))
	}
	return Either5[T1, T2, T3, U, T5]{arg1: e.arg1, arg2: e.arg2, arg3: e.arg3, arg5: e.arg5, arm: e.arm}
}

// NewEither5Arg5 returns an Either5 that holds value in arm 5.
func NewEither5Arg5[T1, T2, T3, T4, T5 any](value T5) Either5[T1, T2, T3, T4, T5] {
	return Either5[T1, T2, T3, T4, T5]{arg5: value, arm: 4}
}

// IsArg5 reports whether e holds arm 5.
func (e Either5[T1, T2, T3, T4, T5]) IsArg5() bool { return e.arm == 4 }

// Arg5 returns the value of arm 5 and true, or the zero value and false.
func (e Either5[T1, T2, T3, T4, T5]) Arg5() (T5, bool) { return e.arg5, e.arm == 4 }

// MustArg5 returns the value of arm 5, and panics with [ErrOtherArm] if there is none.
func (e Either5[T1, T2, T3, T4, T5]) MustArg5() T5 {
	if e.arm != 4 {
		panic(unmetArm)
	}
	return e.arg5
}

// Arg5OrElse returns the value of arm 5, or fallback if there is none.
func (e Either5[T1, T2, T3, T4, T5]) Arg5OrElse(fallback T5) T5 {
	if e.arm != 4 {
		return fallback
	}
	return e.arg5
}

// Arg5OrEmpty returns the value of arm 5, or the zero value if there is none.
func (e Either5[T1, T2, T3, T4, T5]) Arg5OrEmpty() T5 { return e.arg5 }

// MapArg5 returns what f makes of the value of arm 5, or e if it holds another.
func (e Either5[T1, T2, T3, T4, T5]) MapArg5(f func(T5) Either5[T1, T2, T3, T4, T5]) Either5[T1, T2, T3, T4, T5] {
	if e.arm != 4 {
		return e
	}
	return f(e.arg5)
}

// MapEither5Arg5 replaces a value in arm 5 with what f makes of it, and keeps any other.
func MapEither5Arg5[T1, T2, T3, T4, T5, U any](e Either5[T1, T2, T3, T4, T5], f func(T5) U) Either5[T1, T2, T3, T4, U] {
	if e.arm == 4 {
		return NewEither5Arg5[T1, T2, T3, T4, U](f(e.arg5))
	}
	return Either5[T1, T2, T3, T4, U]{arg1: e.arg1, arg2: e.arg2, arg3: e.arg3, arg4: e.arg4, arm: e.arm}
}

// Unpack returns all the arms; those that are not held are zero values.
func (e Either5[T1, T2, T3, T4, T5]) Unpack() (T1, T2, T3, T4, T5) {
	return e.arg1, e.arg2, e.arg3, e.arg4, e.arg5
}

// ForEach calls the function for the arm that e holds.
func (e Either5[T1, T2, T3, T4, T5]) ForEach(on1 func(T1), on2 func(T2), on3 func(T3), on4 func(T4), on5 func(T5)) {
	switch e.arm {
	default:
		on1(e.arg1)
	case 1:
		on2(e.arg2)
	case 2:
		on3(e.arg3)
	case 3:
		on4(e.arg4)
	case 4:
		on5(e.arg5)
	}
}

// Match is [MatchEither5] within one type.
func (e Either5[T1, T2, T3, T4, T5]) Match(
	on1 func(T1) Either5[T1, T2, T3, T4, T5],
	on2 func(T2) Either5[T1, T2, T3, T4, T5],
	on3 func(T3) Either5[T1, T2, T3, T4, T5],
	on4 func(T4) Either5[T1, T2, T3, T4, T5],
	on5 func(T5) Either5[T1, T2, T3, T4, T5],
) Either5[T1, T2, T3, T4, T5] {
	return MatchEither5(e, on1, on2, on3, on4, on5)
}

// MatchEither5 returns what the function for e's arm makes of its value.
func MatchEither5[T1, T2, T3, T4, T5, U any](e Either5[T1, T2, T3, T4, T5], on1 func(T1) U, on2 func(T2) U, on3 func(T3) U, on4 func(T4) U, on5 func(T5) U) U {
	switch e.arm {
	default:
		return on1(e.arg1)
	case 1:
		return on2(e.arg2)
	case 2:
		return on3(e.arg3)
	case 3:
		return on4(e.arg4)
	case 4:
		return on5(e.arg5)
	}
}

// Equal reports whether both hold, in the same arm, values that are equal as
// [reflect.DeepEqual] has it.
func (e Either5[T1, T2, T3, T4, T5]) Equal(other Either5[T1, T2, T3, T4, T5]) bool {
	switch e.arm {
	default:
		return other.arm == e.arm && equal(e.arg1, other.arg1)
	case 1:
		return other.arm == e.arm && equal(e.arg2, other.arg2)
	case 2:
		return other.arm == e.arm && equal(e.arg3, other.arg3)
	case 3:
		return other.arm == e.arm && equal(e.arg4, other.arg4)
	case 4:
		return other.arm == e.arm && equal(e.arg5, other.arg5)
	}
}

// Format prints Arg1(value), or the like for another arm, as [Option.Format] does.
func (e Either5[T1, T2, T3, T4, T5]) Format(f fmt.State, verb rune) {
	switch e.arm {
	default:
		printArm(f, verb, "Arg1", e.arg1)
	case 1:
		printArm(f, verb, "Arg2", e.arg2)
	case 2:
		printArm(f, verb, "Arg3", e.arg3)
	case 3:
		printArm(f, verb, "Arg4", e.arg4)
	case 4:
		printArm(f, verb, "Arg5", e.arg5)
	}
}

// LogValue gives log/slog a group with the key that JSON has.
func (e Either5[T1, T2, T3, T4, T5]) LogValue() slog.Value {
	switch e.arm {
	default:
		return logArm("arg1", e.arg1)
	case 1:
		return logArm("arg2", e.arg2)
	case 2:
		return logArm("arg3", e.arg3)
	case 3:
		return logArm("arg4", e.arg4)
	case 4:
		return logArm("arg5", e.arg5)
	}
}

// MarshalJSON writes {"arg1": value}, or the like for another arm.
func (e Either5[T1, T2, T3, T4, T5]) MarshalJSON() ([]byte, error) {
	switch e.arm {
	default:
		return marshalJSON(`{"arg1":`, e.arg1, "}")
	case 1:
		return marshalJSON(`{"arg2":`, e.arg2, "}")
	case 2:
		return marshalJSON(`{"arg3":`, e.arg3, "}")
	case 3:
		return marshalJSON(`{"arg4":`, e.arg4, "}")
	case 4:
		return marshalJSON(`{"arg5":`, e.arg5, "}")
	}
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (e *Either5[T1, T2, T3, T4, T5]) UnmarshalJSON(data []byte) error {
	arm, value, err := cutArm(data, "Either5", "arg1", "arg2", "arg3", "arg4", "arg5")
	if err != nil {
		return err
	}
	decoded := Either5[T1, T2, T3, T4, T5]{arm: uint8(arm)}
	switch arm {
	default:
		err = unmarshalJSON(value, &decoded.arg1)
	case 1:
		err = unmarshalJSON(value, &decoded.arg2)
	case 2:
		err = unmarshalJSON(value, &decoded.arg3)
	case 3:
		err = unmarshalJSON(value, &decoded.arg4)
	case 4:
		err = unmarshalJSON(value, &decoded.arg5)
	}
	if err == nil {
		*e = decoded
	}
	return err
}

// AppendBinary appends the arm, counted from 0, and the gob of the value. For a
// boolean, a number or a string it allocates only if out has no room.
func (e Either5[T1, T2, T3, T4, T5]) AppendBinary(out []byte) ([]byte, error) {
	switch e.arm {
	default:
		return appendArm(out, e.arm, e.arg1)
	case 1:
		return appendArm(out, e.arm, e.arg2)
	case 2:
		return appendArm(out, e.arm, e.arg3)
	case 3:
		return appendArm(out, e.arm, e.arg4)
	case 4:
		return appendArm(out, e.arm, e.arg5)
	}
}

// MarshalBinary returns what AppendBinary appends.
func (e Either5[T1, T2, T3, T4, T5]) MarshalBinary() ([]byte, error) { return e.AppendBinary(nil) }

// UnmarshalBinary reads what MarshalBinary wrote.
func (e *Either5[T1, T2, T3, T4, T5]) UnmarshalBinary(data []byte) error {
	err := checkTag(data, 5, "Either5")
	if err != nil {
		return err
	}
	decoded := Either5[T1, T2, T3, T4, T5]{arm: data[0]}
	switch decoded.arm {
	default:
		err = readArm(data, &decoded.arg1)
	case 1:
		err = readArm(data, &decoded.arg2)
	case 2:
		err = readArm(data, &decoded.arg3)
	case 3:
		err = readArm(data, &decoded.arg4)
	case 4:
		err = readArm(data, &decoded.arg5)
	}
	if err == nil {
		*e = decoded
	}
	return err
}

// GobEncode is MarshalBinary. Gob records which of the two a type has.
func (e Either5[T1, T2, T3, T4, T5]) GobEncode() ([]byte, error) { return e.MarshalBinary() }

// GobDecode is UnmarshalBinary.
func (e *Either5[T1, T2, T3, T4, T5]) GobDecode(data []byte) error { return e.UnmarshalBinary(data) }
