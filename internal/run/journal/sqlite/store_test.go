package sqlite

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/internal/testutil/check"
)

func newStore(t *testing.T, relaxed bool) *store {
	path := filepath.Join(t.TempDir(), "runs.db")
	s := check.Must(Open(t.Context(), check.Must(path, Prepare(t.Context(), path, relaxed)), relaxed))
	t.Cleanup(func() { s.Close() })
	return s.(*store)
}

// Most old runs have labels that cannot be read, so a listing that looked at them would fail.
func TestListingsLeaveOldRunsAlone(t *testing.T) {
	s := newStore(t, true)
	check.MustOK(s.writer.do(`
		INSERT INTO plans VALUES (1, x'01', 'usual', '1', '{}', NULL), (2, x'02', 'usual', '2', '{}', NULL), (3, x'03', 'rare', '', '{}', NULL);
		WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 400)
		INSERT INTO runs SELECT i, 'r' || i, 1 + i % 2, '', '', iif(i > 300, '{"a":"b"}', 'trap'), i, iif(i % 10 < 8, 2, 3 + i % 2), 0, 0, 0, 0 FROM n;
		UPDATE runs SET plan = 3, key = 'k', state = 1, labels = '{"a":"b"}' WHERE number = 1`))
	for want, q := range map[string]journal.Query{
		"r400 r399 r398": {},
		"r389 r388 r387": {Before: "r390", Workflow: "usual"},
		"r400 r397 r396": {States: []core.State{core.Succeeded}},
		"r399 r398 r389": {States: []core.State{core.Broken, core.Aborted}},
		"r1":             {Workflow: "rare"},
		" r1":            {States: []core.State{core.Active, core.Suspended}},
		"r1 ":            {Key: "k"},
	} {
		q.Labels, q.Limit = map[string]string{"a": "b"}, 3
		records, err := s.List(t.Context(), q)
		var got []string
		for _, r := range records {
			got = append(got, r.ID)
		}
		if err != nil || !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%+v: got %v, %v; want %s", q, got, err, want)
		}
	}
	if _, err := s.List(t.Context(), journal.Query{Labels: map[string]string{"a": "c"}}); err == nil {
		t.Error("a listing of all runs did not meet the trap")
	}
}

func TestWhatIsSynced(t *testing.T) {
	const normal, full = 1, 2
	ctx := t.Context()
	for relaxed, usual := range map[bool]int64{true: normal, false: full} {
		s := newStore(t, relaxed)
		wrote := func(what string, want int64, err error) {
			if got := check.Must(s.writer.one("SELECT * FROM pragma_synchronous")).int(0); got != want || err != nil {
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
	check.MustOK(s.Commit([]*journal.Write{first}))
	check.MustOK(s.Commit([]*journal.Write{{Lease: first.Lease, Frame: []byte{2}}, {Lease: first.Lease, Release: true}}))
	if history := check.Must(s.Read(t.Context(), "run", 0)); len(history.Frames) != 2 || history.Live {
		t.Errorf("got %+v", history)
	}
}
