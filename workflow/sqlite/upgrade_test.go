package sqlite_test

import (
	"database/sql"
	"sync"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/sqlite"
)

func TestAFileOfTheFirstReleaseGetsAQueue(t *testing.T) {
	path := copyOfFixture(t)
	var openers sync.WaitGroup
	for range 4 {
		openers.Go(func() {
			if _, err := sqlite.Open(path); err != nil {
				t.Error(err)
			}
		})
	}
	openers.Wait()
	db := check.Must(sql.Open("sqlite", path))
	defer db.Close()
	var format int
	if check.MustOK(db.QueryRow("PRAGMA user_version").Scan(&format)); format != 2 {
		t.Errorf("the file has format %d", format)
	}
	client := open(t, path)
	run := check.Must(client.Enqueue(t.Context(), "new", []byte("1"), workflow.Key("key")))
	open(t, path, workflow.Register(workflow.New[int]("new", workflow.MaxRunsPerKey(1))), workflow.Share())
	check.MustOK(run.Wait(t.Context()))
	if old := check.Must(client.Run("old").Status(t.Context())); old.Step("each").State != workflow.Completed {
		t.Errorf("the old run has become %+v", old)
	}
}

func TestADamagedRunDoesNotHoldUpItsLine(t *testing.T) {
	path := copyOfFixture(t)
	client := open(t, path)
	check.Must(client.Enqueue(t.Context(), "new", []byte("1")))
	execute(path, "UPDATE frames SET data = x'00' WHERE number = (SELECT max(number) FROM frames)")
	run := check.Must(client.Enqueue(t.Context(), "new", []byte("2")))
	open(t, path, workflow.Register(workflow.New[int]("new", workflow.MaxRuns(1))), workflow.Share())
	check.MustOK(run.Wait(t.Context()))
}
