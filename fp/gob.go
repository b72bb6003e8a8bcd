package fp

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"reflect"
	"unsafe"
)

// The gob of a scalar is its length, its type's number, a zero and the value. So
// it can be written and read here, without the tables that an encoder builds.

// gobTypes holds the numbers of gob's own types, as they are sent.
var gobTypes = [reflect.String + 1]byte{
	reflect.Bool: 2, reflect.Int: 4, reflect.Uint: 6, reflect.Float32: 8, reflect.Float64: 8, reflect.String: 12,
}

// appendArm appends a tag and the gob of value.
func appendArm[T any](out []byte, tag byte, value T) ([]byte, error) {
	if t := traitsOf((*T)(nil)); t.scalar != reflect.Invalid {
		return t.appendGob(out, tag, unsafe.Pointer(&value)), nil
	}
	encoded, err := encodeGob(value)
	if err != nil {
		return nil, err
	}
	return append(append(withRoom(out, 1+len(encoded)), tag), encoded...), nil
}

// encodeGob, like each slow path, is a function of its own so that only its copy
// of the value moves to the heap.
func encodeGob[T any](value T) ([]byte, error) {
	for v := reflect.ValueOf(&value).Elem(); v.Kind() == reflect.Pointer; v = v.Elem() {
		if v.IsNil() { // gob would write bytes that it cannot read
			return nil, fmt.Errorf("fp: a nil %v has no binary form; use None for a missing value", v.Type())
		}
	}
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(&value)
	return out.Bytes(), err
}

func (t *traits) appendGob(out []byte, tag byte, p unsafe.Pointer) []byte {
	var number uint64
	var text string
	switch t.scalar {
	case reflect.Int:
		i := t.loadInt(p)
		number = uint64(i<<1 ^ i>>63)
	case reflect.Bool, reflect.Uint:
		number = t.loadUint(p)
	case reflect.String:
		text = *(*string)(p)
		number = uint64(len(text))
	default:
		number = bits.ReverseBytes64(math.Float64bits(t.loadFloat(p)))
	}
	length := 2 + gobUintSize(number) + len(text)
	out = withRoom(out, 1+gobUintSize(uint64(length))+length)
	out = appendGobUint(append(out, tag), uint64(length))
	out = appendGobUint(append(out, gobTypes[t.scalar], 0), number)
	return append(out, text...)
}

func withRoom(out []byte, room int) []byte {
	if cap(out)-len(out) >= room {
		return out
	}
	return append(make([]byte, 0, 2*len(out)+room), out...)
}

func gobUintSize(u uint64) int {
	if u < 0x80 {
		return 1
	}
	return 1 + (bits.Len64(u)+7)/8
}

// appendGobUint writes one byte, or a negated count and that many big-endian bytes.
func appendGobUint(out []byte, u uint64) []byte {
	if count := gobUintSize(u) - 1; count > 0 {
		out = append(out, byte(-count))
		for count--; count > 0; count-- {
			out = append(out, byte(u>>(8*count)))
		}
	}
	return append(out, byte(u))
}

func cutGobUint(data []byte) (u uint64, rest []byte, ok bool) {
	if len(data) == 0 {
		return 0, nil, false
	}
	if data[0] < 0x80 {
		return uint64(data[0]), data[1:], true
	}
	count := int(-data[0])
	if count > 8 || count >= len(data) {
		return 0, nil, false
	}
	for _, b := range data[1 : 1+count] {
		u = u<<8 | uint64(b)
	}
	return u, data[1+count:], true
}

// readArm decodes the gob that follows a tag into *value, which is zero.
func readArm[T any](data []byte, value *T) (err error) {
	if t := traitsOf((*T)(nil)); t.scalar == reflect.Invalid || !t.readGob(data[1:], unsafe.Pointer(value)) {
		*value, err = decodeGob[T](data[1:])
	}
	return err
}

// readGob leaves whatever is unusual to package gob, which can say what is wrong.
func (t *traits) readGob(data []byte, p unsafe.Pointer) bool {
	length, data, ok := cutGobUint(data)
	if !ok || length != uint64(len(data)) || length < 3 || data[0] != gobTypes[t.scalar] || data[1] != 0 {
		return false
	}
	number, rest, ok := cutGobUint(data[2:])
	switch {
	case !ok:
		return false
	case t.scalar == reflect.String && number == uint64(len(rest)):
		*(*string)(p) = string(rest)
		return true
	case t.scalar == reflect.String || len(rest) > 0:
		return false
	case t.scalar == reflect.Int:
		return t.storeInt(p, int64(number>>1)^-int64(number&1))
	case t.scalar == reflect.Uint:
		return t.storeUint(p, number)
	case t.scalar == reflect.Bool:
		*(*bool)(p) = number != 0
		return true
	}
	f := math.Float64frombits(bits.ReverseBytes64(number))
	t.storeFloat(p, f)
	return t.loadFloat(p) == f
}

func decodeGob[T any](data []byte) (value T, err error) {
	reader := bytes.NewReader(data)
	if err := gob.NewDecoder(reader).Decode(&value); err != nil {
		return value, fmt.Errorf("fp: cannot decode a value of type %v: %w", reflect.TypeFor[T](), err)
	}
	if reader.Len() > 0 {
		return value, errTrailing
	}
	return value, nil
}

var errTrailing = errors.New("fp: more bytes follow the encoded value")

// checkTag makes sure that data starts with the tag of one of that many arms.
func checkTag(data []byte, arms byte, name string) error {
	if len(data) > 0 && data[0] < arms {
		return nil
	}
	return badTag(len(data) == 0, arms, name)
}

func badTag(empty bool, arms byte, name string) error {
	if empty {
		return fmt.Errorf("fp: there are no bytes to decode an %s from", name)
	}
	return fmt.Errorf("fp: these bytes are not an %s, whose first is a tag from 0 to %d", name, arms-1)
}
