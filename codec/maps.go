package codec

import (
	"cmp"
	"reflect"
	"slices"
)

// mapHeaderSize is about what a map with no entries takes.
const mapHeaderSize = 64

// An entry's place in a path is its position on the wire: its key may be the
// very thing that could not be read.
func entryPath(i int, inKey bool) string {
	if inKey {
		return "[key " + index(i)[1:]
	}
	return "[value " + index(i)[1:]
}

func (e *Encoder) mapping(o *op, at ref) {
	m := at.value(o.typ)
	n := m.Len()
	if e.WriteLen(n); n == 0 || e.err != nil || !e.descend() {
		return
	}
	keys := reflect.MakeSlice(reflect.SliceOf(o.key.typ), n, n)
	values := reflect.MakeSlice(reflect.SliceOf(o.elem.typ), n, n)
	order := make([]int, n)
	for i, entries := 0, m.MapRange(); entries.Next(); i++ {
		keys.Index(i).SetIterKey(entries)
		values.Index(i).SetIterValue(entries)
		order[i] = i
	}
	firstKey, firstValue, start := refOf(keys), refOf(values), len(e.buf)
	slices.SortFunc(order, func(i, j int) int { return o.order(firstKey.add(i*o.key.size), firstKey.add(j*o.key.size)) })
	for position, i := range order {
		e.run(o.key, firstKey.add(i*o.key.size))
		inKey := e.err != nil
		if !inKey {
			e.run(o.elem, firstValue.add(i*o.elem.size))
		}
		if e.err != nil {
			under(e.err, entryPath(position, inKey))
			break
		}
	}
	e.checkFilled(start, n*min(o.entrySize(), 1))
	e.depth--
}

func (o *op) entrySize() int {
	return cmp.Or(o.key.minSize+o.elem.minSize, max(o.key.elemSize(), o.elem.elemSize()))
}

// mapping accepts keys in any order, and a repeated key's last value, as Rust does.
func (d *Decoder) mapping(o *op, at ref) {
	const smallest, slack = 8, 2 // a map has room for 8 entries, or up to twice those it holds
	start, m := d.offset, at.value(o.typ)
	n := d.checkLen(start, d.readLen(), o.entrySize())
	m.Clear()
	if n == 0 || !d.within(maxMapLen, start, int64(n)) || !d.spend(start, 1, mapHeaderSize) ||
		!d.spend(start, max(n, smallest/slack)+1, slack*(o.key.size+o.elem.size+1)) || !d.descend() {
		return
	}
	if m.IsNil() {
		m.Set(reflect.MakeMapWithSize(o.typ, n))
	}
	key, value := reflect.New(o.key.typ), reflect.New(o.elem.typ)
	for i := range n {
		d.run(o.key, refOf(key))
		inKey := d.err != nil
		if !inKey {
			d.run(o.elem, refOf(value))
		}
		if d.err != nil {
			under(d.err, entryPath(i, inKey))
			break
		}
		m.SetMapIndex(key.Elem(), value.Elem())
		key.Elem().SetZero()
		value.Elem().SetZero()
	}
	d.depth--
}
