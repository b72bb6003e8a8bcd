//go:build !amd64

package spill

// prefetch loads the words at some places, and those so many further on. The loads
// do not wait for each other, as searches would. The result only keeps them alive.
//
//go:noinline
func prefetch(words []uint64, places []Place, lastWord int, _ bool) (noise uint64) {
	for _, at := range places {
		noise += words[at] + words[min(int(at)+lastWord, len(words)-1)]
	}
	return noise
}

// prefetchRecords is prefetch for the start of each entry's record.
//
//go:noinline
func prefetchRecords(entries []entry, records string) (noise byte) {
	for _, e := range entries {
		start := e.place >> sizeBits
		noise += records[start] + records[start+min(e.place&sizeMask-1, 63)]
	}
	return noise
}
