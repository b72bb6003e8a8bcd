// Package jsontype tells whether values of a Go type come back whole from
// encoding/json, so that state is refused before it is lost.
package jsontype

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
)

// Check returns an error that names the part of t that JSON would lose. A type
// that encodes and decodes itself is trusted, unless it is a container of
// package fp or has those methods from an embedded field. A field tagged
// `json:"-"` is left out on purpose, and an empty interface stands for any JSON value.
func Check(t reflect.Type) error {
	return checker{}.check(t, t.String())
}

type checker map[reflect.Type]bool

func (seen checker) check(t reflect.Type, path string) error {
	if seen[t] {
		return nil
	}
	seen[t] = true
	if t.Kind() == reflect.Pointer {
		return seen.check(t.Elem(), path)
	}
	if t.Kind() == reflect.Interface {
		if t.NumMethod() == 0 {
			return nil
		}
		return fmt.Errorf("%s is the interface %s, which JSON cannot decode; use a concrete type", path, t)
	}
	if isContainer(t) {
		return seen.checkContents(t, path)
	}
	if field, method, ok := promotedCodec(t); ok {
		return seen.checkPromoted(t, field, method, path)
	}
	encodes := has[json.Marshaler](t) || has[encoding.TextMarshaler](t)
	decodes := has[json.Unmarshaler](t) || has[encoding.TextUnmarshaler](t)
	switch {
	case encodes && decodes:
		return nil
	case encodes:
		return fmt.Errorf("%s encodes itself but cannot decode itself; give %s an UnmarshalJSON method", path, t)
	}
	switch t.Kind() {
	case reflect.Chan, reflect.Func, reflect.Complex64, reflect.Complex128, reflect.UnsafePointer:
		return fmt.Errorf("%s is a %s, which JSON cannot hold; change its type or tag it `json:\"-\"`", path, t.Kind())
	case reflect.Slice, reflect.Array:
		return seen.check(t.Elem(), path+"[]")
	case reflect.Map:
		if !validKey(t.Key()) {
			return fmt.Errorf("%s has keys of type %s; "+
				"JSON needs strings, integers or a type with MarshalText and UnmarshalText", path, t.Key())
		}
		if t.Key().Kind() == reflect.Struct {
			if err := seen.check(t.Key(), "a key of "+path); err != nil {
				return err
			}
		}
		return seen.check(t.Elem(), path+"[]")
	case reflect.Struct:
		return seen.checkFields(t, path, map[string]string{})
	}
	return nil
}

// checkFields notes each JSON name in names, since of two fields with one name
// JSON keeps one or neither.
func (seen checker) checkFields(t reflect.Type, path string, names map[string]string) error {
	for field := range t.Fields() {
		if !holdsData(field) {
			continue
		}
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		at := path + "." + field.Name
		if inner, ok := embeddedStruct(field); ok && name == "" {
			if _, repeated := names["."+inner.String()]; repeated {
				return fmt.Errorf("%s embeds %s a second time, which JSON would drop; give the field a json tag", at, inner)
			}
			names["."+inner.String()] = at
			if err := seen.checkFields(inner, at, names); err != nil {
				return err
			}
			continue
		}
		if !field.IsExported() {
			return fmt.Errorf("%s is unexported, so JSON would lose it; export it or tag it `json:\"-\"`", at)
		}
		if name == "" {
			name = field.Name
		}
		if other, clash := names[name]; clash {
			return fmt.Errorf("%s and %s have the same JSON name %q; rename one with a json tag", other, at, name)
		}
		names[name] = at
		if err := seen.check(field.Type, at); err != nil {
			return err
		}
	}
	return nil
}

// holdsData reports whether a field is one that should come back.
func holdsData(field reflect.StructField) bool {
	return field.Tag.Get("json") != "-" && field.Name != "_" && field.Type.Size() > 0
}

// embeddedStruct returns the struct whose fields JSON lifts out of field.
func embeddedStruct(field reflect.StructField) (reflect.Type, bool) {
	t := field.Type
	if t.Kind() == reflect.Pointer && field.IsExported() {
		t = t.Elem()
	}
	return t, field.Anonymous && t.Kind() == reflect.Struct
}

func validKey(t reflect.Type) bool {
	zero := reflect.Zero(t)
	return t.Kind() == reflect.String || zero.CanInt() || zero.CanUint() ||
		has[encoding.TextMarshaler](t) && has[encoding.TextUnmarshaler](t)
}

func has[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}
