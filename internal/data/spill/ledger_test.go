package spill

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
)

func TestALedgerKeepsOnlyWhatIsLatestAndLive(t *testing.T) {
	const budget, lifetime = 16 << 10, 500
	for _, keys := range []int{3, 700, 1_000_000} {
		r, now, latest := rand.New(rand.NewPCG(1, 2)), 0, map[string]int{}
		store := &Store{Dir: t.TempDir(), Budget: budget}
		l := NewLedger(store, func(value string) bool { return now-check.Must(strconv.Atoi(value)) >= lifetime })
		for now = range 20_000 {
			key := strconv.Itoa(r.IntN(keys))
			value, found, err := l.Get(key)
			check.OK(t, err)
			then, wasPut := latest[key]
			if found != (wasPut && now-then < lifetime) || found && value != strconv.Itoa(then) {
				t.Fatalf("at %d, %s has %q, %v; it was put at %d", now, key, value, found, then)
			}
			latest[key] = now
			check.OK(t, l.Put(key, strconv.Itoa(now)))
			onDisk := 0
			for _, run := range l.records.runs {
				onDisk += run.count
			}
			if inMemory := l.records.table.Size(); inMemory > budget || onDisk > 4*lifetime {
				t.Fatalf("of %d keys, %d bytes are in memory and %d records on disk", keys, inMemory, onDisk)
			}
		}
		l.Free()
		store.Close()
	}
}
