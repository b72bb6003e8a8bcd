package stream

import (
	"reflect"

	"github.com/millrace/millrace/internal/base/pointers"
)

// slots is a slice of items, as seen by code that does not know their type.
//
// The compiler builds every method of Stream[T], and all generic code that it
// reaches, anew for each T in the user's package. So queues and workers deal in
// positions and are not generic, and only the few lines that touch an item are.
// For the same reason a generic function that returns a closure is marked
// noinline: each inlined copy would compile the closure again, and without the
// closure's own inlining.
type slots interface {
	len() int
	// another returns n empty slots of the same type.
	another(n int) slots
	// moveTo moves n items, which begin at from, to dst, where they begin at to.
	moveTo(dst slots, to, from, n int)
	// deliver passes the first n items to push, a func(T) bool, and lets l
	// attend before each. It reports whether to go on.
	deliver(l *lane, n int, push any) bool
}

// slotsOf is the only implementation of slots.
type slotsOf[T any] struct {
	items    []T
	pointers bool // without any, used slots stay as they are and their cache lines clean
}

//go:noinline
func newSlots[T any](n int) *slotsOf[T] {
	return &slotsOf[T]{items: make([]T, n), pointers: pointers.In(pointeeType((*T)(nil)))}
}

// slotType stands for the type T where slots are yet to be made: only another may be called on it.
func slotType[T any]() slots { return (*slotsOf[T])(nil) }

func itemsIn[T any](s slots) []T { return s.(*slotsOf[T]).items }

func (s *slotsOf[T]) len() int            { return len(s.items) }
func (s *slotsOf[T]) another(n int) slots { return newSlots[T](n) }

func (s *slotsOf[T]) moveTo(dst slots, to, from, n int) {
	target, moved := itemsIn[T](dst), s.items[from:from+n]
	if n == 1 { // cheaper than a call of copy
		target[to] = moved[0]
	} else {
		copy(target[to:], moved)
	}
	if s.pointers {
		clear(moved)
	}
}

func (s *slotsOf[T]) deliver(l *lane, n int, push any) bool {
	items, pushItem := s.items[:n], push.(func(T) bool)
	for i := range items {
		if !l.attend() || !pushItem(items[i]) {
			return false
		}
	}
	if s.pointers {
		clear(items)
	}
	return true
}

// pointeeType is reflect.TypeFor without an instantiation: it returns T for a *T.
//
//go:noinline
func pointeeType(pointer any) reflect.Type { return reflect.TypeOf(pointer).Elem() }
