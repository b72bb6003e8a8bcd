package codec

// sizeOf returns the size of a value's encoding, or false if encoding it will
// fail. The plan must not be opaque.
func (f Format) sizeOf(p *plan, base ref, depth int) (int, bool) {
	total := p.fixedSize
	for _, o := range p.varying {
		at := base.add(o.offset)
		elem, n := o.elem, 1 // what remains to be measured at at
		switch o.kind {
		case opString:
			length := len(*as[string](at))
			if length > f.maxLen() {
				return 0, false
			}
			total += f.stringLenSize(length) + length
			continue
		case opSlice:
			s := as[sliceHeader](at)
			if at, n = s.data, s.len; o.count == nil && n <= f.maxLen() {
				total += f.lenSize(n)
			} else if o.count == nil || o.count.load(base) != uint64(n) {
				return 0, false
			}
		case opArray:
			n = o.size
		case opPointer:
			if total += o.size; o.size > 0 && as[ref](at).isNil() {
				continue
			}
			at = o.target(at)
		case opOptional:
			if total += o.size; at.value(o.typ).IsZero() {
				continue
			}
		default:
			v, _ := o.union.held(at)
			if v == nil {
				return 0, false
			}
			total, elem, at = total+o.size, v.plan, at.add(v.offset)
		}
		if len(elem.varying) == 0 {
			total += n * elem.fixedSize
			continue
		}
		below := depth
		if o.kind == opSlice || o.kind == opPointer {
			if below++; below > maxEncodeDepth && n > 0 {
				return 0, false
			}
		}
		for i := range n {
			size, ok := f.sizeOf(elem, at.add(i*elem.size), below)
			if !ok {
				return 0, false
			}
			total += size
		}
	}
	return total, true
}
