package sqldb

import (
	"database/sql"
	"database/sql/driver"
	"encoding"
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/fp"
	"github.com/millrace/millrace/internal/base/jsontype"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

// A form is the way in which a type travels to and from the database.
type form uint8

const (
	asItself form = iota // database/sql knows it
	asValuer
	asText
	asJSON
)

var timeType = reflect.TypeFor[time.Time]()

func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

func formOf(t reflect.Type) form {
	switch kind := t.Kind(); {
	case t == timeType:
		return asItself
	case implements[driver.Valuer](t) || implements[sql.Scanner](t):
		return asValuer
	case implements[encoding.TextMarshaler](t) && implements[encoding.TextUnmarshaler](t):
		return asText
	case kind >= reflect.Bool && kind <= reflect.Float64, kind == reflect.String, t == reflect.TypeFor[[]byte]():
		return asItself
	}
	return asJSON
}

// optionOf returns what an fp.Option or a pointer may hold.
func optionOf(t reflect.Type) (reflect.Type, bool) {
	if t.Kind() == reflect.Pointer {
		return t.Elem(), true
	}
	if t.PkgPath() != reflect.TypeFor[fp.Option[int]]().PkgPath() || !strings.HasPrefix(t.Name(), "Option[") {
		return nil, false
	}
	toPointer, _ := t.MethodByName("ToPointer")
	return toPointer.Type.Out(0).Elem(), true
}

// A cell appends an addressable value to an encoded row. It has no declared type if only values can tell.
type cell struct {
	declared *batch.Type
	encode   func(row []byte, v reflect.Value) ([]byte, error)
}

func cellOf(t reflect.Type) (cell, error) {
	if inner, ok := optionOf(t); ok {
		return nullable(t, inner)
	}
	switch formOf(t) {
	case asValuer:
		return cell{nil, encodeValuer}, nil
	case asText:
		return marshalled(encoded.Text, func(p any) ([]byte, error) { return p.(encoding.TextMarshaler).MarshalText() }), nil
	case asJSON:
		return marshalled(encoded.JSON, json.Marshal), jsontype.Check(t)
	}
	kind, _ := plainText(nil, reflect.New(t).Elem())
	declared := declaredTypes[kind]
	declared.Unsigned = t.Kind() == reflect.Uint64 || t.Kind() == reflect.Uint
	return cell{&declared, func(row []byte, v reflect.Value) ([]byte, error) { return appendPlain(row, v), nil }}, nil
}

var declaredTypes = map[encoded.Kind]batch.Type{
	encoded.Bool: {Class: batch.BoolClass}, encoded.Int: {Class: batch.IntClass, Size: 64},
	encoded.Float: {Class: batch.FloatClass, Size: 64}, encoded.Text: {Class: batch.TextClass},
	encoded.Time: {Class: batch.InstantClass, Scale: 6}, encoded.JSON: {Class: batch.JSONClass},
	encoded.Bytes: {Class: batch.BytesClass},
}

func nullable(t, inner reflect.Type) (cell, error) {
	c, err := cellOf(inner)
	toPointer, _ := t.MethodByName("ToPointer")
	return cell{c.declared, func(row []byte, v reflect.Value) ([]byte, error) {
		if v.IsZero() {
			return encoded.AppendCell(row, encoded.Null, ""), nil
		}
		if t.Kind() != reflect.Pointer {
			v = toPointer.Func.Call([]reflect.Value{v})[0]
		}
		return c.encode(row, v.Elem())
	}}, err
}

func marshalled(kind encoded.Kind, marshal func(pointer any) ([]byte, error)) cell {
	return cell{new(declaredTypes[kind]), func(row []byte, v reflect.Value) ([]byte, error) {
		text, err := marshal(v.Addr().Interface())
		return encoded.AppendCell(row, kind, text), err
	}}
}

func encodeValuer(row []byte, v reflect.Value) ([]byte, error) {
	value, err := driver.DefaultParameterConverter.ConvertValue(v.Addr().Interface())
	if value == nil || err != nil {
		return encoded.AppendCell(row, encoded.Null, ""), err
	}
	return appendPlain(row, reflect.ValueOf(value)), nil
}

func appendPlain(row []byte, v reflect.Value) []byte {
	switch {
	case v.Kind() == reflect.String:
		return encoded.AppendCell(row, encoded.Text, v.String())
	case v.Kind() == reflect.Slice && v.IsNil():
		return encoded.AppendCell(row, encoded.Null, "")
	}
	var buf [40]byte
	kind, text := plainText(buf[:0], v)
	return encoded.AppendCell(row, kind, text)
}

func plainText(buf []byte, v reflect.Value) (encoded.Kind, []byte) {
	switch {
	case v.CanInt():
		return encoded.Int, strconv.AppendInt(buf, v.Int(), 10)
	case v.CanUint():
		return encoded.Int, strconv.AppendUint(buf, v.Uint(), 10)
	case v.CanFloat():
		return encoded.Float, strconv.AppendFloat(buf, v.Float(), 'g', -1, v.Type().Bits())
	case v.Kind() == reflect.Bool:
		return encoded.Bool, strconv.AppendBool(buf, v.Bool())
	case v.Kind() == reflect.String:
		return encoded.Text, append(buf, v.String()...)
	case v.Kind() == reflect.Slice:
		return encoded.Bytes, v.Bytes()
	}
	t, _ := reflect.TypeAssert[time.Time](v)
	return encoded.Time, t.AppendFormat(buf, time.RFC3339Nano)
}
