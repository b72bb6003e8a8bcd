package stream

import (
	"hash/maphash"
	"slices"

	"github.com/millrace/millrace/codec"
)

// Dedupe streams the first item of each key. It remembers every key, unless
// [MaxKeys] makes it forget all but the last n that it passed, or [TTL] makes
// it forget each some time after it passed. It takes [Encoding] for the keys.
func Dedupe[T any, K comparable](s Stream[T], key func(T) K, opts ...Option) Stream[T] {
	n := newNode("dedupe", opts, optMaxKeys|optTTL|optEncoding, s.node)
	n.require(key != nil, nilFunction)
	return streamOf[T](n, func(s *stage) {
		m, emit := s.input(), output[T](s)
		sampled, admit := timed(m, key), newKeySet[K](s)
		accept(s, func(item T) bool {
			key := key
			if m.enter() {
				key = sampled
			}
			return !admit(key(item)) || emit(item)
		})
	})
}

// newKeySet returns what adds a key and reports whether it was new. Both kinds
// of set are saved as a list of admissions. To admit them again in order forgets
// the same keys, so no frame has to say what was forgotten.
func newKeySet[K comparable](s *stage) (admit func(K) bool) {
	if s.maxKeys == 0 && s.ttl == 0 {
		set := &allKeys[K]{encoding: keyEncodingFor[K](s), seed: maphash.MakeSeed()}
		set.clear()
		s.save, s.restore = set.save, set.restore
		return set.admit
	}
	set := &recentKeys[K]{seen: map[K]struct{}{}, encoding: keyEncodingFor[K](s), limit: s.maxKeys, ttl: int64(s.ttl)}
	s.save, s.restore = set.save, set.restore
	if set.ttl == 0 {
		return func(key K) bool { return set.admit(key, 0) }
	}
	return func(key K) bool { return set.admit(key, s.run.wall()) }
}

// allKeys never forgets. Unlike a map it grows without reading a key, and keeps
// them in order, so those not yet saved are the last.
type allKeys[K comparable] struct {
	encoding encoding[K]
	seed     maphash.Seed
	keys     []K
	saved    int
	// A slot is 0, or the high half of a key's hash and then its index plus one.
	// It lies at the hash's top bits, or after.
	slots []uint64
	shift uint
}

const indexBits = 1<<32 - 1

func (k *allKeys[K]) clear() { k.keys, k.slots, k.shift = nil, make([]uint64, 1<<6), 64-6 }

func (k *allKeys[K]) admit(key K) bool {
	hash := maphash.Comparable(k.seed, key) &^ indexBits
	at, mask := hash>>k.shift, uint64(len(k.slots)-1)
	for ; k.slots[at] != 0; at = (at + 1) & mask {
		if slot := k.slots[at]; slot&^indexBits == hash && k.keys[slot&indexBits-1] == key {
			return false
		}
	}
	k.keys = append(k.keys, key)
	k.slots[at] = hash | uint64(len(k.keys))
	if len(k.keys) > len(k.slots)/8*5 {
		k.grow()
	}
	return true
}

func (k *allKeys[K]) grow() {
	if k.shift == 32 {
		panic("Dedupe cannot remember more keys; give it MaxKeys or TTL")
	}
	old := k.slots
	k.slots, k.shift = make([]uint64, 2*len(old)), k.shift-1
	k.keys = slices.Grow(k.keys, len(k.keys))
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		at := slot >> k.shift
		for k.slots[at] != 0 {
			at = (at + 1) & uint64(len(k.slots)-1)
		}
		k.slots[at] = slot
	}
}

func (k *allKeys[K]) save(e *codec.Encoder, full bool) {
	if full {
		k.saved = 0
	} else if k.saved == len(k.keys) {
		return
	}
	e.WriteBool(full)
	e.WriteLen(len(k.keys) - k.saved)
	for _, key := range k.keys[k.saved:] {
		k.encoding.write(e, key)
		e.WriteVarint(0)
	}
	k.saved = len(k.keys)
}

func (k *allKeys[K]) restore(d *codec.Decoder) {
	if d.ReadBool() {
		k.clear()
	}
	for range d.ReadLen(2) {
		k.admit(k.encoding.read(d))
		d.ReadVarint()
	}
	k.saved = len(k.keys)
}

// recentKeys forgets the oldest, by count or by age.
type recentKeys[K comparable] struct {
	seen     map[K]struct{}
	encoding encoding[K]
	limit    int
	ttl      int64
	order    queue[admission[K]]
	unsaved  int
}

type admission[K comparable] struct {
	key K
	at  int64
}

func (k *recentKeys[K]) admit(key K, now int64) bool {
	for k.ttl > 0 && k.order.len() > 0 && now-k.order.at(0).at >= k.ttl {
		delete(k.seen, k.order.pop().key)
	}
	before := len(k.seen)
	k.seen[key] = struct{}{} // one probe, where a lookup first would be two
	if len(k.seen) == before {
		return false
	}
	k.order.push(admission[K]{key, now})
	k.unsaved++
	if k.limit > 0 && k.order.len() > k.limit {
		delete(k.seen, k.order.pop().key)
	}
	return true
}

func (k *recentKeys[K]) save(e *codec.Encoder, full bool) {
	if !full && k.unsaved == 0 {
		return
	}
	full = full || k.unsaved > k.order.len()
	e.WriteBool(full)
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
	k.unsaved = 0
}

func (k *recentKeys[K]) restore(d *codec.Decoder) {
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
	k.unsaved = 0
}
