package telemetry_test

import (
	"context"
	"errors"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
	"github.com/millrace/millrace/telemetry"
	"github.com/millrace/millrace/workflow"
)

func open(t *testing.T, opts ...workflow.EngineOption) *workflow.Engine {
	t.Helper()
	engine, err := workflow.Open(t.Context(), workflow.Memory(), opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { engine.Close() })
	return engine
}

// settle runs w until it ends or is suspended.
func settle(t *testing.T, engine *workflow.Engine, w *workflow.Workflow[int]) {
	t.Helper()
	run, err := w.Start(t.Context(), engine, 0)
	if err != nil {
		t.Fatal(err)
	}
	err = run.Wait(t.Context(), workflow.UntilSuspended())
	if _, settled := errors.AsType[*workflow.RunError](err); err != nil && !settled {
		t.Fatal(err)
	}
}

func expect(t *testing.T, metrics *telemetry.Metrics, lines ...string) {
	t.Helper()
	page := httptest.NewRecorder()
	metrics.ServeHTTP(page, httptest.NewRequest("GET", "/metrics", nil))
	for _, line := range lines {
		if !strings.Contains(page.Body.String(), "\nmillrace_"+line+"\n") {
			t.Fatalf("no line %s in\n%s", line, page.Body)
		}
	}
}

// loop has three iterations, each of which fails once.
func loop() *workflow.Workflow[int] {
	w := workflow.New[int]("loop")
	list := workflow.Step(w, "list", func(context.Context, int) ([]int, error) { return []int{1, 2, 3}, nil })
	workflow.Each(w, "each", list, func(ctx context.Context, n int) (int, error) {
		if workflow.Info(ctx).Attempt == 1 {
			return 0, errors.New("busy")
		}
		return n, nil
	}, workflow.Retry(policy.Retry{Attempts: 2, Delay: time.Second, Backoff: policy.Constant}))
	return w
}

func TestRunsAndStepsAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		metrics := telemetry.NewMetrics()
		engine := open(t, metrics.EngineOption())
		metrics.Watch(engine)
		waiting := workflow.New[int]("waiting")
		workflow.Await[int](waiting, "go")
		settle(t, engine, loop())
		settle(t, engine, waiting)
		expect(t, metrics,
			`runs_started_total{workflow="waiting"} 1`,
			`runs_unfinished{status="suspended",workflow="waiting"} 1`,
			`runs_ended_total{status="completed",workflow="loop"} 1`,
			`run_duration_seconds_sum{workflow="loop"} 3`,
			`steps_ended_total{status="completed",step="each.iter_N",workflow="loop"} 3`,
			`step_retries_total{step="each.iter_N",workflow="loop"} 3`,
			`step_duration_seconds_sum{step="each.iter_N",workflow="loop"} 3`)

		engine.Close()
		expect(t, metrics, `runs_started_total{workflow="loop"} 1`)
	})
}

func TestJobsThatShareAnOptionAddUp(t *testing.T) {
	metrics := telemetry.NewMetrics(telemetry.Label("site", "a"))
	option := stream.Observe(metrics)
	odd := stream.Map(stream.FromSlice([]int{1, 2, 3}), func(_ context.Context, n int) (int, error) {
		if n == 2 {
			return 0, errors.New("even")
		}
		return n, nil
	}, stream.Name("odd\xff"), stream.SkipErrors())
	var jobs sync.WaitGroup
	for range 4 {
		jobs.Go(func() { _, _ = odd.Collect(t.Context(), option) })
	}
	jobs.Wait()
	expect(t, metrics,
		`stream_items_total{outcome="written",site="a",stream="job"} 8`,
		`stream_items_total{outcome="rejected",site="a",stream="job"} 4`,
		"stage_errors_total{site=\"a\",stage=\"odd\uFFFD\",stream=\"job\"} 4",
		`streams_running{site="a",stream="job"} 0`)
}

func TestAResumedJobCountsOnlyWhatItDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := stream.Checkpoint(stream.Dir(t.TempDir()))
		job := stream.FromSlice(make([]int, 10)).ForEach(func(context.Context, int) error {
			time.Sleep(time.Second)
			return nil
		})
		ctx, cancel := context.WithTimeout(t.Context(), 5500*time.Millisecond)
		defer cancel()
		_, _ = job.Run(ctx, store)

		var before int64
		metrics := telemetry.NewMetrics()
		report, err := job.Run(t.Context(), store, stream.Observe(metrics), stream.Observe(stream.HookFunc(func(_ context.Context, e stream.Event) {
			if e.Kind == stream.EventStarted {
				before = e.Report.Written
			}
		})))
		if err != nil || report.Written != 10 || before == 0 {
			t.Fatalf("wrote %d, %d of them before: %v", report.Written, before, err)
		}
		expect(t, metrics, `stream_items_total{outcome="written",stream="job"} `+strconv.FormatInt(10-before, 10))
	})
}

func TestABadLabelIsReported(t *testing.T) {
	page := httptest.NewRecorder()
	telemetry.NewMetrics(telemetry.Label("workflow", "x")).ServeHTTP(page, httptest.NewRequest("GET", "/metrics", nil))
	if page.Code != 500 || !strings.Contains(page.Body.String(), "telemetry.Label") {
		t.Errorf("got %d %s", page.Code, page.Body)
	}
}
