package op

import (
	"encoding/binary"
	"hash/maphash"
)

// A keySet numbers byte strings in the order in which they were added. It holds
// no pointers for the collector to follow, and its log only grows, so what is
// new since a checkpoint is one slice.
type keySet struct {
	log    []byte // each key after its length
	starts []int
	// slots has the low half of a key's hash, and below it the key's number plus one.
	slots []uint64
	saved int // of log
}

var keySeed = maphash.MakeSeed()

func (s *keySet) len() int { return len(s.starts) }

func (s *keySet) key(i int) []byte {
	key, _ := cutKey(s.log[s.starts[i]:])
	return key
}

func appendKey(dst, key []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(key))), key...)
}

func cutKey(log []byte) (key, rest []byte) {
	size, n := binary.Uvarint(log)
	return log[n : n+int(size)], log[n+int(size):]
}

// probe returns the key's number, or -1 and the free slot where it belongs.
func (s *keySet) probe(key []byte, hash uint32) (index, slot int) {
	mask := len(s.slots) - 1
	for slot = int(hash) & mask; s.slots[slot] != 0; slot = (slot + 1) & mask {
		if entry := s.slots[slot]; uint32(entry>>32) == hash && string(s.key(int(uint32(entry))-1)) == string(key) {
			return int(uint32(entry)) - 1, slot
		}
	}
	return -1, slot
}

// find returns the key's number, or -1. It may be called from many goroutines.
func (s *keySet) find(key []byte) int {
	if len(s.slots) == 0 {
		return -1
	}
	index, _ := s.probe(key, uint32(maphash.Bytes(keySeed, key)))
	return index
}

func (s *keySet) add(key []byte) (index int, isNew bool) {
	if 4*len(s.starts) >= 3*len(s.slots) {
		s.grow()
	}
	hash := uint32(maphash.Bytes(keySeed, key))
	index, slot := s.probe(key, hash)
	if index >= 0 {
		return index, false
	}
	s.starts, s.log = append(s.starts, len(s.log)), appendKey(s.log, key)
	s.slots[slot] = uint64(hash)<<32 | uint64(len(s.starts))
	return len(s.starts) - 1, true
}

func (s *keySet) grow() {
	slots := make([]uint64, max(64, 2*len(s.slots)))
	mask := len(slots) - 1
	for _, entry := range s.slots {
		if entry == 0 {
			continue
		}
		slot := int(entry>>32) & mask
		for slots[slot] != 0 {
			slot = (slot + 1) & mask
		}
		slots[slot] = entry
	}
	s.slots = slots
}

func (s *keySet) reset() {
	clear(s.slots)
	s.log, s.starts, s.saved = s.log[:0], s.starts[:0], 0
}

// unsaved returns the keys added since the last call, or all if full is set.
func (s *keySet) unsaved(full bool) []byte {
	if full {
		s.saved = 0
	}
	log := s.log[s.saved:]
	s.saved = len(s.log)
	return log
}

// load adds what unsaved returned.
func (s *keySet) load(log []byte) {
	for len(log) > 0 {
		var key []byte
		key, log = cutKey(log)
		s.add(key)
	}
	s.saved = len(s.log)
}
