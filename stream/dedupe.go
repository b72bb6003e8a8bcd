package stream

import "github.com/millrace/millrace/codec"

// Dedupe streams the first item of each key. It remembers every key, unless
// [MaxKeys] makes it forget all but the last n that it passed, or [TTL] makes
// it forget each some time after it passed. It takes [Encoding] for the keys.
func Dedupe[T any, K comparable](s Stream[T], key func(T) K, opts ...Option) Stream[T] {
	n := newNode("dedupe", opts, optMaxKeys|optTTL|optEncoding, s.node)
	n.require(key != nil, nilFunction)
	return streamOf[T](n, func(s *stage) {
		set := &keySet[K]{
			seen: map[K]struct{}{}, encoding: keyEncodingFor[K](s),
			limit: s.maxKeys, ttl: int64(s.ttl), durable: s.run.durable(),
		}
		s.save, s.restore = set.save, set.restore
		m, emit := s.input(), output[T](s)
		sampled := timed(m, key)
		accept(s, func(item T) bool {
			key := key
			if m.enter() {
				key = sampled
			}
			var now int64
			if set.ttl > 0 {
				now = s.run.wall()
			}
			return !set.admit(key(item), now) || emit(item)
		})
	})
}

// A keySet is saved as a list of admissions. To admit them again in order
// forgets the same keys, so no frame has to say what was forgotten.
type keySet[K comparable] struct {
	seen     map[K]struct{}
	encoding encoding[K]
	limit    int
	ttl      int64
	durable  bool

	// order has every key if the set forgets, and otherwise those not yet saved.
	order   queue[admission[K]]
	unsaved int
}

type admission[K comparable] struct {
	key K
	at  int64
}

func (k *keySet[K]) forgets() bool { return k.limit > 0 || k.ttl > 0 }

// admit adds a key and reports whether it was new.
func (k *keySet[K]) admit(key K, now int64) bool {
	for k.ttl > 0 && k.order.len() > 0 && now-k.order.at(0).at >= k.ttl {
		delete(k.seen, k.order.pop().key)
	}
	before := len(k.seen)
	if k.seen[key] = (struct{}{}); len(k.seen) == before { // one probe, where a lookup first would be two
		return false
	}
	if k.durable || k.forgets() {
		k.order.push(admission[K]{key, now})
		k.unsaved++
		if k.limit > 0 && k.order.len() > k.limit {
			delete(k.seen, k.order.pop().key)
		}
	}
	return true
}

func (k *keySet[K]) save(e *codec.Encoder, full bool) {
	if !full && k.unsaved == 0 {
		return
	}
	full = full || k.unsaved > k.order.len()
	e.WriteBool(full)
	if full && !k.forgets() {
		e.WriteLen(len(k.seen))
		for key := range k.seen {
			k.encoding.write(e, key)
			e.WriteVarint(0)
		}
	} else {
		from, previous := 0, int64(0)
		if !full {
			from = k.order.len() - k.unsaved
		}
		e.WriteLen(k.order.len() - from)
		for i := from; i < k.order.len(); i++ {
			a := k.order.at(i)
			k.encoding.write(e, a.key)
			e.WriteVarint(a.at - previous)
			previous = a.at
		}
	}
	k.markSaved()
}

func (k *keySet[K]) restore(d *codec.Decoder) {
	if d.ReadBool() {
		clear(k.seen)
		k.order.clear()
	}
	var at int64
	for range d.ReadLen(2) {
		key := k.encoding.read(d)
		at += d.ReadVarint()
		k.admit(key, at)
	}
	k.markSaved()
}

func (k *keySet[K]) markSaved() {
	if k.unsaved = 0; !k.forgets() {
		k.order = queue[admission[K]]{}
	}
}
