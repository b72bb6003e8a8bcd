package spill

import (
	"encoding/binary"
	"math/bits"
	"runtime"
	"sync"
)

// An entry stands for a record while it is sorted.
type entry struct {
	// prefix has the eight bytes of the key that the sort has come to. After the last of them it is the place.
	prefix uint64
	// place has the record's offset, and below that its length, as far as sizeBits can hold it.
	place uint64
}

const (
	sizeBits = 24
	sizeMask = 1<<sizeBits - 1
)

func (e entry) record(records string) (key, value string) {
	key, value, _ = CutRecord(records[e.place>>sizeBits:])
	return key, value
}

// prefixAt returns eight bytes of a key, with zeros for those past its end.
func prefixAt(key string, depth int) uint64 {
	data := bytesOf(key)
	switch left := len(key) - depth; {
	case left >= 8:
		return binary.BigEndian.Uint64(data[depth:])
	case left <= 0:
		return 0
	case len(key) >= 8:
		return binary.BigEndian.Uint64(data[len(key)-8:]) << (64 - 8*left)
	}
	var padded [8]byte
	copy(padded[:], key[depth:])
	return binary.BigEndian.Uint64(padded[:])
}

const (
	mostByInsertion = 24
	// mostByCopy is the length up to which entries are parted by way of a buffer, which is quicker than in place.
	mostByCopy = 1 << 16
	// mostRadixBits reach over two decimal digits of text.
	mostRadixBits = 12
	// leastShared is the length from which it pays to sort a bucket on another core.
	leastShared = 1 << 13
)

// A radixSort orders entries by the highest bits in which they differ, and then each bucket in the same
// way. No key may start with another, so keys are equal once one has ended. Those go by their place.
type radixSort struct {
	records string
	idle    chan *radixWorker
	running sync.WaitGroup
}

type radixWorker struct {
	*radixSort
	buffer []entry
	ends   []int // a stack, with the ends of the buckets of each level
	next   [1 << mostRadixBits]int
}

// sortEntries uses all cores. The entries must have their first prefix.
func sortEntries(entries []entry, records string) {
	s := &radixSort{records: records, idle: make(chan *radixWorker, runtime.GOMAXPROCS(0))}
	for range min(cap(s.idle)-1, len(entries)/leastShared) {
		s.idle <- &radixWorker{radixSort: s}
	}
	w := &radixWorker{radixSort: s}
	w.sort(entries, 0)
	s.idle <- w
	s.running.Wait()
}

func (w *radixWorker) sort(entries []entry, depth int) {
	for len(entries) > mostByInsertion {
		var differing uint64
		for _, e := range entries {
			differing |= e.prefix ^ entries[0].prefix
		}
		if differing != 0 {
			w.sortBuckets(entries, depth, differing)
			return
		}
		depth += 8
		w.loadPrefixes(entries, depth)
	}
	w.sortFew(entries, depth)
}

func (w *radixWorker) loadPrefixes(entries []entry, depth int) {
	if key, _ := entries[0].record(w.records); len(key) <= depth {
		for i := range entries {
			entries[i].prefix = entries[i].place
		}
		return
	}
	const step = 256
	for ; len(entries) > 0; entries = entries[min(step, len(entries)):] {
		some := entries[:min(step, len(entries))]
		prefetchRecords(some, w.records)
		for i := range some {
			key, _ := some[i].record(w.records)
			some[i].prefix = prefixAt(key, depth)
		}
	}
}

func (w *radixWorker) sortFew(entries []entry, depth int) {
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		for ; j > 0 && entries[j-1].prefix > e.prefix; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
	for start, end := 0, 1; start < len(entries); start, end = end, end+1 {
		for end < len(entries) && entries[end].prefix == entries[start].prefix {
			end++
		}
		if end-start > 1 {
			w.loadPrefixes(entries[start:end], depth+8)
			w.sortFew(entries[start:end], depth+8)
		}
	}
}

func (w *radixWorker) sortBuckets(entries []entry, depth int, differing uint64) {
	width := min(bits.Len(uint(len(entries))), mostRadixBits, bits.Len64(differing))
	shift := uint(bits.Len64(differing) - width)
	base := len(w.ends)
	w.ends = append(w.ends, make([]int, 1<<width)...)
	w.part(entries, shift, w.ends[base:])
	start := 0
	for bucket := range 1 << width {
		end := w.ends[base+bucket]
		if end-start > 1 && !w.share(entries[start:end], depth) {
			w.sort(entries[start:end], depth)
		}
		start = end
	}
	w.ends = w.ends[:base]
}

// share reports whether another core has taken the entries.
func (w *radixWorker) share(entries []entry, depth int) bool {
	if len(entries) < leastShared {
		return false
	}
	select {
	case other := <-w.idle:
		w.running.Go(func() {
			other.sort(entries, depth)
			w.idle <- other
		})
		return true
	default:
		return false
	}
}

// part moves the entries into buckets, and fills in where each of those ends.
func (w *radixWorker) part(entries []entry, shift uint, ends []int) {
	mask, next := uint64(len(ends)-1), w.next[:len(ends)]
	for _, e := range entries {
		ends[e.prefix>>shift&mask]++
	}
	total := 0
	for bucket, count := range ends {
		next[bucket] = total
		total += count
		ends[bucket] = total
	}
	if len(entries) <= mostByCopy {
		w.buffer = append(w.buffer[:0], entries...)
		for _, e := range w.buffer {
			bucket := e.prefix >> shift & mask
			entries[next[bucket]] = e
			next[bucket]++
		}
		return
	}
	// Each swap puts one entry in its bucket. What comes back is left to the next round, so that no swap waits for another.
	for unsettled := true; unsettled; {
		unsettled = false
		for bucket, end := range ends {
			for i := next[bucket]; i < end; i++ {
				target := &next[entries[i].prefix>>shift&mask]
				entries[i], entries[*target] = entries[*target], entries[i]
				*target++
			}
			unsettled = unsettled || next[bucket] < end
		}
	}
}
