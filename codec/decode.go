package codec

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unicode/utf8"
)

func (d *Decoder) root(p *plan, at ref) {
	if d.run(p, at); d.err != nil && d.depth == 0 {
		under(d.err, rootName(p.typ))
	}
}

// run reads one value. The decoder must not have failed.
func (d *Decoder) run(p *plan, base ref) {
	for i := 0; i < len(p.ops); i++ {
		o := &p.ops[i]
		at := base.add(o.offset)
		if rest := d.data[d.offset:]; o.kind == opCopy && !o.reversed && o.size <= len(rest) {
			d.offset += o.size
			copy(at.bytes(o.size), rest)
			continue
		}
		switch o.kind {
		case opString:
			d.text(as[string](at))
		case opSlice:
			d.slice(o, base, at)
		case opArray:
			d.each(o.elem, at, o.size)
		case opMap:
			d.mapping(o, at)
		case opPointer:
			d.pointer(o, as[ref](at))
		case opOptional:
			d.optional(o, at)
		case opUnion:
			d.union(o, at)
		case opResult:
			d.result(o, at)
		case opConstant:
			d.constant(o.constant)
		case opExtension:
			if d.Remaining() == 0 {
				o.elem.zero(at)
				i += o.size
			}
		case opSelf:
			d.self(o, at)
		case opSPLOption:
			d.splOption(o, at)
		case opInterface:
			d.openEnum(o, at)
		default:
			memory := at.bytes(o.size)
			if copy(memory, d.block(o.kind, o.size, site{p, o.offset})); o.reversed {
				slices.Reverse(memory)
			}
		}
		if d.err != nil {
			under(d.err, o.path)
			return
		}
	}
}

func (d *Decoder) text(s *string) {
	start := d.offset
	b := d.stringBytes()
	if d.format.wantsUTF8() && !utf8.Valid(b) {
		d.failAt(start, errUTF8)
	} else if d.spend(start, len(b), 1) && *s != string(b) {
		*s = string(b)
	}
}

func (d *Decoder) slice(o *op, base, at ref) {
	start, elem, s := d.offset, o.elem, as[sliceHeader](at)
	var claimed uint64
	if o.count == nil {
		claimed = d.readLen()
	} else {
		claimed = o.count.load(base)
	}
	n := d.checkLen(start, claimed, elem.elemSize())
	if n == 0 {
		s.len = 0
		return
	}
	if int64(n) > d.limit(maxSliceLen) {
		d.failLimit(maxSliceLen, start)
		return
	}
	if !d.spend(start, n, elem.size) {
		return
	}
	if elem.flat {
		wire := d.data[d.offset:][:n*elem.size] // checkLen has seen to that
		if kind := elem.ops[0].kind; kind == opCopy {
			d.offset += len(wire)
		} else if d.block(kind, len(wire), site{elem, -1}) == nil {
			return
		}
		if n > s.cap {
			*s = sliceHeader{cloneAligned(wire, elem.align), n, n}
		} else {
			s.len = n
			copy(s.data.bytes(len(wire)), wire)
		}
		return
	}
	o.resize(at, n)
	if (elem.size > 0 || !elem.isEmpty()) && d.descend() {
		d.each(elem, s.data, n)
		d.depth--
	}
}

// resize gives a slice n elements. Those past its old length start from zero,
// since they may be stale twins that share memory with the ones in use.
func (o *op) resize(at ref, n int) {
	s := as[sliceHeader](at)
	if n > s.cap {
		*s = sliceHeader{}
		at.value(o.typ).Grow(n)
	} else if o.elem.size > 0 {
		for i := s.len; i < n; i++ {
			o.elem.zero(s.data.add(i * o.elem.size))
		}
	}
	s.len = n
}

func (d *Decoder) each(p *plan, first ref, n int) {
	for i := range n {
		if d.run(p, first.add(i*p.size)); d.err != nil {
			under(d.err, index(i))
			return
		}
	}
}

// readFlag reads a tag that is 0 or 1. After a failure it returns 0.
func (d *Decoder) readFlag(size int, of string) uint64 {
	tag := d.readTag(size)
	if tag > 1 {
		d.failAt(d.offset-size, fmt.Errorf("%w: the tag of %s is 0 or 1, not %d", ErrInvalid, of, tag))
		return 0
	}
	return tag
}

func (d *Decoder) pointer(o *op, to *ref) {
	if o.size > 0 && d.readFlag(o.size, "an option") == 0 {
		*to = ref{}
		return
	}
	if !d.spend(d.offset, 1, o.elem.size) || !d.descend() {
		return
	}
	if to.isNil() {
		*to = refOf(reflect.New(o.elem.typ))
	}
	d.run(o.elem, *to)
	d.depth--
}

func (d *Decoder) optional(o *op, at ref) {
	if d.readFlag(o.size, "an option") == 0 {
		o.elem.zero(at)
		return
	}
	d.run(o.elem, at)
	switch kind := o.typ.Kind(); { // nil would be written back as None
	case kind == reflect.Slice && as[ref](at).isNil():
		as[sliceHeader](at).data = refTo(new(struct{}))
	case kind == reflect.Map && as[ref](at).isNil() && d.spend(d.offset, 1, mapHeaderSize):
		at.value(o.typ).Set(reflect.MakeMap(o.typ))
	}
}

func (d *Decoder) union(o *op, at ref) {
	tag := d.readTag(o.size)
	switch v := o.union.tagged(tag); {
	case d.err != nil:
	case v == nil:
		d.failAt(d.offset-o.size, o.unknownVariant(tag))
	default:
		o.union.choose(at, v)
		if d.run(v.plan, at.add(v.offset)); d.err != nil {
			under(d.err, v.path)
		}
	}
}

func (d *Decoder) result(o *op, at ref) {
	const errorSize = 16
	switch tag, failure := d.readFlag(o.size, "a Result"), as[error](at.add(o.errAt)); {
	case d.err != nil:
	case tag == d.format.okTag():
		*failure = nil
		d.run(o.elem, at)
	case d.spend(d.offset, 1, errorSize):
		var message string
		d.text(&message)
		o.elem.zero(at)
		*failure = errors.New(message)
	}
}

func (d *Decoder) constant(want uint64) {
	if got := d.ReadUint64(); got != want && d.err == nil {
		d.failAt(d.offset-8, fmt.Errorf("%w: the discriminator is %v, not %v: the data is of another type",
			ErrInvalid, discriminatorOf(got), discriminatorOf(want)))
	}
}
