package stream

import (
	"context"
	"log/slog"
)

// A Hook watches a run; see [Observe]. But for [SampleItems] it is never called for
// an item that goes well, so it costs nothing per item. Calls may come from several
// goroutines at once, and the job waits for each.
type Hook interface {
	Observe(context.Context, Event)
}

// HookFunc is a function as a [Hook].
type HookFunc func(context.Context, Event)

// Observe calls f.
func (f HookFunc) Observe(ctx context.Context, e Event) { f(ctx, e) }

// An Event is something that happened in a run.
type Event struct {
	Kind    EventKind
	Job     string
	Run     uint64 // tells apart the runs in this process, also those of one job
	Stage   string // set if the event is about one stage
	Err     error
	Attempt int    // the one that failed, counted from 1
	Report  Report // set if the event is about the whole job
	// Item is that of an EventSampled. It goes on once the hooks have returned,
	// so they must not change it, and must copy what they keep.
	Item any
	// Handle steers the run. The job waits for its hooks, so they must not call Wait or Drain themselves.
	Handle *Handle
}

// EventKind says what an [Event] is about. Later versions may add kinds.
type EventKind string

// The kinds of event.
const (
	EventStarted      EventKind = "started"      // sources and sinks are open
	EventProgress     EventKind = "progress"     // another second has passed
	EventCheckpointed EventKind = "checkpointed" // a checkpoint is stored and committed
	EventRetrying     EventKind = "retrying"     // a call or a source failed and will be tried again
	EventRejected     EventKind = "rejected"     // an item was skipped or sent to a dead-letter sink
	EventCaught       EventKind = "caught"       // a [Stream.Catch] or [Materialize] has caught Err
	EventOutgrown     EventKind = "outgrown"     // a [Bloom] filter has had to grow; Err tells by how much
	EventSampled      EventKind = "sampled"      // a stage passes Item on; see [SampleItems]
	EventEnded        EventKind = "ended"        // the run is over, with Err if it failed
)

func (r *run) notice(e Event) {
	if len(r.hooks) == 0 {
		return
	}
	e.Job, e.Run, e.Handle = r.name, r.number, &Handle{r}
	if e.Stage == "" {
		e.Report = r.stats()
	}
	for _, hook := range r.hooks {
		hook.Observe(r.caller, e)
	}
}

// LogHook logs a run's start and end at level Info, retries and rejected items
// at Warn, a failure at Error, and progress, checkpoints and samples at Debug. A nil
// logger means slog.Default.
func LogHook(logger *slog.Logger) Hook {
	if logger == nil {
		logger = slog.Default()
	}
	return HookFunc(func(ctx context.Context, e Event) {
		level := slog.LevelInfo
		switch {
		case e.Kind == EventSampled:
			level = slog.LevelDebug
		case e.Stage != "":
			level = slog.LevelWarn
		case e.Err != nil:
			level = slog.LevelError
		case e.Kind == EventProgress || e.Kind == EventCheckpointed:
			level = slog.LevelDebug
		}
		if logger.Enabled(ctx, level) {
			logger.LogAttrs(ctx, level, "stream "+string(e.Kind), e.attrs()...)
		}
	})
}

func (e Event) attrs() []slog.Attr {
	attrs := []slog.Attr{slog.String("job", e.Job)}
	if e.Stage != "" {
		attrs = append(attrs, slog.String("stage", e.Stage))
	} else {
		r := e.Report
		attrs = append(attrs, slog.Int64("read", r.Read), slog.Int64("written", r.Written),
			slog.Int64("rejected", r.Rejected), slog.Int64("dropped", r.Dropped),
			slog.Bool("resumed", r.Resumed), slog.Duration("elapsed", r.Elapsed))
	}
	if e.Kind == EventSampled {
		attrs = append(attrs, slog.Any("item", e.Item))
	}
	if e.Attempt > 0 {
		attrs = append(attrs, slog.Int("attempt", e.Attempt))
	}
	if e.Err != nil {
		attrs = append(attrs, slog.Any("error", e.Err))
	}
	return attrs
}
