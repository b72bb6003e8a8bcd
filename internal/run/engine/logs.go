package engine

import (
	"context"

	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/internal/run/steplog"
)

func (e *engine) Log(run string) (steplog.Log, error) { return e.store.Logs().Of(run), nil }

func (inv *invocation) LogWriter() *steplog.Writer {
	r := inv.Run
	r.mu.Lock()
	defer r.mu.Unlock()
	if inv.StepState.Work != inv {
		return nil
	}
	more := inv.extras()
	if more.logWriter == nil {
		step, attempt := inv.Step()
		source := steplog.Source{Run: r.id, Step: step, Attempt: attempt, Round: inv.StepState.Round()}
		more.logWriter = steplog.NewWriter(r.engine.store.Logs().Of(r.id), source, r.header.Created, r.engine.config.Logger)
	}
	return more.logWriter
}

// closeLogWriter is called under the run's lock, which it gives up while it writes.
func (inv *invocation) closeLogWriter() {
	if inv.more == nil || inv.more.logWriter == nil {
		return
	}
	writer := inv.more.logWriter
	inv.Run.mu.Unlock()
	defer inv.Run.mu.Lock()
	writer.Close()
}

// sweepLogs removes the logs of pruned runs, and any that a crash has kept from being removed.
func (e *engine) sweepLogs(ctx context.Context) {
	err := e.store.Logs().Sweep(func() ([]string, error) {
		records, err := e.store.List(ctx, journal.Query{})
		ids := make([]string, len(records))
		for i, record := range records {
			ids[i] = record.ID
		}
		return ids, err
	})
	if err != nil {
		e.config.Logger.WarnContext(ctx, "logs are left until the next prune", "error", err)
	}
}
