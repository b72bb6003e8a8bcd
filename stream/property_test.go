package stream_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

var seeds = flag.Uint64("seeds", 100, "how many random jobs the property tests try")

// drained is the tuning of jobs that will be drained.
const drained = 5

// forRandomJobs calls drive to take each job to its end, and compares the sinks with plain loops.
func forRandomJobs(t *testing.T, tuning uint64, drive func(*testing.T, *rand.Rand, stream.Job)) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				b := &builder{shape: rand.New(rand.NewPCG(seed, 0)), tuning: rand.New(rand.NewPCG(seed, tuning)), drained: tuning == drained}
				b.sink(b.pipeline(2))
				job := stream.Together(b.jobs...)
				defer func() {
					if t.Failed() {
						t.Log(job.Explain())
					}
				}()
				drive(t, b.tuning, job)
				for _, check := range b.checks {
					if err := check(); err != nil {
						t.Fatal(err)
					}
				}
			})
		})
	}
}

func TestRandomJobsAgreeWithLoops(t *testing.T) {
	forRandomJobs(t, 1, func(t *testing.T, _ *rand.Rand, job stream.Job) { run(t, job) })
}

func TestRandomJobsAgreeWhileWatchedAndPaused(t *testing.T) {
	forRandomJobs(t, 2, func(t *testing.T, _ *rand.Rand, job stream.Job) {
		hook := stream.HookFunc(func(context.Context, stream.Event) {})
		handle := start(t, job, stream.Observe(hook), stream.CheckpointEvery(time.Millisecond))
		for steer := []func(){handle.Pause, handle.Resume}; ; steer[0], steer[1] = steer[1], steer[0] {
			select {
			case <-time.After(700 * time.Microsecond):
				handle.Stats()
				steer[0]()
			case <-handle.Done():
				if _, err := handle.Wait(); err != nil {
					t.Fatal(err)
				}
				return
			}
		}
	})
}

// ballast makes changes so large that every other frame is a full one.
type ballast struct{}

func (ballast) Process(context.Context, int, func(int) error) error { return nil }
func (ballast) Flush(context.Context, func(int) error) error        { return nil }
func (ballast) Restore([]byte) error                                { return nil }

func (ballast) Save(full bool) ([]byte, error) {
	if full {
		return nil, nil
	}
	return make([]byte, 100<<10), nil
}

// Each run stores at most a few checkpoints, so the job is resumed from most of them.
func TestRandomJobsSurviveCrashes(t *testing.T) {
	forRandomJobs(t, 3, func(t *testing.T, random *rand.Rand, job stream.Job) {
		if random.IntN(2) == 0 {
			start := func(context.Context, stream.Resume) (stream.Operator[int, int], error) { return ballast{}, nil }
			job = stream.Together(job, stream.Apply(slowly(stream.FromSlice(upTo(12)), time.Millisecond), start).ForEach(discard))
		}
		store := new(memStore)
		for {
			store.crashAt, store.crashAfter = 1+random.IntN(3), random.IntN(2) == 0
			_, err := job.Run(t.Context(), stream.Checkpoint(store), stream.CheckpointEvery(time.Millisecond))
			if err == nil {
				return
			}
			if !errors.Is(err, errCrash) {
				t.Fatal(err)
			}
		}
	})
}

func TestRandomJobsSurviveCancellation(t *testing.T) {
	forRandomJobs(t, 4, func(t *testing.T, random *rand.Rand, job stream.Job) {
		store := new(memStore)
		for patience := time.Millisecond; ; patience += 100 * time.Microsecond {
			ctx, cancel := context.WithCancel(t.Context())
			handle, err := job.Start(ctx, stream.Checkpoint(store), stream.CheckpointEvery(time.Millisecond))
			if err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Duration(random.Int64N(int64(patience))))
			cancel()
			if _, err = handle.Wait(); err == nil {
				return
			}
			if !errors.Is(err, context.Canceled) {
				t.Fatal(err)
			}
		}
	})
}

func TestRandomJobsSurviveDrains(t *testing.T) {
	forRandomJobs(t, drained, func(t *testing.T, random *rand.Rand, job stream.Job) {
		store := new(memStore)
		for partial := true; partial; {
			handle := start(t, job, stream.Checkpoint(store), stream.CheckpointEvery(time.Millisecond))
			time.Sleep(time.Duration(random.Int64N(int64(4 * time.Millisecond))))
			if random.IntN(2) == 0 {
				handle.Pause()
			}
			report, err := handle.Drain(t.Context())
			check.OK(t, err)
			partial = report.Partial
		}
	})
}
