package sqldb_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/millrace/millrace/connect/sqldb"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/temporal"
)

const createLedger = "CREATE TABLE ledger (n bigint)"

var silent = slog.New(slog.DiscardHandler)

type txFunc = func(context.Context, *sql.Tx) (int64, error)

// book returns a function that inserts the number of its call, and returns that.
func book() txFunc {
	var calls atomic.Int64
	return func(ctx context.Context, tx *sql.Tx) (int64, error) {
		n := calls.Add(1)
		_, err := tx.ExecContext(ctx, fmt.Sprintf("INSERT INTO ledger VALUES (%d)", n))
		return n, err
	}
}

func withLedger(t *testing.T, test func(*testing.T, *sql.DB)) {
	t.Parallel()
	onBoth(t, func(t *testing.T, open opener) {
		t.Parallel()
		db := open(t)
		exec(t, db, createLedger)
		test(t, db)
	})
}

// inStepOn runs f as the one step of a run, with so many attempts.
func inStepOn(t *testing.T, on *workflow.Backend, attempts int, f func(context.Context) error) error {
	t.Helper()
	w := workflow.New[struct{}]("test")
	workflow.Step(w, "step", func(ctx context.Context, _ struct{}) (bool, error) { return true, f(ctx) },
		workflow.Retry(policy.Retry{Attempts: attempts, Delay: time.Millisecond}))
	return runOn(t, on, w)
}

func runOn(t *testing.T, on *workflow.Backend, w *workflow.Workflow[struct{}]) error {
	t.Helper()
	e, err := workflow.Open(t.Context(), on, workflow.Register(w), workflow.Logger(silent))
	check.OK(t, err)
	defer e.Close()
	run, err := w.Start(t.Context(), e, struct{}{})
	check.OK(t, err)
	return run.Wait(t.Context())
}

func inStep(t *testing.T, attempts int, f func(context.Context) error) error {
	t.Helper()
	return inStepOn(t, workflow.Memory(), attempts, f)
}

func txInStep[O any](t *testing.T, db *sql.DB, f func(context.Context, *sql.Tx) (O, error), opts ...sqldb.TxOption) error {
	t.Helper()
	return inStep(t, 1, func(ctx context.Context) error { return errorOf(sqldb.Tx(ctx, db, f, opts...)) })
}

func errorOf[T any](_ T, err error) error { return err }

// bookAndReturn books, and then gives another result.
func bookAndReturn[O any](result O, err error) func(context.Context, *sql.Tx) (O, error) {
	return func(ctx context.Context, tx *sql.Tx) (O, error) {
		check.Must(book()(ctx, tx))
		return result, err
	}
}

// failAfterTx is a step whose first attempt fails after its transaction.
func failAfterTx(db *sql.DB, f txFunc, result *int64) func(context.Context) error {
	return func(ctx context.Context) (err error) {
		*result, err = sqldb.Tx(ctx, db, f)
		if err == nil && workflow.Info(ctx).Attempt == 1 {
			return errCrash
		}
		return err
	}
}

func TestTxCommitsOnceForEachStepUntilItIsPruned(t *testing.T) {
	withLedger(t, func(t *testing.T, db *sql.DB) {
		db.SetMaxOpenConns(1)
		prune := func(age time.Duration, want int) {
			t.Helper()
			if n, err := sqldb.PruneTx(t.Context(), db, time.Now().Add(-age)); n != want || err != nil {
				t.Errorf("pruned %d (%v), want %d", n, err, want)
			}
		}
		prune(0, 0)
		f := book()
		for _, want := range []int64{1, 2} {
			var got int64
			if check.OK(t, inStep(t, 2, failAfterTx(db, f, &got))); got != want {
				t.Errorf("the second attempt got %d, want %d", got, want)
			}
		}
		wantRows(t, db, "SELECT n FROM ledger ORDER BY n", "1|2")
		prune(time.Hour, 0)
		prune(-time.Hour, 2)
		wantRows(t, db, "SELECT count(*) FROM millrace_transactions", "0")
	})
}

