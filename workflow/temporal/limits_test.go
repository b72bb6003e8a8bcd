package temporal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	sdkflow "go.temporal.io/sdk/workflow"

	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/workflow"
)

// chain returns steps that each read the one before, and add one to its first number.
func chain(steps, padding int) (*workflow.Workflow[none], *workflow.Node[[]int]) {
	w := workflow.New[none]("chain")
	last := workflow.Step(w, "s1", constant(append([]int{1}, make([]int, padding/2)...)))
	for i := 2; i <= steps; i++ {
		before := last
		last = workflow.Step(w, fmt.Sprint("s", i), func(ctx context.Context, _ none) ([]int, error) {
			numbers := before.Output(ctx)
			numbers[0]++
			return numbers, nil
		}, workflow.After(before))
	}
	return w, last
}

func TestAChainTakesTheRoundTripsOfTemporalsOwn(t *testing.T) {
	t.Parallel()
	const steps = 10
	l, bare := newLab(t, nil), newLab(t, nil)
	w, last := chain(steps, 0)
	if got := result(l, l.start(l.open(l.backend()), w), last)[0]; got != steps {
		t.Fatalf("got %d", got)
	}

	add := func(n int) (int, error) { return n + 1, nil }
	direct := func(ctx sdkflow.Context) (n int, err error) {
		for ctx := sdkflow.WithStartToCloseTimeout(ctx, 15*time.Second); n < steps && err == nil; {
			err = sdkflow.ExecuteActivity(ctx, add, n).Get(ctx, &n)
		}
		return n, err
	}
	peer := worker.New(bare.client, bare.queue, worker.Options{})
	peer.RegisterWorkflow(direct)
	peer.RegisterActivity(add)
	l.ok(peer.Start())
	defer peer.Stop()
	execution, err := bare.client.ExecuteWorkflow(l.ctx, client.StartWorkflowOptions{ID: workflowID(bare.queue, "run"), TaskQueue: bare.queue}, direct)
	l.ok(err)
	l.ok(execution.Get(l.ctx, nil))

	ours, theirs := l.histories("run")[0], bare.histories("run")[0]
	for _, kind := range []enumspb.EventType{enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED, enumspb.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED} {
		if got, want := count(ours, kind), count(theirs, kind); got != want {
			t.Errorf("%v: got %d, want %d", kind, got, want)
		}
	}
	events := func(h *historypb.History) int { // without the three of each task that a busy machine has lost
		return len(h.GetEvents()) - 3*(count(h, enumspb.EVENT_TYPE_WORKFLOW_TASK_SCHEDULED)-count(h, enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED))
	}
	if got, bare := events(ours), events(theirs); got*10 > bare*13 {
		t.Errorf("%d events, against %d", got, bare)
	}
	var names []string
	for _, event := range ours.GetEvents() {
		if scheduled := event.GetActivityTaskScheduledEventAttributes(); scheduled != nil {
			names = append(names, scheduled.GetActivityType().GetName())
		}
	}
	if got := started(ours).GetWorkflowType().GetName() + ": " + strings.Join(names, " "); got != "chain: s1 s2 s3 s4 s5 s6 s7 s8 s9 s10" {
		t.Errorf("Temporal shows %q", got)
	}
}

func TestHistoryGrowsWithTheOutputsAlone(t *testing.T) {
	t.Parallel()
	const steps, each = 15, 20_000
	l := newLab(t, nil)
	w, last := chain(steps, each)
	if got := result(l, l.start(l.open(l.backend()), w), last)[0]; got != steps {
		t.Fatalf("got %d", got)
	}
	if size := l.histories("run")[0].Size(); size > 3*steps*each {
		t.Errorf("%d bytes of history for %d of outputs", size, steps*each)
	}
}

func TestALongLoopContinuesAsNew(t *testing.T) {
	t.Parallel()
	const items, limit = 40, 60
	l, w := newLab(t, nil), workflow.New[none]("long")
	var calls atomic.Int32
	each := workflow.Each(w, "each", workflow.Step(w, "list", constant(make([]none, items))), func(ctx context.Context, _ none) (string, error) {
		if calls.Add(1) == items-5 {
			return "", errors.New("boom")
		}
		return fmt.Sprintf("%-*s", 2*maxHandedOn/items, workflow.Info(ctx).Step), nil // the second half is too much to hand on
	})
	workflow.Await[none](w, "go")
	run := l.start(l.open(l.backend(HistoryEvents(limit))), w)
	l.says(run.Wait(l.ctx), "boom")
	histories := l.histories("run")
	for _, history := range histories {
		if events := len(history.GetEvents()); events > 2*limit || len(histories) < 4 {
			t.Fatalf("%d executions, one with %d events", len(histories), events)
		}
	}
	l.ok(run.Retry(l.ctx))
	l.ok(run.Signal(l.ctx, "go", nil))
	outputs := result(l, run, each)
	for i, output := range outputs {
		if got := strings.TrimSpace(output); got != fmt.Sprint("each.iter_", i) {
			t.Errorf("iteration %d gave %q", i, got)
		}
	}
	if len(outputs) != items || calls.Load() != items+1 {
		t.Errorf("%d outputs from %d calls", len(outputs), calls.Load())
	}
}

