package temporal

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/steplog"
)

// logOf lies among the checkpoints of the top run, so that pruning removes it with them.
func (d *driver) logOf(run string) steplog.Log {
	top, _, _ := strings.Cut(run, core.ChildMark)
	return steplog.Folder(filepath.Join(d.checkpointsOf(top), "log"))
}

func (d *driver) Log(run string) (steplog.Log, error) {
	if d.dir == "" {
		return nil, fault.Invalid.Errorf("on Temporal, logs lie in the folder that the workers share; " +
			"name it with --checkpoints DIR (temporal.CheckpointDir in Go). Workers that were started without one keep no logs")
	}
	if _, err := os.Stat(d.dir); err != nil {
		return nil, fmt.Errorf("the folder that the workers share cannot be read here: %w", err)
	}
	return d.logOf(run), nil
}

func (e *env) LogWriter() *steplog.Writer {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.logWriter == nil && e.d.dir != "" && !e.returned {
		run := e.Header()
		source := steplog.Source{Run: run.ID, Step: e.id, Attempt: e.attempt, Round: e.round}
		e.logWriter = steplog.NewWriter(e.d.logOf(run.ID), source, run.Created, e.d.config.Logger)
	}
	return e.logWriter
}
