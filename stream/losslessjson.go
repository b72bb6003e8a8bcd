package stream

import (
	"bytes"
	textual "encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
)

// refuseLossyJSON refuses what a checkpoint lets pass, since under a budget the loss would come with every item.
func refuseLossyJSON(t reflect.Type) error {
	if part := lossyPart(t, map[reflect.Type]bool{}); part != "" {
		return fmt.Errorf("under a MemoryBudget a state goes through JSON after each item, and %s has %s; "+
			"change the type, or give the stage an Encoding[%[1]s]", t, part)
	}
	return nil
}

func lossyPart(t reflect.Type, seen map[reflect.Type]bool) string {
	pointer := reflect.PointerTo(t)
	if seen[t] || pointer.Implements(reflect.TypeFor[json.Marshaler]()) || pointer.Implements(reflect.TypeFor[textual.TextMarshaler]()) {
		return ""
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Interface:
		return "an interface, whose value would come back as another type"
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return lossyPart(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if field.Tag.Get("json") == "-" {
				return "the field " + field.Name + ", which JSON leaves out"
			}
			if part := lossyPart(field.Type, seen); part != "" {
				return part
			}
		}
	}
	return ""
}

// marshalValidJSON fails where JSON has replaced a byte of a string. Only then does it write U+FFFD as an escape.
func marshalValidJSON(v reflect.Value) ([]byte, error) {
	data, err := marshalJSON(v)
	replacement := []byte(`\ufffd`)
	if bytes.Contains(data, replacement) && bytes.Contains(bytes.ReplaceAll(data, []byte(`\\`), nil), replacement) {
		return nil, errors.New("it has a string that is not UTF-8, which JSON would change; use a []byte, or give the stage an Encoding")
	}
	return data, err
}
