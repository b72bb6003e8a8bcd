package stream_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

// A database is a sink that keeps the job's log, and commits its rows with each Append.
type database struct {
	memStore
	mu             sync.Mutex
	rows, unstored []int
	logName        string
}

func (d *database) OpenLog(ctx context.Context, name string) (stream.Log, error) {
	d.logName, d.unstored = name, nil
	_, err := d.memStore.OpenLog(ctx, name)
	return d, err
}

func (d *database) Append(ctx context.Context, seq uint64, frame []byte, full bool) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	err := d.memStore.Append(ctx, seq, frame, full)
	if d.seq == seq {
		d.rows, d.unstored = append(d.rows, d.unstored...), nil
	}
	return err
}

func (d *database) Forget(context.Context) error {
	d.frames, d.seq = nil, 0
	return nil
}

func (d *database) Open(_ context.Context, resume stream.Resume) (stream.Writer[int], error) {
	if resume.Log != stream.Log(d) {
		return nil, errors.New("the writer was not given the log")
	}
	return d, nil
}

func (d *database) Write(_ context.Context, n int) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.unstored = append(d.unstored, n)
	return nil
}

func (d *database) Prepare(context.Context, bool) ([]byte, error) { return nil, nil }
func (d *database) Commit(context.Context) error                  { return nil }

type namedLog struct{ memStore }

func (l *namedLog) OpenLog(context.Context, string) (stream.Log, error) { return l, nil }
func (l *namedLog) Identity() string                                    { return "fixed" }

func TestASinkKeepsTheLog(t *testing.T) {
	for name, store := range map[string]func(*testing.T, *database) stream.Store{
		"directory": func(t *testing.T, _ *database) stream.Store { return stream.Dir(t.TempDir()) },
		"step":      func(*testing.T, *database) stream.Store { return new(memStore) },
		"identity":  func(*testing.T, *database) stream.Store { return new(namedLog) },
		"itself":    func(_ *testing.T, db *database) stream.Store { return db },
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				db := &database{memStore: memStore{crashAt: 2}}
				var file memSink[int]
				source := slowly(stream.FromSlice(upTo(40)), 300*ms)
				// This branch is idle at most barriers, and would run on while the other lags.
				sparse := source.Filter(func(n int) bool { return n%7 == 0 })
				job, store := stream.Together(sparse.To(db), slowly(source.Buffer(8, stream.Block), 900*ms).To(&file)), store(t, db)
				for {
					if _, err := job.Run(t.Context(), stream.Checkpoint(store)); !errors.Is(err, errCrash) {
						check.OK(t, err)
						break
					}
					db.crashAfter = !db.crashAfter
				}
				want(t, db.rows, 0, 7, 14, 21, 28, 35)
				want(t, file.visible(), upTo(40)...)
				equal(t, "the sink forgot the job", db.frames == nil, true)
				equal(t, "the store gave the identity", file.job == "fixed", name == "identity")
				equal(t, "the log is named for the job's identity", db.logName == file.job, name != "itself")
				if name == "step" || name == "identity" {
					db.crashAt = 0
					equal(t, "a done job is not run again", run(t, job, stream.Checkpoint(store)).Written, 46)
					equal(t, "rows", len(db.rows), 6)
				}
			})
		})
	}
}

func TestALogCannotMoveToOrFromASink(t *testing.T) {
	bubble(t, func(t *testing.T) {
		source := slowly(stream.FromSlice(upTo(9)), sec)
		_, err := source.To(new(database)).Run(t.Context(), crashed(t, source.To(new(memSink[int]))))
		check.Error(t, err, `not kept by the sink "sink"`)

		store := stream.Checkpoint(new(memStore))
		_, err = source.To(&database{memStore: memStore{crashAt: 3}}).Run(t.Context(), store)
		equal(t, "crashed", errors.Is(err, errCrash), true)
		_, err = source.To(new(memSink[int])).Run(t.Context(), store)
		check.Error(t, err, "kept by a sink that the job no longer has")
	})
}

// A picky sink finds out only in Prepare that it will not take odd items.
type picky struct {
	memSink[int]
	batch   []int
	refused func(int, error) error
}

func (p *picky) Open(ctx context.Context, resume stream.Resume) (stream.Writer[int], error) {
	p.batch = nil
	_, err := p.memSink.Open(ctx, resume)
	return p, err
}

func (p *picky) OnRefused(f func(int, error) error) { p.refused = f }

func (p *picky) Write(_ context.Context, n int) error {
	p.batch = append(p.batch, n)
	return nil
}

func (p *picky) Prepare(ctx context.Context, final bool) (_ []byte, err error) {
	for _, n := range p.batch {
		if n%2 == 1 {
			err = p.refused(n, errBoom)
		} else {
			err = p.memSink.Write(ctx, n)
		}
		if err != nil {
			return nil, err
		}
	}
	p.batch = nil
	return p.memSink.Prepare(ctx, final)
}

func TestRefusedItemsFollowTheSinksPolicy(t *testing.T) {
	bubble(t, func(t *testing.T) {
		source := slowly(stream.FromSlice(upTo(10)), 700*ms)
		_, err := source.To(new(picky)).Run(t.Context())
		equal(t, "failed", errors.Is(err, errBoom), true)
		equal(t, "skipped", run(t, source.To(new(picky), stream.SkipErrors())).Rejected, 5)

		var sink picky
		var dead memSink[stream.Rejected[int]]
		report := untilDone(t, source.To(&sink, stream.DeadLetter(&dead)), &memStore{crashAt: 3})
		want(t, slices.Concat(sink.visible(), mapped(dead.visible(), func(r stream.Rejected[int]) int { return r.Item })), 0, 2, 4, 6, 8, 1, 3, 5, 7, 9)
		equal(t, "written and rejected", [2]int64{report.Written, report.Rejected}, [2]int64{5, 5})
	})
}
