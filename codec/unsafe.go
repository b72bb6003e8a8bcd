package codec

import (
	"reflect"
	"unsafe"
)

// This file holds all of the package's use of unsafe.
//
// A plan reaches into a value through a ref. That is sound because the plan was
// compiled from the value's own reflect.Type: every offset lies inside the value,
// and memory is read and written as the type that it has. The exception is
// writing raw bytes, which is done only to memory that holds no pointers, and to
// bools only after a check. Pointers are stored as pointers, so the garbage
// collector sees each write.

// ref is the address of a value whose type a plan knows.
type ref struct{ p unsafe.Pointer }

// sliceHeader has the layout of any slice.
type sliceHeader struct {
	data     ref
	len, cap int
}

func refTo[T any](v *T) ref { return ref{unsafe.Pointer(v)} }

func refOf(pointerOrSlice reflect.Value) ref { return ref{pointerOrSlice.UnsafePointer()} }

func as[T any](r ref) *T { return (*T)(r.p) }

func (r ref) isNil() bool { return r.p == nil }

func (r ref) add(offset int) ref { return ref{unsafe.Add(r.p, offset)} }

func (r ref) bytes(n int) []byte { return unsafe.Slice((*byte)(r.p), n) }

func (r ref) value(t reflect.Type) reflect.Value { return reflect.NewAt(t, r.p).Elem() }

func (r ref) alignedTo(align int) bool { return uintptr(r.p)&uintptr(align-1) == 0 }

func refToBytes(b []byte) ref { return ref{unsafe.Pointer(unsafe.SliceData(b))} }

func sizeOf[T any]() int {
	var v *T
	return int(unsafe.Sizeof(*v))
}

func alignOf[T any]() int {
	var v *T
	return int(unsafe.Alignof(*v))
}

func typeIDOf(v any) uintptr {
	typeID, _ := unpack(v)
	return typeID
}

// unpack returns the two words of an interface: the address of its type's
// descriptor, which never moves and serves as the type's identity, and its
// value, which is of use only if that type is a pointer.
func unpack(v any) (typeID uintptr, pointer ref) {
	words := (*[2]unsafe.Pointer)(unsafe.Pointer(&v))
	return uintptr(words[0]), ref{words[1]}
}

// cloneAligned copies b to memory that can hold any pointer-free type of that
// alignment. A make followed by a copy is the one allocation that is not zeroed.
func cloneAligned(b []byte, align int) ref {
	clone := make([]byte, len(b))
	copy(clone, b)
	if at := refToBytes(clone); at.alignedTo(align) {
		return at
	}
	at := refTo(&make([]uint64, (len(b)+7)/8)[0])
	copy(at.bytes(len(b)), b)
	return at
}

// viewString returns b as a string that shares its memory. That is sound while
// b does not change: a Decoder never writes to its data, and BorrowString puts
// the same duty on its caller.
func viewString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// sliceFrom returns the n values that start at first, which the caller has checked
// to lie inside one allocation.
func sliceFrom[T any](first *T, n int) []T { return unsafe.Slice(first, n) }

// window returns the bytes of b from offset on as an A, which is an array of
// bytes. The cursors call it only after checking that those lie inside b.
func window[A any](b []byte, offset uint64) *A {
	return (*A)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), offset))
}

// bitsOf returns a signed or floating number as the unsigned type of its size.
func bitsOf[U, T any](v *T) *U { return (*U)(unsafe.Pointer(v)) }
