package stream

import (
	"math"
	"math/bits"
	"slices"

	"github.com/millrace/millrace/internal/data/spill"
)

// A bloomFilter is a row of layers, each for twice the keys of the one before and with
// half its rate. The first has half the filter's rate, so their sum stays below that.
type bloomFilter struct {
	size   bloomSize
	layers []bloomLayer
	// count is the keys that it has, and room how many its layers are made for.
	count, room uint64
}

type bloomLayer struct {
	bits   []byte
	probes int
}

type bloomHash [2]uint64

// hashForBloom has fixed seeds, so that a job gives the same result each time.
func hashForBloom(form string) bloomHash {
	return bloomHash{spill.Seed(0x243F6A8885A308D3).Hash(form), spill.Seed(0xA4093822299F31D0).Hash(form)}
}

// grow counts in integers, so that a saved filter has the same size on every machine.
func (f *bloomFilter) grow() {
	_, exponent := math.Frexp(f.size.rate)
	probes := 2 - exponent + len(f.layers) // each halves the rate, while at most half of the bits are set
	keys := f.size.keys << len(f.layers)
	const spareBytes = 16                              // for a layer so small that chance fills it further
	size := keys*uint64(probes)*1443/8000 + spareBytes // 1.443 is 1/ln 2
	f.layers = append(f.layers, bloomLayer{make([]byte, size), probes})
	f.room += keys
}

func (f *bloomFilter) bytes() (n int64) {
	for _, layer := range f.layers {
		n += int64(len(layer.bits))
	}
	return n
}

// probe returns the place of one of a key's bits. It mixes, since keys with evenly spaced bits share too many.
func (l *bloomLayer) probe(hash bloomHash, n int) (at *byte, mask byte) {
	mixed := hash[0] + uint64(n)*(hash[1]|1)
	mixed = (mixed ^ mixed>>32) * 0xD6E8FEB86659FD93
	bit, _ := bits.Mul64(mixed, 8*uint64(len(l.bits)))
	return &l.bits[bit/8], 1 << (bit % 8)
}

func (l *bloomLayer) has(hash bloomHash) bool {
	for n := range l.probes {
		if at, mask := l.probe(hash, n); *at&mask == 0 {
			return false
		}
	}
	return true
}

func (f *bloomFilter) has(hash bloomHash) bool {
	return slices.ContainsFunc(f.layers, func(l bloomLayer) bool { return l.has(hash) })
}

func (f *bloomFilter) add(hash bloomHash) {
	if f.count == f.room {
		f.grow()
	}
	f.count++
	last := &f.layers[len(f.layers)-1]
	for n := range last.probes {
		at, mask := last.probe(hash, n)
		*at |= mask
	}
}
