package engine_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/workflow"
)

// A shop is the world outside a saga: what is held there, by the idempotency key of the call that took it.
type shop struct {
	witness
	mu       sync.Mutex
	holds    map[string]string // the run and step that have taken it
	released map[string]bool
}

func (s *shop) take(ctx context.Context) (string, error) {
	info := workflow.Info(ctx)
	s.sawStart(info.Run, info.Step)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holds[info.IdempotencyKey] = info.Run + " " + info.Step
	return info.IdempotencyKey, nil
}

func (s *shop) release(ctx context.Context, hold string) error {
	info := workflow.Info(ctx)
	s.sawStart(info.Run, info.Step)
	if info.Attempt == 1 && hold < "4" {
		return errors.New("flaky")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.released[hold] = true
	return nil
}

func (s *shop) sawResult(hold string) {
	s.mu.Lock()
	run, step, _ := strings.Cut(s.holds[hold], " ")
	s.mu.Unlock()
	s.sawFinish(run, step)
}

// randomSaga returns a workflow that takes holds in all the ways there are, and then fails if the seed is odd.
func randomSaga(seed uint64, s *shop) *workflow.Workflow[int] {
	leg := workflow.New[int]("leg")
	booked := workflow.Step(leg, "book", func(ctx context.Context, _ int) (string, error) { return s.take(ctx) }).Undo(s.release)

	saga := workflow.New[int]("saga")
	items := workflow.Step(saga, "items", func(context.Context, int) ([]int, error) { return []int{1, 2}, nil })
	each := workflow.Each(saga, "each", items, func(ctx context.Context, _ int) (string, error) { return s.take(ctx) }).
		Undo(func(ctx context.Context, holds []string) error { return s.release(ctx, holds[0]) })
	workflow.Func(saga, "f", func(f *workflow.Flow, _ int) (int, error) {
		random := rand.New(rand.NewPCG(seed, 2))
		for range 5 {
			switch random.IntN(5) {
			case 0:
				hold, _ := workflow.Do(f, "take", s.take)
				s.sawResult(hold) // Do returns only what is durable
				f.Undo("release", func(ctx context.Context) error { return s.release(ctx, hold) })
			case 1:
				a, b := workflow.Go(f, "a", s.take).Undo(s.release), workflow.Go(f, "b", s.take).Undo(s.release)
				_, _ = b.Wait()
				_, _ = a.Wait()
			case 2:
				_, _ = workflow.Call(f, "leg", leg, booked, 0)
			case 3:
				workflow.First(f, workflow.GoReceive[int](f, "never"), f.Timer(time.Millisecond))
			default:
				_, _ = workflow.Do(f, "fail", func(context.Context) (int, error) { return 0, errors.New("handled") })
			}
		}
		if seed%2 == 1 {
			return 0, policy.Permanent(errors.New("no luck"))
		}
		return 0, nil
	}, workflow.After(each))
	return saga
}

// trySaga takes a saga to its end through some faults, and returns the first life's number of operations.
func trySaga(t *testing.T, seed uint64, journal func(*testing.T) connector, faults ...fault) (ops int, err error) {
	synctest.Test(t, func(t *testing.T) {
		s := &shop{witness: witness{finished: map[string]bool{}}, holds: map[string]string{}, released: map[string]bool{}}
		tr := &trial{seed: seed / 2, connect: journal(t), workflow: randomSaga(seed, s), witness: &s.witness, isSaga: true}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		var outcome string
		for _, f := range append(faults, fault{}) {
			outcome, err = tr.live(ctx, f)
			if noted := tr.noteFinished(ctx); !errors.Is(err, errInjected) && !errors.Is(err, workflow.ErrClosed) {
				err = errors.Join(err, noted)
				break
			}
		}
		if ops = tr.ops[0]; err == nil {
			err = s.check(outcome, seed, slices.ContainsFunc(faults, func(f fault) bool { return f.how == cancelRun }))
		}
	})
	return ops, err
}

// check wants all held if the saga has completed, and otherwise nothing that a finished call has taken.
func (s *shop) check(outcome string, seed uint64, cancelled bool) error {
	want := [...]workflow.State{workflow.Completed, workflow.Failed}[seed%2]
	if state := workflow.State(outcome); state != want && (!cancelled || state != workflow.Cancelled) {
		return fmt.Errorf("the run is %s", outcome)
	}
	if len(s.repeated) > 0 {
		return fmt.Errorf("finished steps ran again: %v", s.repeated)
	}
	takers := map[string]bool{}
	for hold, taker := range s.holds {
		switch {
		case takers[taker]:
			return fmt.Errorf("%s has had two idempotency keys", taker)
		case !s.finished[taker]:
			return fmt.Errorf("%s has taken a hold, and is not on record", taker)
		case s.released[hold] == (outcome == string(workflow.Completed)):
			return fmt.Errorf("the run is %s, and the hold of %s is released: %t", outcome, taker, s.released[hold])
		}
		takers[taker] = true
	}
	return nil
}

func sweepSaga(t *testing.T, seed uint64, journal func(*testing.T) connector, kinds ...fault) {
	ops, err := trySaga(t, seed, journal)
	if err != nil {
		t.Fatalf("seed %d, undisturbed: %v", seed, err)
	}
	for at := 1; at <= ops; at += stride {
		for _, f := range kinds {
			f.at = at
			faults := []fault{f}
			if f.fatal && at%2 == 0 {
				faults = append(faults, fault{1 + at%7, f.how, true}) // in the recovery
			}
			if _, err := trySaga(t, seed, journal, faults...); err != nil {
				t.Fatalf("seed %d, faults %+v: %v", seed, faults, err)
			}
		}
	}
}

func TestFaultAtEveryOperationOfASaga(t *testing.T) {
	for seed := range *graphs {
		sweepSaga(t, seed, inMemory, append(failures, fault{how: closeEngine}, fault{how: cancelRun})...)
	}
	sweepSaga(t, 1, inSQLite, fault{how: replyLost, fatal: true})
}
