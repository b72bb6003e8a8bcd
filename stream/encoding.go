package stream

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/base/jsontype"
)

// Encoding says how a stateful stage saves its items, keys or states of type T
// in checkpoints and under a [MemoryBudget]. Give it once for each type that needs it.
//
// Without it, strings, byte slices and numbers are saved exactly and other
// types as JSON. A job with checkpoints is refused if JSON would lose a field,
// and fails at a value that would come back as another, such as a Some of nil or a field that is not UTF-8.
// Within JSON, a time keeps its offset but not its zone, and a field of type any comes back as encoding/json decodes it.
func Encoding[T any](marshal func(T) ([]byte, error), unmarshal func([]byte) (T, error)) Option {
	return Option{"Encoding", optEncoding, func(s *settings) error {
		s.encodings = append(s.encodings, userEncoding{
			typ:     reflect.TypeFor[T](),
			marshal: func(v reflect.Value) ([]byte, error) { return marshal(*v.Addr().Interface().(*T)) },
			unmarshal: func(data []byte, v reflect.Value) (err error) {
				*v.Addr().Interface().(*T), err = unmarshal(data)
				return err
			},
		})
		if marshal == nil || unmarshal == nil {
			return errors.New("a function given to Encoding is nil")
		}
		return nil
	}}
}

// A userEncoding turns addressable values of one type into bytes and back.
type userEncoding struct {
	typ       reflect.Type
	marshal   func(reflect.Value) ([]byte, error)
	unmarshal func([]byte, reflect.Value) error
}

// A valueEncoding saves addressable values of one type in checkpoints. A failed
// write fails the run, and a failed read the decoder. It is zero if the run saves nothing.
type valueEncoding struct {
	write func(*codec.Encoder, reflect.Value)
	read  func(*codec.Decoder, reflect.Value)
}

// An encoding is a valueEncoding for a stage that has the type at hand.
type encoding[T any] struct {
	write func(*codec.Encoder, T)
	read  func(*codec.Decoder) T
}

// encodingFor returns how s saves a T, and refuses the stage if it cannot.
func encodingFor[T any](s *stage) encoding[T] { return typedEncoding[T](s, s.valueFitsJSON) }

// keyEncodingFor is encodingFor for a value that must come back equal under ==.
func keyEncodingFor[K comparable](s *stage) encoding[K] { return typedEncoding[K](s, s.keyFitsJSON) }

//go:noinline
func typedEncoding[T any](s *stage, fitsJSON func(reflect.Type) error) encoding[T] {
	untyped := s.encodingOf(pointeeType((*T)(nil)), fitsJSON)
	if untyped.write == nil {
		return encoding[T]{}
	}
	// One value to reflect on, so that no write allocates. A stage saves on one goroutine.
	var held T
	value := reflect.ValueOf(&held).Elem()
	return encoding[T]{
		write: func(e *codec.Encoder, v T) {
			held = v
			untyped.write(e, value)
		},
		read: func(d *codec.Decoder) T {
			untyped.read(d, value)
			return held
		},
	}
}

func (s *stage) valueFitsJSON(t reflect.Type) error {
	if s.budget > 0 {
		if err := refuseLossyJSON(t); err != nil {
			return err
		}
	}
	if t.Kind() == reflect.Interface {
		return fmt.Errorf("%s is an interface, and JSON would forget the type within", t)
	}
	return jsontype.Check(t)
}

