package temporal

import (
	"context"
	"strings"
	"testing"
	"time"

	"go.temporal.io/sdk/converter"

	"github.com/millrace/millrace/workflow"
)

func TestAWorkerRefusesASignalThatItsSenderCouldNotCheck(t *testing.T) {
	t.Parallel()
	l, w := newLab(t, nil), workflow.New[none]("typed")
	paid := workflow.Await[int](w, "paid")
	run, stranger := l.start(l.open(l.backend(ClientOnly())), w), l.open(l.backend(ClientOnly())).Run("run")
	l.ok(stranger.Signal(l.ctx, "paid", "five"))
	l.ok(stranger.Signal(l.ctx, "paid", 5))
	l.open(l.backend(), workflow.Register(w))
	if got := result(l, run, paid); got != 5 {
		t.Errorf("got %d", got)
	}
	l.ok(replay(l.histories("run")[0]))
	for event, err := range run.Events(l.ctx) {
		if l.ok(err); event.Kind == workflow.Warning && strings.Contains(event.Text, "does not fit") {
			return
		}
	}
	t.Error("there is no warning")
}

func TestTemporalsCancelIsNotLostWhenTheRunContinuesAsNew(t *testing.T) {
	t.Parallel()
	l, w := newLab(t, nil), workflow.New[none]("cancelled")
	workflow.Step(w, "last", constant(1), workflow.After(workflow.Await[none](w, "go")))
	run := l.start(l.open(l.backend(ClientOnly(), HistoryEvents(1))), w)
	l.ok(run.Signal(l.ctx, "go", nil))
	l.ok(l.client.CancelWorkflow(l.ctx, workflowID(l.queue, "run"), ""))
	l.open(l.backend(), workflow.Register(w))
	l.says(run.Wait(l.ctx), "was cancelled")
}

func TestARetryCarriesTheEventsThatTerminationAdded(t *testing.T) {
	t.Parallel()
	l, w := newLab(t, nil), workflow.New[none]("terminated")
	long := workflow.Step(w, "long", constant(strings.Repeat("x", maxHandedOn)))
	paid := workflow.Await[int](w, "paid", workflow.After(long))
	run := l.start(l.open(l.backend()), w)
	l.says(run.Wait(l.ctx, workflow.UntilSuspended()), "suspended")
	l.ok(l.client.TerminateWorkflow(l.ctx, workflowID(l.queue, "run"), "", "by mistake"))
	l.ok(run.Retry(l.ctx))
	l.ok(run.Signal(l.ctx, "paid", 5))
	if got := result(l, run, paid); got != 5 {
		t.Errorf("got %d", got)
	}
	histories := l.histories("run")
	next, err := unpack[launch](converter.GetDefaultDataConverter(), started(histories[len(histories)-1]).GetInput().GetPayloads()...)
	if l.ok(err); next.Base == 0 || !strings.Contains(string(next.Tail), "by mistake") {
		t.Error("a worker must find the reader's wording again")
	}
}

func TestARunWhoseDeadlineHasPassedIsNotTakenForSuspended(t *testing.T) {
	t.Parallel()
	l, w := newLab(t, nil), workflow.New[none]("overdue")
	workflow.Await[none](w, "paid", workflow.Timeout(8*time.Second))
	worker := l.open(l.backend())
	l.start(worker, w)
	run := l.open(l.backend(ClientOnly())).Run("run")
	l.until(func() bool { return l.status(run).State != workflow.Running })
	l.ok(worker.Close())
	time.Sleep(8 * time.Second)

	briefly, cancel := context.WithTimeout(l.ctx, time.Second)
	defer cancel()
	if err := run.Wait(briefly, workflow.UntilSuspended()); err == nil || strings.Contains(err.Error(), "suspended") {
		t.Errorf("with no worker to act on the deadline, the wait ends with %v", err)
	}
	l.open(l.backend(), workflow.Register(w))
	l.says(run.Wait(l.ctx, workflow.UntilSuspended()), "failed")
}
