package engine_test

import (
	"context"
	"errors"
	"testing"

	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

// An owner is replaced only if it seems dead, which a removed lock file can bring about.
func TestReplacedOwnerCannotWrite(t *testing.T) {
	for name, journal := range map[string]func(*testing.T) connector{"memory": inMemory, "sqlite": inSQLite} {
		t.Run(name, func(t *testing.T) { replaceOwner(t, journal(t)) })
	}
}

func replaceOwner(t *testing.T, connect connector) {
	type owner struct{}
	ctx, started, finish := t.Context(), make(chan struct{}), make(chan struct{})
	w := workflow.New[int]("fenced")
	step := workflow.Step(w, "step", func(ctx context.Context, _ int) (string, error) {
		if ctx.Value(owner{}) == nil {
			return "new", nil
		}
		close(started)
		<-finish
		return "old", nil
	})
	workflow.Await[int](w, "hold", workflow.After(step))
	store, err := connect(ctx)
	check.MustOK(err)
	spy := &leaseSpy{Store: store}
	old, err := open(context.WithValue(ctx, owner{}, true), func(context.Context) (journal.Store, error) { return spy, nil })
	check.MustOK(err)
	_, err = w.Start(ctx, old, 0, workflow.ID("run"))
	check.MustOK(err)
	<-started
	check.MustOK(store.Commit([]*journal.Write{{Lease: spy.lease, Release: true}}))
	successor, err := open(ctx, connect, workflow.Register(w))
	check.MustOK(err)
	defer successor.Close()
	run := successor.Run("run")
	_ = run.Wait(ctx, workflow.UntilSuspended())
	if err := store.SaveCheckpoint(ctx, spy.lease, journal.Checkpoint{Seq: 1, Frame: []byte{1}}); !errors.Is(err, journal.ErrFenced) {
		t.Errorf("a stale checkpoint gave %v", err)
	}
	close(finish)
	check.MustOK(old.Close())
	if got, err := step.Result(ctx, run); got != "new" || !errors.Is(spy.refusal, journal.ErrFenced) {
		t.Errorf("the output is %q (%v), and the old owner's write gave %v", got, err, spy.refusal)
	}
}

type leaseSpy struct {
	journal.Store
	lease   journal.Lease
	refusal error
}

func (s *leaseSpy) Commit(writes []*journal.Write) error {
	err := s.Store.Commit(writes)
	for _, w := range writes {
		s.lease, s.refusal = w.Lease, w.Err
	}
	return err
}
