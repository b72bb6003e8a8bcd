package stream

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
)

// A keyForm turns keys into bytes that are equal exactly if the keys are under ==.
// JSON would not do: it tells 0 from -0, and not one invalid string from another.
type keyForm[K comparable] struct {
	held    K
	value   reflect.Value // of held
	encoder *codec.Encoder
	write   keyWriter
	// read is set if write is a user's, and so must be checked.
	read func(*codec.Decoder, reflect.Value)
}

type keyWriter = func(*codec.Encoder, reflect.Value)

func newKeyForm[K comparable](s *stage) (*keyForm[K], error) {
	f := &keyForm[K]{encoder: codec.NewEncoder(stateFormat, nil)}
	f.value = reflect.ValueOf(&f.held).Elem()
	t := f.value.Type()
	var given valueEncoding
	if s.hasEncoding(t) {
		given = s.encodingOf(t, nil)
	}
	f.write = keyWriterOf(t)
	if f.write == nil {
		f.write, f.read = given.write, given.read
	}
	if f.write == nil {
		return nil, fmt.Errorf("a key of type %s holds a pointer or an interface; "+
			"use a key of strings and numbers, or give the stage an Encoding[%[1]s]", t)
	}
	return f, nil
}

// of returns the form of a key that equals itself. It is valid until the next call.
func (f *keyForm[K]) of(key K) (string, error) {
	f.held = key
	f.encoder.Reset()
	f.write(f.encoder, f.value)
	if f.read != nil {
		d := codec.NewDecoder(stateFormat, slices.Clone(f.encoder.Bytes()))
		f.read(d, f.value)
		if d.Err() != nil || f.held != key {
			return "", fmt.Errorf("a key does not come back equal from its Encoding[%s], so keys cannot be told apart by it; "+
				"mend the encoding, or use a key of strings and numbers", f.value.Type())
		}
	}
	return batch.View(f.encoder.Bytes()), nil
}

// isUnique reports whether a key holds a NaN, and so equals no key at all.
func isUnique[K comparable](key K) bool {
	twin := key
	return twin != key
}

// keyWriterOf returns nil for a type that is not compared by its contents alone.
func keyWriterOf(t reflect.Type) keyWriter {
	switch t.Kind() {
	case reflect.Bool:
		return func(e *codec.Encoder, v reflect.Value) { e.WriteBool(v.Bool()) }
	case reflect.Float32, reflect.Float64:
		return func(e *codec.Encoder, v reflect.Value) { writeKeyFloat(e, v.Float()) }
	case reflect.Complex64, reflect.Complex128:
		return func(e *codec.Encoder, v reflect.Value) {
			writeKeyFloat(e, real(v.Complex()))
			writeKeyFloat(e, imag(v.Complex()))
		}
	case reflect.Array:
		return arrayKeyWriter(t)
	case reflect.Struct:
		return structKeyWriter(t)
	}
	exact, _ := exactEncoding(t)
	return exact.write
}

func writeKeyFloat(e *codec.Encoder, x float64) {
	if x == 0 {
		x = 0 // and not -0
	}
	e.WriteFloat64(x)
}

func arrayKeyWriter(t reflect.Type) keyWriter {
	if t.Elem().Kind() == reflect.Uint8 { // such as a UUID or a digest
		return func(e *codec.Encoder, v reflect.Value) { e.WriteRaw(v.Bytes()) }
	}
	write := keyWriterOf(t.Elem())
	if write == nil {
		return nil
	}
	return func(e *codec.Encoder, v reflect.Value) {
		for i := range v.Len() {
			write(e, v.Index(i))
		}
	}
}

func structKeyWriter(t reflect.Type) keyWriter {
	writers := make([]keyWriter, t.NumField())
	for i := range writers {
		writers[i] = keyWriterOf(t.Field(i).Type)
		if t.Field(i).Name == "_" { // which == passes over
			writers[i] = func(*codec.Encoder, reflect.Value) {}
		}
		if writers[i] == nil {
			return nil
		}
	}
	return func(e *codec.Encoder, v reflect.Value) {
		for i, write := range writers {
			write(e, v.Field(i))
		}
	}
}
