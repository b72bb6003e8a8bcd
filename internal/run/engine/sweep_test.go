package engine_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/engine"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/internal/run/journal/memory"
	journaldb "github.com/millrace/millrace/internal/run/journal/sqlite"
	"github.com/millrace/millrace/workflow"
)

var graphs = flag.Uint64("graphs", 10, "how many random graphs the fault sweep takes")

type connector func(context.Context) (journal.Store, error)

func inMemory(*testing.T) connector {
	shared := memory.New()
	return func(context.Context) (journal.Store, error) { return shared.Connect(), nil }
}

func inSQLite(t *testing.T) connector {
	path := filepath.Join(t.TempDir(), "runs.db")
	if err := journaldb.Prepare(t.Context(), path, true); err != nil {
		t.Fatal(err)
	}
	return func(ctx context.Context) (journal.Store, error) { return journaldb.Open(ctx, path, true) }
}

// A trial takes one run of a random workflow to its end. Each fault gets a life
// of the engine, and after them comes one without.
type trial struct {
	seed       uint64
	connect    connector
	witness    *witness
	isSaga     bool // it is not retried, and its outputs are its state
	workflow   *workflow.Workflow[int]
	cancelling bool
	ops        []int // of each life
}

func try(t *testing.T, seed uint64, journal func(*testing.T) connector, faults ...fault) (tr *trial, outputs string, err error) {
	synctest.Test(t, func(t *testing.T) {
		tr = &trial{seed: seed, connect: journal(t), witness: &witness{finished: map[string]bool{}}}
		g := generator{Rand: rand.New(rand.NewPCG(seed, 1)), witness: tr.witness}
		tr.workflow = (*workflow.Workflow[int])(backend.Seal(g.workflow(2)))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		for _, f := range append(faults, fault{}) {
			if outputs, err = tr.live(ctx, f); !errors.Is(err, errInjected) && !errors.Is(err, workflow.ErrClosed) {
				break
			}
			if err = tr.noteFinished(ctx); err != nil {
				break
			}
		}
	})
	if err == nil && len(tr.witness.repeated) > 0 {
		err = fmt.Errorf("finished steps ran again: %v", tr.witness.repeated)
	}
	return tr, outputs, err
}

func open(ctx context.Context, connect connector, opts ...workflow.EngineOption) (*workflow.Engine, error) {
	opts = append(opts, workflow.MaxSteps(4), workflow.Logger(slog.New(slog.DiscardHandler)))
	return workflow.Open(ctx, (*workflow.Backend)(engine.Backend(connect)), opts...)
}

func (tr *trial) live(ctx context.Context, f fault) (outputs string, err error) {
	tr.cancelling = f.how == cancelRun
	store := &faultyStore{fault: f, grouped: tr.seed%2 == 0}
	defer func() { tr.ops = append(tr.ops, store.ops) }()
	e, err := open(ctx, func(ctx context.Context) (_ journal.Store, err error) {
		store.Store, err = tr.connect(ctx)
		return store, err
	}, workflow.Register(tr.workflow), workflow.Observe(func(e workflow.Event) {
		if e.Kind == workflow.StepEnded && e.State == workflow.Completed {
			tr.witness.sawFinish(e.Run, e.Step)
		}
	}))
	if err != nil {
		return "", err
	}
	defer e.Close()
	store.interruptWith(func() {
		if f.how == closeEngine {
			e.Close()
		} else {
			_ = e.Run("run").Cancel(ctx) // it may have finished
		}
	})
	defer store.interruptions.Wait()
	if outputs, err = tr.drive(ctx, e); errors.Is(err, errInjected) && !f.fatal { // the same engine must get over it
		synctest.Wait()
		if outputs, err = tr.drive(ctx, e); err != nil {
			return "", fmt.Errorf("after a passing fault: %s", err.Error())
		}
	}
	return outputs, err
}

