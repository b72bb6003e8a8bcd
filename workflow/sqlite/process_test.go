package sqlite_test

import (
	"bufio"
	"context"
	"database/sql"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	driver "modernc.org/sqlite"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/sqlite"
)

const roleVariable, pathVariable = "MILLRACE_TEST_ROLE", "MILLRACE_TEST_DB"

var roles = map[string]func(path string){"count": countInChild, "lock": holdWriteLock, "signal": sendSignal}

func TestMain(m *testing.M) {
	if role := roles[os.Getenv(roleVariable)]; role != nil {
		role(os.Getenv(pathVariable))
		return
	}
	os.Exit(m.Run())
}

// spawn starts this test binary in a role, and returns the lines that it prints.
func spawn(t *testing.T, role, path string) (*exec.Cmd, *bufio.Scanner) {
	cmd := exec.CommandContext(t.Context(), check.Must(os.Executable()))
	cmd.Env, cmd.Stderr = append(os.Environ(), roleVariable+"="+role, pathVariable+"="+path, "GORACE=atexit_sleep_ms=0"), os.Stderr
	lines := bufio.NewScanner(check.Must(cmd.StdoutPipe()))
	check.MustOK(cmd.Start())
	return cmd, lines
}

const countTo = 600

// counting prints each number as a step of its own, in a child run.
func counting(out io.Writer) (*workflow.Workflow[int], *workflow.Node[[]int]) {
	child := workflow.New[int]("numbers")
	list := workflow.Step(child, "list", func(_ context.Context, n int) (numbers []int, _ error) {
		for i := range n {
			numbers = append(numbers, i)
		}
		return numbers, nil
	})
	each := workflow.Each(child, "each", list, func(_ context.Context, i int) (int, error) {
		_, err := fmt.Fprintln(out, i)
		time.Sleep(100 * time.Microsecond) // so that the run cannot outpace its killer by much
		return i, err
	})
	w := workflow.New[int]("count")
	return w, workflow.Child(w, "child", child, each, func(_ context.Context, n int) (int, error) { return n, nil })
}

func countInChild(path string) {
	ctx := context.Background()
	w, _ := counting(os.Stdout)
	engine := check.Must(workflow.Open(ctx, check.Must(sqlite.Open(path, sqlite.Relaxed())), workflow.Register(w)))
	check.MustOK(check.Must(w.Start(ctx, engine, countTo, workflow.ID("count"))).Wait(ctx))
}

func TestKilledProcessesRepeatOnlyTheStepUnderWay(t *testing.T) {
	path, random := filepath.Join(t.TempDir(), "runs.db"), rand.New(rand.NewPCG(7, 7))
	last, kills := -1, 0
	for ; last < countTo-1; kills++ {
		cmd, lines := spawn(t, "count", path)
		killAt, seen := 1+random.IntN(60), 0
		for ; lines.Scan(); seen++ {
			n := check.Must(strconv.Atoi(lines.Text()))
			if n != last+1 && (n != last || seen > 0) {
				t.Fatalf("step %d came after %d", n, last)
			}
			if last = n; seen == killAt {
				_ = cmd.Process.Kill() // it may have ended
			}
		}
		if err := cmd.Wait(); seen == 0 {
			t.Fatalf("a process did nothing after step %d: %v", last, err)
		}
	}
	w, numbers := counting(io.Discard)
	run := open(t, path, workflow.Register(w)).Run("count")
	check.MustOK(run.Wait(t.Context()))
	if got := check.Must(numbers.Result(t.Context(), run)); len(got) != countTo || got[countTo-1] != countTo-1 || kills < 2 {
		t.Errorf("%d numbers after %d kills", len(got), kills)
	}
}

func holdWriteLock(path string) {
	tx := check.Must(check.Must(sql.Open("sqlite", path+"?_txlock=immediate&_pragma=busy_timeout(10000)")).Begin())
	fmt.Println("locked")
	time.Sleep(300 * time.Millisecond)
	check.MustOK(tx.Rollback())
}

func TestAnotherWriterOnlyDelaysRuns(t *testing.T) {
	path := filepath.Join(t.TempDir(), "runs.db")
	w := workflow.New[int]("w")
	workflow.Step(w, "step", func(_ context.Context, n int) (int, error) { return n, nil })
	engines := []*workflow.Engine{open(t, path), open(t, path)}
	cmd, lines := spawn(t, "lock", path)
	lines.Scan()
	var users sync.WaitGroup
	for i := range 100 {
		users.Go(func() {
			check.Must(engines[i%2].Runs(t.Context(), workflow.Filter{Limit: 5}))
			run := check.Must(w.Start(t.Context(), engines[i%2], i))
			check.Must(run.Status(t.Context()))
			check.MustOK(run.Wait(t.Context()))
		})
	}
	users.Wait()
	check.MustOK(cmd.Wait())
	if done := check.Must(engines[0].Runs(t.Context(), workflow.Filter{States: []workflow.State{workflow.Completed}})); len(done) != 100 {
		t.Errorf("%d runs completed", len(done))
	}
}

func TestFirstOpensMayRace(t *testing.T) {
	for range 5 {
		path := filepath.Join(t.TempDir(), "runs.db")
		var openers sync.WaitGroup
		for range 6 {
			openers.Go(func() {
				check.MustOK(check.Must(workflow.New[int]("w").Start(t.Context(), open(t, path), 0)).Wait(t.Context()))
			})
		}
		openers.Wait()
		if runs := check.Must(open(t, path).Runs(t.Context(), workflow.Filter{})); len(runs) != 6 {
			t.Fatalf("%d runs were kept", len(runs))
		}
	}
}

func sendSignal(path string) {
	ctx := context.Background()
	engine := check.Must(workflow.Open(ctx, check.Must(sqlite.Open(path))))
	check.MustOK(engine.Run("copy").Signal(ctx, "go", 1))
	check.MustOK(engine.Close())
}

var hadOFDLocksAtStart = driver.OFDLockingEnabled()

// A program may open a database of its own first, which fixes the kind of lock.
func TestLocksAreChosenBeforeMain(t *testing.T) {
	if runtime.GOOS == "linux" && !hadOFDLocksAtStart {
		t.Error("importing the package did not turn OFD locks on")
	}
}

// Closing any descriptor of a file drops the process's POSIX locks on it. Another
// process would then take itself for the last user, and reset the log.
func TestAStepMayReadTheDatabaseFiles(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has locks that survive this")
	}
	path := filepath.Join(t.TempDir(), "runs.db")
	w := workflow.New[int]("copy")
	copied := workflow.Step(w, "copy", func(context.Context, int) (size int, _ error) {
		for _, suffix := range []string{"", "-wal", "-shm"} {
			size += len(check.Must(os.ReadFile(path + suffix)))
		}
		return size, nil
	})
	workflow.Await[int](w, "go", workflow.After(copied))
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	engine := open(t, path)
	run := check.Must(w.Start(ctx, engine, 0, workflow.ID("copy")))
	_ = run.Wait(ctx, workflow.UntilSuspended())
	cmd, _ := spawn(t, "signal", path)
	check.MustOK(cmd.Wait())
	check.MustOK(run.Wait(ctx))
	check.MustOK(engine.Close())
	check.MustOK(open(t, path).Run("copy").Wait(ctx))
}
