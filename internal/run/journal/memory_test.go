package journal

import (
	"errors"
	"strconv"
	"testing"

	"github.com/millrace/millrace/internal/run/core"
)

func TestFinishedRunsLeaveTheSearchUntilRetried(t *testing.T) {
	memory := NewMemory()
	store := memory.Connect()
	wantUnfinished := func(want int, err error) {
		t.Helper()
		found, listErr := store.List(t.Context(), Query{States: []core.State{core.Active}})
		if err = errors.Join(err, listErr); err != nil || len(found) != want || len(memory.recent) != want {
			t.Fatalf("found %d runs among %d, want %d (%v)", len(found), len(memory.recent), want, err)
		}
	}
	var writes []*Write
	for i := range 100 {
		writes = append(writes, &Write{Header: &Header{ID: strconv.Itoa(i)}, Plan: &Plan{}, State: core.Broken, Moved: i > 0, Release: i > 0})
	}
	wantUnfinished(1, store.Commit(writes))
	lease, err := store.Claim(t.Context(), "7")
	wantUnfinished(2, errors.Join(err, store.Commit([]*Write{{Lease: lease, State: core.Active, Moved: true}})))
}
