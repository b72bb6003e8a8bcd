package stream

import (
	"hash/maphash"
	"slices"

	"github.com/millrace/millrace/codec"
)

// Dedupe streams the first item of each key. It remembers every key, unless
// [MaxKeys] makes it forget all but the last n that it passed, or [TTL] makes
// it forget each some time after it passed. It takes [Encoding] for the keys.
//
// For more keys than memory holds, [MemoryBudget] moves them to files, and
// [Bloom] keeps a few bits of each at the price of leaving some items out.
func Dedupe[T any, K comparable](s Stream[T], key func(T) K, opts ...Option) Stream[T] {
	n := newNode("dedupe", opts, optMaxKeys|optTTL|optEncoding|optBudget|optBloom, s.node)
	n.require(key != nil, nilFunction)
	if n.bloom.keys > 0 {
		n.kind = "bloom" // so that no checkpoint of the exact form is taken for one of this
		n.require(n.maxKeys == 0 && n.ttl == 0, "a Bloom filter cannot forget a key; remove Bloom, or MaxKeys and TTL")
		n.require(n.budget == 0, "Bloom and MemoryBudget exclude each other, since the filter's size follows from its keys and rate; keep one")
	}
	return streamOf[T](n, func(s *stage) {
		m, emit := s.input(), output[T](s)
		sampled, seen := timed(m, key), newKeySet[K](s)
		accept(s, func(item T) bool {
			key := key
			if m.enter() {
				key = sampled
			}
			if seen.all != nil {
				return !seen.all.admit(key(item)) || emit(item)
			}
			return !seen.admit(key(item)) || emit(item)
		})
	})
}

// A keySet adds a key and reports whether it was new. Where it keeps them is
// settled only when the stage has seen its checkpoint.
type keySet[K comparable] struct {
	all   *allKeys[K]  // the usual kind, which is called directly
	admit func(K) bool // if all is nil
}

func newKeySet[K comparable](s *stage) *keySet[K] {
	if s.bloom.keys > 0 {
		return &keySet[K]{admit: newBloomKeys[K](s).admit}
	}
	keys := keyEncodingFor[K](s)
	set := keysInMemory(s, keys)
	s.mayKeepFiles(s.budget > 0, func() (filed, error) {
		onDisk, err := newFiledKeys(s, keys)
		*set = keySet[K]{admit: onDisk.admit}
		return onDisk, err
	})
	return set
}

// keysInMemory saves both kinds of set as a list of admissions. To admit them again
// in order forgets the same keys, so no frame has to say what was forgotten.
func keysInMemory[K comparable](s *stage, keys encoding[K]) *keySet[K] {
	if s.maxKeys == 0 && s.ttl == 0 {
		set := &allKeys[K]{encoding: keys, seed: maphash.MakeSeed()}
		set.clear()
		s.save, s.restore = set.save, set.restore
		return &keySet[K]{all: set}
	}
	set := &recentKeys[K]{seen: map[K]struct{}{}, encoding: keys, limit: s.maxKeys, ttl: int64(s.ttl)}
	s.save, s.restore = set.save, set.restore
	if set.ttl == 0 {
		return &keySet[K]{admit: func(key K) bool { return set.admit(key, 0) }}
	}
	return &keySet[K]{admit: func(key K) bool { return set.admit(key, s.run.wall()) }}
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
		panic("Dedupe cannot remember more keys; give it MemoryBudget, MaxKeys or TTL")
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
	readAdmissions(d, k.encoding, k.clear, func(key K, _ int64) { k.admit(key) })
	k.saved = len(k.keys)
}

func readAdmissions[K comparable](d *codec.Decoder, keys encoding[K], forgetAll func(), admit func(key K, at int64)) {
	if d.ReadBool() {
		forgetAll()
	}
	var at int64
	for range d.ReadLen(2) {
		key := keys.read(d)
		at += d.ReadVarint()
		admit(key, at)
	}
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
	forgetAll := func() {
		clear(k.seen)
		k.order.clear()
	}
	readAdmissions(d, k.encoding, forgetAll, func(key K, at int64) { k.admit(key, at) })
	k.unsaved = 0
}
