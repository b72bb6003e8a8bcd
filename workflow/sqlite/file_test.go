package sqlite_test

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/sqlite"
)

var fixture = flag.String("fixture", "", "write a database of the present format to this path")

func open(t *testing.T, path string, opts ...workflow.EngineOption) *workflow.Engine {
	engine := check.Must(workflow.Open(t.Context(), check.Must(sqlite.Open(path, sqlite.Relaxed())), opts...))
	t.Cleanup(func() { engine.Close() })
	return engine
}

func execute(path, statements string) {
	db := check.Must(sql.Open("sqlite", path))
	defer db.Close()
	check.Must(db.Exec(statements))
}

func copyOfFixture(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "runs.db")
	check.MustOK(os.WriteFile(path, check.Must(os.ReadFile("testdata/format-1.db")), 0o600))
	return path
}

// pinned is the workflow of the stored runs, and must keep its shape. In the
// life that wrote them its stream step stopped after a checkpoint.
func pinned(firstLife bool) (*workflow.Workflow[int], *workflow.Node[string]) {
	child := workflow.New[int]("pinned child")
	ask := workflow.Decision(child, "ask", func(context.Context, int) (workflow.Question, error) { return workflow.Question{Prompt: "?"}, nil })

	w := workflow.New[int]("pinned", workflow.Version("1"))
	list := workflow.Step(w, "list", func(ctx context.Context, n int) ([]int, error) {
		if !firstLife || workflow.Info(ctx).Attempt == 1 {
			return nil, errors.New("not now")
		}
		return []int{n, n + 1}, nil
	}, workflow.Retry(policy.Retry{Attempts: 2, Backoff: policy.None}))
	each := workflow.Each(w, "each", list, func(_ context.Context, n int) (int, error) { return n * n, nil })
	load := workflow.Step(w, "load", func(ctx context.Context, _ int) (string, error) {
		log := check.Must(workflow.Checkpoints(ctx, "rows").OpenLog(ctx, "job"))
		for frame, err := range log.Frames(ctx) {
			return string(frame), err
		}
		check.MustOK(log.Append(ctx, 1, []byte("row 500"), true))
		<-ctx.Done()
		return "", ctx.Err()
	})
	answer := workflow.Child(w, "child", child, ask, func(context.Context, int) (int, error) { return 0, nil })
	signal := workflow.Await[string](w, "signal")
	nap := workflow.Sleep(w, "nap", time.Minute)
	return w, workflow.Step(w, "sum", func(ctx context.Context, _ int) (string, error) {
		return fmt.Sprint(each.Output(ctx), " ", load.Output(ctx), " ", answer.Output(ctx).Choice, " ", signal.Output(ctx)), nil
	}, workflow.After(each, load, answer, signal, nap))
}

func TestStoredFormatsResume(t *testing.T) {
	if *fixture != "" {
		synctest.Test(t, func(t *testing.T) { // whose clock is far in the past
			w, _ := pinned(true)
			engine := open(t, *fixture)
			check.Must(w.Start(t.Context(), engine, 3, workflow.ID("old"), workflow.Key("key"), workflow.Label("dir", "/data")))
			synctest.Wait()
			check.MustOK(engine.Close())
			check.MustOK(open(t, *fixture).Run("old").Signal(t.Context(), "signal", "from the inbox"))
		})
		return
	}
	w, sum := pinned(false)
	engine := open(t, copyOfFixture(t), workflow.Register(w))
	info := check.Must(engine.Runs(t.Context(), workflow.Filter{Key: "key"}))[0]
	run := engine.Run(info.ID)
	check.MustOK(run.Decide(t.Context(), "child~ask", workflow.Answer{Choice: "yes"}))
	check.MustOK(run.Wait(t.Context()))
	if got := check.Must(sum.Result(t.Context(), run)) + " " + info.Labels["dir"]; got != "[9 16] row 500 yes from the inbox /data" {
		t.Errorf("got %q", got)
	}
}

