package step_test

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/stream"
)

func TestReportsShowABusyCallAndHowFarTheSourceIs(t *testing.T) {
	b := newBench(t, files{"in.csv": "name\n" + strings.Repeat("a name of some length\n", 200)})
	var seen stream.Report
	reported := make(chan struct{})
	release := sync.OnceFunc(func() { close(reported) })
	b.env.Hook = stream.HookFunc(func(_ context.Context, e stream.Event) {
		if stages := e.Report.Stages; seen.Stages == nil && len(stages) > 0 && stages[1].Out == 50 {
			seen = e.Report
			release()
		}
	})
	calls := 0
	b.env.Call = func(context.Context, step.Call) ([]byte, error) {
		if calls++; calls > 50 {
			<-reported
		}
		return nil, nil
	}
	b.mustRun(`from: {csv: in.csv}, stages: [{call: {action: wait}}], to: {jsonl: out}`)
	source, call := seen.Stages[0], seen.Stages[1]
	if call.In < call.Out || source.Done == 0 || source.Done > source.Total/2 {
		t.Errorf("got %+v", seen)
	}
}

func TestABufferIsShownOnTheStageAfterIt(t *testing.T) {
	b := newBench(t, files{"in.csv": lines("n|1|2")})
	var last stream.Report
	b.env.Hook = stream.HookFunc(func(_ context.Context, e stream.Event) { last = e.Report })
	b.env.Call = func(context.Context, step.Call) ([]byte, error) { return nil, nil }
	b.mustRun(`from: {csv: in.csv}, stages: [{call: {action: any, workers: 2}}, {filter: n > 1}], to: {jsonl: out}`)
	if call, filter := last.Stages[1], last.Stages[2]; call.Capacity == 0 || filter.Capacity != 0 {
		t.Errorf("got %+v", last.Stages)
	}
}
