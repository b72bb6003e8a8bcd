package eval

import (
	"encoding/json"
	"reflect"
	"runtime"
	"strconv"
	"sync"
	"weak"
)

// worthRemembering is the number of values from which a copy costs more than keeping it.
const worthRemembering = 64

// native returns a value with its numbers as Expr computes with them, and how many values it had to copy.
//
// The copy of a large list or map is kept for as long as the original lives, so a loop whose body
// reads an earlier output pays for it once. That is sound because nobody changes either of them.
func native(value any) (converted any, copied int) {
	switch v := value.(type) {
	case json.Number:
		return nativeNumber(v), 1
	case []any:
		return remembered(value, func() (any, int) { return nativeList(v) })
	case map[string]any:
		return remembered(value, func() (any, int) { return nativeMap(v) })
	}
	return value, 1
}

func nativeNumber(n json.Number) any {
	if i, err := strconv.Atoi(string(n)); err == nil {
		return i
	}
	if u, err := strconv.ParseUint(string(n), 10, 64); err == nil {
		return u
	}
	f, _ := n.Float64() // out of range gives an infinity
	return f
}

func nativeList(list []any) (items []any, copied int) {
	items = make([]any, len(list))
	for i, item := range list {
		converted, count := native(item)
		items[i] = converted
		copied += count
	}
	return items, copied + 1
}

func nativeMap(original map[string]any) (fields map[string]any, copied int) {
	fields = make(map[string]any, len(original))
	for key, item := range original {
		converted, count := native(item)
		fields[key] = converted
		copied += count
	}
	return fields, copied + 1
}

// An identity tells a list or a map from all others that are alive, and does not keep it alive.
type identity struct {
	address uintptr
	length  int
}

type nativeCopy struct {
	original weak.Pointer[byte] // another value may get the address before the entry is removed
	value    any
}

var nativeCopies sync.Map // of *nativeCopy, by identity

func remembered(collection any, convert func() (any, int)) (converted any, copied int) {
	reflected := reflect.ValueOf(collection)
	original := (*byte)(reflected.UnsafePointer())
	key := identity{reflected.Pointer(), reflected.Len()}
	entry, _ := nativeCopies.Load(key)
	if known, ok := entry.(*nativeCopy); ok && known.original.Value() == original {
		return known.value, 1
	}
	converted, copied = convert()
	if copied < worthRemembering {
		return converted, copied
	}
	fresh := &nativeCopy{weak.Make(original), converted}
	nativeCopies.Store(key, fresh)
	runtime.AddCleanup(original, func(key identity) { nativeCopies.CompareAndDelete(key, fresh) }, key)
	return converted, 1
}
