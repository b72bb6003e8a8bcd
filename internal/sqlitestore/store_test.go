package sqlitestore

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/core"
	"github.com/millrace/millrace/internal/journal"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newStore(t *testing.T, relaxed bool) *store {
	path := filepath.Join(t.TempDir(), "runs.db")
	s := must(Open(t.Context(), must(path, Prepare(t.Context(), path, relaxed)), relaxed))
	t.Cleanup(func() { s.Close() })
	return s.(*store)
}

func TestListingsUseTheirIndexes(t *testing.T) {
	s := newStore(t, true)
	for index, q := range map[string]journal.Query{
		"unfinished": {States: []core.State{core.Active, core.Suspended}},
		"keyed":      {Key: "k", States: []core.State{core.Active}, Limit: 1},
	} {
		query, args := listing(q)
		var plan string
		err := s.reader.each(func(r row) error { plan += r.text(3) + "\n"; return nil }, "EXPLAIN QUERY PLAN "+query, args...)
		if err != nil || !strings.Contains(plan, "USING INDEX "+index) || strings.Contains(plan, "TEMP") {
			t.Errorf("%+v: %v\n%s", q, err, plan)
		}
	}
}

func TestWhatIsSynced(t *testing.T) {
	const normal, full = 1, 2
	ctx := t.Context()
	for relaxed, usual := range map[bool]int64{true: normal, false: full} {
		s := newStore(t, relaxed)
		wrote := func(what string, want int64, err error) {
			if got := must(s.writer.one("SELECT * FROM pragma_synchronous")).int(0); got != want || err != nil {
				t.Errorf("relaxed %v, %s: level %d, want %d (%v)", relaxed, what, got, want, err)
			}
		}
		first := &journal.Write{Header: &journal.Header{ID: "run"}, Plan: &journal.Plan{Shape: []byte("{}")}, Frame: []byte{1}}
		wrote("a start", usual, s.Commit([]*journal.Write{first}))
		lease, err := s.Claim(ctx, "run")
		wrote("a claim", normal, err)
		wrote("a message", usual, s.Send(ctx, journal.Message{Run: "run", Kind: core.Signal}))
		wrote("a checkpoint", full, s.SaveCheckpoint(ctx, lease, journal.Checkpoint{Seq: 1}))
		wrote("a frame", usual, s.Commit([]*journal.Write{{Lease: lease, Frame: []byte{2}}}))
	}
}

// An engine releases a run with the last lease that it has heard of.
func TestReleasingKeepsFramesThatTheLeaseMissed(t *testing.T) {
	s := newStore(t, true)
	first := &journal.Write{Header: &journal.Header{ID: "run"}, Plan: &journal.Plan{Shape: []byte("{}")}, Frame: []byte{1}}
	must(0, s.Commit([]*journal.Write{first}))
	must(0, s.Commit([]*journal.Write{{Lease: first.Lease, Frame: []byte{2}}, {Lease: first.Lease, Release: true}}))
	if history := must(s.Read(t.Context(), "run", 0)); len(history.Frames) != 2 || history.Live {
		t.Errorf("got %+v", history)
	}
}
