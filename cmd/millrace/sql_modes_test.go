//go:build unix

package main

import (
	"bytes"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/base/killpoint"
	"github.com/millrace/millrace/internal/data/sql/drivers"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
)

// runAsOne repeats to no effect once the run has completed, as a kill may come after that.
var runAsOne = []string{"run", "flow.yaml", "--id", "r"}

func inEachMode(t *testing.T, label string, often bool, test func(*testing.T, copyJob)) {
	for name, database := range databases {
		for _, mode := range []string{"insert", "upsert", "replace"} {
			t.Run(fmt.Sprintf("%s/%s/%s", name, mode, label), func(t *testing.T) {
				t.Parallel()
				test(t, newCopyJob(t, copyJob{database: database(t), tables: []string{"a"}, mode: mode}, often))
			})
		}
	}
}

func (job copyJob) finish(t *testing.T) {
	t.Helper()
	untrapped(t, job.dir, runAsOne...).want(t, 0, fmt.Sprintf("read: %d\n", job.rows))
	job.check(t)
}

func TestEachModeKilledAtEachPoint(t *testing.T) {
	try := func(label string, often bool, traps ...trap) {
		inEachMode(t, label, often, func(t *testing.T, job copyJob) {
			for _, tr := range traps {
				tr.run(t, job.dir, runAsOne...).want(t, -1)
				job.checkAfterKill(t)
			}
			job.finish(t)
		})
	}
	try("midway", true, killAt(killpoint.Prepared, 2), killAt(killpoint.Appended, 2), killAt(killpoint.Committed, 2))
	try("last appended", false, killAt(killpoint.Prepared, 1), killAt(killpoint.Appended, 1))
	try("last committed", false, killAt(killpoint.Committed, 1))
	try("retired", false, killAt(killpoint.Retired, 1))
}

// A trigger holds the job up at one row, which for a replace is after it has deleted the old ones.
func TestEachModeKilledInMidStatement(t *testing.T) {
	inEachMode(t, "held", false, func(t *testing.T, job copyJob) {
		if drivers.IsFile(job.database) {
			t.Skip("SQLite has no row to wait for")
		}
		const atRow = "IF NEW.id = 150 THEN UPDATE gate SET passed = passed + 1; END IF"
		trigger := "CREATE TRIGGER hold AFTER INSERT ON a FOR EACH ROW " + atRow
		waiting := "SELECT count(*) FROM information_schema.processlist " +
			"WHERE db = DATABASE() AND info LIKE 'UPDATE gate%'"
		if drivers.IsPostgres(job.database) {
			trigger = "CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN " + atRow +
				"; RETURN NEW; END$$; CREATE TRIGGER hold AFTER INSERT ON a FOR EACH ROW EXECUTE FUNCTION hold()"
			waiting = "SELECT count(*) FROM pg_stat_activity " +
				"WHERE datname = current_database() AND wait_event_type = 'Lock'"
		}
		execute(t, job.db, "CREATE TABLE gate (passed integer)", "INSERT INTO gate VALUES (0)", trigger)
		holder, err := job.db.BeginTx(t.Context(), nil)
		check.OK(t, err)
		_, err = holder.ExecContext(t.Context(), "UPDATE gate SET passed = -1")
		check.OK(t, err)

		cmd := command(t, job.dir, runAsOne...)
		check.OK(t, cmd.Start())
		testserver.Await(t, "the job at the gate", func() bool { return query(t, job.db, waiting) != "0\n" })
		check.OK(t, cmd.Process.Kill())
		_ = cmd.Wait() // it was killed
		check.OK(t, holder.Rollback())
		wantLines(t, "after the kill, the table", job.readTable(t, "a"), oldRows)
		job.finish(t)
		wantLines(t, "the count of passes", query(t, job.db, "SELECT passed FROM gate"), "1\n")
	})
}

func TestEachModeKilledAtRandom(t *testing.T) {
	inEachMode(t, "random", true, func(t *testing.T, job copyJob) {
		allowLookingIn(t, job.db, job.database)
		killAtRandom(t, job.dir, job.db, func() { job.checkAfterKill(t) })
		job.finish(t)
	})
}

// killAtRandom starts a run again and again until it ends by itself, or has had enough. Every other kill waits
// for a checkpoint, or the run would be failed as one that kills its process. The rest may fall into the recovery.
func killAtRandom(t *testing.T, dir string, db *sql.DB, afterKill func()) {
	t.Helper()
	random := rand.New(rand.NewPCG(5, 0))
	checkpoint := func() (last int) {
		said, _ := tryQuery(t, db, "SELECT max(seq) FROM millrace_checkpoints") // the table may be absent or locked
		_, _ = fmt.Sscan(said, &last)
		return last
	}
	startup := time.Duration(0)
	for attempt := range 8 {
		var output bytes.Buffer
		cmd, ended, before := command(t, dir, runAsOne...), make(chan error, 1), checkpoint()
		cmd.Stdout, cmd.Stderr = &output, &output
		began := time.Now()
		check.OK(t, cmd.Start())
		go func() { ended <- cmd.Wait() }()
		longest := startup
		if attempt%2 == 0 {
			for checkpoint() <= before+1 && len(ended) == 0 {
				time.Sleep(time.Millisecond)
			}
			startup = time.Since(began)
			longest = startup / 4
		}
		time.Sleep(time.Duration(random.Float64() * float64(longest)))
		_ = cmd.Process.Kill() // the status tells
		if err := <-ended; cmd.ProcessState.Exited() {
			if err != nil {
				t.Fatalf("attempt %d: %v\n%s", attempt, err, &output)
			}
			t.Logf("the run ended after %d kills", attempt)
			return
		}
		afterKill()
	}
}
