package codec

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"runtime"
	"sync/atomic"
)

// ErrMisaligned means bytes whose address does not suit the type in [ViewAs]
// or [ViewSliceAs].
var ErrMisaligned = errors.New("misaligned data")

// plainData stands for a format in the cache of plans.
const plainData Format = 255

// A value of up to smallPOD bytes is moved through registers, where the
// processor takes any alignment, rather than by a call to copy.
const smallPOD = 128

const anyAlignment = runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64"

// MarshalPOD copies the memory of *v to the start of dst, and returns its size.
//
// T must be plain data: integers of a stated width, floats, and arrays and structs
// of those with no padding. Then its memory is laid out as Rust's repr(C) does it, and
// any bytes are a value. All fields count, unexported and blank ones too; struct
// tags and methods do not. A pointer, a bool, padding or a big-endian host is an
// [ErrUnsupported].
func MarshalPOD[T any](dst []byte, v *T) (int, error) {
	if size := sizeOf[T](); anyAlignment && size <= smallPOD && len(dst) >= size && v != nil && knownPlain(v) {
		value := *v
		*as[T](refToBytes(dst)) = value
		return size, nil
	}
	return marshalPOD(dst, (*T)(nil), refTo(v), sizeOf[T]())
}

func marshalPOD(dst []byte, pointer any, v ref, size int) (int, error) {
	if err := refusePlain(pointer, v.isNil()); err != nil {
		return 0, err
	}
	if len(dst) < size {
		return 0, placed(0, len(dst), needs(size))
	}
	return copy(dst, v.bytes(size)), nil
}

// UnmarshalPOD copies the start of data, at any alignment, over *v. T must be
// plain data, as for [MarshalPOD].
func UnmarshalPOD[T any](data []byte, v *T) error {
	if size := sizeOf[T](); anyAlignment && size <= smallPOD && len(data) >= size && v != nil && knownPlain(v) {
		value := *as[T](refToBytes(data))
		*v = value
		return nil
	}
	return unmarshalPOD(data, (*T)(nil), refTo(v), sizeOf[T]())
}

func unmarshalPOD(data []byte, pointer any, v ref, size int) error {
	if err := refusePlain(pointer, v.isNil()); err != nil {
		return err
	}
	if len(data) < size {
		return placed(0, len(data), misread(size))
	}
	copy(v.bytes(size), data)
	return nil
}

// ViewAs returns the start of data as a *T, with no copy: a change to either is a
// change to both. T must be plain data, as for [MarshalPOD], and data aligned for it.
func ViewAs[T any](data []byte) (*T, error) {
	if len(data) < sizeOf[T]() || !refToBytes(data).alignedTo(alignOf[T]()) || !knownPlain((*T)(nil)) {
		if err := refuseView(data, (*T)(nil)); err != nil {
			return nil, err
		}
	}
	return as[T](refToBytes(data)), nil
}

func refuseView(data []byte, pointer any) error {
	switch t, err := reflect.TypeOf(pointer).Elem(), refusePlain(pointer, false); {
	case err != nil:
		return err
	case len(data) < int(t.Size()):
		return placed(0, len(data), misread(t.Size()))
	case !refToBytes(data).alignedTo(t.Align()):
		return placed(0, 0, fmt.Errorf("%w: %v needs an address that is a multiple of %d; "+
			"UnmarshalPOD copies a value from any address, and MarshalPOD writes it back", ErrMisaligned, t, t.Align()))
	}
	return nil
}

// ViewSliceAs is [ViewAs] for all of data, which must hold a whole number of
// values. Appending to the result leaves data alone. It returns nil for no bytes.
func ViewSliceAs[T any](data []byte) ([]T, error) {
	if err := refusePlain((*T)(nil), false); err != nil || len(data) == 0 {
		return nil, err
	}
	size := sizeOf[T]()
	if part := len(data) % size; part > 0 {
		return nil, placed(0, len(data)-part, fmt.Errorf("%w: the last %v has %d of its %d bytes", io.ErrUnexpectedEOF, reflect.TypeFor[T](), part, size))
	}
	first, err := ViewAs[T](data)
	if err != nil {
		return nil, err
	}
	return sliceFrom(first, len(data)/size), nil
}

// plainTypes has the first plain pointer type met at each place, which is quicker to ask than the plans.
var plainTypes [1024]atomic.Uintptr

func plainPlace(typeID uintptr) *atomic.Uintptr {
	return &plainTypes[typeID>>5%uintptr(len(plainTypes))]
}

func knownPlain(pointer any) bool {
	typeID := typeIDOf(pointer)
	return plainPlace(typeID).Load() == typeID
}

// refusePlain checks a type, which is remembered, and returns nil if it is plain.
func refusePlain(pointer any, isNil bool) error {
	if isNil {
		return placed(0, -1, unsupported("pass a %T that is not nil", pointer))
	}
	typeID := typeIDOf(pointer)
	c := cached(typeID, plainData)
	if c == nil {
		if c = publish(pointer, plainData, compilePlain); c.err == nil {
			plainPlace(typeID).CompareAndSwap(0, typeID)
		}
	}
	if c.err != nil {
		return placed(0, -1, c.err)
	}
	return nil
}

func compilePlain(t reflect.Type) (*plan, *typeError) {
	if bigEndianHost {
		return nil, unsupported("plain data is little-endian and this machine is not; use a Cursor or a ReadCursor")
	}
	if t.Size() == 0 {
		return nil, unsupported("%v has no bytes", t)
	}
	return layoutOf(t), checkPlain(t)
}

func checkPlain(t reflect.Type) *typeError {
	switch {
	case isInteger(t) || isFloat(t):
		return nil
	case t.Kind() == reflect.Array:
		return checkPlain(t.Elem()).under("[]")
	case t.Kind() == reflect.Bool:
		return unsupported("not every byte is a bool; use uint8")
	case t.Kind() != reflect.Struct:
		return unsupported("%v is not plain data, which is numbers of a fixed width and arrays and structs of them", t)
	}
	const padding = "%d bytes of padding %s; if the data has the same gap, as with repr(C), fill it with a field _ [%[1]d]byte, " +
		"and if it is packed, use a Cursor or a ReadCursor"
	var end uintptr
	for f := range t.Fields() {
		err := checkPlain(f.Type)
		if err == nil && f.Offset != end {
			err = unsupported(padding, f.Offset-end, "come before it")
		}
		if err != nil {
			return err.under("." + f.Name)
		}
		end += f.Type.Size()
	}
	if end != t.Size() {
		return unsupported(padding, t.Size()-end, "end it")
	}
	return nil
}
