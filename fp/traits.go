package fp

import (
	"encoding"
	"encoding/gob"
	"encoding/json"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"
)

// traits says which shortcuts give the same answer for a type as the standard
// library's general, reflecting code.
type traits struct {
	id unsafe.Pointer
	// scalar is the kind of a boolean, number or string that does not encode
	// itself, with Int and Uint for integers of any size, and otherwise Invalid.
	scalar reflect.Kind
	size   uintptr
	flat   bool // == agrees with reflect.DeepEqual
}

var (
	allTraits    sync.Map // from reflect.Type to *traits
	recentTraits [256]atomic.Pointer[traits]

	selfEncoding = []reflect.Type{
		reflect.TypeFor[json.Marshaler](), reflect.TypeFor[json.Unmarshaler](),
		reflect.TypeFor[gob.GobEncoder](), reflect.TypeFor[gob.GobDecoder](),
		reflect.TypeFor[encoding.TextMarshaler](), reflect.TypeFor[encoding.TextUnmarshaler](),
		reflect.TypeFor[encoding.BinaryMarshaler](), reflect.TypeFor[encoding.BinaryUnmarshaler](),
	}
)

// traitsOf takes a nil *T. A map lookup would cost more than the work that it
// saves, so the address of the type picks a slot in a table first.
func traitsOf(pointer any) *traits {
	id := *(*unsafe.Pointer)(unsafe.Pointer(&pointer)) // an interface starts with its type
	slot := &recentTraits[uint64(uintptr(id))*0x9e3779b97f4a7c15>>56]
	if t := slot.Load(); t != nil && t.id == id {
		return t
	}
	t := learn(reflect.TypeOf(pointer).Elem(), id)
	slot.Store(t)
	return t
}

func learn(of reflect.Type, id unsafe.Pointer) *traits {
	if known, ok := allTraits.Load(of); ok {
		return known.(*traits)
	}
	t := &traits{id: id, size: of.Size(), flat: isFlat(of)}
	if of != reflect.TypeFor[json.Number]() && !slices.ContainsFunc(selfEncoding, reflect.PointerTo(of).Implements) {
		switch kind := of.Kind(); {
		case reflect.Int <= kind && kind <= reflect.Int64:
			t.scalar = reflect.Int
		case reflect.Uint <= kind && kind <= reflect.Uintptr:
			t.scalar = reflect.Uint
		case kind == reflect.Bool, kind == reflect.Float32, kind == reflect.Float64, kind == reflect.String:
			t.scalar = kind
		}
	}
	allTraits.Store(of, t)
	return t
}

func isFlat(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return isFlat(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if field.Name == "_" || !isFlat(field.Type) {
				return false
			}
		}
		return true
	default:
		return t.Kind() <= reflect.Complex128 || t.Kind() == reflect.String
	}
}

// equal is reflect.DeepEqual, without its cost where == will do.
func equal[T any](a, b T) bool {
	switch any((*T)(nil)).(type) {
	case *int:
		return *(*int)(unsafe.Pointer(&a)) == *(*int)(unsafe.Pointer(&b))
	case *string:
		return *(*string)(unsafe.Pointer(&a)) == *(*string)(unsafe.Pointer(&b))
	}
	if traitsOf((*T)(nil)).flat {
		return any(a) == any(b)
	}
	return reflect.DeepEqual(a, b)
}

// The methods below read and write the integer of t's size that p points to.

func (t *traits) loadUint(p unsafe.Pointer) uint64 {
	switch t.size {
	case 8:
		return *(*uint64)(p)
	case 4:
		return uint64(*(*uint32)(p))
	case 2:
		return uint64(*(*uint16)(p))
	}
	return uint64(*(*uint8)(p))
}

func (t *traits) loadInt(p unsafe.Pointer) int64 {
	return int64(t.loadUint(p)) << t.spareBits() >> t.spareBits()
}

func (t *traits) spareBits() uintptr { return (64 - 8*t.size) & 63 }

// storeUint, like storeInt, reports whether the number fits.
func (t *traits) storeUint(p unsafe.Pointer, u uint64) bool {
	t.store(p, u)
	return u<<t.spareBits()>>t.spareBits() == u
}

func (t *traits) storeInt(p unsafe.Pointer, i int64) bool {
	t.store(p, uint64(i))
	return i<<t.spareBits()>>t.spareBits() == i
}

func (t *traits) store(p unsafe.Pointer, bits uint64) {
	switch t.size {
	case 8:
		*(*uint64)(p) = bits
	case 4:
		*(*uint32)(p) = uint32(bits)
	case 2:
		*(*uint16)(p) = uint16(bits)
	default:
		*(*uint8)(p) = uint8(bits)
	}
}

func (t *traits) loadFloat(p unsafe.Pointer) float64 {
	if t.scalar == reflect.Float32 {
		return float64(*(*float32)(p))
	}
	return *(*float64)(p)
}

func (t *traits) storeFloat(p unsafe.Pointer, f float64) {
	if t.scalar == reflect.Float32 {
		*(*float32)(p) = float32(f)
	} else {
		*(*float64)(p) = f
	}
}
