package sqldb_test

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"testing"

	"github.com/millrace/millrace/connect/sqldb"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

func TestACommitThatTheJournalMissedIsUndoneByACancellation(t *testing.T) {
	withLedger(t, func(t *testing.T, db *sql.DB) {
		var crash sync.Once
		committed, booking := make(chan struct{}), book()
		w := workflow.New[int]("test")
		workflow.Func(w, "f", func(f *workflow.Flow, _ int) (int64, error) {
			n, err := workflow.Do(f, "book", func(ctx context.Context) (int64, error) {
				n, err := sqldb.Tx(ctx, db, booking)
				crash.Do(func() {
					close(committed)
					<-ctx.Done()
					err = ctx.Err()
				})
				return n, err
			})
			f.Undo("reverse", func(ctx context.Context) error {
				return errorOf(sqldb.Tx(ctx, db, func(ctx context.Context, tx *sql.Tx) (bool, error) {
					return true, errorOf(tx.ExecContext(ctx, "INSERT INTO ledger VALUES (-1)"))
				}))
			})
			return n, err
		})
		on := workflow.Memory()
		open := func(opts ...workflow.EngineOption) *workflow.Engine {
			e := check.Must(workflow.Open(t.Context(), on, append(opts, workflow.Logger(silent))...))
			t.Cleanup(func() { check.OK(t, e.Close()) })
			return e
		}
		first := open()
		check.Must(w.Start(t.Context(), first, 0, workflow.ID("r")))
		<-committed
		check.OK(t, first.Close())
		outsider := open()
		check.OK(t, outsider.Run("r").Cancel(t.Context()))
		check.OK(t, outsider.Close())
		err := open(workflow.Register(w)).Run("r").Wait(t.Context())
		if ended, ok := errors.AsType[*workflow.RunError](err); !ok || ended.State != workflow.Cancelled {
			t.Fatal(err)
		}
		var rows, sum int
		check.OK(t, db.QueryRow("SELECT count(*), sum(n) FROM ledger").Scan(&rows, &sum))
		if rows != 2 || sum != 0 {
			t.Errorf("the ledger has %d rows with the sum %d, want a booking and its reversal", rows, sum)
		}
	})
}
