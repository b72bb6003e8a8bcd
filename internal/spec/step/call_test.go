package step_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/policy"
)

func TestCallRetriesWithinItsRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, files{"in.csv": lines("id|flaky|down|refused|fine")})
		var mu sync.Mutex
		attempts := map[string]int{}
		b.env.Call = func(_ context.Context, c step.Call) ([]byte, error) {
			mu.Lock()
			defer mu.Unlock()
			attempts[c.Key]++
			switch row := string(c.Row); {
			case strings.Contains(row, "refused"):
				return nil, policy.Permanent(errors.New("no"))
			case strings.Contains(row, "down"), strings.Contains(row, "flaky") && attempts[c.Key] == 1:
				return nil, errors.New("busy")
			}
			return []byte(`{"from": "` + c.Action + c.Params.Get("x").Text + `"}`), nil
		}
		start := time.Now()
		b.mustRun(`from: {csv: in.csv}, to: {jsonl: out}, on_bad_row: {to: {jsonl: bad}},
			stages: [{call: {action: a, params: {x: b}, into: got, workers: 4, rate: 1/s, retry: {max: 2, delay: 1ms}}}]`)
		wantText(t, b.read("out"), lines(`{"id":"flaky","got":{"from":"ab"}}|{"id":"fine","got":{"from":"ab"}}`))
		wantParts(t, b.read("bad"), `"line":3,"stage":"call","reason":"a failed 3 times: busy"`, `"a failed: no"`)
		if took := time.Since(start); took != 6*time.Second {
			t.Errorf("seven calls at one a second took %v", took)
		}
	})
}

func TestCallsOverlap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, files{"in.csv": "n\n" + strings.Repeat("1\n", 80)})
		b.env.Call = func(context.Context, step.Call) ([]byte, error) {
			time.Sleep(time.Second)
			return nil, nil
		}
		start := time.Now()
		result := b.mustRun(`from: {csv: in.csv}, to: {jsonl: out}, checkpoint_every: 1h, stages: [{call: {action: a, workers: 8}}]`)
		if took := time.Since(start); took != 10*time.Second || result.Written != 80 {
			t.Errorf("%d calls of a second on 8 workers took %v", result.Written, took)
		}
	})
}

func TestNoCallFollowsABadRowThatFails(t *testing.T) {
	b, calls := newBench(t, files{"in.csv": lines("n|1|0|1|1")}), 0
	b.env.Call = func(context.Context, step.Call) ([]byte, error) {
		calls++
		return nil, nil
	}
	_, err := b.run(`from: {csv: in.csv}, to: {jsonl: out}, stages: [{check: {zero: n > 0}}, {call: {action: a}}]`)
	if wantError(t, err, "in.csv:3"); calls != 1 {
		t.Errorf("%d calls, want 1", calls)
	}
}

func TestLimitEndsCalls(t *testing.T) {
	b := newBench(t, someOrders(t, 2000))
	var calls atomic.Int64
	b.env.Call = func(context.Context, step.Call) ([]byte, error) {
		calls.Add(1)
		time.Sleep(time.Millisecond)
		return nil, nil
	}
	result := b.mustRun(`from: {csv: in.csv}, to: {jsonl: out}, stages: [{sort: price}, {call: {action: a, workers: 2}}, {call: {action: b}}, {limit: 3}]`)
	if result.Written != 3 || calls.Load() > 40 {
		t.Errorf("%d calls for %d rows", calls.Load(), result.Written)
	}
}
