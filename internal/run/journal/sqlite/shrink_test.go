package sqlite

import (
	"math"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/internal/testutil/check"
)

const largeCheckpoint = 12 << 20

// withLargeCheckpoint starts a run, and returns once the shrinker has seen its checkpoint.
func withLargeCheckpoint(t *testing.T, s *store) journal.Lease {
	first := &journal.Write{Header: &journal.Header{ID: "run"}, Plan: &journal.Plan{Shape: []byte("{}")}, Frame: []byte{1}}
	check.OK(t, s.Commit([]*journal.Write{first}))
	large := journal.Checkpoint{Step: "step", Seq: 1, Frame: make([]byte, largeCheckpoint), Full: true}
	check.OK(t, s.SaveCheckpoint(t.Context(), first.Lease, large))
	check.Must(s.Define(t.Context(), journal.Stored{Name: "behind it", Source: make([]byte, 100<<10)}))
	if size := sizeAtRest(s); size < largeCheckpoint {
		t.Fatalf("the files take only %d bytes", size)
	}
	return first.Lease
}

// sizeAtRest needs a synctest bubble.
func sizeAtRest(s *store) (size int64) {
	time.Sleep(time.Minute)
	for _, suffix := range []string{"", "-wal"} {
		if info, err := os.Stat(s.path + suffix); err == nil {
			size += info.Size()
		}
	}
	return size
}

func wantShrunk(t *testing.T, s *store) {
	t.Helper()
	if size := sizeAtRest(s); size > 1<<20 {
		t.Errorf("the files still take %d bytes", size)
	}
}

func TestSpaceIsGivenBack(t *testing.T) {
	for how, drop := range map[string]func(*testing.T, *store, journal.Lease){
		"replaced": func(t *testing.T, s *store, lease journal.Lease) {
			check.OK(t, s.SaveCheckpoint(t.Context(), lease, journal.Checkpoint{Step: "step", Seq: 2, Full: true}))
		},
		"settled": func(t *testing.T, s *store, lease journal.Lease) {
			check.OK(t, s.Commit([]*journal.Write{{Lease: lease, Settled: []string{"step"}}}))
		},
		"discarded": func(t *testing.T, s *store, lease journal.Lease) {
			check.OK(t, s.Commit([]*journal.Write{{Lease: lease, Fresh: true}}))
		},
		"pruned": func(t *testing.T, s *store, lease journal.Lease) {
			check.OK(t, s.Commit([]*journal.Write{{Lease: lease, State: core.Broken, Moved: true, Release: true}}))
			check.Must(s.Prune(t.Context(), math.MaxInt64))
		},
	} {
		for _, made := range []string{"now", "relaxed", "by the first release"} {
			t.Run(how+", made "+made, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					s := newStore(t, made == "relaxed")
					if !check.Must(s.measure(t.Context())).incremental {
						t.Fatal("a new file cannot shrink in parts")
					}
					if made == "by the first release" {
						check.OK(t, s.writer.doAnew("PRAGMA auto_vacuum = NONE; VACUUM"))
					}
					drop(t, s, withLargeCheckpoint(t, s))
					wantShrunk(t, s)
					kept := check.Must(s.Definitions(t.Context(), "behind it"))
					if len(kept[0].Source) != 100<<10 || !check.Must(s.measure(t.Context())).incremental {
						t.Error("the file has lost data, or would have to be rewritten next time")
					}
				})
			})
		}
	}
}

func TestAReaderOnlyDelaysShrinking(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(t, false)
		lease := withLargeCheckpoint(t, s)
		backup := check.Must(connect(s.path, "ro"))
		defer backup.close()
		check.OK(t, backup.transact(t.Context(), "BEGIN", func() error {
			check.Must(backup.one("SELECT count(*) FROM runs"))
			check.OK(t, s.Commit([]*journal.Write{{Lease: lease, Fresh: true}}))
			sizeAtRest(s)
			return s.Commit([]*journal.Write{{Lease: lease, Frame: []byte{2}}})
		}))
		check.OK(t, s.Close())
		wantShrunk(t, s)
	})
}
