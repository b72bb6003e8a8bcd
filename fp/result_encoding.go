package fp

import (
	"encoding/json"
	"errors"
)

const (
	beforeValue, afterValue     = `{"result":`, `}`
	beforeMessage, afterMessage = `{"error":{"message":`, `}}`
)

var errResultJSON = errors.New(`fp: a Result in JSON is {"result": value} or {"error": {"message": text}}`)

// MarshalJSON writes {"result": value} or {"error": {"message": text}}.
func (r Result[T]) MarshalJSON() ([]byte, error) {
	if r.err != nil {
		return quote(beforeMessage, r.err.Error(), afterMessage), nil
	}
	return marshalJSON(beforeValue, r.value, afterValue)
}

// UnmarshalJSON reads what MarshalJSON wrote. Of an error only the message comes
// back. It reads null as mo does: as Ok with the zero value.
func (r *Result[T]) UnmarshalJSON(data []byte) error {
	var decoded Result[T]
	if text, ok := between(beforeValue, data, afterValue); ok && unmarshalJSON(text, &decoded.value) == nil {
		*r = decoded
		return nil
	}
	if text, ok := between(beforeMessage, data, afterMessage); ok {
		if message, ok := unquote(text); ok {
			*r = Result[T]{err: errors.New(message)}
			return nil
		}
	}
	decoded, err := decodeResult[T](data)
	if err == nil {
		*r = decoded
	}
	return err
}

// decodeResult reads any layout: with spaces, more keys or another order.
func decodeResult[T any](data []byte) (r Result[T], err error) {
	var wire struct {
		Result json.RawMessage
		Error  *struct{ Message string }
	}
	switch err = json.Unmarshal(data, &wire); {
	case err != nil:
	case wire.Error != nil:
		r.err = errors.New(wire.Error.Message)
	case isNull(data):
	case wire.Result == nil:
		err = errResultJSON
	default:
		err = unmarshalJSON(wire.Result, &r.value)
	}
	return r, err
}
