package codec

import (
	"encoding/binary"
	"reflect"
	"sync"
	"sync/atomic"
)

// A plan says how the values of one type are encoded in one format. The fields
// of nested structs are flattened into its list of ops; whatever is repeated or
// may be absent has a plan of its own. It never changes once it is published.
type plan struct {
	ops    []op
	typ    reflect.Type
	size   int  // in memory
	align  int  // in memory
	flat   bool // one block covers the value, so a run of values is a block too
	scalar bool // it holds no pointer

	minSize   int   // of its encoding
	fixedSize int   // the bytes that every value's encoding has
	varying   []*op // the ops that add to fixedSize
	opaque    bool  // only encoding a value tells its size

	mayMisreadSPL bool // it reaches an option with SPL's tag whose None has no payload
}

type opKind uint8

const (
	// Blocks are the same bytes in memory and on the wire.
	opCopy     opKind = iota
	opBools           // each is 0 or 1
	opFloat32s        // none is a NaN
	opFloat64s

	opString
	opSlice
	opArray
	opMap
	opPointer  // after an option tag, if it has a size
	opOptional // an option tag, then the value unless it is zero
	opUnion    // an enum, Option or Either
	opResult
	opConstant
	opExtension // if the input has ended, zero the field and skip its ops
	opSelf      // by the type's methods, or by registered functions
	opSPLOption // an option, filled up to the size of Some
	opInterface // a tag, then the variant that is registered for it
)

// An op encodes or decodes the part of a value that starts at offset.
type op struct {
	kind     opKind
	reversed bool // a block of one number whose bytes are the other way round
	offset   int
	size     int // of a block, a tag or an SPL option; an array's length; how many ops an extension skips
	elem     *plan

	count    *integer // a sizeof= field, which holds this slice's length
	union    *union
	funcs    *funcs
	enum     *openEnum
	key      *plan
	order    func(a, b ref) int // of keys
	constant uint64
	errAt    int // where in a Result its error is
	typ      reflect.Type
	path     string
}

func (o *op) isBlock() bool { return o.kind <= opFloat64s }

// integer is an unsigned field, or a signed one that should not be negative.
type integer struct {
	offset, size int
	signed       bool
	name         string
}

// load returns the largest uint64 for a negative number.
func (n *integer) load(base ref) (v uint64) {
	switch at := base.add(n.offset); n.size {
	case 1:
		v = uint64(*as[uint8](at))
	case 2:
		v = uint64(*as[uint16](at))
	case 4:
		v = uint64(*as[uint32](at))
	default:
		v = *as[uint64](at)
	}
	if n.signed && v>>(8*n.size-1) != 0 {
		return 1<<64 - 1
	}
	return v
}

// zero clears a value. It leaves memory alone that is clear already, as fresh
// memory is, because clearing pointers has to go through reflection.
func (p *plan) zero(at ref) {
	if b := at.bytes(p.size); p.scalar {
		clear(b)
	} else if !allZero(b) {
		at.value(p.typ).SetZero()
	}
}

func allZero(b []byte) bool {
	return len(b) == 0 || b[0] == 0 && string(b[1:]) == string(b[:len(b)-1])
}

// isEmpty reports whether no value takes any bytes, like Rust's ().
func (p *plan) isEmpty() bool { return p.fixedSize == 0 && len(p.varying) == 0 }

// elemSize returns the bytes that each element of a collection must take. A type
// that only might take none, as one that encodes itself, is held to one, so that
// the input bounds the work.
func (p *plan) elemSize() int {
	if p.minSize > 0 || p.isEmpty() {
		return p.minSize
	}
	return 1
}

var bigEndianHost = binary.NativeEndian.Uint16([]byte{0, 1}) == 1

// A compiled is the outcome of compiling a pointer type in a format.
type compiled struct {
	typeID uintptr
	format Format
	plan   *plan
	err    error
	next   *compiled
}

// cache is a hash table whose chains only gain a new head or are dropped whole, so
// that finding a plan takes no lock and is several times cheaper than a sync.Map.
var cache struct {
	sync.Mutex
	chains [1024]atomic.Pointer[compiled]
}

func chain(typeID uintptr, format Format) *atomic.Pointer[compiled] {
	return &cache.chains[(typeID>>5+uintptr(format))%uintptr(len(cache.chains))]
}

func cached(typeID uintptr, format Format) *compiled {
	c := chain(typeID, format).Load()
	for c != nil && (c.typeID != typeID || c.format != format) {
		c = c.next
	}
	return c
}

// forgetPlans lets the types that were refused be compiled again. The caller
// holds the cache's lock.
func forgetPlans() {
	for i := range cache.chains {
		cache.chains[i].Store(nil)
	}
}

// publish caches what compile makes of the type that v points to.
func publish(v any, format Format, compile func(reflect.Type) (*plan, *typeError)) *compiled {
	typeID := typeIDOf(v)
	cache.Lock()
	defer cache.Unlock()
	if c := cached(typeID, format); c != nil {
		return c
	}
	head, t := chain(typeID, format), reflect.TypeOf(v).Elem()
	c := &compiled{typeID: typeID, format: format, next: head.Load()}
	if p, err := compile(t); err != nil {
		c.err = err.under(rootName(t))
	} else {
		c.plan = p
	}
	head.Store(c)
	return c
}

// planAndRef returns the plan and the address of what v points to.
func planAndRef(format Format, v any) (*plan, ref, error) {
	typeID, at := unpack(v)
	if c := cached(typeID, format); c != nil && !at.isNil() && format.known() {
		return c.plan, at, c.err
	}
	if !format.known() {
		return nil, at, errFormat
	}
	if reflect.ValueOf(v).Kind() != reflect.Pointer || at.isNil() {
		return nil, at, unsupported("pass a pointer that is not nil; this is %T", v)
	}
	c := publish(v, format, format.compile)
	return c.plan, at, c.err
}

// byPointer returns v if it is a pointer, and otherwise a pointer to a copy.
func byPointer(v any) any {
	value := reflect.ValueOf(v)
	if !value.IsValid() || value.Kind() == reflect.Pointer {
		return v
	}
	pointer := reflect.New(value.Type())
	pointer.Elem().Set(value)
	return pointer.Interface()
}
