package sqlite_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/sqlite"
)

// With a poll for each 50 ms of these weeks, the test would take hours.
func TestWeeksPassOnAFakeClock(t *testing.T) {
	const day = 24 * time.Hour
	outside := check.Must(sqlite.Open(filepath.Join(t.TempDir(), "runs.db")))
	inMemory := workflow.Memory()
	for name, backend := range map[string]func(*testing.T) *workflow.Backend{
		"opened outside": func(*testing.T) *workflow.Backend { return outside },
		"opened inside": func(t *testing.T) *workflow.Backend {
			return check.Must(sqlite.Open(filepath.Join(t.TempDir(), "runs.db")))
		},
		"memory": func(*testing.T) *workflow.Backend { return inMemory },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := workflow.New[int]("trial")
				month := workflow.Sleep(w, "month", 30*day)
				workflow.Await[int](w, "paid", workflow.After(month), workflow.Timeout(2*day))
				ctx, on, began := context.Background(), backend(t), time.Now()
				worker := check.Must(workflow.Open(ctx, on, workflow.Register(w), workflow.Share()))
				defer worker.Close()
				client := check.Must(workflow.Open(ctx, on))
				defer client.Close()

				unpaid := client.Run(check.Must(w.Start(ctx, worker, 0)).ID())
				paid := check.Must(client.Enqueue(ctx, "trial", []byte("0"), workflow.NotBefore(began.Add(7*day))))
				if _, failed := errors.AsType[*workflow.RunError](unpaid.Wait(ctx)); !failed || time.Since(began) != 32*day {
					t.Errorf("failed: %v, after %v", failed, time.Since(began))
				}
				time.Sleep(6 * day)
				check.MustOK(paid.Signal(ctx, "paid", 1))
				if err := paid.Wait(ctx); err != nil || time.Since(began).Truncate(time.Second) != 38*day {
					t.Errorf("got %v after %v", err, time.Since(began))
				}
			})
		})
	}
}
