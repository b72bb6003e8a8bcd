package codec

import (
	"fmt"
	"io"
	"sync"
)

// Marshal returns the encoding of *v. The package's comment lists the types and
// tags. Every error of this function and its kin is an [*Error].
//
// As with encoding/json, *v escapes to the heap: in a loop, declare it outside.
func Marshal[T any](format Format, v *T) ([]byte, error) { return marshal(format, v) }

// Append appends the encoding of *v to dst, and allocates only if dst has to grow
// or *v holds a map. With an error it returns dst at its old length.
func Append[T any](format Format, dst []byte, v *T) ([]byte, error) { return appendTo(format, dst, v) }

// MarshalInto writes the encoding of *v at the start of buf, and returns its
// length. If buf is too short the error is an io.ErrShortBuffer that gives the
// length needed. After an error buf may have been written to, but never past its end.
func MarshalInto[T any](format Format, buf []byte, v *T) (int, error) {
	return marshalInto(format, buf, v)
}

// Size returns the length of the encoding of *v, in constant time if all values
// of T have the same. It does not look inside strings and floats, so Marshal may
// yet refuse them. A type with a map, a Result, a [Marshaler] or anything
// registered in it is measured by encoding it.
func Size[T any](format Format, v *T) (int, error) { return size(format, v) }

// Unmarshal decodes data, which must hold one value and no more, into *v.
//
// Nothing of the old value remains but its skipped and unexported fields. Its
// slices, maps and pointers' targets are overwritten rather than replaced, so
// decoding into a used value seldom allocates; start from a zero value if the
// old one is still in use. *v never shares memory with data. After an error it
// is partly decoded.
func Unmarshal[T any](format Format, data []byte, v *T, opts ...Option) error {
	return unmarshal(format, data, v, opts)
}

func unmarshal(format Format, data []byte, v any, opts []Option) error {
	p, at, err := planAndRef(format, v)
	if err != nil {
		return placed(format, -1, err)
	}
	d := NewDecoder(format, data, opts...)
	if d.root(p, at); d.Remaining() > 0 && d.options[allowTrailing] == 0 {
		d.Fail(p.endsEarly(len(data)))
	}
	return d.err
}

// endsEarly does not offer AllowTrailing. Bytes left over are often the only sign
// of a wrong layout, and that option would turn it into wrong fields.
func (p *plan) endsEarly(length int) error {
	cure := "check the format and each field against the layout of the data"
	if p.mayMisreadSPL {
		cure += `; in an SPL token account or mint None keeps its payload's bytes, so there an option needs bin:"spl_coption"`
	}
	return fmt.Errorf("%w: the value ends here and the data at byte %d; %s", ErrInvalid, length, cure)
}

func appendTo(format Format, dst []byte, v any) ([]byte, error) {
	p, at, err := planAndRef(format, v)
	if err != nil {
		return dst, placed(format, -1, err)
	}
	return p.append(format, dst, at)
}

func (p *plan) append(format Format, dst []byte, at ref) ([]byte, error) {
	var e Encoder
	e.buf, e.format, e.flushed = dst, format, -len(dst) // so that offsets count from the value
	if e.root(p, at); e.err != nil {
		return dst, e.err
	}
	return e.buf, nil
}

func marshalInto(format Format, buf []byte, v any) (int, error) {
	out, err := appendTo(format, buf[:0:len(buf)], v)
	if err == nil && len(out) > len(buf) {
		return 0, placed(format, len(buf), needs(len(out)))
	}
	return len(out), err
}

// needs is the length that a fixed buffer should have had.
type needs uint64

func (n needs) Error() string {
	if n >= pastBadSeek {
		return errSeek.Error()
	}
	return fmt.Sprintf("%v: %d bytes are needed", n.Unwrap(), uint64(n))
}

func (n needs) Unwrap() error {
	if n >= pastBadSeek {
		return errSeek
	}
	return io.ErrShortBuffer
}

func marshal(format Format, v any) (out []byte, err error) {
	p, at, err := planAndRef(format, v)
	if err != nil {
		return nil, placed(format, -1, err)
	}
	if n, ok := p.quickSize(format, at); ok {
		if out, err = p.append(format, make([]byte, 0, n), at); err != nil {
			return nil, err
		}
		return out, nil
	}
	err = p.rehearse(format, at, func(encoded []byte) { out = append([]byte{}, encoded...) })
	return out, err
}

func size(format Format, v any) (int, error) {
	p, at, err := planAndRef(format, v)
	if err != nil {
		return 0, placed(format, -1, err)
	}
	n, ok := p.quickSize(format, at)
	if !ok {
		err = p.rehearse(format, at, func(encoded []byte) { n = len(encoded) })
	}
	return n, err
}

func (p *plan) quickSize(format Format, at ref) (int, bool) {
	if len(p.varying) == 0 || p.opaque {
		return p.fixedSize, !p.opaque
	}
	return format.sizeOf(p, at, 0)
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// rehearse encodes a value into a borrowed buffer, and shows that to use.
func (p *plan) rehearse(format Format, at ref, use func([]byte)) error {
	const largestKept = 1 << 20
	buf := scratch.Get().(*[]byte)
	defer scratch.Put(buf)
	encoded, err := p.append(format, (*buf)[:0], at)
	if err == nil {
		use(encoded)
	}
	if cap(encoded) <= largestKept {
		*buf = encoded
	}
	return err
}
