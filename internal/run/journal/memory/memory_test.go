package memory

import (
	"errors"
	"strconv"
	"testing"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

func TestFinishedRunsLeaveTheSearchUntilRetried(t *testing.T) {
	j := New()
	store := j.Connect()
	wantUnfinished := func(want int, err error) {
		t.Helper()
		found, listErr := store.List(t.Context(), journal.Query{States: []core.State{core.Active}})
		if err = errors.Join(err, listErr); err != nil || len(found) != want || len(j.recent) != want {
			t.Fatalf("found %d runs among %d, want %d (%v)", len(found), len(j.recent), want, err)
		}
	}
	var writes []*journal.Write
	for i := range 100 {
		writes = append(writes, &journal.Write{Header: &journal.Header{ID: strconv.Itoa(i)}, Plan: &journal.Plan{}, State: core.Broken, Moved: i > 0, Release: i > 0})
	}
	wantUnfinished(1, store.Commit(writes))
	lease, err := store.Claim(t.Context(), "7")
	wantUnfinished(2, errors.Join(err, store.Commit([]*journal.Write{{Lease: lease, State: core.Active, Moved: true}})))
}
