package codec

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"reflect"
	"strings"
)

// A union is a struct with a field that selects one of the others: an enum, an
// Option or an Either. Its offsets are from the start of that struct.
type union struct {
	selector   integer
	byHash     bool // the selector is a Discriminator
	variants   []variant
	start, end int // of the variants' memory
}

type variant struct {
	tag      uint64 // on the wire
	selected uint64 // in the selector
	offset   int
	plan     *plan
	path     string
}

func (u *union) add(v variant) {
	if v.plan.size > 0 {
		if u.end == 0 {
			u.start = v.offset
		}
		u.end = v.offset + v.plan.size
	}
	u.variants = append(u.variants, v)
}

// held returns the variant that a value holds, or nil, and its selector.
func (u *union) held(at ref) (*variant, uint64) {
	var selected uint64
	if u.byHash {
		selected = as[Discriminator](at.add(u.selector.offset)).tag()
	} else {
		selected = u.selector.load(at)
	}
	if selected < uint64(len(u.variants)) && u.variants[selected].selected == selected {
		return &u.variants[selected], selected
	}
	for i := range u.variants {
		if u.variants[i].selected == selected {
			return &u.variants[i], selected
		}
	}
	return nil, selected
}

func (u *union) tagged(tag uint64) *variant {
	if tag < uint64(len(u.variants)) && u.variants[tag].tag == tag {
		return &u.variants[tag]
	}
	for i := range u.variants {
		if u.variants[i].tag == tag {
			return &u.variants[i]
		}
	}
	return nil
}

// choose sets the selector to v, and clears the other variants.
func (u *union) choose(at ref, v *variant) {
	switch selector := at.add(u.selector.offset); {
	case u.byHash:
		binary.LittleEndian.PutUint64(selector.bytes(8), v.selected)
	case u.selector.size == 1:
		*as[uint8](selector) = uint8(v.selected)
	case u.selector.size == 2:
		*as[uint16](selector) = uint16(v.selected)
	default:
		*as[uint32](selector) = uint32(v.selected)
	}
	memory, from, to := at.bytes(u.end), u.start, u.start
	if v.plan.size > 0 {
		from, to = v.offset, v.offset+v.plan.size
	}
	if allZero(memory[u.start:from]) && allZero(memory[to:]) {
		return
	}
	for i := range u.variants {
		if other := &u.variants[i]; other != v {
			other.plan.zero(at.add(other.offset))
		}
	}
}

func (o *op) unknownVariant(tag uint64) error {
	if o.union.byHash {
		return fmt.Errorf("%w: no variant of %v has the discriminator %v", ErrInvalid, o.typ, discriminatorOf(tag))
	}
	return fmt.Errorf("%w: no variant of %v has the tag %d", ErrInvalid, o.typ, tag)
}

func (b *builder) enum(o op, selector field, variants []field) *typeError {
	u := &union{selector: *selector.integer(op{}), byHash: selector.Type == discriminatorType}
	o.kind, o.union, o.size = opUnion, u, b.format.enumTagSize()
	u.selector.signed = false
	if k := selector.Type.Kind(); u.byHash {
		o.size = 8
	} else if k < reflect.Uint8 || k > reflect.Uint32 || selector.modifiers != (modifiers{}) {
		return unsupported("an enum's tag is a plain uint8, uint16, uint32 or codec.Discriminator").under("." + selector.Name)
	}
	var tag uint64
	for _, f := range variants {
		var p *plan
		err := u.nextTag(&tag, f, o.size)
		if err == nil {
			p, err = b.plan(f.Type, f.modifiers)
		}
		if err != nil {
			return err.under("." + f.Name)
		}
		u.add(variant{tag, tag, int(f.Offset), p, "." + f.Name})
		tag++
	}
	b.ops = append(b.ops, o)
	return nil
}

// nextTag replaces tag with the one that f states, if any, and checks it.
func (u *union) nextTag(tag *uint64, f field, wireSize int) *typeError {
	switch {
	case f.enum || f.extension || f.sizeOf != "":
		return unsupported("a variant cannot be tagged enum, binary_extension or sizeof=")
	case u.byHash != (f.discriminator != nil) || u.byHash && f.tag != nil:
		return unsupported("variants state discriminator= if, and only if, the enum's tag is a codec.Discriminator")
	case u.byHash:
		*tag = f.discriminator.tag()
	case f.tag != nil:
		*tag = *f.tag
	}
	if size := min(wireSize, u.selector.size); *tag>>(8*size) != 0 {
		return unsupported("the tag %d does not fit in %d bits", *tag, 8*size)
	}
	if twin := u.tagged(*tag); twin != nil {
		return unsupported("%s has the same tag", twin.path[1:])
	}
	return nil
}

// The types of package fp are reached through their unexported fields, which
// this package's tests would show to have changed.
func fpField(t reflect.Type, name string) (int, reflect.Type) {
	f, _ := t.FieldByName(name)
	return int(f.Offset), f.Type
}

func (b *builder) option(o op, m modifiers) *typeError {
	o.kind, o.size = opUnion, cmp.Or(m.optionTag, b.format.optionTagSize())
	some, _ := fpField(o.typ, "some")
	offset, t := fpField(o.typ, "value")
	p, err := b.plan(t, modifiers{big: m.big})
	if err != nil {
		return err
	}
	o.union = &union{selector: integer{offset: some, size: 1}}
	o.union.add(variant{plan: layoutOf(reflect.TypeFor[struct{}]())})
	o.union.add(variant{tag: 1, selected: 1, offset: offset, plan: p})
	b.ops = append(b.ops, o)
	return nil
}

func (b *builder) either(o op) *typeError {
	isLeft, _ := fpField(o.typ, "isLeft")
	o.kind, o.size, o.union = opUnion, b.format.enumTagSize(), &union{selector: integer{offset: isLeft, size: 1}}
	for tag, side := range []string{"Left", "Right"} {
		offset, t := fpField(o.typ, strings.ToLower(side))
		p, err := b.plan(t, modifiers{})
		if err != nil {
			return err.under("." + side)
		}
		o.union.add(variant{uint64(tag), uint64(1 - tag), offset, p, "." + side})
	}
	b.ops = append(b.ops, o)
	return nil
}

// result makes an op whose offset is that of the Ok value.
func (b *builder) result(o op) (err *typeError) {
	valueAt, t := fpField(o.typ, "value")
	errAt, _ := fpField(o.typ, "err")
	o.kind, o.size, o.offset, o.errAt = opResult, b.format.enumTagSize(), o.offset+valueAt, errAt-valueAt
	o.elem, err = b.plan(t, modifiers{})
	b.ops = append(b.ops, o)
	return err
}
