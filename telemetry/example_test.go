package telemetry_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/millrace/millrace/stream"
	"github.com/millrace/millrace/telemetry"
	"github.com/millrace/millrace/workflow"
)

func Example() {
	ctx := context.Background()
	metrics := telemetry.NewMetrics()
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics)

	nightly := workflow.New[[]int]("nightly")
	workflow.Step(nightly, "load", func(ctx context.Context, ids []int) ([]int, error) {
		return stream.FromSlice(ids).Collect(ctx, stream.JobName("orders"), stream.Observe(metrics))
	})
	engine, err := workflow.Open(ctx, workflow.Memory(), metrics.EngineOption())
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()
	run, err := nightly.Start(ctx, engine, []int{1, 2, 3})
	if err != nil {
		log.Fatal(err)
	}
	if err := run.Wait(ctx); err != nil {
		log.Fatal(err)
	}

	page := httptest.NewRecorder()
	mux.ServeHTTP(page, httptest.NewRequest("GET", "/metrics", nil))
	for line := range strings.Lines(page.Body.String()) {
		if strings.Contains(line, `status="completed"`) || strings.Contains(line, `outcome="read"`) {
			fmt.Print(line)
		}
	}
	// Output:
	// millrace_runs_ended_total{status="completed",workflow="nightly"} 1
	// millrace_steps_ended_total{status="completed",step="load",workflow="nightly"} 1
	// millrace_stream_items_total{outcome="read",stream="orders"} 3
	// millrace_streams_ended_total{status="completed",stream="orders"} 1
}
