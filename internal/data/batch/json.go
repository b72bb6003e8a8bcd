package batch

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// AppendJSON appends v as JSON. It fails for a Numeral that is not a number.
func (v Value) AppendJSON(dst []byte) ([]byte, error) {
	switch v.Kind {
	case Null:
		return append(dst, "null"...), nil
	case Text, Mixed, Time, Span:
		return AppendJSONString(dst, v.S), nil
	case Numeral:
		if _, decimals := shortDigits(v.S); decimals >= 0 || formOf(v.S) == plain {
			return append(dst, v.S...), nil
		}
		n, err := v.Number()
		if err != nil {
			return dst, err
		}
		v = n
	}
	return v.AppendText(dst), nil
}

// AppendJSON appends r as an object. A cell that does not fit its column is written as text.
func (r *Row) AppendJSON(dst []byte) []byte {
	dst = append(dst, '{')
	for i, v := range r.Values {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(AppendJSONString(dst, r.Shape.Names[i]), ':')
		var err error
		if dst, err = v.AppendJSON(dst); err != nil {
			dst = AppendJSONString(dst, v.S)
		}
	}
	return append(dst, '}')
}

var needsCare = func() (table [256]bool) {
	for c := range table {
		table[c] = c < ' ' || c == '"' || c == '\\' || c >= utf8.RuneSelf
	}
	return table
}()

// anyNeedsCare is needsCare for eight bytes.
func anyNeedsCare(w uint64) bool {
	const ones = 0x0101010101010101
	return (w|(w-ones*' ')|((w^ones*'"')-ones)|((w^ones*'\\')-ones))&(ones*0x80) != 0
}

// AppendJSONString appends s in quotes, escaping only what JSON requires.
func AppendJSONString(dst []byte, s string) []byte {
	// Most cells are short and plain. Two pieces that overlap check and copy one with no loop.
	if n := len(s); n >= 4 && n <= 16 && cap(dst)-len(dst) >= 18 {
		out := (*[18]byte)(dst[len(dst):cap(dst)])
		out[0], out[1+n] = '"', '"'
		if n < 8 {
			if head, tail := load32(s), load32(s[n-4:]); !anyNeedsCare(uint64(head) | uint64(tail)<<32) {
				binary.LittleEndian.PutUint32(out[1:], head)
				binary.LittleEndian.PutUint32(out[n-3:], tail)
				return dst[:len(dst)+n+2]
			}
		} else if head, tail := load64(s), load64(s[n-8:]); !anyNeedsCare(head) && !anyNeedsCare(tail) {
			binary.LittleEndian.PutUint64(out[1:], head)
			binary.LittleEndian.PutUint64(out[n-7:], tail)
			return dst[:len(dst)+n+2]
		}
	}
	return appendEscaped(dst, s)
}

func appendEscaped(dst []byte, s string) []byte {
	dst = append(dst, '"')
	start := 0
	for i := 0; i < len(s); i++ {
		c := s[i]
		if !needsCare[c] {
			continue
		}
		if c >= utf8.RuneSelf {
			if _, size := utf8.DecodeRuneInString(s[i:]); size > 1 {
				i += size - 1
				continue
			}
		}
		dst = append(dst, s[start:i]...)
		start = i + 1
		switch short := strings.IndexByte("\"\\\n\r\t", c); {
		case short >= 0:
			dst = append(dst, '\\', `"\nrt`[short])
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', '0'+c>>4, "0123456789abcdef"[c&15])
		default:
			dst = utf8.AppendRune(dst, utf8.RuneError)
		}
	}
	return append(append(dst, s[start:]...), '"')
}

// Any returns v as nil, a bool, an int, a float64, a string, a time.Time, a
// time.Duration, a []any or a map[string]any.
func (v Value) Any() (any, error) {
	switch v.Kind {
	case Null:
		return nil, nil
	case Bool:
		return v.IsTrue(), nil
	case Text, Mixed:
		return v.S, nil
	case Time:
		return v.Time()
	case Span:
		return time.Duration(v.Int()), nil
	case Nested:
		decoder := json.NewDecoder(strings.NewReader(v.S))
		decoder.UseNumber()
		var tree any
		err := decoder.Decode(&tree)
		return resolveNumbers(tree), err
	}
	n, err := v.Number()
	if n.Kind == Int {
		return int(n.Int()), err
	}
	return n.Float(), err
}

// resolveNumbers leaves as a json.Number only what no machine number can hold.
func resolveNumbers(tree any) any {
	switch tree := tree.(type) {
	case json.Number:
		if n, err := (Value{S: string(tree), Kind: Numeral}).Any(); err == nil {
			return n
		}
	case []any:
		for i, item := range tree {
			tree[i] = resolveNumbers(item)
		}
	case map[string]any:
		for key, item := range tree {
			tree[key] = resolveNumbers(item)
		}
	}
	return tree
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
		if math.IsInf(x, 0) || math.IsNaN(x) {
			return Value{}, fmt.Errorf("the result is %v, which is not a finite number", x)
		}
		return OfFloat(x), nil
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
	case value.Kind() == reflect.Slice || value.Kind() == reflect.Map:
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
	if tree.Kind() == reflect.Slice {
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
