package codec

import (
	"fmt"
	"reflect"
	"unicode/utf8"
)

// maxEncodeDepth ends a value that refers to itself before the stack does.
const maxEncodeDepth = 10_000

var errTooDeep = fmt.Errorf("%w: more than %d levels of nesting; does the value contain itself?", ErrLimit, maxEncodeDepth)

func (e *Encoder) root(p *plan, at ref) {
	if e.run(p, at); e.err != nil && e.depth == 0 {
		under(e.err, rootName(p.typ))
	}
}

// run writes one value. It is a switch rather than a chain of closures, so that
// the encoder can stay on the stack. The encoder must not have failed.
func (e *Encoder) run(p *plan, base ref) {
	for i := range p.ops {
		o := &p.ops[i]
		at := base.add(o.offset)
		if o.kind == opCopy && !o.reversed {
			e.buf = append(e.buf, at.bytes(o.size)...)
			continue
		}
		switch o.kind {
		case opString:
			e.text(*as[string](at))
		case opSlice:
			e.slice(o, base, as[sliceHeader](at))
		case opArray:
			e.each(o.elem, at, o.size)
		case opMap:
			e.mapping(o, at)
		case opPointer:
			if e.present(o, o.size == 0 || !as[ref](at).isNil()) && e.descend() {
				e.run(o.elem, o.target(at))
				e.depth--
			}
		case opOptional:
			if e.present(o, !at.value(o.typ).IsZero()) {
				e.run(o.elem, at)
			}
		case opUnion:
			e.union(o, at)
		case opResult:
			e.result(o, at)
		case opConstant:
			e.WriteUint64(o.constant)
		case opExtension:
		case opSelf:
			e.self(o, at)
		case opSPLOption:
			e.splOption(o, at)
		case opInterface:
			e.openEnum(o, at)
		default:
			e.block(o, at.bytes(o.size), site{p, o.offset})
		}
		if e.err != nil {
			under(e.err, o.path)
			return
		}
	}
}

// descend enters a level of nesting, which the caller leaves if it returns true.
func (e *Encoder) descend() bool {
	if e.depth >= maxEncodeDepth {
		e.fail(errTooDeep)
		return false
	}
	e.depth++
	return true
}

// target returns what a pointer points to, or a zero value for nil.
func (o *op) target(at ref) ref {
	if to := *as[ref](at); !to.isNil() {
		return to
	}
	return refOf(reflect.New(o.elem.typ))
}

func (e *Encoder) present(o *op, some bool) bool {
	if some {
		e.writeTag(1, o.size)
	} else {
		e.writeTag(0, o.size)
	}
	return some
}

func (e *Encoder) text(s string) {
	if e.format.wantsUTF8() && !utf8.ValidString(s) {
		e.fail(errUTF8)
	}
	e.WriteString(s)
}

func (e *Encoder) slice(o *op, base ref, s *sliceHeader) {
	if o.count == nil {
		e.WriteLen(s.len)
	} else if o.count.load(base) != uint64(s.len) {
		e.fail(fmt.Errorf("%w: the slice has %d elements; set %s to that", ErrRange, s.len, o.count.name))
	}
	switch elem := o.elem; {
	case e.err != nil || s.len == 0:
	case elem.flat && elem.ops[0].kind == opCopy:
		e.buf = append(e.buf, s.data.bytes(s.len*elem.size)...)
	case elem.flat:
		e.block(&elem.ops[0], s.data.bytes(s.len*elem.size), site{elem, -1})
	case !elem.isEmpty() && e.descend():
		start := len(e.buf)
		e.each(elem, s.data, s.len)
		e.checkFilled(start, s.len)
		e.depth--
	}
}

// checkFilled refuses what no decoder would accept: see plan.elemSize.
func (e *Encoder) checkFilled(start, elements int) {
	if len(e.buf)-start < elements {
		e.failAt(start, fmt.Errorf("%w: each element of a collection must write at least one byte", ErrInvalid))
	}
}

func (e *Encoder) each(p *plan, first ref, n int) {
	for i := range n {
		if e.run(p, first.add(i*p.size)); e.err != nil {
			under(e.err, index(i))
			return
		}
	}
}

func (e *Encoder) union(o *op, at ref) {
	v, selected := o.union.held(at)
	if v == nil {
		e.fail(o.unknownVariant(selected))
		return
	}
	e.writeTag(v.tag, o.size)
	if e.run(v.plan, at.add(v.offset)); e.err != nil {
		under(e.err, v.path)
	}
}

func (e *Encoder) result(o *op, at ref) {
	if err := *as[error](at.add(o.errAt)); err != nil {
		e.writeTag(1-e.format.okTag(), o.size)
		e.text(err.Error())
		return
	}
	e.writeTag(e.format.okTag(), o.size)
	e.run(o.elem, at)
}
