package codec

import (
	"reflect"
	"sync"
)

// Marshaler is a type that encodes itself, in the encoder's format. The method
// need not check the encoder's error, and must not keep or reset the encoder.
// To encode its own fields it passes Encode a type without the method.
type Marshaler interface {
	MarshalCodec(*Encoder) error
}

// Unmarshaler is a type that decodes itself. The method need not check the
// decoder's error, and must not keep or reset the decoder. Its receiver may hold
// an old value. What it allocates outside [Decoder.Decode] it must bound itself,
// as with [Decoder.ReadLen].
type Unmarshaler interface {
	UnmarshalCodec(*Decoder) error
}

// encodesItself reports whether code stands in for t's fields. The caller holds
// the cache's lock.
func encodesItself(t reflect.Type) bool { return registry.funcs[t] != nil || hasCodecMethod(t) }

func hasCodecMethod(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(reflect.TypeFor[Marshaler]()) || p.Implements(reflect.TypeFor[Unmarshaler]())
}

// hasForeignMethod reports whether github.com/gagliardetto/binary would let t
// encode itself, in which case its fields may not be what is on the wire.
func hasForeignMethod(t reflect.Type) bool {
	_, encodes := reflect.PointerTo(t).MethodByName("MarshalWithEncoder")
	_, decodes := reflect.PointerTo(t).MethodByName("UnmarshalWithDecoder")
	return (encodes || decodes) && t.Size() > 0
}

// A method is lent a copy of the coder, since passing the original through an
// interface would move it to the heap for every type.
var (
	lentEncoders = sync.Pool{New: func() any { return new(Encoder) }}
	lentDecoders = sync.Pool{New: func() any { return new(Decoder) }}
)

func (e *Encoder) self(o *op, at ref) {
	v, ok := reflect.TypeAssert[Marshaler](at.value(o.typ).Addr())
	if !ok && o.funcs == nil {
		e.fail(unsupported("%v has UnmarshalCodec, and needs MarshalCodec too", o.typ))
	}
	if e.err != nil || !e.descend() {
		return
	}
	lent, start := lentEncoders.Get().(*Encoder), len(e.buf)
	*lent = *e
	lent.writer = nil // only whole values are flushed
	var err error
	if ok {
		err = v.MarshalCodec(lent)
	} else {
		err = o.funcs.encode(lent, at)
	}
	e.buf, e.err, *lent = lent.buf, lent.err, Encoder{}
	lentEncoders.Put(lent)
	if e.depth--; err != nil {
		e.failAt(start, err)
	}
}

func (d *Decoder) self(o *op, at ref) {
	v, ok := reflect.TypeAssert[Unmarshaler](at.value(o.typ).Addr())
	if !ok && o.funcs == nil {
		d.Fail(unsupported("%v has MarshalCodec, and needs UnmarshalCodec too", o.typ))
	}
	if d.err != nil || !d.descend() {
		return
	}
	lent, start := lentDecoders.Get().(*Decoder), d.offset
	*lent = *d
	var err error
	if ok {
		err = v.UnmarshalCodec(lent)
	} else {
		err = o.funcs.decode(lent, at)
	}
	*d, *lent = *lent, Decoder{}
	lentDecoders.Put(lent)
	if d.depth--; err != nil {
		d.failAt(start, err)
	}
}