func TestTxOnTemporal(t *testing.T) {
	t.Parallel()
	c, err := client.DialContext(t.Context(), client.Options{HostPort: testserver.Temporal(t), Logger: silent})
	check.OK(t, err)
	defer c.Close()
	on, err := temporal.Connect(c, testserver.Name())
	check.OK(t, err)
	db := sqlite(t)
	exec(t, db, createLedger)
	var got int64
	step := failAfterTx(db, book(), &got)
	check.OK(t, inStepOn(t, on, 2, func(ctx context.Context) error {
		_, err := sqldb.Tx(ctx, db, bookAndReturn(strings.Repeat("x", 2<<20), nil), sqldb.TxName("large"))
		if !errors.Is(err, workflow.ErrTooLarge) {
			t.Errorf("a result above Temporal's limit gave %v", err)
		}
		return step(ctx)
	}))
	wantRows(t, db, "SELECT n FROM ledger", fmt.Sprint(got))
}

// A twin is the same attempt on another worker.
type twin struct {
	backend.Env
	worker int
}

func TestCopiesOfOneAttemptCommitOnce(t *testing.T) {
	withLedger(t, func(t *testing.T, db *sql.DB) {
		f := book()
		for _, level := range []sql.IsolationLevel{sql.LevelDefault, sql.LevelSerializable} {
			results := make([]int64, 4)
			check.OK(t, inStep(t, 1, func(ctx context.Context) error {
				var copies sync.WaitGroup
				errs := make([]error, len(results))
				for i := range results { // at first they also race to create the table
					ctx := context.WithValue(ctx, backend.EnvKey{}, twin{backend.EnvOf(ctx), i})
					copies.Go(func() { results[i], errs[i] = sqldb.Tx(ctx, db, f, sqldb.Isolation(level)) })
				}
				copies.Wait()
				return errors.Join(errs...)
			}))
			for _, result := range results {
				wantRows(t, db, "SELECT n FROM ledger", fmt.Sprint(result))
			}
			exec(t, db, "DELETE FROM ledger")
		}
	})
}

func TestTxBeginsAgainAfterACollision(t *testing.T) {
	withLedger(t, func(t *testing.T, db *sql.DB) {
		exec(t, db, "INSERT INTO ledger VALUES (0)")
		var haveRead sync.WaitGroup
		haveRead.Add(2)
		hasOneWriter := strings.HasSuffix(t.Name(), "sqlite")
		w := workflow.New[struct{}]("test")
		for _, id := range []string{"a", "b"} {
			noteRead := sync.OnceFunc(haveRead.Done)
			workflow.Step(w, id, func(ctx context.Context, _ struct{}) (int64, error) {
				return sqldb.Tx(ctx, db, func(ctx context.Context, tx *sql.Tx) (n int64, err error) {
					err = tx.QueryRowContext(ctx, "SELECT n FROM ledger").Scan(&n)
					if noteRead(); !hasOneWriter {
						haveRead.Wait()
					}
					if err == nil {
						_, err = tx.ExecContext(ctx, fmt.Sprint("UPDATE ledger SET n = ", n+1))
					}
					return n, err
				}, sqldb.Isolation(sql.LevelSerializable))
			})
		}
		check.OK(t, runOn(t, workflow.Memory(), w))
		wantRows(t, db, "SELECT n FROM ledger", "2")
	})
}

func TestAFailedTxLeavesNothing(t *testing.T) {
	withLedger(t, func(t *testing.T, db *sql.DB) {
		check.Error(t, txInStep(t, db, bookAndReturn(0, errCrash)), "crash")
		check.Error(t, txInStep(t, db, bookAndReturn(math.NaN(), nil)), "nothing is committed", "NaN")
		check.Error(t, txInStep(t, db, bookAndReturn(struct{ hidden int }{1}, nil)), "nothing is committed", "hidden")
		check.Error(t, txInStep(t, db, bookAndReturn(make([]byte, backend.MaxPayload), nil)), "too large")
		check.Error(t, txInStep(t, db, func(ctx context.Context, tx *sql.Tx) (int64, error) {
			panic(check.Must(book()(ctx, tx)))
		}), "panic: 1")
		check.Error(t, txInStep(t, db, func(_ context.Context, tx *sql.Tx) (int, error) { return 0, tx.Rollback() }), "must not commit")
		check.Error(t, txInStep(t, db, func(ctx context.Context, _ *sql.Tx) (int64, error) {
			return sqldb.Tx(ctx, db, book(), sqldb.TxName("inner"))
		}), "within another")
		check.Error(t, txInStep(t, nil, book()), "the database is nil")
		check.Error(t, errorOf(sqldb.Tx(t.Context(), db, book())), "outside one")
		if n := db.Stats().InUse; n != 0 {
			t.Errorf("%d connections are still in use", n)
		}
		wantRows(t, db, "SELECT count(*) FROM ledger UNION ALL SELECT count(*) FROM millrace_transactions", "0|0")
	})
}

