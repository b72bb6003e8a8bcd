package fp

import (
	"errors"
	"iter"
	"reflect"
)

// ErrNone is the error, for errors.Is, with which [Option.MustGet] panics.
var ErrNone = errors.New("fp: the option has no value")

// Option is a value that may be missing. The zero value is None. Options of a
// comparable type can be compared with ==.
type Option[T any] struct {
	value T
	some  bool
}

// Some returns an Option that holds value, even if that is zero or nil.
func Some[T any](value T) Option[T] { return Option[T]{value: value, some: true} }

// None returns an Option that holds nothing.
func None[T any]() Option[T] { return Option[T]{} }

// TupleToOption returns Some(value) if ok, and otherwise None.
func TupleToOption[T any](value T, ok bool) Option[T] {
	if !ok {
		return None[T]()
	}
	return Some(value)
}

// PointerToOption returns Some(*p), or None if p is nil.
func PointerToOption[T any](p *T) Option[T] {
	if p == nil {
		return None[T]()
	}
	return Some(*p)
}

// EmptyableToOption returns Some(value), or None if value is its type's zero value.
func EmptyableToOption[T any](value T) Option[T] {
	return TupleToOption(value, !reflect.ValueOf(&value).Elem().IsZero())
}

// IsSome reports whether o holds a value.
func (o Option[T]) IsSome() bool { return o.some }

// IsNone reports whether o holds nothing.
func (o Option[T]) IsNone() bool { return !o.some }

// IsZero is IsNone under the name that the JSON tag omitzero looks for: None is
// left out and Some(0) is kept.
func (o Option[T]) IsZero() bool { return !o.some }

// Get returns the value and true, or the zero value and false.
func (o Option[T]) Get() (T, bool) { return o.value, o.some }

// MustGet returns the value, and panics with [ErrNone] if there is none.
func (o Option[T]) MustGet() T {
	if !o.some {
		panic(unmetNone)
	}
	return o.value
}

// OrElse returns the value, or fallback if there is none.
func (o Option[T]) OrElse(fallback T) T {
	if !o.some {
		return fallback
	}
	return o.value
}

// OrEmpty returns the value, or the zero value if there is none.
func (o Option[T]) OrEmpty() T { return o.value }

// ToPointer returns a pointer to a copy of the value, or nil if there is none.
func (o Option[T]) ToPointer() *T {
	if !o.some {
		return nil
	}
	return new(o.value)
}

// OptionToResult returns Ok with the value, or Err(err) if there is none. As a
// method it would have Result and Either compiled for every type of Option.
func OptionToResult[T any](o Option[T], err error) Result[T] {
	if !o.some {
		return Err[T](err)
	}
	return Ok(o.value)
}

// Equal reports whether both are None, or hold values that are equal as
// [reflect.DeepEqual] has it.
func (o Option[T]) Equal(other Option[T]) bool {
	return o.some == other.some && equal(o.value, other.value)
}

// All yields the value, if there is one.
func (o Option[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		if o.some {
			yield(o.value)
		}
	}
}

// ForEach calls f with the value, if there is one.
func (o Option[T]) ForEach(f func(T)) {
	if o.some {
		f(o.value)
	}
}

// Or returns o if it holds a value, and otherwise other.
func (o Option[T]) Or(other Option[T]) Option[T] {
	if o.some {
		return o
	}
	return other
}

// Filter returns o if keep accepts its value, and otherwise None.
func (o Option[T]) Filter(keep func(T) bool) Option[T] {
	return TupleToOption(o.value, o.some && keep(o.value))
}

// Map replaces the value with what f returns, or drops it if f returns false.
func (o Option[T]) Map(f func(T) (T, bool)) Option[T] {
	if !o.some {
		return o
	}
	return TupleToOption(f(o.value))
}

// MapValue is [MapOption] within one type.
func (o Option[T]) MapValue(f func(T) T) Option[T] { return MapOption(o, f) }

// MapNone returns o if it holds a value, and otherwise what f returns.
func (o Option[T]) MapNone(f func() (T, bool)) Option[T] {
	if o.some {
		return o
	}
	return TupleToOption(f())
}

// FlatMap is [FlatMapOption] within one type.
func (o Option[T]) FlatMap(f func(T) Option[T]) Option[T] { return FlatMapOption(o, f) }

// Match is Map(onSome) if o holds a value, and otherwise MapNone(onNone).
func (o Option[T]) Match(onSome func(T) (T, bool), onNone func() (T, bool)) Option[T] {
	if o.some {
		return o.Map(onSome)
	}
	return o.MapNone(onNone)
}

// MapOption returns Some of what f makes of o's value, or None if there is none.
func MapOption[A, B any](o Option[A], f func(A) B) Option[B] {
	if !o.some {
		return None[B]()
	}
	return Some(f(o.value))
}

// FlatMapOption returns what f makes of o's value, or None if there is none.
func FlatMapOption[A, B any](o Option[A], f func(A) Option[B]) Option[B] {
	if !o.some {
		return None[B]()
	}
	return f(o.value)
}

// MatchOption returns what onSome makes of o's value, or else what onNone returns.
func MatchOption[A, B any](o Option[A], onSome func(A) B, onNone func() B) B {
	if !o.some {
		return onNone()
	}
	return onSome(o.value)
}

// Somes yields the values that options hold, and passes over each None.
func Somes[T any](options iter.Seq[Option[T]]) iter.Seq[T] {
	return func(yield func(T) bool) {
		for o := range options {
			if o.some && !yield(o.value) {
				return
			}
		}
	}
}
