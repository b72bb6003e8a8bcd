package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/base/fsx"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/sqlite"
)

// databaseBackEnd is the [backEnd] of a SQLite file, on which this process runs the steps itself.
type databaseBackEnd struct{ *app }

func (b databaseBackEnd) place() string { return b.database() }

// connect reads a database that does not exist as an empty one, unless create is set.
func (b databaseBackEnd) connect(_ context.Context, create bool) (*workflow.Backend, []workflow.EngineOption, error) {
	if !create && !b.exists() {
		return workflow.Memory(), nil, nil
	}
	backend, err := b.openDatabase()
	if err != nil || b.serving {
		return backend, nil, err
	}
	return backend, []workflow.EngineOption{service.BeforeFinishing(b.unreported.mark)}, nil
}

func (b databaseBackEnd) openDatabase() (*workflow.Backend, error) {
	existed := b.exists()
	backend, err := sqlite.Open(b.database())
	if existed && errors.Is(err, service.ErrStorage) { // with another, its unfinished runs would start anew
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("%w\nName another database with --db or MILLRACE_DB", err)
	}
	resolved, err := filepath.EvalSymlinks(b.database()) // all names of the file must lead to the same marks
	b.unreported.dir = resolved + "-unreported"
	return backend, err
}

func (b databaseBackEnd) exists() bool {
	_, err := os.Stat(b.database())
	return !errors.Is(err, fs.ErrNotExist)
}

func (b databaseBackEnd) lockStarts(ctx context.Context) (unlock func(), err error) {
	for {
		lock, err := fsx.OpenLocked(b.database()+"-start", 0o666)
		if !errors.Is(err, fsx.ErrLocked) {
			return func() { lock.Close() }, err
		}
		select {
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (databaseBackEnd) newestByKey(_, key string) workflow.Filter {
	return workflow.Filter{Key: key, Limit: 1}
}

func (databaseBackEnd) heldByAnother(run workflow.RunInfo) bool { return run.Live }

func (databaseBackEnd) idle(run workflow.RunInfo) bool { return !run.Live }

func (databaseBackEnd) checkStdio() error { return nil }

func (b databaseBackEnd) prepareToResume(ctx context.Context, status *workflow.Status) error {
	b.notifier().CatchUp()
	if status.Source == nil {
		return fmt.Errorf("run %s belongs to the Go workflow %q; start the program that registers it, "+
			"which must call Run.Retry if the run has failed",
			status.ID, status.Workflow)
	}
	w, err := b.loader.Restore(status.Source)
	if err != nil {
		return fmt.Errorf("the file that run %s began with cannot be used here:\n%w", status.ID, err)
	}
	b.console.reportAsCopy(w)
	input, _ := yamlnode.DecodeJSON(status.Input)
	inputs, _ := input.(map[string]any)
	readers, err := b.claimStdio(ctx, w, inputs)
	for _, s := range status.Steps {
		cutShort := s.Attempts > 0 && s.State != workflow.Completed && s.State != workflow.Skipped
		if cutShort && slices.Contains(readers, w.File.Find(s.ID)) {
			return fmt.Errorf("step %q was reading standard input, which cannot be read again; "+
				"start anew with `millrace run`", s.ID)
		}
	}
	return err
}

func (databaseBackEnd) hideEvents() {}

// watch has nothing to do, since the engine tells the console of each event as it happens.
func (databaseBackEnd) watch(context.Context, *workflow.Run) (stop func()) { return func() {} }

// lastStatus closes the engine of an unfinished run first. That records the steps
// that still succeed, which may finish the run.
func (b databaseBackEnd) lastStatus(ctx context.Context, run *workflow.Run) (*workflow.Status, error) {
	b.notifier().CatchUp()
	status, err := run.Status(ctx)
	if err != nil {
		return nil, err
	}
	if !status.State.Finished() {
		if err := b.closeEngine(); err != nil {
			return nil, err
		}
		_, status, err = b.findRun(ctx, run.ID())
		if err != nil {
			return nil, err
		}
	}
	status.Live = false // this process is about to end
	return status, nil
}

func (b databaseBackEnd) afterInterrupt(id string) string {
	return fmt.Sprintf("Repeat the command to go on, or use `%s`", b.command("resume", id))
}
