package codec

import "reflect"

// registry is guarded by the cache's lock, and read only while compiling: a plan
// holds what it needs of it.
var registry = struct {
	funcs map[reflect.Type]*funcs
	enums map[reflect.Type]*openEnum
	inUse map[reflect.Type]bool // a plan has fixed their layout
}{map[reflect.Type]*funcs{}, map[reflect.Type]*openEnum{}, map[reflect.Type]bool{}}

// funcs stand in for the methods of a registered type.
type funcs struct {
	encode func(*Encoder, ref) error
	decode func(*Decoder, ref) error
}

// Register says how to write and read a named type that you cannot add methods
// to, such as time.Time. The functions have the duties of a [Marshaler] and an
// [Unmarshaler], and serve wherever T occurs, in every format, for the whole program.
//
// A type has one layout for as long as the program runs. So Register fails if T is
// registered already, has those methods, or has been encoded or decoded without
// them; call it from an init function. It is safe for concurrent use.
func Register[T any](encode func(*Encoder, *T) error, decode func(*Decoder, *T) error) error {
	t := reflect.TypeFor[T]()
	if encode == nil || decode == nil {
		return placed(0, -1, unsupported("to register %v, pass a function for each direction", t))
	}
	cache.Lock()
	defer cache.Unlock()
	if err := checkRegistrable(t); err != nil {
		return placed(0, -1, err)
	}
	registry.funcs[t] = &funcs{
		encode: func(e *Encoder, at ref) error { return encode(e, as[T](at)) },
		decode: func(d *Decoder, at ref) error { return decode(d, as[T](at)) },
	}
	forgetPlans()
	return nil
}

func checkRegistrable(t reflect.Type) *typeError {
	switch {
	case t.Kind() == reflect.Pointer:
		return unsupported("a pointer stands for its target; register %v rather than %v", t.Elem(), t)
	case t.PkgPath() == "" || t.PkgPath() == discriminatorType.PkgPath() || fpName(t) != "":
		return unsupported("%v is shared by every user of the package; declare a type of your own for it", t)
	case registry.funcs[t] != nil || registry.enums[t] != nil:
		return unsupported("%v is registered already", t)
	case hasCodecMethod(t):
		return unsupported("%v has its layout from MarshalCodec and UnmarshalCodec; declare a type of your own for another", t)
	case registry.inUse[t]:
		return unsupported("%v has been encoded or decoded with another layout; register it before its first use, as in an init function", t)
	}
	return nil
}