// crashMidTransaction leaves a foreign file at path with a journal to roll back.
func crashMidTransaction(path string) {
	db := check.Must(sql.Open("sqlite", path+".live?_pragma=cache_size(1)"))
	defer db.Close()
	check.Must(db.Exec("CREATE TABLE notes (text)"))
	tx := check.Must(db.Begin())
	check.Must(tx.Exec("INSERT INTO notes VALUES (randomblob(200000))"))
	for _, suffix := range []string{"", "-journal"} {
		check.MustOK(os.WriteFile(path+suffix, check.Must(os.ReadFile(path+".live"+suffix)), 0o600))
	}
	check.MustOK(tx.Rollback())
}

func TestBadFilesAreRefusedAndLeftAlone(t *testing.T) {
	replace := func(content string) func(string) {
		return func(path string) { check.MustOK(os.WriteFile(path, []byte(content), 0o600)) }
	}
	for name, c := range map[string]struct {
		spoil func(path string)
		want  error
	}{
		"one byte": {replace("x"), sqlite.ErrForeign},
		"text":     {replace(strings.Repeat("id,name\n", 500)), sqlite.ErrForeign},
		"another program's": {func(path string) {
			replace("")(path)
			execute(path, "CREATE TABLE runs (id)")
		}, sqlite.ErrForeign},
		"another program's, after its crash": {crashMidTransaction, sqlite.ErrForeign},
		"newer":                              {func(path string) { execute(path, "PRAGMA user_version = 3") }, workflow.ErrNewer},
		"missing table":                      {func(path string) { execute(path, "DROP TABLE heads") }, workflow.ErrDamaged},
		"cut short":                          {func(path string) { check.MustOK(os.Truncate(path, 10_000)) }, workflow.ErrDamaged},
		"overwritten": {func(path string) {
			data := check.Must(os.ReadFile(path))
			replace(string(data[:8192]) + strings.Repeat("?", len(data)-8192))(path)
		}, workflow.ErrDamaged},
	} {
		path := copyOfFixture(t)
		c.spoil(path)
		before := check.Must(os.ReadFile(path))
		if _, err := sqlite.Open(path); !errors.Is(err, c.want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
		if !bytes.Equal(before, check.Must(os.ReadFile(path))) {
			t.Errorf("%s: the file was changed", name)
		}
	}
	for _, path := range []string{"", ":memory:", t.TempDir()} {
		if _, err := sqlite.Open(path); err == nil {
			t.Errorf("%q was taken for a database", path)
		}
	}
}

func TestDamageWithinARunSparesTheOthers(t *testing.T) {
	for name, spoil := range map[string]func(string){
		"changed byte": func(path string) {
			check.MustOK(os.WriteFile(path, bytes.ReplaceAll(check.Must(os.ReadFile(path)), []byte("not now"), []byte("not n0w")), 0o600))
		},
		"lost frame":   func(path string) { execute(path, "DELETE FROM frames WHERE number = 1") },
		"lost end":     func(path string) { execute(path, "UPDATE runs SET state = 2, ended = 1") },
		"changed plan": func(path string) { execute(path, "UPDATE plans SET version = '2'") },
	} {
		path := copyOfFixture(t)
		spoil(path)
		engine := open(t, path)
		if _, err := engine.Run("old").Status(t.Context()); !errors.Is(err, workflow.ErrDamaged) {
			t.Errorf("%s: got %v", name, err)
		}
		check.MustOK(check.Must(workflow.New[int]("new").Start(t.Context(), engine, 0)).Wait(t.Context()))
	}
}

func TestPruningLeavesNothing(t *testing.T) {
	path := copyOfFixture(t)
	engine := open(t, path)
	check.MustOK(engine.Run("old").Cancel(t.Context()))
	check.Must(engine.Prune(t.Context(), time.Now().Add(time.Hour)))
	db := check.Must(sql.Open("sqlite", path))
	defer db.Close()
	for _, table := range []string{"plans", "runs", "heads", "frames", "inbox", "checkpoints"} {
		var rows int
		if check.MustOK(db.QueryRow("SELECT count(*) FROM " + table).Scan(&rows)); rows > 0 {
			t.Errorf("%d rows are left in %s", rows, table)
		}
	}
}

func TestPathIsTakenLiterally(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new dir", "100%25 #1 mode=ro&é.db")
	check.MustOK(check.Must(workflow.New[int]("w").Start(t.Context(), open(t, path), 0)).Wait(t.Context()))
	if check.Must(os.Stat(path)).Size() == 0 {
		t.Error("the database went elsewhere")
	}
}
