package codec

import "reflect"

// splTagSize is the size of the tag of Solana's COption.
const splTagSize = 4

// splOption makes an op around the plan of the same field tagged coption, which
// differs only in that its None ends after the tag.
func (b *builder) splOption(o op, m modifiers) (err *typeError) {
	if o.typ.Kind() != reflect.Pointer && fpName(o.typ) != "Option" {
		return unsupported("spl_coption is for a pointer or an fp.Option, since %v cannot tell None from a zero", o.typ)
	}
	root := b.made[0]
	before := root.mayMisreadSPL
	o.kind, m.spl = opSPLOption, false
	o.elem, err = b.plan(o.typ, m)
	root.mayMisreadSPL = before // this coption gets its payload
	b.ops = append(b.ops, o)
	return err
}

// measureSPLOption gives o its size, which is that of Some.
func (c *compiler) measureSPLOption(o *op, finished map[*plan]bool) *typeError {
	option := &o.elem.ops[0]
	payload := option.elem
	if option.kind == opUnion {
		payload = option.union.tagged(1).plan
	}
	if err := c.measure(payload, finished); err != nil {
		return err
	}
	if len(payload.varying) > 0 || payload.minSize != payload.fixedSize {
		return unsupported("spl_coption needs a payload whose size the type fixes, such as a number or an array, and %v is not one", payload.typ)
	}
	o.size = splTagSize + payload.fixedSize
	return nil
}

func (e *Encoder) splOption(o *op, at ref) {
	end := len(e.buf) + o.size
	e.run(o.elem, at)
	for len(e.buf) < end {
		e.WriteUint8(0)
	}
}

// splOption does not look at the payload of None: the token program clears only
// the tag, so the bytes of the last Some stay behind.
func (d *Decoder) splOption(o *op, at ref) {
	end := d.offset + o.size
	if d.run(o.elem, at); d.err == nil {
		d.BorrowRaw(end - d.offset)
	}
}
