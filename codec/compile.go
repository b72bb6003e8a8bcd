package codec

import (
	"reflect"
	"slices"

	"github.com/millrace/millrace/fp"
)

// compiler makes the plans of one type and of all that it refers to.
type compiler struct {
	format Format
	plans  map[planKey]*plan // unfinished ones too, which is how a type refers to itself
	made   []*plan
	met    []reflect.Type // those too that were flattened into a plan
}

type planKey struct {
	typ reflect.Type
	modifiers
}

// modifiers are the words of a field's tag that change how its value is encoded.
type modifiers struct {
	big       bool
	optionTag int  // its size, or 0
	spl       bool // None takes as many bytes as Some
}

func (f Format) compile(t reflect.Type) (*plan, *typeError) {
	c := &compiler{format: f, plans: map[planKey]*plan{}}
	root, err := c.plan(t, modifiers{})
	if err != nil {
		return nil, err
	}
	if err := c.measureAll(); err != nil {
		return nil, err
	}
	for _, met := range c.met {
		registry.inUse[met] = true
	}
	return root, nil
}

func (c *compiler) plan(t reflect.Type, m modifiers) (*plan, *typeError) {
	if p := c.plans[planKey{t, m}]; p != nil {
		return p, nil
	}
	p := layoutOf(t)
	c.plans[planKey{t, m}] = p
	c.made = append(c.made, p)
	b := builder{compiler: c}
	if err := b.value(op{typ: t}, m); err != nil {
		return nil, err
	}
	p.ops = b.ops
	p.flat = len(p.ops) == 1 && p.ops[0].isBlock() && !p.ops[0].reversed && p.ops[0].size == p.size
	return p, nil
}

// layoutOf returns a plan with no ops yet.
func layoutOf(t reflect.Type) *plan {
	return &plan{typ: t, size: int(t.Size()), align: t.Align(), scalar: isScalar(t)}
}

// builder collects the ops of one plan. Its methods take an op that has the
// type, offset and path of a value, and fill in the rest.
type builder struct {
	*compiler
	ops    []op
	sealed int // how many ops a later block must not be merged into
}

func (b *builder) value(o op, m modifiers) (err *typeError) {
	t := o.typ
	b.met = append(b.met, t)
	if m.optionTag == splTagSize && !m.spl {
		b.made[0].mayMisreadSPL = true
	}
	switch {
	case m.spl:
		return b.splOption(o, m)
	case m.optionTag > 0 && fpName(t) != "Option" || t.Kind() == reflect.Pointer:
		o.kind, o.size, m.optionTag = opOptional, m.optionTag, 0
		if t.Kind() == reflect.Pointer {
			o.kind, t = opPointer, t.Elem()
		}
		o.elem, err = b.plan(t, m)
	case fpName(t) == "Option":
		return b.option(o, m)
	case encodesItself(t) && !m.big:
		o.kind, o.funcs = opSelf, registry.funcs[t]
	case hasForeignMethod(t) && !m.big:
		return unsupported("%v encodes itself for github.com/gagliardetto/binary; "+
			"give it MarshalCodec and UnmarshalCodec for the same bytes, or pass such functions to codec.Register", t)
	case isNumber(t) && !encodesItself(t) && !hasForeignMethod(t):
		b.number(o, m.big)
		return nil
	case m.big:
		return unsupported("the tag big is for numbers that do not encode themselves, not for %v", t)
	default:
		return b.composite(o)
	}
	b.ops = append(b.ops, o)
	return err
}

