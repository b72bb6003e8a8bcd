package jsontype

import (
	"bytes"
	"encoding/json"
	"reflect"
)

// HasLostBytes reports whether the JSON of a value of type t has U+FFFD in place of bytes that were not UTF-8.
//
// Only then does encoding/json write that character as an escape. But raw JSON within the value may have
// the escape too, and is told apart by keeping it through a second encoding.
func HasLostBytes(data []byte, t reflect.Type) bool {
	escape := []byte(`\ufffd`)
	count := bytes.Count(data, escape)
	if count == 0 {
		return false
	}
	value := reflect.New(t).Interface()
	if json.Unmarshal(data, value) != nil {
		return false
	}
	again, err := json.Marshal(value)
	return err == nil && bytes.Count(again, escape) < count
}
