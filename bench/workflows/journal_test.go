package workflows

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	journaldb "github.com/millrace/millrace/internal/run/journal/sqlite"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/sqlite"
)

const eventsPerWriter = 100

// plainJournal is the usual way to keep events: a transaction for each, which
// reads the next sequence number and inserts a row of JSON. It is relaxed too.
func plainJournal(b *testing.B) func() error {
	db, err := sql.Open("sqlite", "file:"+database(b)+"?_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)&_txlock=immediate")
	check(b, err)
	b.Cleanup(func() { db.Close() })
	db.SetMaxOpenConns(1) // writers queue in Go, which is faster than SQLite's busy waiting
	_, err = db.Exec("CREATE TABLE events (run INTEGER, seq INTEGER, event TEXT, PRIMARY KEY (run, seq))")
	check(b, err)
	add := func(run int64) error {
		tx, err := db.Begin()
		if err != nil {
			return err
		}
		defer tx.Rollback() //nolint:errcheck // it fails after a commit
		var seq int
		if err := tx.QueryRow("SELECT coalesce(max(seq), 0) + 1 FROM events WHERE run = ?", run).Scan(&seq); err != nil {
			return err
		}
		output, _ := step(context.Background(), seq)
		event, _ := json.Marshal(struct {
			Kind, Step string
			At         time.Time
			Output     int
		}{"step_completed", "step", time.Now(), output})
		if _, err := tx.Exec("INSERT INTO events VALUES (?, ?, ?)", run, seq, string(event)); err != nil {
			return err
		}
		return tx.Commit()
	}
	var runs atomic.Int64
	return func() (err error) {
		run := runs.Add(1)
		for i := 0; i < eventsPerWriter && err == nil; i++ {
			err = add(run)
		}
		return err
	}
}

// BenchmarkAppend has writers that each wait for one append before the next. On
// Millrace's side a writer is a run, so its figure includes the whole engine.
func BenchmarkAppend(b *testing.B) {
	for _, writers := range []int{1, 10, 50, 100} {
		name := fmt.Sprintf("Writers%d/impl=", writers)
		b.Run(name+"relaxed", func(b *testing.B) {
			measure(b, writers*eventsPerWriter, atOnce(writers, runner(chain(eventsPerWriter).workflow(), open(b, "relaxed"))))
		})
		b.Run(name+"sql", func(b *testing.B) { measure(b, writers*eventsPerWriter, atOnce(writers, plainJournal(b))) })
	}
}

// BenchmarkReplay sets the folding of a run's frames against only reading them.
func BenchmarkReplay(b *testing.B) {
	ctx := context.Background()
	for _, events := range []int{10, 100, 1000} {
		steps := (events - 6) / 2 // a run has six events, and each step two
		path, w := database(b), chain(steps).workflow()
		relaxed, err := sqlite.Open(path, sqlite.Relaxed())
		check(b, err)
		engine, err := workflow.Open(ctx, relaxed)
		check(b, err)
		run, err := w.Start(ctx, engine, 1)
		check(b, err)
		check(b, errors.Join(run.Wait(ctx), engine.Close()))
		graph, err := (*backend.Sealed)(w).Definition().Graph()
		check(b, err)
		store, err := journaldb.Open(ctx, path, true)
		check(b, err)
		for _, impl := range []string{"replay", "rows"} {
			b.Run(fmt.Sprintf("Events%d/impl=%s", events, impl), func(b *testing.B) {
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				for b.Loop() {
					history, err := store.Read(ctx, run.ID(), 0)
					check(b, err)
					if len(history.Frames) != steps+1 {
						b.Fatalf("%d rows were read for %d steps", len(history.Frames), steps)
					}
					if impl == "rows" {
						continue
					}
					state := new(core.Run)
					state.Init(graph)
					for _, frame := range history.Frames {
						check(b, state.Replay(frame, nil))
					}
					if state.State() != core.Succeeded || state.Seq() != int64(events) {
						b.Fatalf("the run is %v after %d events", state.State(), state.Seq())
					}
				}
				runtime.ReadMemStats(&after)
				b.ReportMetric(float64(after.Mallocs-before.Mallocs)/float64(b.N*events), "allocs/event")
				b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/float64(b.N*events), "B/event")
			})
		}
		check(b, store.Close())
	}
}
