package files

import (
	"encoding/base64"
	"encoding/json"
	"reflect"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

// nestedCell is for the types that go by way of JSON, and for bytes.
func (m mapping) nestedCell(t reflect.Type) (cell, bool) {
	stored := &batch.Type{Class: batch.JSONClass}
	switch t.Kind() {
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return cell{"", &batch.Type{Class: batch.BytesClass}, setBytes, getBytes}, true
		}
		if isPredeclared := t.Elem().PkgPath() == "" && t.Elem().Name() != ""; isPredeclared {
			item, _ := m.cellOf(t.Elem())
			stored = &batch.Type{Class: batch.ListClass, Item: item.stored}
		}
	case reflect.Array, reflect.Map, reflect.Struct, reflect.Interface:
	default:
		return cell{}, false
	}
	return cell{format.Raw, stored, setJSON, getJSON}, true
}

func setBytes(to reflect.Value, v batch.Value) (err error) {
	var data []byte
	if v.Kind == batch.Bytes {
		data, err = base64.StdEncoding.DecodeString(v.S)
	} else if v.Kind != batch.Null {
		data = []byte(v.String())
	}
	to.SetBytes(data)
	return err
}

func getBytes(from reflect.Value) (batch.Value, error) {
	if from.IsNil() {
		return batch.Value{}, nil
	}
	return batch.Value{S: base64.StdEncoding.EncodeToString(from.Bytes()), Kind: batch.Bytes}, nil
}

func setJSON(to reflect.Value, v batch.Value) error {
	text, err := v.AppendJSON(nil)
	if err != nil {
		return err
	}
	return explainJSON(json.Unmarshal(text, to.Addr().Interface()))
}

func getJSON(from reflect.Value) (batch.Value, error) {
	text, err := json.Marshal(from.Addr().Interface())
	v, _ := batch.ParseJSON(batch.View(text))
	return v, err
}
