package fp

import (
	"encoding/json"
	"errors"
)

var (
	errNilError   = errors.New("fp: Err was given a nil error")
	errResultJSON = errors.New(`fp: a Result in JSON is {"result": value} or {"error": {"message": text}}`)
)

// Result is a value or the error that stands in its place. The zero value is Ok
// with the zero value of T.
type Result[T any] struct {
	value T
	err   error
}

// Ok returns a Result that holds value.
func Ok[T any](value T) Result[T] { return Result[T]{value: value} }

// Err returns a failed Result. If err is nil, it holds an error that says so.
func Err[T any](err error) Result[T] {
	if err == nil {
		err = errNilError
	}
	return Result[T]{err: err}
}

// TupleToResult returns Ok(value) if err is nil, and otherwise Err(err).
func TupleToResult[T any](value T, err error) Result[T] {
	if err != nil {
		return Result[T]{err: err}
	}
	return Ok(value)
}

// Try calls f and returns its outcome. It does not recover a panic.
func Try[T any](f func() (T, error)) Result[T] { return TupleToResult(f()) }

// IsOk reports whether r holds a value.
func (r Result[T]) IsOk() bool { return r.err == nil }

// IsError reports whether r holds an error.
func (r Result[T]) IsError() bool { return r.err != nil }

// Err returns the error, or nil. It is mo's Error, renamed so that a Result is
// not mistaken for an error.
func (r Result[T]) Err() error { return r.err }

// Get returns the value and nil, or the zero value and the error.
func (r Result[T]) Get() (T, error) { return r.value, r.err }

// MustGet returns the value, and panics with the error if r failed.
func (r Result[T]) MustGet() T {
	if r.err != nil {
		panic(r.err)
	}
	return r.value
}

// OrElse returns the value, or fallback if r failed.
func (r Result[T]) OrElse(fallback T) T {
	if r.err != nil {
		return fallback
	}
	return r.value
}

// OrEmpty returns the value, or the zero value if r failed.
func (r Result[T]) OrEmpty() T { return r.value }

type errorJSON struct {
	Message string `json:"message"`
}

// MarshalJSON writes {"result": value} or {"error": {"message": text}}.
func (r Result[T]) MarshalJSON() ([]byte, error) {
	if r.err != nil {
		return json.Marshal(struct {
			Error errorJSON `json:"error"`
		}{errorJSON{r.err.Error()}})
	}
	return json.Marshal(struct {
		Result *T `json:"result"`
	}{&r.value})
}

// UnmarshalJSON reads what MarshalJSON wrote. Of an error only the message comes
// back. If it fails, r is unchanged.
func (r *Result[T]) UnmarshalJSON(data []byte) error {
	var wire struct {
		Result json.RawMessage `json:"result"`
		Error  *errorJSON      `json:"error"`
	}
	if err := json.Unmarshal(data, &wire); err != nil {
		return err
	}
	if wire.Error != nil {
		*r = Err[T](errors.New(wire.Error.Message))
		return nil
	}
	if wire.Result == nil {
		return errResultJSON
	}
	var value T
	if err := json.Unmarshal(wire.Result, &value); err != nil {
		return err
	}
	*r = Ok(value)
	return nil
}
