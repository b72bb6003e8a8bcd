package parquet

import (
	"hash/maphash"
	"math/bits"

	"github.com/millrace/millrace/internal/data/batch"
)

// An indexer makes the dictionary of a chunk. It is for one goroutine.
type indexer struct {
	// firsts has where each different value first occurs, and indexes which of those each value is.
	firsts, indexes []int32
	slots           []indexSlot
}

type indexSlot struct {
	key   indexKey
	index int32 // from 1
}

// An indexKey is a short value itself with its length, or the hash of a longer one.
type indexKey struct{ head, tail uint64 }

const longestKey = 15

var indexSeed = maphash.MakeSeed()

func keyOf(raw string) indexKey {
	switch n := len(raw); {
	case n > longestKey:
		return indexKey{maphash.String(indexSeed, raw), 0xFF}
	case n >= 8:
		return indexKey{load64(raw), load64(raw[n-8:])&^0xFF | uint64(n)}
	case n >= 4:
		return indexKey{uint64(load32(raw)) | uint64(load32(raw[n-4:]))<<32, uint64(n)}
	case n > 0:
		return indexKey{uint64(raw[0]) | uint64(raw[n/2])<<8 | uint64(raw[n-1])<<16, uint64(n)}
	}
	return indexKey{}
}

// index reports whether the values repeat enough for a dictionary to pay.
func (x *indexer) index(v *values) bool {
	const mostEntries, sample = 1 << 16, 8192
	most := min(v.count/2, mostEntries)
	x.firsts, x.indexes = x.firsts[:0], batch.Resize(x.indexes, v.count)
	x.slots = batch.Resize(x.slots, 1<<11)
	clear(x.slots)
	for i := range x.indexes {
		// Among n values drawn from k, about n²/2k are repeats.
		if i == sample && 4*most*(sample-len(x.firsts)) < sample*sample {
			return false
		}
		raw := v.at(i)
		key := keyOf(raw)
		slot := x.home(key)
		for ; x.slots[slot].index != 0; slot = (slot + 1) & (len(x.slots) - 1) {
			if s := &x.slots[slot]; s.key == key && (len(raw) <= longestKey || v.at(int(x.firsts[s.index-1])) == raw) {
				break
			}
		}
		if index := x.slots[slot].index; index > 0 {
			x.indexes[i] = index - 1
			continue
		}
		if len(x.firsts) == most {
			return false
		}
		x.indexes[i], x.firsts = int32(len(x.firsts)), append(x.firsts, int32(i))
		x.slots[slot] = indexSlot{key, int32(len(x.firsts))}
		if len(x.firsts) > len(x.slots)/2 {
			x.grow(v)
		}
	}
	return v.count > 0
}

func (x *indexer) home(key indexKey) int {
	const odd, otherOdd = 0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93
	high, low := bits.Mul64(key.head^otherOdd, key.tail^odd)
	return int((high ^ low) * odd >> bits.LeadingZeros64(uint64(len(x.slots)-1)))
}

func (x *indexer) grow(v *values) {
	x.slots = batch.Resize(x.slots, 8*len(x.slots))
	clear(x.slots)
	for index, first := range x.firsts {
		key := keyOf(v.at(int(first)))
		slot := x.home(key)
		for x.slots[slot].index != 0 {
			slot = (slot + 1) & (len(x.slots) - 1)
		}
		x.slots[slot] = indexSlot{key, int32(index + 1)}
	}
}
