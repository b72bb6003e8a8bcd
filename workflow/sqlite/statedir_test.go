package sqlite_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

// hoarding returns a workflow that makes its state folder, notes the path and fails.
func hoarding(folder *string) *workflow.Workflow[int] {
	w := workflow.New[int]("hoard")
	workflow.Step(w, "hoard", func(ctx context.Context, _ int) (int, error) {
		*folder = backend.EnvOf(ctx).StateDir()
		return 0, errors.Join(os.MkdirAll(*folder, 0o700), errors.New("it fails"))
	})
	return w
}

func TestStateMovesWithTheJournal(t *testing.T) {
	ctx, dir := t.Context(), check.Must(filepath.EvalSymlinks(t.TempDir()))
	before, after := filepath.Join(dir, "before"), filepath.Join(dir, "after")
	var folder string
	w := hoarding(&folder)
	engine := open(t, filepath.Join(before, "runs.db"))
	run := check.Must(w.Start(ctx, engine, 0))
	check.Error(t, run.Wait(ctx), "it fails")
	within := check.Must(filepath.Rel(filepath.Join(before, "runs.db-state"), folder))
	check.OK(t, engine.Close())

	check.OK(t, os.Rename(before, after))
	run = open(t, filepath.Join(after, "runs.db"), workflow.Register(w)).Run(run.ID())
	check.OK(t, run.Retry(ctx))
	check.Error(t, run.Wait(ctx), "it fails")
	if want := filepath.Join(after, "runs.db-state", within); folder != want || !filepath.IsLocal(within) {
		t.Errorf("the folder is %s, want %s", folder, want)
	}
}

func TestPruningSweepsStateThatNoRunOwns(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "runs.db")
	var folder string
	w, engine := hoarding(&folder), open(t, path)
	failAndPrune := func() string {
		check.Error(t, check.Must(w.Start(ctx, engine, 0, workflow.ID("same"))).Wait(ctx), "it fails")
		check.Must(engine.Prune(ctx, time.Now().Add(time.Hour)))
		return folder
	}
	if first, second := failAndPrune(), failAndPrune(); first == second {
		t.Errorf("two runs with one id share %s", first)
	}

	check.OK(t, os.MkdirAll(folder, 0o700)) // as a crash in the middle of a prune leaves it
	check.OK(t, os.MkdirAll(filepath.Join(path+"-state", "notes", "mine"), 0o700))
	check.Must(engine.Prune(ctx, time.Now().Add(-time.Hour)))
	if left := check.Must(os.ReadDir(path + "-state")); len(left) != 1 || left[0].Name() != "notes" {
		t.Errorf("%v are left, want only the user's notes", left)
	}
}
