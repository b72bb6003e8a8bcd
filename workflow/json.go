package workflow

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"sync"

	"github.com/millrace/millrace/internal/base/jsontype"
	"github.com/millrace/millrace/internal/base/sealed"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/policy"
)

var (
	jsonEmpty = []byte("{}")
	jsonTrue  = []byte("true")
	jsonFalse = []byte("false")
)

func checkType[T any]() error { return jsontype.Check(reflect.TypeFor[T]()) }

var checkedTypes sync.Map // reflect.Type to error, which may be nil

// checkTypeOnce is checkType for what is asked at every call of a function.
func checkTypeOnce[T any]() error {
	found, ok := checkedTypes.Load(reflect.TypeFor[T]())
	if !ok {
		found = checkType[T]()
		checkedTypes.Store(reflect.TypeFor[T](), found)
	}
	err, _ := found.(error)
	return err
}

// encode is json.Marshal with short cuts for what small steps return. Its
// errors are permanent.
func encode[T any](value T) ([]byte, error) {
	switch v := any(&value).(type) {
	case *struct{}:
		return jsonEmpty, nil
	case *bool:
		if *v {
			return jsonTrue, nil
		}
		return jsonFalse, nil
	case *int:
		return strconv.AppendInt(nil, int64(*v), 10), nil
	case *int64:
		return strconv.AppendInt(nil, *v, 10), nil
	}
	return marshal(value)
}

// marshal and unmarshal are apart so that only they move the value to the heap.
func marshal[T any](value T) ([]byte, error) {
	data, err := json.Marshal(&value) // by pointer, to reach methods on *T
	if err == nil {
		err = jsontype.CheckValue(&value)
	}
	return sealed.Disarm(data), policy.Permanent(err)
}

// shown returns a copy of a stored value for the user, with its secrets masked.
func shown(stored []byte) json.RawMessage { return bytes.Clone(sealed.Shown(stored)) }

func decode[T any](data []byte) (value T, err error) {
	switch v := any(&value).(type) {
	case *struct{}:
		return value, nil
	case *int:
		*v, err = strconv.Atoi(string(data))
		if err == nil {
			return value, nil
		}
	case *int64:
		*v, err = strconv.ParseInt(string(data), 10, 64)
		if err == nil {
			return value, nil
		}
	}
	return unmarshal[T](data)
}

func unmarshal[T any](data []byte) (value T, err error) {
	if traitsOf[T]()&untyped == 0 {
		err = json.Unmarshal(data, &value)
	} else {
		dec := json.NewDecoder(bytes.NewReader(data))
		dec.UseNumber() // a float64 would lose the digits of a large integer
		err = dec.Decode(&value)
	}
	return value, policy.Permanent(err)
}

// normalize checks that data is a T, and returns it as a typed caller would have sent it.
func normalize[T any](data []byte) ([]byte, error) {
	var value T
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	dec.DisallowUnknownFields()
	if err := dec.Decode(&value); err != nil {
		return nil, err
	}
	return encode(value)
}

// inputReader returns a function that decodes a run's input: once for the run
// if steps cannot change it for each other, and otherwise anew for each.
func inputReader[I any]() func(backend.Env) (I, error) {
	if traitsOf[I]()&shared != 0 || reflect.TypeFor[I]().Kind() != reflect.Struct || reflect.TypeFor[I]().Size() == 0 {
		return readInput[I]
	}
	return readInputOnce[I]
}

func readInput[I any](env backend.Env) (I, error) {
	in, err := recall[I](env, "the run's input", "", env.Input())
	if err != nil {
		return in, fmt.Errorf("reading the run's input: %w", err)
	}
	return in, nil
}

func readInputOnce[I any](env backend.Env) (I, error) {
	if in, ok := env.Memo().Load().(I); ok {
		return in, nil
	}
	in, err := readInput[I](env)
	if err == nil {
		env.Memo().Store(in)
	}
	return in, err
}
