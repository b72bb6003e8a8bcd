// Package fp has values that say in their type what may be missing or may have
// failed: [Option] and [Result]. They are small structs, passed by value, and
// making or reading one does not allocate. Their names and JSON forms follow
// github.com/samber/mo, so code and stored data carry over.
package fp

import (
	"bytes"
	"encoding/json"
	"errors"
)

// ErrNone is what [Option.MustGet] panics with when there is no value.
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
		panic(ErrNone)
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

// MarshalJSON writes the value, or null for None.
func (o Option[T]) MarshalJSON() ([]byte, error) {
	if !o.some {
		return []byte("null"), nil
	}
	return json.Marshal(new(o.value)) // by pointer, to find methods of *T too
}

// UnmarshalJSON reads null as None, so a Some of nil comes back as None, and
// anything else as Some. Nothing is left of an earlier value, unless it fails:
// then o is unchanged.
func (o *Option[T]) UnmarshalJSON(data []byte) error {
	if string(bytes.Trim(data, " \t\r\n")) == "null" {
		*o = None[T]()
		return nil
	}
	var value T
	if err := json.Unmarshal(data, &value); err != nil {
		return err
	}
	*o = Some(value)
	return nil
}