func TestAFunctionThatCommitsIsNotCalledAgain(t *testing.T) {
	db := sqlite(t)
	exec(t, db, createLedger)
	commits := func(ctx context.Context, tx *sql.Tx) (int64, error) {
		return check.Must(book()(ctx, tx)), errors.Join(tx.Commit(), errCrash)
	}
	check.Error(t, inStep(t, 2, func(ctx context.Context) error { return errorOf(sqldb.Tx(ctx, db, commits)) }), "delete the row")
	wantRows(t, db, "SELECT n FROM ledger", "1")
}

func TestSeveralTxInOneStep(t *testing.T) {
	db, f := sqlite(t), book()
	exec(t, db, createLedger)
	check.OK(t, inStep(t, 2, func(ctx context.Context) error {
		if workflow.Info(ctx).Attempt == 1 {
			return errors.Join(errorOf(sqldb.Tx(ctx, db, f, sqldb.TxName("a"))), errCrash)
		}
		check.Error(t, errorOf(sqldb.Tx(ctx, db, bookAndReturn(0, errCrash))), "crash") // which leaves the name free
		b, a := check.Must(sqldb.Tx(ctx, db, f)), check.Must(sqldb.Tx(ctx, db, f, sqldb.TxName("a")))
		if a != 1 || b != 2 {
			t.Errorf("got %d and %d", a, b)
		}
		check.Error(t, errorOf(sqldb.Tx(ctx, db, f)), "sqldb.TxName")
		return nil
	}))
	wantRows(t, db, "SELECT n FROM ledger", "1|2")
}

func TestTxIsRefusedInAGuard(t *testing.T) {
	db := sqlite(t)
	var refusal error
	w := workflow.New[struct{}]("test")
	workflow.Sleep(w, "step", time.Millisecond, workflow.If(func(ctx context.Context) bool {
		_, refusal = sqldb.Tx(ctx, db, book())
		return false
	}))
	check.OK(t, runOn(t, workflow.Memory(), w))
	check.Error(t, refusal, "in a guard")
}

// All calls would share the function's record, so that a later one would get the first one's result.
func TestTxIsRefusedTheContextOfAFunctionsBody(t *testing.T) {
	db := sqlite(t)
	w := workflow.New[struct{}]("test")
	workflow.Func(w, "f", func(f *workflow.Flow, _ struct{}) (int64, error) {
		outer := f.Context()
		return workflow.Do(f, "book", func(context.Context) (int64, error) { return sqldb.Tx(outer, db, book()) })
	})
	check.Error(t, runOn(t, workflow.Memory(), w), "not that of Flow.Context")
}

func TestTxWithoutTheRightToCreate(t *testing.T) {
	t.Parallel()
	address, role := check.Must(url.Parse(testserver.Postgres(t))), testserver.Name()
	admin := open(t, "pgx", address.String())
	exec(t, admin, createLedger, "CREATE SCHEMA app", "REVOKE CREATE ON SCHEMA public FROM PUBLIC", "CREATE ROLE "+role,
		"GRANT INSERT ON ledger TO "+role, "GRANT USAGE ON SCHEMA app TO "+role)
	defer exec(t, admin, "DROP OWNED BY "+role, "DROP ROLE "+role)
	query := address.Query()
	query.Set("role", role)
	address.RawQuery = query.Encode()
	db := open(t, "pgx", address.String())

	err := txInStep(t, db, book(), sqldb.RecordsIn("app.done"))
	check.Error(t, err, "permission denied", "CREATE TABLE")
	advice := err.Error()[strings.Index(err.Error(), "CREATE TABLE"):]
	exec(t, admin, advice, "GRANT SELECT, INSERT, UPDATE, DELETE ON app.done TO "+role)
	check.OK(t, txInStep(t, db, book(), sqldb.RecordsIn("app.done")))
	wantRows(t, admin, "SELECT count(*) FROM ledger UNION ALL SELECT count(*) FROM app.done", "1|1")
}
