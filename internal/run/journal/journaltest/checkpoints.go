package journaltest

import (
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

const logName = "rows"

func checkpoint(step string, seq uint64, frame string) journal.Checkpoint {
	return journal.Checkpoint{Step: step, Log: logName, Seq: seq, Frame: []byte(frame)}
}

func (f *fixture) save(lease journal.Lease, checkpoints ...journal.Checkpoint) {
	f.Helper()
	for _, c := range checkpoints {
		f.ok(f.store.SaveCheckpoint(f.ctx, lease, c))
	}
}

// checkpoints returns the frames of a step's log, with spaces between them.
func (f *fixture) checkpoints(run, step string) string {
	f.Helper()
	frames, err := f.store.Checkpoints(f.ctx, run, step, logName)
	f.ok(err)
	return joined(frames)
}

func report(step, name, data string) journal.Report {
	return journal.Report{Step: step, Name: name, Data: []byte(data)}
}

func (f *fixture) reports(run string) []journal.Report {
	f.Helper()
	reports, err := f.store.Reports(f.ctx, run)
	f.ok(err)
	return reports
}

var checkpointTests = map[string]func(*fixture){
	"a full checkpoint replaces its own log only": func(f *fixture) {
		lease := f.create("a")
		f.save(lease, checkpoint("load", 1, "one"), checkpoint("load", 2, "two"), checkpoint("copy", 1, "other step"))
		f.save(lease, journal.Checkpoint{Step: "load", Log: "second", Seq: 9, Frame: []byte("other log"), Full: true})
		f.save(f.create("b"), checkpoint("load", 1, "other run"))
		equal(f, f.checkpoints("a", "load"), "one two")

		full := checkpoint("load", 5, "full")
		full.Full = true
		f.save(lease, full, checkpoint("load", 6, "six"))
		copy(full.Frame, "lost") // the caller may use its memory again
		equal(f, f.checkpoints("a", "load"), "full six")
		equal(f, f.checkpoints("a", "copy"), "other step")
		equal(f, f.checkpoints("b", "load"), "other run")
		equal(f, f.checkpoints("a", "unknown")+f.checkpoints("unknown", "load"), "")
	},
	"a checkpoint must be newer than the last": func(f *fixture) {
		lease := f.create("a")
		f.refused(f.store.SaveCheckpoint(f.ctx, lease, checkpoint("load", 0, "zero")), journal.ErrStale)
		f.save(lease, checkpoint("load", 2, "two"))
		for _, seq := range []uint64{1, 2} {
			stale := checkpoint("load", seq, "stale")
			stale.Full = true
			f.refused(f.store.SaveCheckpoint(f.ctx, lease, stale), journal.ErrStale)
		}
		equal(f, f.checkpoints("a", "load"), "two")
	},
	"checkpoints last until their step is settled or the retry is fresh": func(f *fixture) {
		lease := f.create("a")
		f.save(lease, checkpoint("load", 3, "load"), checkpoint("copy", 3, "copy"))
		f.save(f.create("b"), checkpoint("load", 1, "other run"))
		lease = f.commit(&journal.Write{Lease: lease, Frame: []byte("loaded"), Settled: []string{"load"}})
		f.end(lease, core.Broken, 5)
		lease = f.claim(f.store, "a")
		equal(f, f.checkpoints("a", "load"), "")
		equal(f, f.checkpoints("a", "copy"), "copy")

		lease = f.commit(&journal.Write{Lease: lease, Fresh: true})
		f.save(lease, checkpoint("copy", 1, "anew"))
		equal(f, f.checkpoints("a", "copy"), "anew")
		equal(f, f.checkpoints("b", "load"), "other run")
	},
	"a report replaces the last of its name, in its place": func(f *fixture) {
		lease := f.create("a")
		for _, r := range []journal.Report{
			report("z", "rows", "1"), report("a", "rows", "2"), report("z", "bytes", "3"), report("z", "rows", "4"),
		} {
			f.ok(f.store.SaveReport(f.ctx, lease, r))
		}
		equal(f, f.reports("a"), []journal.Report{
			report("z", "rows", "4"), report("a", "rows", "2"), report("z", "bytes", "3"),
		})
	},
}
