package fp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"unsafe"
)

// marshalJSON writes what json.Marshal would, between before and after.
func marshalJSON[T any](before string, value T, after string) ([]byte, error) {
	if t := traitsOf((*T)(nil)); t.scalar != reflect.Invalid {
		if out := t.writeJSON(before, unsafe.Pointer(&value), after); out != nil {
			return out, nil
		}
	}
	encoded, err := encodeJSON(value)
	if err != nil || before == "" {
		return encoded, err
	}
	return enclose(before, encoded, after), nil
}

// encodeJSON goes by pointer, to find the methods of *T too.
func encodeJSON[T any](value T) ([]byte, error) { return json.Marshal(&value) }

func enclose(before string, middle []byte, after string) []byte {
	out := make([]byte, 0, len(before)+len(middle)+len(after))
	return append(append(append(out, before...), middle...), after...)
}

// unmarshalJSON reads what json.Unmarshal would into *value, which is zero.
func unmarshalJSON[T any](data []byte, value *T) (err error) {
	if t := traitsOf((*T)(nil)); t.scalar == reflect.Invalid || !t.readJSON(data, unsafe.Pointer(value)) {
		*value, err = decodeJSON[T](data)
	}
	return err
}

func decodeJSON[T any](data []byte) (value T, err error) {
	err = json.Unmarshal(data, &value)
	return value, err
}

func isNull(data []byte) bool {
	return string(data) == "null" || len(data) > 4 && (data[0] <= ' ' || data[0] == 'n') && string(bytes.Trim(data, " \t\r\n")) == "null"
}

// between returns the middle of data, if it has these ends.
func between(before string, data []byte, after string) ([]byte, bool) {
	end := len(data) - len(after)
	if end < len(before) || string(data[:len(before)]) != before || string(data[end:]) != after {
		return nil, false
	}
	return data[len(before):end], true
}

// cutArm reads an object that has exactly one of the keys, and says which.
func cutArm(data []byte, name string, keys ...string) (arm int, value []byte, err error) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(data, &fields) == nil && len(fields) == 1 {
		for arm, key := range keys {
			if value, found := fields[key]; found {
				return arm, value, nil
			}
		}
	}
	return 0, nil, fmt.Errorf("fp: an %s in JSON is an object with one of the keys %q", name, keys)
}
