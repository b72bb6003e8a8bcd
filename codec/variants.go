package codec

import (
	"fmt"
	"maps"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
)

// RegisterVariant makes the named interface Enum an enum, and Variant, which
// implements it and may be a pointer, the variant with that tag. A value of type
// Enum is then its tag followed by the variant. The tag's type says how it is
// written, in every format, and is the same for all variants of one enum:
//
//	codec.RegisterVariant[Instruction, Transfer](uint8(3))
//
// Variants may be added at any time, also while other goroutines use the enum. It
// fails if the tag or the variant is taken, unless by this same pair.
//
// Decoding makes a new variant each time. Give [Encoder.Encode] a pointer to the
// interface, since otherwise it sees only the variant and writes no tag.
func RegisterVariant[Enum, Variant any, Tag uint8 | uint32 | ShortU16 | Discriminator](tag Tag) error {
	v := &openVariant{typ: reflect.TypeFor[Variant]()}
	v.boxes.New = func() any { return new(Variant) }
	if hash, ok := any(tag).(Discriminator); ok {
		v.tag = hash.tag()
	} else {
		v.tag = reflect.ValueOf(tag).Uint()
	}
	if err := registerVariant(reflect.TypeFor[Enum](), reflect.TypeFor[Tag](), v); err != nil {
		return placed(0, -1, err)
	}
	return nil
}

// An openEnum is an interface whose variants are registered.
type openEnum struct {
	tagType  reflect.Type
	variants atomic.Pointer[openVariants] // replaced whole, so that coders take no lock
}

type openVariants struct {
	byTag  map[uint64]*openVariant
	byType map[reflect.Type]*openVariant
}

type openVariant struct {
	tag uint64
	typ reflect.Type
	// What an interface holds has no address, so a plan works on a copy in one of these.
	boxes sync.Pool
}

var shortU16Type = reflect.TypeFor[ShortU16]()

func registerVariant(t, tagType reflect.Type, v *openVariant) *typeError {
	cache.Lock()
	defer cache.Unlock()
	enum := registry.enums[t]
	switch {
	case t.Kind() != reflect.Interface || t.PkgPath() == "":
		return unsupported("variants belong to an interface that you declare, and %v is not one", t)
	case v.typ.Kind() == reflect.Interface || !v.typ.Implements(t):
		return unsupported("a variant is a concrete type that implements %v, and %v is not one", t, v.typ)
	case tagType == discriminatorType && beginsWith(v.typ, v.tag):
		return unsupported("%v has this discriminator as a field too, so it would be written twice; remove that field", v.typ)
	case registry.funcs[t] != nil:
		return unsupported("%v has its layout from codec.Register", t)
	case enum == nil:
		enum = &openEnum{tagType: tagType}
		enum.variants.Store(&openVariants{map[uint64]*openVariant{}, map[reflect.Type]*openVariant{}})
		registry.enums[t] = enum
		forgetPlans()
	case enum.tagType != tagType:
		return unsupported("the tags of %v are of type %v, not %v", t, enum.tagType, tagType)
	}
	return enum.add(v)
}

// beginsWith reports whether a struct, or the one that a pointer leads to, has a discriminator as its first field.
func beginsWith(t reflect.Type, tag uint64) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || t.NumField() == 0 {
		return false
	}
	spelt, found := strings.CutPrefix(t.Field(0).Tag.Get("bin"), "discriminator=")
	namespace, name, _ := strings.Cut(spelt, ":")
	return found && NewDiscriminator(namespace, name).tag() == tag
}

func (enum *openEnum) add(v *openVariant) *typeError {
	old := enum.variants.Load()
	for _, taken := range []*openVariant{old.byTag[v.tag], old.byType[v.typ]} {
		if taken != nil && (taken.tag != v.tag || taken.typ != v.typ) {
			return unsupported("%v cannot have %s, since %v has %s", v.typ, enum.describe(v.tag), taken.typ, enum.describe(taken.tag))
		}
	}
	next := &openVariants{maps.Clone(old.byTag), maps.Clone(old.byType)}
	next.byTag[v.tag], next.byType[v.typ] = v, v
	enum.variants.Store(next)
	return nil
}

func (enum *openEnum) describe(tag uint64) string {
	if enum.tagType == discriminatorType {
		return "the discriminator " + discriminatorOf(tag).String()
	}
	return fmt.Sprint("the tag ", tag)
}

func (enum *openEnum) leastTagSize() int {
	if enum.tagType == shortU16Type {
		return 1
	}
	return int(enum.tagType.Size())
}

// release takes back a box, which must keep nothing of its value.
func (v *openVariant) release(box any) {
	reflect.ValueOf(box).Elem().SetZero()
	v.boxes.Put(box)
}

func (v *openVariant) path() string { return ".(" + v.typ.String() + ")" }

func (e *Encoder) openEnum(o *op, at ref) {
	held := at.value(o.typ).Elem()
	if !held.IsValid() {
		e.fail(fmt.Errorf("%w: a nil %v has no variant", ErrInvalid, o.typ))
		return
	}
	v := o.enum.variants.Load().byType[held.Type()]
	if v == nil {
		e.fail(fmt.Errorf("%w: %v is not a registered variant of %v", ErrUnsupported, held.Type(), o.typ))
		return
	}
	if !e.descend() {
		return
	}
	if o.enum.tagType == shortU16Type {
		e.WriteCompactU16(uint16(v.tag))
	} else {
		e.writeTag(v.tag, o.size)
	}
	box := v.boxes.Get()
	reflect.ValueOf(box).Elem().Set(held)
	if p, payload, err := planAndRef(e.format, box); err != nil {
		e.fail(err)
	} else if e.run(p, payload); e.err != nil {
		under(e.err, v.path())
	}
	v.release(box)
	e.depth--
}

func (d *Decoder) openEnum(o *op, at ref) {
	start := d.offset
	var tag uint64
	if o.enum.tagType == shortU16Type {
		tag = uint64(d.ReadCompactU16())
	} else {
		tag = d.readTag(o.size)
	}
	v := o.enum.variants.Load().byTag[tag]
	if v == nil {
		d.failAt(start, fmt.Errorf("%w: no variant of %v has %s", ErrInvalid, o.typ, o.enum.describe(tag)))
	}
	if d.err != nil || !d.spend(start, 1, int(v.typ.Size())) || !d.descend() {
		return
	}
	box := v.boxes.Get()
	if p, payload, err := planAndRef(d.format, box); err != nil {
		d.Fail(err)
	} else if d.run(p, payload); d.err != nil {
		under(d.err, v.path())
	} else {
		at.value(o.typ).Set(reflect.ValueOf(box).Elem())
	}
	v.release(box)
	d.depth--
}
