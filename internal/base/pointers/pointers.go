// Package pointers tells which types a queue must clear after use.
package pointers

import "reflect"

// In reports whether a value of type t can keep memory alive.
func In(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return In(t.Elem())
	case reflect.Struct:
		for i := range t.NumField() {
			if In(t.Field(i).Type) {
				return true
			}
		}
		return false
	}
	return t.Kind() > reflect.Complex128
}