func TestPendingStepsAndTimersAreCapped(t *testing.T) {
	t.Parallel()
	const wide = 2100
	l, w := newLab(t, nil), workflow.New[none]("wide")
	for i := range maxTimers + 100 {
		workflow.Sleep(w, fmt.Sprint("long", i), time.Hour)
	}
	list := workflow.Step(w, "list", constant(make([]none, wide)))
	short := workflow.Sleep(w, "short", time.Millisecond, workflow.After(list))
	workflow.Each(w, "each", list, stuck, workflow.Concurrency(wide), workflow.After(short))
	run := l.start(l.open(l.backend(), workflow.MaxSteps(2)), w)
	l.until(func() bool { return l.status(run).Step("each.iter_0").State == workflow.Running })
	history := l.histories("run")[0]
	if got := count(history, enumspb.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED) - count(history, enumspb.EVENT_TYPE_ACTIVITY_TASK_COMPLETED); got != maxBusy {
		t.Errorf("%d activities are pending", got)
	}
	if got := count(history, enumspb.EVENT_TYPE_TIMER_STARTED); got != maxTimers+1 {
		t.Errorf("%d timers were set", got)
	}

	l.ok(l.client.TerminateWorkflow(l.ctx, workflowID(l.queue, "run"), "", "enough"))
	l.says(run.Wait(l.ctx), "cancelled")
	if slices.ContainsFunc(l.status(run).Steps, func(s workflow.StepStatus) bool { return s.State == workflow.Running }) {
		t.Error("a step of a terminated run is running")
	}
}

func TestTheCatalogHasALimit(t *testing.T) {
	for versions, fits := range map[int]bool{4999: true, 5000: false} {
		if err := checkRoom(map[string][]journal.Stored{"w": make([]journal.Stored, versions)}); (err == nil) != fits {
			t.Errorf("%d versions: %v", versions, err)
		}
	}
}

func TestTooLargeAValueIsRefused(t *testing.T) {
	t.Parallel()
	const want = "the limit is 1 MiB on Temporal; put the data into a file"
	l, w, fits := newLab(t, nil), workflow.New[string]("large"), strings.Repeat("x", maxValue-2)
	echo := workflow.Step(w, "echo", func(_ context.Context, in string) (string, error) { return in, nil })
	wait := workflow.Await[string](w, "go", workflow.After(echo))
	workflow.Step(w, "grow", func(ctx context.Context, _ string) (string, error) { return echo.Output(ctx) + wait.Output(ctx), nil }, workflow.After(wait))
	e := l.open(l.backend())
	_, err := w.Start(l.ctx, e, fits+"x")
	l.says(err, want)
	run, err := w.Start(l.ctx, e, fits)
	l.ok(err)
	if err := run.Signal(l.ctx, "go", fits+"x"); !errors.Is(err, workflow.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	l.ok(run.Signal(l.ctx, "go", "x"))
	err = run.Wait(l.ctx)
	l.says(err, `step "grow"`)
	l.says(err, want)
}

func TestAValueAboveEveryLimitIsToldOfTemporals(t *testing.T) {
	t.Parallel()
	huge := strings.Repeat("x", workflow.MaxPayload)
	l, w, inner := newLab(t, nil), workflow.New[none]("huge"), workflow.New[string]("inner")
	one := workflow.Step(inner, "one", func(context.Context, string) (int, error) { return 1, nil })
	workflow.Step(w, "result", constant(huge), workflow.Optional())
	workflow.Child(w, "input", inner, one, constant(huge), workflow.Optional())
	run := l.start(l.open(l.backend()), w)
	l.ok(run.Wait(l.ctx))
	for _, step := range l.status(run).Steps {
		l.says(errors.New(step.Error), "the limit is 1 MiB on Temporal")
	}
}
