package stream

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/base/jsontype"
)

// Encoding says how a stateful stage saves its items, keys or states of type T
// in checkpoints. Give it once for each type that needs it.
//
// Without it, strings, byte slices and numbers are saved exactly and other
// types as JSON. A job with checkpoints is refused if JSON would lose a field,
// and fails at a value that would come back as another, such as a Some of nil.
// Within JSON, a string must be valid UTF-8, and a field of type any comes back
// as encoding/json decodes it.
func Encoding[T any](marshal func(T) ([]byte, error), unmarshal func([]byte) (T, error)) Option {
	return Option{"Encoding", optEncoding, func(s *settings) error {
		s.encodings = append(s.encodings, userEncoding[T]{marshal, unmarshal})
		if marshal == nil || unmarshal == nil {
			return errors.New("a function given to Encoding is nil")
		}
		return nil
	}}
}

type userEncoding[T any] struct {
	marshal   func(T) ([]byte, error)
	unmarshal func([]byte) (T, error)
}

// An encoding saves values of one type. A failed write fails the run, and a failed read the decoder.
type encoding[T any] struct {
	write func(*codec.Encoder, T)
	read  func(*codec.Decoder) T
}

// encodingFor returns how s saves a T, and refuses the stage if it cannot.
func encodingFor[T any](s *stage) encoding[T] {
	return chooseEncoding[T](s, func(t reflect.Type) error {
		if t.Kind() == reflect.Interface {
			return fmt.Errorf("%s is an interface, and JSON would forget the type within", t)
		}
		return jsontype.Check(t)
	})
}

// keyEncodingFor is encodingFor for a value that must come back equal under ==.
func keyEncodingFor[K comparable](s *stage) encoding[K] {
	return chooseEncoding[K](s, func(t reflect.Type) error {
		if !comparedByValue(t) {
			return fmt.Errorf("a key of type %s holds a pointer or an interface, and would not come back equal", t)
		}
		return jsontype.Check(t)
	})
}

func comparedByValue(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Interface:
		return false
	case reflect.Array:
		return comparedByValue(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if !comparedByValue(field.Type) {
				return false
			}
		}
	}
	return true
}

func chooseEncoding[T any](s *stage, fitsJSON func(reflect.Type) error) encoding[T] {
	for i, given := range s.encodings {
		if user, ok := given.(userEncoding[T]); ok {
			s.encodingsUsed |= 1 << i
			return user.within(s)
		}
	}
	if !s.run.durable() {
		return encoding[T]{}
	}
	if exact, ok := exactEncoding[T](); ok {
		return exact
	}
	if err := fitsJSON(reflect.TypeFor[T]()); err != nil {
		s.refuse(fmt.Errorf("its state cannot be saved in a checkpoint: %w (or give the stage an Encoding[%s])", err, typeName[T]()))
	}
	return userEncoding[T]{
		marshal: func(v T) ([]byte, error) {
			data, err := json.Marshal(&v)
			if err != nil {
				return nil, err
			}
			return data, jsontype.CheckValue(&v)
		},
		unmarshal: func(data []byte) (v T, err error) {
			err = json.Unmarshal(data, &v)
			return v, err
		},
	}.within(s)
}

func (s *stage) refuseUnusedEncodings() {
	for i, given := range s.encodings {
		if s.encodingsUsed&(1<<i) == 0 {
			marshal := reflect.TypeOf(given).Field(0).Type
			s.refuse(fmt.Errorf("the option Encoding[%s] does not fit this stage, which saves no such value or has another for it; remove it", marshal.In(0)))
		}
	}
}

func (u userEncoding[T]) within(s *stage) encoding[T] {
	return encoding[T]{
		write: func(e *codec.Encoder, v T) {
			data, err := u.marshal(v)
			if err != nil {
				s.run.fail(s.wrap(fmt.Errorf("saving a %s in a checkpoint: %w", typeName[T](), err)))
			}
			e.WriteBytes(data)
		},
		read: func(d *codec.Decoder) (v T) {
			if data := d.BorrowBytes(); d.Err() == nil {
				var err error
				v, err = u.unmarshal(data)
				d.Fail(err)
			}
			return v
		},
	}
}

// exactEncoding covers the types that are common as keys, and those that JSON
// would damage: strings that are not UTF-8, and floats that are not finite.
func exactEncoding[T any]() (encoding[T], bool) {
	// One value to reflect on, so that no write allocates. A stage saves on one goroutine.
	var held T
	value := reflect.ValueOf(&held).Elem()
	var write func(*codec.Encoder)
	var read func(*codec.Decoder)
	switch {
	case value.CanInt():
		write, read = func(e *codec.Encoder) { e.WriteVarint(value.Int()) }, func(d *codec.Decoder) { value.SetInt(d.ReadVarint()) }
	case value.CanUint():
		write, read = func(e *codec.Encoder) { e.WriteUvarint(value.Uint()) }, func(d *codec.Decoder) { value.SetUint(d.ReadUvarint()) }
	case value.CanFloat():
		write, read = func(e *codec.Encoder) { e.WriteFloat64(value.Float()) }, func(d *codec.Decoder) { value.SetFloat(d.ReadFloat64()) }
	case value.Kind() == reflect.String:
		write = func(e *codec.Encoder) {
			e.WriteLen(value.Len())
			e.WriteRaw([]byte(value.String()))
		}
		read = func(d *codec.Decoder) { value.SetString(string(d.BorrowBytes())) }
	case value.Type() == reflect.TypeFor[[]byte]():
		write, read = func(e *codec.Encoder) { e.WriteBytes(value.Bytes()) }, func(d *codec.Decoder) { value.SetBytes(d.ReadBytes()) }
	default:
		return encoding[T]{}, false
	}
	return encoding[T]{
		write: func(e *codec.Encoder, v T) { held = v; write(e) },
		read:  func(d *codec.Decoder) T { read(d); return held },
	}, true
}

func (c encoding[T]) writeAll(e *codec.Encoder, items []T) {
	e.WriteLen(len(items))
	for _, item := range items {
		c.write(e, item)
	}
}

// readAll appends what writeAll wrote to items.
func (c encoding[T]) readAll(d *codec.Decoder, items []T) []T {
	for range d.ReadLen(1) {
		items = append(items, c.read(d))
	}
	return items
}
