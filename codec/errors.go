package codec

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// The kinds of failure, for errors.Is. Input that ends too soon, or holds a
// length that the rest cannot fill, gives io.ErrUnexpectedEOF. A fixed buffer
// that is too small gives io.ErrShortBuffer.
var (
	// ErrInvalid means bytes that no encoder of the format writes, or a value
	// that no decoder of it would read.
	ErrInvalid = errors.New("invalid encoding")
	// ErrRange means a length that is negative or too large for the format, or a
	// negative offset.
	ErrRange = errors.New("length out of range")
	// ErrLimit means that a bound was passed: see [Option].
	ErrLimit = errors.New("limit exceeded")
	// ErrUnsupported means a Go type or a struct tag that cannot be used.
	ErrUnsupported = errors.New("unsupported type")
)

var (
	errFormat     = errors.New("unknown format: use Borsh, Bincode, Bin or CompactU16")
	errCompactU16 = fmt.Errorf("%w: a compact-u16 above 65535 or not in its shortest form", ErrInvalid)
	errUTF8       = fmt.Errorf("%w: a string that is not UTF-8", ErrInvalid)
	errVarint     = fmt.Errorf("%w: a varint of more than 64 bits", ErrInvalid)
	errSeek       = fmt.Errorf("%w: a seek to a negative offset", ErrRange)
	errNaN        = fmt.Errorf("%w: Borsh has no NaN", ErrInvalid)
)

func badBool(b byte) error { return fmt.Errorf("%w: a bool is 0 or 1, not %d", ErrInvalid, b) }

// Error is a failure to encode or decode, with its place.
type Error struct {
	Format Format // zero for plain data and cursors
	Offset int    // where in the bytes the faulty value starts; -1 if the fault is in a type
	Path   string // the field, such as Order.Items[2].Name; empty for a primitive
	Err    error  // the cause
}

// Error returns the format, the offset, the path and the cause.
func (e *Error) Error() string {
	text := "codec:"
	if e.Format != 0 {
		text += " " + e.Format.String()
	}
	if e.Offset >= 0 {
		text += " at byte " + strconv.Itoa(e.Offset)
	}
	if e.Path != "" {
		text += " in " + e.Path
	}
	return strings.TrimSuffix(text, ":") + ": " + e.Err.Error()
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// placed gives err its place. The path is filled in as the failed calls return,
// so that success pays nothing for it.
func placed(format Format, offset int, err error) *Error {
	if inType, ok := err.(*typeError); ok { //nolint:errorlint // only one straight from the compiler
		return &Error{Format: format, Offset: -1, Path: inType.path, Err: inType.err}
	}
	return &Error{Format: format, Offset: offset, Err: err}
}

// under puts step before the path of the [*Error] that a coder has just failed with.
func under(failure error, step string) {
	const longest, cut = 200, "…"
	e := failure.(*Error) //nolint:errorlint // made by placed
	switch {
	case step == "" || strings.HasPrefix(e.Path, cut):
	case len(e.Path) > longest:
		e.Path = cut + e.Path
	case e.Path == "" || e.Path[0] == '.' || e.Path[0] == '[':
		e.Path = step + e.Path
	default: // a type's name, from a Decode or Encode inside a type's own method
		e.Path = step + "." + e.Path
	}
}

func index(i int) string { return "[" + strconv.Itoa(i) + "]" }

// rootName starts a path. A type with no name of its own adds nothing to it.
func rootName(t reflect.Type) string {
	if t.PkgPath() == "" {
		return ""
	}
	name, _, _ := strings.Cut(t.Name(), "[")
	return name
}

// locate finds the number, bool or byte array that holds byte i of a value of
// type t, and returns its path and the position of i within it.
func locate(t reflect.Type, i int) (path string, inside int) {
	switch {
	case t == uint128Type || t == int128Type:
	case t.Kind() == reflect.Array && t.Elem().Kind() != reflect.Uint8:
		size := int(t.Elem().Size())
		path, inside = locate(t.Elem(), i%size)
		return index(i/size) + path, inside
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			if at := i - int(field.Offset); at >= 0 && at < int(field.Type.Size()) {
				path, inside = locate(field.Type, at)
				return "." + field.Name + path, inside
			}
		}
	}
	return "", i
}

// typeError is a fault in a Go type.
type typeError struct {
	path string
	err  error
}

func (e *typeError) Error() string { return e.err.Error() }

func unsupported(format string, args ...any) *typeError {
	return &typeError{err: fmt.Errorf("%w: %s", ErrUnsupported, fmt.Sprintf(format, args...))}
}

// under puts step before the path, if there is an error.
func (e *typeError) under(step string) *typeError {
	if e != nil {
		e.path = step + e.path
	}
	return e
}
