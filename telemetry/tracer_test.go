package telemetry_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/millrace/millrace/telemetry"
	"github.com/millrace/millrace/workflow"
)

// paths describes each span by the names from its root down, its status and its error.
func paths(spans []sdk.ReadOnlySpan) (found []string) {
	byID := map[trace.SpanID]sdk.ReadOnlySpan{}
	for _, span := range spans {
		byID[span.SpanContext().SpanID()] = span
	}
	for _, span := range spans {
		var path string
		for s := span; s != nil; s = byID[s.Parent().SpanID()] {
			path = "/" + s.Name() + path
		}
		for _, a := range span.Attributes() {
			if a.Key == "millrace.status" {
				path += " " + a.Value.AsString()
			}
		}
		found = append(found, strings.TrimSpace(path+" "+span.Status().Description))
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func TestSpansNestAsStepsDo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		recorder := tracetest.NewSpanRecorder()
		provider := sdk.NewTracerProvider(sdk.WithSpanProcessor(recorder))
		tracer := telemetry.NewTracer(provider)
		engine := open(t, tracer.EngineOption())

		inner := workflow.New[int]("inner")
		call := workflow.Step(inner, "call", func(ctx context.Context, _ int) (int, error) {
			_, span := provider.Tracer("test").Start(tracer.Context(ctx), "request")
			span.End()
			return 1, nil
		})
		outer := workflow.New[int]("outer")
		child := workflow.Child(outer, "child", inner, call, func(context.Context, int) (int, error) { return 0, nil })
		workflow.Await[int](outer, "go", workflow.After(child))
		settle(t, engine, outer)
		settle(t, engine, loop())
		engine.Close()
		tracer.Close()

		want := []string{
			"/loop completed",
			"/loop/each completed",
			"/loop/each/each.iter_N completed",
			"/loop/each/each.iter_N retrying busy",
			"/loop/list completed",
			"/outer interrupted",
			"/outer/child completed",
			"/outer/child/inner completed",
			"/outer/child/inner/call completed",
			"/outer/child/inner/call/request",
			"/outer/go interrupted",
		}
		if got := paths(recorder.Ended()); !slices.Equal(got, want) {
			t.Errorf("got\n%s", strings.Join(got, "\n"))
		}
	})
}
