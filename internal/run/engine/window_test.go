package engine_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

// The tests of this file act while a commit or a message is on its way.

// A slowStore takes a second for each commit, and never reports its mail.
type slowStore struct{ journal.Store }

func (slowStore) Instant() bool { return false }

func (s slowStore) Commit(writes []*journal.Write) error {
	time.Sleep(time.Second)
	return s.Store.Commit(writes)
}

func (slowStore) Receive(ctx context.Context, _ int64) ([]journal.Message, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

// withEngines gives test a slow engine and an ordinary one on each kind of journal.
func withEngines(t *testing.T, test func(t *testing.T, ctx context.Context, slow, other *workflow.Engine)) {
	for name, newJournal := range map[string]func(*testing.T) connector{"memory": inMemory, "sqlite": inSQLite} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				connect := newJournal(t)
				slow := check.Must(open(ctx, func(ctx context.Context) (journal.Store, error) { return slowStore{check.Must(connect(ctx))}, nil }))
				defer slow.Close()
				other := check.Must(open(ctx, connect))
				defer other.Close()
				test(t, ctx, slow, other)
			})
		})
	}
}

func ask(context.Context, int) (workflow.Question, error) {
	return workflow.Question{Prompt: "?", Fallback: "nobody answered"}, nil
}

func TestARepeatedStartDoesNotHideTheRun(t *testing.T) {
	withEngines(t, func(t *testing.T, ctx context.Context, slow, owner *workflow.Engine) {
		w := workflow.New[int]("w")
		workflow.Await[int](w, "signal")
		workflow.Decision(w, "ask", ask)
		workflow.Await[int](w, "never")
		check.Must(w.Start(ctx, owner, 0, workflow.ID("run")))
		run := slow.Run("run")
		start := func() error {
			_, err := w.Start(ctx, slow, 0, workflow.ID("run"))
			return err
		}
		for _, c := range []struct {
			name string
			call func() error
			want error
		}{
			{"Start", start, nil},
			{"Signal", func() error { return run.Signal(ctx, "signal", 1) }, nil},
			{"Decide", func() error { return run.Decide(ctx, "ask", workflow.Answer{Choice: "yes"}) }, nil},
			{"Resume", func() error { return run.Resume(ctx) }, workflow.ErrOwned},
			{"Cancel", func() error { return run.Cancel(ctx) }, nil},
		} {
			var starter sync.WaitGroup
			starter.Go(func() { check.MustOK(start()) })
			synctest.Wait()
			if err := c.call(); !errors.Is(err, c.want) {
				t.Errorf("%s gave %v, want %v", c.name, err, c.want)
			}
			starter.Wait()
		}
		if rest, ok := errors.AsType[*workflow.RunError](run.Wait(ctx)); !ok || rest.State != workflow.Cancelled {
			t.Errorf("the run ended with %v", rest)
		}
	})
}

func TestCancellingARunAsItsTimeoutSuspendsIt(t *testing.T) {
	withEngines(t, func(t *testing.T, ctx context.Context, slow, _ *workflow.Engine) {
		w := workflow.New[int]("w", workflow.RunTimeout(5*time.Second))
		workflow.Await[int](w, "never")
		(*backend.Sealed)(w).Definition().OnTimeout = core.ExpireSuspend
		run := check.Must(w.Start(ctx, slow, 0))
		time.Sleep(4500 * time.Millisecond)
		check.MustOK(run.Cancel(ctx))
		if state := check.Must(run.Status(ctx)).State; state != workflow.Cancelled {
			t.Errorf("the run is %s", state)
		}
	})
}

func TestAnUnreadSignalOutlastsAFailure(t *testing.T) {
	withEngines(t, func(t *testing.T, ctx context.Context, owner, other *workflow.Engine) {
		w := workflow.New[int]("w")
		paid := workflow.Await[int](w, "paid", workflow.After(workflow.Step(w, "flaky", func(ctx context.Context, _ int) (int, error) {
			if time.Sleep(time.Second); workflow.Info(ctx).Attempt == 1 {
				return 0, errInjected
			}
			return 0, nil
		})))
		run := check.Must(w.Start(ctx, owner, 0))
		check.MustOK(other.Run(run.ID()).Signal(ctx, "paid", 5))
		check.MustOK(other.Run(run.ID()).Cancel(ctx)) // which must not outlast it
		if run.Wait(ctx) == nil {
			t.Fatal("the run did not fail")
		}
		check.MustOK(run.Retry(ctx))
		if err := run.Wait(ctx, workflow.UntilSuspended()); err != nil || check.Must(paid.Result(ctx, run)) != 5 {
			t.Errorf("the retry gave %v", err)
		}
	})
}

func TestTheOwnerRefusesASignalThatItsSenderCouldNotCheck(t *testing.T) {
	withEngines(t, func(t *testing.T, ctx context.Context, owner, other *workflow.Engine) {
		w := workflow.New[int]("w")
		paid := workflow.Await[int](w, "paid", workflow.Timeout(5*time.Second))
		run := check.Must(w.Start(ctx, owner, 0))
		check.MustOK(other.Run(run.ID()).Signal(ctx, "paid", "five"))
		check.MustOK(other.Run(run.ID()).Signal(ctx, "paid", 5))
		check.MustOK(run.Wait(ctx))
		if got, err := paid.Result(ctx, run); got != 5 {
			t.Errorf("got %d, %v", got, err)
		}
		for event, err := range run.Events(ctx) {
			if check.MustOK(err); event.Kind == workflow.Warning && strings.Contains(event.Text, "does not fit") {
				return
			}
		}
		t.Error("there is no warning")
	})
}

func TestAnUnreadAnswerBeatsTheDeadline(t *testing.T) {
	withEngines(t, func(t *testing.T, ctx context.Context, owner, other *workflow.Engine) {
		w := workflow.New[int]("w")
		answer := workflow.Decision(w, "ask", ask, workflow.Timeout(5*time.Second))
		run := check.Must(w.Start(ctx, owner, 0))
		time.Sleep(3 * time.Second)
		check.MustOK(other.Run(run.ID()).Decide(ctx, "ask", workflow.Answer{Choice: "yes"}))
		check.MustOK(run.Wait(ctx))
		if got := check.Must(answer.Result(ctx, run)); got.Choice != "yes" {
			t.Errorf("got %+v", got)
		}
	})
}

func TestAnAnsweredChildNoLongerSuspendsItsParent(t *testing.T) {
	withEngines(t, func(t *testing.T, ctx context.Context, owner, other *workflow.Engine) {
		child, parent := workflow.New[int]("child"), workflow.New[int]("parent")
		answer := workflow.Decision(child, "ask", ask, workflow.Timeout(20*time.Second))
		workflow.Child(parent, "child", child, answer, func(context.Context, int) (int, error) { return 0, nil })
		run := other.Run(check.Must(parent.Start(ctx, owner, 0)).ID())
		if rest, ok := errors.AsType[*workflow.RunError](run.Wait(ctx, workflow.UntilSuspended())); !ok || rest.State != workflow.Suspended {
			t.Fatalf("the run is not suspended: %v", rest)
		}
		check.MustOK(run.Decide(ctx, "child~ask", workflow.Answer{Choice: "yes"}))
		if err := run.Wait(ctx, workflow.UntilSuspended()); err != nil {
			t.Error(err)
		}
	})
}
