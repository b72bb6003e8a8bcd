package spill

import (
	"math/bits"
	"math/rand/v2"
)

// A Seed chooses a hash function. It is random, so that no input can be made to collide, and
// unlike that of hash/maphash it can be saved: state files depend on it and on [Seed.Hash].
type Seed uint64

// NewSeed returns a random seed.
func NewSeed() Seed { return Seed(rand.Uint64()) }

const oddA, oddB = 0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93

func fold(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

// Hash returns the hash of a key. A [Table] uses its low half.
func (s Seed) Hash(key string) uint64 {
	data := bytesOf(key)
	secret, state := uint64(s), uint64(s)*oddA+uint64(len(key))
	var first, second uint64
	switch n := len(data); {
	case n >= 8:
		for i := 0; i+16 < n; i += 16 {
			state = fold(load64(data[i:])^secret, load64(data[i+8:])^state)
		}
		first, second = load64(data[max(n-16, 0):]), load64(data[n-8:])
	case n >= 4:
		first, second = uint64(load32(data)), uint64(load32(data[n-4:]))
	case n > 0:
		first = uint64(data[0])<<16 | uint64(data[n/2])<<8 | uint64(data[n-1])
	}
	return fold(fold(first^secret, second^state), oddB)
}

// Part returns to which of so many parts a hash belongs. Each round of splitting goes by other bits.
func Part(hash uint64, round, parts int) int {
	return int(fold(hash+uint64(round)*oddB, oddA) % uint64(parts))
}