func (s *stage) keyFitsJSON(t reflect.Type) error {
	if !s.run.durable() { // a budget alone has a form of its own for keys
		return nil
	}
	if !comparedByValue(t) {
		return fmt.Errorf("a key of type %s holds a pointer or an interface, and would not come back equal", t)
	}
	return jsontype.Check(t)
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

// encodingOf returns how s saves values of type t, and refuses the stage if it cannot.
func (s *stage) encodingOf(t reflect.Type, fitsJSON func(reflect.Type) error) valueEncoding {
	for i, given := range s.encodings {
		if given.typ == t {
			s.encodingsUsed |= 1 << i
			return given.within(s)
		}
	}
	if !s.run.durable() && s.budget == 0 {
		return valueEncoding{}
	}
	if exact, ok := exactEncoding(t); ok {
		return exact
	}
	if err := fitsJSON(t); err != nil {
		s.refuse(fmt.Errorf("its state cannot be saved %s: %w (or give the stage an Encoding[%s])", s.whereSaved(), err, t))
	}
	if s.budget > 0 {
		return userEncoding{t, marshalValidJSON, unmarshalJSON}.within(s)
	}
	return userEncoding{t, marshalJSON, unmarshalJSON}.within(s)
}

func (s *stage) hasEncoding(t reflect.Type) bool {
	return slices.ContainsFunc(s.encodings, func(given userEncoding) bool { return given.typ == t })
}

func (s *stage) whereSaved() string {
	if s.budget > 0 {
		return "under a MemoryBudget"
	}
	return "in a checkpoint"
}

func marshalJSON(v reflect.Value) ([]byte, error) {
	data, err := json.Marshal(v.Addr().Interface())
	if err != nil {
		return nil, err
	}
	if jsontype.HasLostBytes(data, v.Type()) {
		return nil, errors.New("it has a string that is not UTF-8, which JSON would change; use a []byte, or give the stage an Encoding")
	}
	return data, jsontype.CheckReflected(v)
}

func unmarshalJSON(data []byte, v reflect.Value) error {
	return json.Unmarshal(data, v.Addr().Interface())
}

func (s *stage) refuseUnusedEncodings() {
	for i, given := range s.encodings {
		if s.encodingsUsed&(1<<i) == 0 {
			s.refuse(fmt.Errorf("the option Encoding[%s] does not fit this stage, "+
				"which saves no such value or has another for it; remove it", given.typ))
		}
	}
}

func (u userEncoding) within(s *stage) valueEncoding {
	return valueEncoding{
		write: func(e *codec.Encoder, v reflect.Value) {
			data, err := u.marshal(v)
			if err != nil {
				s.run.fail(s.wrap(fmt.Errorf("saving a %s %s: %w", u.typ, s.whereSaved(), err)))
			}
			e.WriteBytes(data)
		},
		read: func(d *codec.Decoder, v reflect.Value) {
			v.SetZero() // or JSON would merge into the value before
			data := d.BorrowBytes()
			if d.Err() == nil {
				d.Fail(u.unmarshal(data, v))
			}
		},
	}
}

// exactEncoding covers the types that are common as keys, and those that JSON
// would damage: strings that are not UTF-8, and floats that are not finite.
func exactEncoding(t reflect.Type) (exact valueEncoding, ok bool) {
	switch zero := reflect.Zero(t); {
	case zero.CanInt():
		exact.write = func(e *codec.Encoder, v reflect.Value) { e.WriteVarint(v.Int()) }
		exact.read = func(d *codec.Decoder, v reflect.Value) { v.SetInt(d.ReadVarint()) }
	case zero.CanUint():
		exact.write = func(e *codec.Encoder, v reflect.Value) { e.WriteUvarint(v.Uint()) }
		exact.read = func(d *codec.Decoder, v reflect.Value) { v.SetUint(d.ReadUvarint()) }
	case zero.CanFloat():
		exact.write = func(e *codec.Encoder, v reflect.Value) { e.WriteFloat64(v.Float()) }
		exact.read = func(d *codec.Decoder, v reflect.Value) { v.SetFloat(d.ReadFloat64()) }
	case t.Kind() == reflect.String:
		exact.write = func(e *codec.Encoder, v reflect.Value) {
			e.WriteLen(v.Len())
			e.WriteRaw([]byte(v.String()))
		}
		exact.read = func(d *codec.Decoder, v reflect.Value) { v.SetString(string(d.BorrowBytes())) }
	case t == reflect.TypeFor[[]byte]():
		exact.write = func(e *codec.Encoder, v reflect.Value) { e.WriteBytes(v.Bytes()) }
		exact.read = func(d *codec.Decoder, v reflect.Value) { v.SetBytes(d.ReadBytes()) }
	default:
		return exact, false
	}
	return exact, true
}
