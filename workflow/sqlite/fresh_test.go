package sqlite_test

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/connect/sqldb"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
	"github.com/millrace/millrace/workflow"
)

func TestFreshWarnsOfInsertedRows(t *testing.T) {
	type item struct{ ID int }
	for name, test := range map[string]struct {
		options  []sqldb.TableOption
		warnings int
		rows     string
	}{
		"insert": {nil, 1, "1,1,2,2"},
		"upsert": {[]sqldb.TableOption{sqldb.Upsert("id")}, 0, "1,2"},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, dir := t.Context(), t.TempDir()
			db := check.Must(sql.Open("sqlite", filepath.Join(dir, "rows.db")))
			defer db.Close()
			w := workflow.New[int]("load")
			workflow.Step(w, "load", func(ctx context.Context, _ int) (int, error) {
				job := stream.FromSlice([]item{{1}, {2}}).To(sqldb.Table[item](db, "items", test.options...))
				_, err := job.Run(ctx, stream.Checkpoint(workflow.Checkpoints(ctx, "items")))
				return 0, errors.Join(err, errors.New("it fails after the load"))
			})
			var log bytes.Buffer
			engine := open(t, filepath.Join(dir, "runs.db"), workflow.Register(w), workflow.Logger(slog.New(slog.NewTextHandler(&log, nil))))
			run := check.Must(w.Start(ctx, engine, 0))
			for _, options := range [][]workflow.RetryOption{nil, {workflow.Fresh()}} {
				_ = run.Wait(ctx) // it always fails
				check.MustOK(run.Retry(ctx, options...))
			}
			failure := run.Wait(ctx)

			var rows string
			check.MustOK(db.QueryRowContext(ctx, "SELECT group_concat(id ORDER BY id) FROM items").Scan(&rows))
			if rows != test.rows || strings.Count(log.String(), `inserted rows into the table \"items\"`) != test.warnings {
				t.Errorf("the table holds %s after %v, and the log:\n%s", rows, failure, &log)
			}
			if streams := check.Must(run.Streams(ctx)); len(streams) != 1 {
				t.Errorf("the run's streams are %+v", streams)
			}
		})
	}
}
