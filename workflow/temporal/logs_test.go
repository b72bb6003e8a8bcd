package temporal

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/steplog"
	"github.com/millrace/millrace/workflow"
)

func TestLogsLieInTheSharedFolderUntilTheRunIsPruned(t *testing.T) {
	t.Parallel()
	l, dir := newLab(t, nil), t.TempDir()
	w := workflow.New[none]("talks")
	say := workflow.Step(w, "say", func(ctx context.Context, _ none) (none, error) {
		return none{}, backend.EnvOf(ctx).Warn("mind the gap")
	})
	result(l, l.start(l.open(l.backend(CheckpointDir(dir))), w), say)

	_, err := (*backend.Engine)(l.open(l.backend(ClientOnly()))).Log("run")
	l.says(err, "name it with --checkpoints DIR")
	reader := l.open(l.backend(ClientOnly(), CheckpointDir(dir)))
	log, err := (*backend.Engine)(reader).Log("run")
	l.ok(err)
	page, err := steplog.Read(log, steplog.Query{Limit: 10, Wants: func(s steplog.Source) bool { return s.Step == "say" }})
	l.ok(err)
	if len(page.Lines) != 1 || page.Lines[0].Text != "mind the gap" {
		t.Fatalf("the log is %+v", page.Lines)
	}
	l.until(func() bool {
		_, err := reader.Prune(l.ctx, time.Now().Add(time.Hour))
		l.ok(err)
		left, err := os.ReadDir(dir)
		l.ok(err)
		return len(left) == 0
	})
}
