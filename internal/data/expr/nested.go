package expr

import (
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/base/headercase"
	"github.com/millrace/millrace/internal/data/batch"
)

const optionalAdvice = "; write ?. in place of . where a value may be null"

func fetchFromNull(name string, optional bool) (batch.Value, error) {
	if optional {
		return batch.Value{}, nil
	}
	return batch.Value{}, fmt.Errorf("cannot fetch %s from <nil>%s", name, optionalAdvice)
}

// memberAccess is x.name and x[key]. It reads the JSON in place, so numbers keep their digits.
func memberAccess(optional bool) *function {
	return &function{call: ofTwo(func(v, key batch.Value) (batch.Value, error) {
		switch {
		case v.Kind == batch.Null:
			return fetchFromNull(key.String(), optional)
		case v.IsList() && isNull(key):
			return key, nil
		case v.IsObject():
			found, _ := field(v, key.String())
			return found, nil
		case v.IsList():
			return item(v, key)
		case isTemporal(v.Kind):
			return v, fmt.Errorf("%s has no field %s; to call a method, write .%[2]s()", v, key)
		}
		cure := "read JSON text with fromJSON(), or take characters with a slice such as [0:1]"
		return v, &batch.Misfit{Value: v, Want: "an object or a list", Cure: cure}
	})}
}

// field takes the last of repeated keys, as JSON decoders do.
func field(object batch.Value, name string) (found batch.Value, ok bool) {
	for key, member := range object.Members {
		if key == name {
			found, ok = member, true
		}
	}
	return found, ok
}

func item(list, key batch.Value) (batch.Value, error) {
	if !key.IsNumber() {
		return key, fmt.Errorf("cannot fetch %s from a list; take an item first, as in [0]", key.Describe())
	}
	index, err := key.Number()
	if err == nil {
		index, err = toInt(index)
	}
	if err != nil {
		return index, err
	}
	before := index.Int()
	if before < 0 {
		before += countMembers(list)
	}
	for _, member := range list.Members {
		if before == 0 {
			return member, nil
		}
		before--
	}
	return key, fmt.Errorf("index out of range: %d (array length is %d)", index.Int(), countMembers(list))
}

func countMembers(v batch.Value) (n int64) {
	for range v.Members {
		n++
	}
	return n
}

func sliceList(list batch.Value, from, to int64) batch.Value {
	var items []string
	for _, member := range list.Members {
		text, _ := member.AppendJSON(nil) // it came from JSON
		items = append(items, batch.View(text))
	}
	from, to = bounds(int64(len(items)), from, to)
	return batch.Value{S: "[" + strings.Join(items[from:to], ",") + "]", Kind: batch.Nested}
}

// respellHeader is [headercase.Respell] for a cell.
func respellHeader(v, name batch.Value) (batch.Value, error) {
	if !v.IsObject() {
		return v, nil
	}
	outline := map[string]any{} // the body may be large, and is not needed
	for key := range v.Members {
		outline[key] = nil
	}
	written, _ := field(v, headercase.Key)
	outline[headercase.Key], _ = written.Any() // what fails to convert is no object
	headers, _ := headercase.Of(outline)
	spelling := headercase.Spelling(headers, name.S)
	if spelling == name.S {
		return v, nil
	}
	header, _ := field(written, spelling)
	return batch.OfAny(map[string]map[string]batch.Value{headercase.Key: {name.S: header}})
}

// fromJSON and toJSON keep the order of keys and the digits of numbers, as Expr's do not.
func fromJSON(v batch.Value) (batch.Value, error) {
	if !v.IsText() {
		return v, nil
	}
	parsed, ok := batch.ParseJSON(v.S)
	if !ok {
		return batch.Value{}, &batch.Misfit{Value: v, Want: "JSON", Cure: "correct the cell"}
	}
	return parsed, nil
}

func toJSON(v batch.Value) (batch.Value, error) {
	text, err := v.AppendJSON(nil)
	return batch.OfText(batch.View(text)), err
}
