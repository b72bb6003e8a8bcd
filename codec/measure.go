package codec

import "slices"

// measureAll works out the sizes of the plans, once all have their ops.
func (c *compiler) measureAll() *typeError {
	finished := map[*plan]bool{}
	for _, p := range c.made {
		if err := c.measure(p, finished); err != nil {
			return err
		}
	}
	// A root that reaches a plan is opaque if that plan is, and only roots are asked.
	c.made[0].opaque = slices.ContainsFunc(c.made, func(p *plan) bool { return p.opaque })
	for _, p := range c.made {
		for i := range p.ops {
			if err := c.checkElements(&p.ops[i]); err != nil {
				return err.under(p.ops[i].path)
			}
		}
	}
	return nil
}

// measure follows only what every value has, so meeting an unfinished plan means
// that no value of the type could end.
func (c *compiler) measure(p *plan, finished map[*plan]bool) *typeError {
	if done, seen := finished[p]; done {
		return nil
	} else if seen {
		return unsupported(`%v always contains itself; if the data has an Option there, tag the pointer bin:"optional"`, p.typ)
	}
	finished[p] = false
	required := 0 // the index of the first op after the latest extension
	for i := range p.ops {
		o := &p.ops[i]
		if o.kind == opExtension {
			required = max(required, i+1+o.size)
			continue
		}
		if o.kind == opArray || o.kind == opPointer && o.size == 0 {
			if err := c.measure(o.elem, finished); err != nil {
				return err.under(o.path)
			}
		}
		if o.kind == opSPLOption {
			if err := c.measureSPLOption(o, finished); err != nil {
				return err.under(o.path)
			}
		}
		least, fixed := c.leastSize(o)
		if i >= required {
			p.minSize += least
		}
		if fixed >= 0 {
			p.fixedSize += fixed
		} else {
			p.varying = append(p.varying, o)
		}
		p.opaque = p.opaque || o.kind == opSelf || o.kind == opMap || o.kind == opResult || o.kind == opInterface
	}
	finished[p] = true
	return nil
}

// leastSize returns the fewest bytes that o reads, and the bytes that it writes
// for every value, or -1.
func (c *compiler) leastSize(o *op) (least, fixed int) {
	repeat := 1
	switch {
	case o.isBlock() || o.kind == opConstant || o.kind == opSPLOption:
		return o.size, o.size
	case o.kind == opString:
		return c.format.stringLenSize(0), -1
	case o.kind == opMap || o.kind == opSlice && o.count == nil:
		return c.format.lenSize(0), -1
	case o.kind == opArray:
		repeat = o.size
	case o.kind != opPointer || o.size > 0:
		return o.size, -1 // a tag, or nothing that is known
	}
	if len(o.elem.varying) > 0 {
		return repeat * o.elem.minSize, -1
	}
	return repeat * o.elem.minSize, repeat * o.elem.fixedSize
}

func (c *compiler) checkElements(o *op) *typeError {
	empty := o.kind == opSlice && o.elem.isEmpty() || o.kind == opMap && o.key.isEmpty()
	if empty && c.format == Borsh {
		return unsupported("Borsh forbids %v, whose elements take no bytes", o.typ)
	}
	return nil
}
