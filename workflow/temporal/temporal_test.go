package temporal

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/millrace/millrace/internal/testutil/conformance"
	"github.com/millrace/millrace/stream"
	"github.com/millrace/millrace/workflow"
)

func TestConforms(t *testing.T) {
	t.Parallel()
	conformance.Run(t, conformance.Subject{Cluster: true, New: func(t *testing.T) *workflow.Backend {
		return newLab(t, nil).backend(CheckpointDir(t.TempDir()))
	}})
}

func TestWrongSettingsAreRefused(t *testing.T) {
	c, err := client.NewLazyClient(client.Options{Logger: silent})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	connect := func(c client.Client, queue string, opts ...Option) error {
		_, err := Connect(c, queue, opts...)
		return err
	}
	for want, err := range map[string]error{
		"needs a client":             connect(nil, "q"),
		"cannot name the task queue": connect(c, "a' OR 'b"),
		"at least 1s":                connect(c, "q", HeartbeatTimeout(0)),
		"1 to 40000":                 connect(c, "q", HistoryEvents(60_000)),
		"is empty":                   connect(c, "q", CheckpointDir("")),
		"is nil":                     connect(c, "q", DataConverter(nil)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRunsAreReadAndSteeredWithNoWorker(t *testing.T) {
	t.Parallel()
	codec := converter.NewCodecDataConverter(converter.GetDefaultDataConverter(), converter.NewZlibCodec(converter.ZlibCodecOptions{AlwaysEncode: true}))
	l := newLab(t, codec)
	w := workflow.New[none]("unserved")
	paid := workflow.Await[string](w, "paid", workflow.After(workflow.Step(w, "first", constant(1))))
	e := l.open(l.backend(ClientOnly(), DataConverter(codec)))
	run := l.start(e, w)
	l.ok(run.Signal(l.ctx, "paid", "<b>&</b>"))
	if status := l.status(run); status.State != workflow.Running || status.Step("first").Attempts > 0 {
		t.Fatalf("before there is a worker: %+v", status)
	}
	l.until(func() bool {
		runs, err := e.Runs(l.ctx, workflow.Filter{Workflow: "unserved"})
		l.ok(err)
		return len(runs) == 1
	})
	_, err := l.open(l.backend()).Run("run").Status(l.ctx)
	l.says(err, "give it to temporal.DataConverter too")

	worker := l.open(l.backend(DataConverter(codec)), workflow.Register(w))
	l.ok(run.Wait(l.ctx))
	l.ok(worker.Close())
	var last workflow.Event
	for last, err = range run.Events(l.ctx) {
		l.ok(err)
	}
	if got := result(l, run, paid); got != "<b>&</b>" || last.Kind != workflow.RunEnded {
		t.Errorf("got %q, and last the event %+v", got, last)
	}
}

func TestTemporalsOwnCancellation(t *testing.T) {
	t.Parallel()
	l, w := newLab(t, nil), workflow.New[none]("cancelled")
	workflow.Step(w, "stuck", stuck)
	run := l.start(l.open(l.backend()), w)
	l.until(func() bool { return l.status(run).Step("stuck").State == workflow.Running })
	l.ok(l.client.CancelWorkflow(l.ctx, workflowID(l.queue, "run"), ""))
	l.says(run.Wait(l.ctx), "cancelled")
}

func TestAStreamWithNowhereForItsCheckpointsIsRefused(t *testing.T) {
	t.Parallel()
	l, w := newLab(t, nil), workflow.New[none]("nowhere")
	var items atomic.Int32
	workflow.Step(w, "load", func(ctx context.Context, _ none) (none, error) {
		job := stream.FromSlice([]int{1}).ForEach(func(context.Context, int) error { items.Add(1); return nil })
		_, err := job.Run(ctx, stream.Checkpoint(workflow.Checkpoints(ctx, "items")))
		return none{}, err
	})
	l.says(l.start(l.open(l.backend()), w).Wait(l.ctx), "write to a SQL table, or give the workers a shared directory")
	if items.Load() > 0 {
		t.Error("an item was read first")
	}
}

func TestAReplacedAttemptCannotWriteCheckpoints(t *testing.T) {
	t.Parallel()
	l, w := newLab(t, nil), workflow.New[none]("fenced")
	replaced, late := make(chan none), make(chan error)
	step := workflow.Step(w, "load", func(ctx context.Context, _ none) (frames string, _ error) {
		log, err := workflow.Checkpoints(ctx, "rows").OpenLog(ctx, "job")
		if err != nil {
			return "", err
		}
		defer log.Close()
		if info := activity.GetInfo(ctx); info.Attempt == 1 { // the server gives up on it, and it runs on
			err := errors.Join(log.Append(ctx, 1, []byte("a"), true), l.client.CompleteActivity(ctx, info.TaskToken, nil, errors.New("silent")))
			if err == nil {
				<-replaced
				late <- log.Append(l.ctx, 3, []byte("late"), false)
			}
			return "", err
		}
		err = log.Append(ctx, 2, []byte("b"), false)
		close(replaced)
		frames = fmt.Sprint(<-late, " ", workflow.Info(ctx).Attempt, " ")
		for frame, failure := range log.Frames(ctx) {
			frames, err = frames+string(frame), errors.Join(err, failure)
		}
		return frames, err
	})
	if got := result(l, l.start(l.open(l.backend(CheckpointDir(t.TempDir()))), w), step); got != "another worker has taken the step over 1 ab" {
		t.Errorf("got %q", got)
	}
}
