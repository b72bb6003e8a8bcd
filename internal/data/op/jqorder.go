package op

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
)

// keyOrder restores the order of keys, which gojq's maps lose.
type keyOrder struct {
	objects [][]string // the keys of each object of the input, outermost first
	words   []string
	room    int // how many more bytes may be encoded
}

func (k *keyOrder) decode(v batch.Value) any {
	switch {
	case v.IsNumber():
		return json.Number(v.S)
	case v.IsList():
		list := []any{}
		for _, item := range v.Members {
			list = append(list, k.decode(item))
		}
		return list
	case v.IsObject():
		object, i := map[string]any{}, len(k.objects)
		k.objects = append(k.objects, nil)
		for key, item := range v.Members {
			k.objects[i] = append(k.objects[i], key)
			object[key] = k.decode(item)
		}
		return object
	}
	plain, _ := v.Any() // null, a Bool or text
	return plain
}

// keys lists an object's keys. If it has all those of an object of the input,
// or only such, they keep their order. The others are in the program's order.
func (k *keyOrder) keys(object map[string]any) []string {
	var keys []string
	for _, model := range k.objects {
		shared := slices.DeleteFunc(slices.Clone(model), func(key string) bool { _, ok := object[key]; return !ok })
		isNamed := !slices.ContainsFunc(shared, func(key string) bool { return !slices.Contains(k.words, key) })
		if len(shared) > len(keys) && (len(shared) == len(model) || !isNamed) {
			keys = shared
		}
	}
	for _, key := range slices.Concat(k.words, slices.Sorted(maps.Keys(object))) {
		if _, ok := object[key]; ok && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (k *keyOrder) encode(dst []byte, tree any) (_ []byte, err error) {
	if len(dst) > k.room { // a value that holds itself many times over is cheap to make and huge to write
		return nil, errJQResults
	}
	switch tree := tree.(type) {
	case map[string]any:
		dst = append(dst, '{')
		for i, key := range k.keys(tree) {
			dst, err = k.encode(append(batch.AppendJSONString(comma(dst, i), key), ':'), tree[key])
			if err != nil {
				return nil, err
			}
		}
		return append(dst, '}'), nil
	case []any:
		dst = append(dst, '[')
		for i, item := range tree {
			dst, err = k.encode(comma(dst, i), item)
			if err != nil {
				return nil, err
			}
		}
		return append(dst, ']'), nil
	case json.Number:
		return append(dst, tree...), nil
	}
	v, err := batch.OfAny(tree)
	if err != nil {
		return nil, err
	}
	return v.AppendJSON(dst)
}

func comma(dst []byte, index int) []byte {
	if index == 0 {
		return dst
	}
	return append(dst, ',')
}
