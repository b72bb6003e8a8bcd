package spill

// prefetch has the processor start to fetch the words at some places, and those so many
// further on. It does not wait for them. If they are to be written, it takes them from other cores.
//
//go:noescape
func prefetch(words []uint64, places []Place, lastWord int, toWrite bool)

// prefetchRecords is prefetch for the start of each entry's record.
//
//go:noescape
func prefetchRecords(entries []entry, records string)
