package step_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/spec/step"
)

func TestEqualCallsShareOneAndTakeNothingOfTheRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, files{"in.csv": "k\n" + strings.Repeat("a\na\nb\nc\n", 5000)})
		var calls atomic.Int64
		b.env.Call = func(_ context.Context, c step.Call) ([]byte, error) {
			calls.Add(1)
			time.Sleep(time.Minute)
			return c.Row, nil
		}
		start := time.Now()
		b.mustRun(`from: {csv: in.csv}, to: {csv: out}, checkpoint_every: 1h,
			stages: [{call: {action: a, cache: true, into: got, workers: 8, rate: 1/s}}, {set: {got: got.k}}]`)
		wantText(t, b.read("out"), "k,got\n"+strings.Repeat("a,a\na,a\nb,b\nc,c\n", 5000))
		if took := time.Since(start); calls.Load() != 3 || took != 62*time.Second {
			t.Errorf("%d calls took %v", calls.Load(), took)
		}
	})
}

func TestAFailureIsNotCached(t *testing.T) {
	b, calls := newBench(t, files{"in.csv": lines("k|a|a|a|a")}), 0
	b.env.Call = func(context.Context, step.Call) ([]byte, error) {
		if calls++; calls <= 2 {
			return nil, errors.New("busy")
		}
		return fmt.Append(nil, calls), nil
	}
	const job = `from: {csv: in.csv}, to: {csv: out}, stages: [{call: {action: a, cache: true, into: got}}]`
	_, err := b.run(job)
	if wantError(t, err, "in.csv:2", "busy"); calls != 1 {
		t.Errorf("%d calls in a step that the first one fails", calls)
	}
	b.mustRun(job + ", on_bad_row: skip")
	wantText(t, b.read("out"), lines("k,got|a,3|a,3|a,3"))
}

func TestCancellingEndsTheRowsThatWaitForACall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, files{"in.csv": "k\n" + strings.Repeat("a\n", 20_000)})
		b.env.Call = func(ctx context.Context, _ step.Call) ([]byte, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		result, err := step.Run(ctx, config(t, `from: {csv: in.csv}, to: {csv: out}, on_bad_row: skip,
			stages: [{call: {action: a, cache: true, workers: 4}}]`), b.env)
		if !errors.Is(err, context.DeadlineExceeded) || result.Rejected+result.Written > 0 {
			t.Errorf("got %+v and %v", result, err)
		}
	})
}

func TestACacheIsBoundedInEntriesAndBytes(t *testing.T) {
	for others, output := range map[int]string{105_000: "1", 80: `"` + strings.Repeat("x", 1<<20) + `"`} {
		b, calls := newBench(t, files{"in.csv": numbered(others+1) + lines(fmt.Sprint(others, "|1"))}), 0
		b.env.Call = func(context.Context, step.Call) ([]byte, error) {
			calls++
			return []byte(output), nil
		}
		b.mustRun(`from: {csv: in.csv}, to: {csv: out}, stages: [{call: {action: a, cache: true, into: got}}, {drop: got}]`)
		if calls != others+2 {
			t.Errorf("%d calls, want %d and the oldest again", calls, others+1)
		}
	}
}

func TestACachedCallKeepsItsKeyThroughCrashes(t *testing.T) {
	b := newBench(t, files{"in.csv": "k\n" + strings.Repeat("a\nb\nc\n", 20_000)})
	var mu sync.Mutex
	keys := map[string]bool{}
	b.env.Call = func(_ context.Context, c step.Call) ([]byte, error) {
		mu.Lock()
		defer mu.Unlock()
		keys[c.Key] = true
		return nil, nil
	}
	runThroughCrashes(b, `from: {csv: in.csv}, to: {csv: out}, checkpoint_every: 1ns, stages: [{call: {action: a, cache: true, workers: 3}}]`,
		pipeline.Result{Read: 60_000, Written: 60_000})
	if len(keys) != 3 {
		t.Errorf("three different calls had %d keys", len(keys))
	}
}