// drive is the user: it starts the run, answers it, and retries it when it fails.
func (tr *trial) drive(ctx context.Context, e *workflow.Engine) (string, error) {
	run, err := tr.workflow.Start(ctx, e, 1, workflow.ID("run"))
	for round := 0; err == nil; round++ {
		err = run.Wait(ctx, workflow.UntilSuspended())
		rest, resting := errors.AsType[*workflow.RunError](err)
		if err != nil && !resting {
			break
		}
		var status *workflow.Status
		switch status, err = run.Status(ctx); {
		case err != nil:
		case tr.isSaga && status.State.Finished():
			return string(status.State), nil
		case !resting:
			return string(status.Outputs), nil
		case round > 1000:
			err = fmt.Errorf("the run does not get past: %s", rest.Error())
		case rest.State == workflow.Suspended:
			if err = answer(ctx, e, status); tr.cancelling { // which may withdraw the question
				err = nil
			}
		case rest.State == workflow.Cancelled, strings.HasSuffix(rest.Message, "flaky"):
			err = run.Retry(ctx)
		default:
			err = rest
		}
	}
	return "", err
}

// answer answers one question once all else is still, so that none is withdrawn meanwhile.
func answer(ctx context.Context, e *workflow.Engine, status *workflow.Status) (err error) {
	synctest.Wait()
	if status, err = e.Run(status.ID).Status(ctx); err != nil {
		return err
	}
	for _, d := range status.Decisions {
		return e.Run(status.ID).Decide(ctx, d.Step, workflow.Answer{Choice: "yes"})
	}
	for _, s := range status.Signals {
		return e.Run(s.Run).Signal(ctx, s.Name, s.Name)
	}
	return nil
}

// noteFinished reads what the journal has, which may be more than the engine was told.
func (tr *trial) noteFinished(ctx context.Context) error {
	e, err := open(ctx, tr.connect)
	if err != nil {
		return err
	}
	defer e.Close()
	runs, err := e.Runs(ctx, workflow.Filter{Children: true})
	for _, run := range runs {
		status, err := e.Run(run.ID).Status(ctx)
		if err != nil {
			return err
		}
		for _, step := range status.Steps {
			if step.State == workflow.Completed {
				tr.witness.sawFinish(run.ID, step.ID)
			}
		}
	}
	return err
}

// sweep strikes every operation of a run in turn. After every so many it also
// strikes each of the first operations of the recovery.
func sweep(t *testing.T, seed uint64, journal func(*testing.T) connector, recoveryEvery int, kinds ...fault) error {
	const recoveryOps = 10
	calm, want, err := try(t, seed, journal)
	if err != nil {
		return fmt.Errorf("seed %d, undisturbed: %w", seed, err)
	}
	var plans [][]fault
	for at := 1; at <= calm.ops[0]; at += stride {
		for _, f := range kinds {
			f.at = at
			plans = append(plans, []fault{f})
			for again := 1; f.fatal && at%recoveryEvery == 0 && again <= recoveryOps; again++ {
				plans = append(plans, []fault{f, {again, f.how, true}})
			}
		}
	}
	for _, faults := range plans {
		if _, got, err := try(t, seed, journal, faults...); err != nil {
			return fmt.Errorf("seed %d, faults %+v: %w", seed, faults, err)
		} else if got != want {
			return fmt.Errorf("seed %d, faults %+v: got %s, want %s", seed, faults, got, want)
		}
	}
	t.Logf("seed %d: %d operations, %d trials", seed, calm.ops[0], len(plans))
	return nil
}

var failures = []fault{{how: beforeCommit}, {how: replyLost}, {how: beforeCommit, fatal: true}, {how: replyLost, fatal: true}}

func TestFaultAtEveryOperation(t *testing.T) {
	for seed := range *graphs {
		if err := sweep(t, seed, inMemory, 16, failures...); err != nil {
			t.Error(err)
		}
	}
}

func TestFaultAtEveryOperationOfSQLite(t *testing.T) {
	if err := sweep(t, 0, inSQLite, 30, failures...); err != nil {
		t.Error(err)
	}
}

func TestSweepCatchesEarlyAcknowledgement(t *testing.T) {
	for seed := range uint64(20) { // a thinned sweep of one graph may miss it
		err := sweep(t, seed, inMemory, 1000, fault{how: falseReply, fatal: true})
		if err != nil && strings.Contains(err.Error(), "finished steps ran again") {
			return
		}
	}
	t.Error("the planted bug went unseen")
}

// Closing the engine, or cancelling and retrying the run, must do no more harm than a crash.
func TestInterruptionAtEveryOperation(t *testing.T) {
	for seed := range *graphs {
		if err := sweep(t, seed, inMemory, 1000, fault{how: closeEngine}, fault{how: cancelRun}); err != nil {
			t.Error(err)
		}
	}
}
