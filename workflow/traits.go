package workflow

import (
	"reflect"
	"sync"
	"time"
)

// traits are what a type holds, at any depth, that bears on how it is decoded.
type traits uint8

const (
	shared  traits = 1 << iota // memory that copies of a value have in common
	untyped                    // an interface
	fielded                    // a struct with fields
)

var knownTraits sync.Map // reflect.Type to traits

func traitsOf[T any]() traits {
	t := reflect.TypeFor[T]()
	found, ok := knownTraits.Load(t)
	if !ok {
		found = findTraits(t, map[reflect.Type]bool{})
		knownTraits.Store(t, found)
	}
	return found.(traits)
}

func findTraits(t reflect.Type, seen map[reflect.Type]bool) (found traits) {
	if seen[t] || t == reflect.TypeFor[time.Time]() {
		return 0
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Interface:
		return shared | untyped
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return shared | findTraits(t.Elem(), seen)
	case reflect.Array:
		return findTraits(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			found |= fielded | findTraits(field.Type, seen)
		}
	}
	return found
}
