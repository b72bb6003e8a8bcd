package codec

import (
	"bytes"
	"cmp"
	"reflect"
)

// An order compares two keys by value, as Rust's derived Ord does.
type order = func(a, b ref) int

func natural[T cmp.Ordered](a, b ref) int { return cmp.Compare(*as[T](a), *as[T](b)) }

var naturalOrders = map[reflect.Kind]order{
	reflect.Bool: natural[uint8], reflect.String: natural[string],
	reflect.Int: natural[int], reflect.Uint: natural[uint],
	reflect.Int8: natural[int8], reflect.Uint8: natural[uint8],
	reflect.Int16: natural[int16], reflect.Uint16: natural[uint16],
	reflect.Int32: natural[int32], reflect.Uint32: natural[uint32],
	reflect.Int64: natural[int64], reflect.Uint64: natural[uint64],
	reflect.Float32: natural[float32], reflect.Float64: natural[float64],
}

// orderOf returns the order of a key type. Within a type that encodes itself,
// which private says, every field counts and tags do not.
func orderOf(t reflect.Type, private bool) (order, *typeError) {
	private = private || encodesItself(t)
	switch size := int(t.Size()); {
	case naturalOrders[t.Kind()] != nil:
		return naturalOrders[t.Kind()], nil
	case t.Kind() == reflect.Struct:
		return structOrder(t, private)
	case t.Kind() != reflect.Array:
		return nil, unsupported("keys are sorted by value, and %v has no order", t)
	case t.Elem().Kind() == reflect.Uint8:
		return func(a, b ref) int { return bytes.Compare(a.bytes(size), b.bytes(size)) }, nil
	}
	elem, err := orderOf(t.Elem(), private)
	size, step := int(t.Size()), int(t.Elem().Size())
	return func(a, b ref) (c int) {
		for at := 0; c == 0 && at < size; at += step {
			c = elem(a.add(at), b.add(at))
		}
		return c
	}, err
}

func structOrder(t reflect.Type, private bool) (order, *typeError) {
	type part struct {
		offset int
		order  order
	}
	var parts []part
	wide := t.ConvertibleTo(uint128Type) || t.ConvertibleTo(int128Type)
	for of := range t.Fields() {
		f, _ := parseField(Borsh, of) // the key's plan has checked the tags
		if of.Type.Size() == 0 {
			continue
		}
		if !private && fpName(t) == "" && (f.skip || !f.IsExported() || f.optionTag > 0 && fpName(f.Type) != "Option") {
			return nil, unsupported("all of a key must be encoded, and its options be fp.Option").under("." + of.Name)
		}
		compare, err := orderOf(of.Type, private)
		if err != nil {
			return nil, err.under("." + of.Name)
		}
		if fpName(t) == "Either" && of.Name == "isLeft" {
			compare = func(a, b ref) int { return natural[uint8](b, a) }
		}
		p := part{int(of.Offset), compare}
		if fpName(t) != "" && (of.Name == "some" || of.Name == "isLeft") || wide && of.Name == "Hi" {
			parts = append([]part{p}, parts...) // stored last, and counts most
		} else {
			parts = append(parts, p)
		}
	}
	return func(a, b ref) int {
		for _, p := range parts {
			if c := p.order(a.add(p.offset), b.add(p.offset)); c != 0 {
				return c
			}
		}
		return 0
	}, nil
}