func (b *builder) composite(o op) (err *typeError) {
	switch t := o.typ; t.Kind() {
	case reflect.Bool:
		b.block(opBools, o.offset, 1)
		return nil
	case reflect.String:
		o.kind = opString
	case reflect.Slice:
		o.kind = opSlice
		o.elem, err = b.plan(t.Elem(), modifiers{})
		err = err.under("[]")
	case reflect.Array:
		return b.array(o)
	case reflect.Map:
		return b.mapping(o)
	case reflect.Struct:
		return b.structure(o)
	case reflect.Int, reflect.Uint, reflect.Uintptr:
		return unsupported("%v has no fixed width; use the type of the width that the data has, which is 64 bits for Rust's isize and usize", t)
	case reflect.Interface:
		if o.enum = registry.enums[t]; o.enum == nil {
			return unsupported("the bytes do not say which type is in %v; "+
				"if a tag comes first, use a named interface and codec.RegisterVariant, and otherwise the one type that the data holds", t)
		}
		o.kind, o.size = opInterface, o.enum.leastTagSize()
	default:
		return unsupported(`%v has no encoding; if the data has no bytes for the field, tag it bin:"-"`, t)
	}
	b.ops = append(b.ops, o)
	return err
}

// block adds a run of bytes, to the block before it if they are neighbours.
func (b *builder) block(kind opKind, offset, size int) {
	if len(b.ops) > b.sealed {
		if last := &b.ops[len(b.ops)-1]; last.kind == kind && !last.reversed && last.offset+last.size == offset {
			last.size += size
			return
		}
	}
	b.ops = append(b.ops, op{kind: kind, offset: offset, size: size})
}

func (b *builder) number(o op, big bool) {
	if o.typ.Kind() == reflect.Struct { // 128 bits: Lo, then Hi
		first, second := o.offset, o.offset+8
		if big {
			first, second = second, first
		}
		b.word(opCopy, first, 8, big)
		b.word(opCopy, second, 8, big)
		return
	}
	kind := opCopy
	if b.format == Borsh {
		big = false // as in github.com/gagliardetto/binary, whose users' data must stay readable
		switch o.typ.Kind() {
		case reflect.Float32:
			kind = opFloat32s
		case reflect.Float64:
			kind = opFloat64s
		}
	}
	b.word(kind, o.offset, int(o.typ.Size()), big)
}

func (b *builder) word(kind opKind, offset, size int, big bool) {
	if size > 1 && big != bigEndianHost {
		b.ops = append(b.ops, op{kind: kind, reversed: true, offset: offset, size: size})
	} else {
		b.block(kind, offset, size)
	}
}

func (b *builder) array(o op) (err *typeError) {
	if o.elem, err = b.plan(o.typ.Elem(), modifiers{}); err != nil {
		return err.under("[]")
	}
	switch o.kind, o.size = opArray, o.typ.Len(); {
	case o.size == 0:
	case o.elem.flat:
		b.block(o.elem.ops[0].kind, o.offset, o.size*o.elem.size)
	default:
		b.ops = append(b.ops, o)
	}
	return nil
}

func (b *builder) mapping(o op) (err *typeError) {
	if o.key, err = b.plan(o.typ.Key(), modifiers{}); err != nil {
		return err.under("[key]")
	}
	if o.order, err = orderOf(o.typ.Key(), false); err != nil {
		return err.under("[key]")
	}
	o.kind = opMap
	o.elem, err = b.plan(o.typ.Elem(), modifiers{})
	b.ops = append(b.ops, o)
	return err.under("[]")
}

func isInteger(t reflect.Type) bool {
	k := t.Kind()
	return k >= reflect.Int8 && k <= reflect.Int64 || k >= reflect.Uint8 && k <= reflect.Uint64
}

func isFloat(t reflect.Type) bool { return t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64 }

func isNumber(t reflect.Type) bool {
	return isInteger(t) || isFloat(t) || t == uint128Type || t == int128Type
}

// isScalar reports whether t holds no pointer.
func isScalar(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return isScalar(t.Elem())
	case reflect.Struct:
		return !slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return !isScalar(f.Type) })
	}
	return t.Kind() <= reflect.Complex128
}

// fpName returns the name of one of package fp's generic types, or "".
func fpName(t reflect.Type) string {
	if t.PkgPath() != reflect.TypeFor[fp.Option[bool]]().PkgPath() {
		return ""
	}
	return rootName(t)
}
