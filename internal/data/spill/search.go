package spill

import (
	"encoding/binary"
	"slices"
	"unsafe"
)

// A Search is many keys to look for. Each slice has an item at the place of each row.
type Search struct {
	Keys   []string
	Hashes []uint64
	// Places gets the results.
	Places []Place
}

const (
	// cachedSize is that of a table which stays near the core.
	cachedSize = 16 << 10
	// searchStep is how many keys are on their way from memory at once.
	searchStep = 64
)

// FindAll is Find at some rows. ToWrite says that the caller will change the words that it finds.
func (t *Table) FindAll(s *Search, rows []int32, toWrite bool) {
	if t.Size() < cachedSize {
		for len(rows) > 0 {
			rows = rows[t.findShort(s, rows):]
			if len(rows) > 0 {
				s.Places[rows[0]], rows = t.Find(s.Hashes[rows[0]], s.Keys[rows[0]]), rows[1:]
			}
		}
		return
	}
	// Slots are fetched two steps ahead of the keys that are compared, and records one.
	step := func(n int) []int32 {
		return rows[min(max(n, 0)*searchStep, len(rows)):min(max(n+1, 0)*searchStep, len(rows))]
	}
	var wanted [searchStep]Place
	for n := 0; (n-2)*searchStep < len(rows); n++ {
		t.fetchSlots(s, step(n), &wanted)
		t.fetchRecords(s, step(n-1), &wanted, toWrite)
		for _, i := range step(n - 2) {
			if at := s.Places[i]; at != Nowhere && !t.hasKey(at, s.Keys[i]) {
				s.Places[i] = t.Find(s.Hashes[i], s.Keys[i])
			}
		}
	}
}

// Prefetch is for a caller that has the places of some rows without a search, and will change their words.
func (t *Table) Prefetch(places []Place, rows []int32) {
	if t.Size() < cachedSize {
		return
	}
	var wanted [searchStep]Place
	for some := range slices.Chunk(rows, searchStep) {
		for n, i := range some {
			wanted[n] = places[i]
		}
		prefetch(t.words.Items, wanted[:len(some)], t.Width-1, true)
	}
}

// findShort returns how many keys it has found before one that is long, absent
// or behind another with its half of a hash. It makes no call, so that it works in registers.
func (t *Table) findShort(s *Search, rows []int32) int {
	if t.count == 0 {
		return 0
	}
	slots, records := t.slots.Items, bytesOf(t.bytesFrom(0))
	for done, i := range rows {
		half, key := uint32(s.Hashes[i]), bytesOf(s.Keys[i])
		slot := home(half, len(slots))
		for uint32(slots[slot]>>32) != half && slots[slot] != 0 {
			slot = (slot + 1) & (len(slots) - 1)
		}
		at := Place(slots[slot]) - 1
		if at == Nowhere || len(key) > 16 {
			return done
		}
		record := records[8*uint(at):]
		if int(record[0]) != len(key) || record[1] >= 0x80 {
			return done
		}
		var differing uint64
		switch stored, n := record[2:][:len(key)], len(key); {
		case n >= 8:
			differing = (load64(stored) ^ load64(key)) | (load64(stored[n-8:]) ^ load64(key[n-8:]))
		case n >= 4:
			differing = uint64((load32(stored) ^ load32(key)) | (load32(stored[n-4:]) ^ load32(key[n-4:])))
		case n > 0:
			differing = uint64((stored[0] ^ key[0]) | (stored[n/2] ^ key[n/2]) | (stored[n-1] ^ key[n-1]))
		}
		if differing != 0 {
			return done
		}
		s.Places[i] = at
	}
	return len(rows)
}

func (t *Table) fetchSlots(s *Search, rows []int32, wanted *[searchStep]Place) {
	slots := t.slots.Items
	for n, i := range rows {
		wanted[n] = Place(home(uint32(s.Hashes[i]), len(slots)))
	}
	prefetch(slots, wanted[:len(rows)], 0, false)
}

// fetchRecords fills in the place of the first record that has the same half of a hash.
func (t *Table) fetchRecords(s *Search, rows []int32, wanted *[searchStep]Place, toWrite bool) {
	slots, found, keySize := t.slots.Items, 0, 0
	for _, i := range rows {
		half := uint32(s.Hashes[i])
		n := home(half, len(slots))
		for uint32(slots[n]>>32) != half && slots[n] != 0 {
			n = (n + 1) & (len(slots) - 1)
		}
		at := Place(slots[n]) - 1
		s.Places[i], wanted[found], keySize = at, at, len(s.Keys[i])
		if at != Nowhere {
			found++
		}
	}
	prefetch(t.words.Items, wanted[:found], t.Width+min(keySize+1, 63)/8, toWrite)
}

func (t *Table) hasKey(at Place, key string) bool {
	record := t.bytesFrom(at)
	if record[0]|record[1] >= 0x80 {
		found, _, _ := CutRecord(record)
		return found == key
	}
	n := len(key)
	if int(record[0]) != n {
		return false
	}
	// The library would be a call, and read past the end of a short key into a line that is not at hand.
	a, b := bytesOf(record[2:][:n]), bytesOf(key)
	switch {
	case n > 16:
		return string(a) == key
	case n >= 8:
		return (load64(a)^load64(b))|(load64(a[n-8:])^load64(b[n-8:])) == 0
	case n >= 4:
		return (load32(a)^load32(b))|(load32(a[n-4:])^load32(b[n-4:])) == 0
	}
	return n == 0 || (a[0]^b[0])|(a[n/2]^b[n/2])|(a[n-1]^b[n-1]) == 0
}

// bytesOf is for reading only.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

func load32(b []byte) uint32 { return binary.LittleEndian.Uint32(b) }
func load64(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }
