package sqlite_test

import (
	"archive/zip"
	"context"
	"database/sql"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/millrace/millrace/connect/sqldb"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/halfway"
	"github.com/millrace/millrace/workflow"
)

var recordHalfway = flag.String("record-halfway", "", "write a database with the runs of package halfway to this zip file")

// booking stops, in its first life, between its transaction's commit and the record of its step.
func booking(ledger *sql.DB, firstLife bool) (*workflow.Workflow[int], *workflow.Node[int]) {
	w := workflow.New[int]("booking")
	return w, workflow.Step(w, "book", func(ctx context.Context, amount int) (int, error) {
		booked, err := sqldb.Tx(ctx, ledger, func(ctx context.Context, tx *sql.Tx) (int, error) {
			_, err := tx.ExecContext(ctx, "CREATE TABLE booked (n)") // which can succeed only once
			return amount, err
		})
		if firstLife {
			<-ctx.Done()
			return 0, ctx.Err()
		}
		return booked, err
	})
}

func ledgerIn(t *testing.T, dir string) *sql.DB {
	ledger := check.Must(sql.Open("sqlite", filepath.Join(dir, "ledger.db")))
	t.Cleanup(func() { ledger.Close() })
	return ledger
}

func writeHalfway(t *testing.T, path string) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) { // whose clock is far in the past
		life := halfway.New(t, true)
		engine := open(t, filepath.Join(dir, "runs.db"), life.Options()...)
		life.Leave(engine)
		w, _ := booking(ledgerIn(t, dir), true)
		check.Must(w.Start(t.Context(), engine, 12, workflow.ID("booking")))
		check.Must(engine.Enqueue(t.Context(), "double", []byte("21"), workflow.ID("enqueued")))
		synctest.Wait()
	})
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666) // a fixture is never rewritten
	check.OK(t, err)
	archive := zip.NewWriter(file)
	check.OK(t, archive.AddFS(os.DirFS(dir)))
	check.OK(t, archive.Close())
	check.OK(t, file.Close())
}

func TestStoredFunctionsUndosForksAndQueuesAreFinished(t *testing.T) {
	if *recordHalfway != "" {
		writeHalfway(t, *recordHalfway)
	}
	paths, _ := filepath.Glob("testdata/halfway-*.zip")
	if len(paths) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, path := range paths {
		dir, archive := t.TempDir(), check.Must(zip.OpenReader(path))
		check.OK(t, os.CopyFS(dir, archive))
		check.OK(t, archive.Close())
		synctest.Test(t, func(t *testing.T) { finishHalfway(t, dir) })
	}
}

func finishHalfway(t *testing.T, dir string) {
	ctx, life := t.Context(), halfway.New(t, false)
	w, book := booking(ledgerIn(t, dir), false)
	double := workflow.New[int]("double")
	twice := workflow.Step(double, "twice", func(_ context.Context, n int) (int, error) { return 2 * n, nil })
	engine := open(t, filepath.Join(dir, "runs.db"), append(life.Options(), workflow.Register(w, double))...)

	life.Finish(engine)
	if got := life.Did("begin"); got != "high low" {
		t.Errorf("the queued runs began in the order %q", got)
	}
	check.OK(t, engine.Run("booking").Wait(ctx))
	check.OK(t, engine.Run("enqueued").Wait(ctx))
	booked, doubled := check.Must(book.Result(ctx, engine.Run("booking"))), check.Must(twice.Result(ctx, engine.Run("enqueued")))
	if booked != 12 || doubled != 42 {
		t.Errorf("the transaction gave %d, and the enqueued run %d", booked, doubled)
	}
}
