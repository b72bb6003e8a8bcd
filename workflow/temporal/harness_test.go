package temporal

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/workflow"
)

type none = struct{}

var silent = slog.New(slog.DiscardHandler)

// A lab is one test's client and task queue.
type lab struct {
	*testing.T
	ctx    context.Context
	client client.Client
	queue  string
}

func newLab(t *testing.T, c converter.DataConverter) *lab {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	l := &lab{T: t, ctx: ctx, queue: testserver.Name()}
	var err error
	l.client, err = client.DialContext(ctx, client.Options{HostPort: testserver.Temporal(t), Logger: silent, Identity: "test", DataConverter: c})
	l.ok(err)
	t.Cleanup(l.client.Close)
	return l
}

func (l *lab) backend(opts ...Option) *workflow.Backend {
	l.Helper()
	backend, err := Connect(l.client, l.queue, append(opts, HeartbeatTimeout(15*time.Second))...)
	l.ok(err)
	return backend
}

func (l *lab) open(backend *workflow.Backend, opts ...workflow.EngineOption) *workflow.Engine {
	l.Helper()
	e, err := workflow.Open(l.ctx, backend, append(opts, workflow.Logger(silent))...)
	l.ok(err)
	l.Cleanup(func() { l.ok(e.Close()) })
	return e
}

// start starts the run "run".
func (l *lab) start(e *workflow.Engine, w *workflow.Workflow[none]) *workflow.Run {
	l.Helper()
	run, err := w.Start(l.ctx, e, none{}, workflow.ID("run"))
	l.ok(err)
	return run
}

func (l *lab) ok(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *lab) says(err error, want string) {
	l.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		l.Fatalf("got error %v, want one with %q", err, want)
	}
}

func (l *lab) status(run *workflow.Run) *workflow.Status {
	l.Helper()
	status, err := run.Status(l.ctx)
	l.ok(err)
	return status
}

func (l *lab) until(holds func() bool) {
	l.Helper()
	for ; !holds(); time.Sleep(250 * time.Millisecond) {
		l.ok(l.ctx.Err())
	}
}

// histories returns those of a run's chain of executions, oldest first.
func (l *lab) histories(run string) (all []*historypb.History) {
	l.Helper()
	for execution := ""; len(all) == 0 || execution != ""; {
		history := new(historypb.History)
		for events := l.client.GetWorkflowHistory(l.ctx, workflowID(l.queue, run), execution, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			event, err := events.Next()
			l.ok(err)
			history.Events = append(history.Events, event)
		}
		all = append([]*historypb.History{history}, all...)
		execution = started(history).GetContinuedExecutionRunId()
	}
	return all
}

func started(h *historypb.History) *historypb.WorkflowExecutionStartedEventAttributes {
	return h.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes()
}

func count(h *historypb.History, kind enumspb.EventType) (n int) {
	for _, event := range h.GetEvents() {
		if event.GetEventType() == kind {
			n++
		}
	}
	return n
}

func result[O any](l *lab, run *workflow.Run, node *workflow.Node[O]) O {
	l.Helper()
	waited := run.Wait(l.ctx)
	value, err := node.Result(l.ctx, run)
	l.ok(errors.Join(waited, err))
	return value
}

func constant[T any](value T) func(context.Context, none) (T, error) {
	return func(context.Context, none) (T, error) { return value, nil }
}

func stuck(ctx context.Context, _ none) (none, error) {
	<-ctx.Done()
	return none{}, ctx.Err()
}
