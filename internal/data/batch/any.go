package batch

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"time"
)

// floatDigits is how many decimal digits always come back from a float.
const floatDigits = 15

// Any returns v as nil, a bool, an int, a float64, a string, a time.Time, a time.Duration, a []any
// or a map[string]any. An exact number whose digits a float would lose is a json.Number.
func (v Value) Any() (any, error) {
	switch v.Kind {
	case Null:
		return nil, nil
	case Bool:
		return v.IsTrue(), nil
	case Text, Mixed, Bytes:
		return v.S, nil
	case Time:
		return v.Time()
	case Span:
		return v.Duration()
	case Nested:
		return v.tree(), nil
	}
	n, err := v.Number()
	switch form := Form(n.fine); {
	case err != nil || n.Kind == Int:
		return int(n.Int()), err
	case form == FloatForm:
		return n.Float(), nil
	case form.IsExact():
		if units, short := trimZeros(n.bits, form); short.Scale() <= exactDecimals && max(units, -units) < tens[floatDigits] {
			return n.Float(), nil
		}
	}
	return json.Number(n.String()), nil
}

func (v Value) tree() any {
	member := func(v Value) any {
		plain, err := v.Any()
		if err != nil { // a number that no float holds
			return json.Number(v.S)
		}
		return plain
	}
	if v.IsList() {
		list := []any{}
		for _, item := range v.Members {
			list = append(list, member(item))
		}
		return list
	}
	object := map[string]any{}
	for key, item := range v.Members {
		object[key] = member(item)
	}
	return object
}

// AsWritten is the number that a float stands for: exact if its shortest digits would be, and are few.
func AsWritten(f float64) (Value, error) {
	var room [32]byte
	digits := strconv.AppendFloat(room[:0], f, 'f', -1, 64)
	n, decimals := shortDigits(View(digits))
	switch {
	case decimals < 0 || decimals > exactDecimals || max(n, -n) >= tens[floatDigits]:
		return Finite(f)
	case decimals == 0:
		return OfBits(10*n, 1), nil
	}
	return OfBits(n, Form(decimals)), nil
}

// OfAny is the reverse of [Value.Any]. The keys of a map are sorted.
func OfAny(x any) (Value, error) {
	switch x := x.(type) {
	case nil:
		return Value{}, nil
	case Value:
		return x, nil
	case bool:
		return OfBool(x), nil
	case string:
		return OfText(x), nil
	case int:
		return OfInt(int64(x)), nil
	case float64:
		return AsWritten(x)
	case json.Number:
		return Value{S: string(x), Kind: Numeral}, nil
	case *big.Int:
		return Value{S: x.String(), Kind: Numeral}, nil
	case time.Time:
		return OfTime(x), nil
	case time.Duration:
		return OfSpan(x), nil
	}
	switch value := reflect.ValueOf(x); {
	case value.CanInt():
		return OfInt(value.Int()), nil
	case value.CanUint():
		return OfAny(new(big.Int).SetUint64(value.Uint()))
	case value.Kind() == reflect.Slice || value.Kind() == reflect.Array || value.Kind() == reflect.Map:
		text, err := appendTree(nil, value)
		return Value{S: View(text), Kind: Nested}, err
	}
	return Value{}, fmt.Errorf("a %T cannot be a cell", x)
}

func appendTree(dst []byte, tree reflect.Value) ([]byte, error) {
	var failure error
	appendItem := func(item reflect.Value) {
		v, err := OfAny(item.Interface())
		if err == nil {
			dst, err = v.AppendJSON(dst)
		}
		if err != nil {
			failure = err
		}
	}
	if tree.Kind() != reflect.Map {
		dst = append(dst, '[')
		for i := range tree.Len() {
			if i > 0 {
				dst = append(dst, ',')
			}
			appendItem(tree.Index(i))
		}
		return append(dst, ']'), failure
	}
	items := map[string]reflect.Value{}
	for key, item := range tree.Seq2() {
		items[fmt.Sprint(key.Interface())] = item
	}
	dst = append(dst, '{')
	for i, key := range slices.Sorted(maps.Keys(items)) {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(AppendJSONString(dst, key), ':')
		appendItem(items[key])
	}
	return append(dst, '}'), failure
}
