package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"

	"github.com/millrace/millrace/telemetry"
	"github.com/millrace/millrace/workflow"
)

// tracing sends spans to the collector that OpenTelemetry's usual variables name, if they do.
func (a *app) tracing(ctx context.Context) ([]workflow.EngineOption, error) {
	setting := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	c := a.openConsole()
	if setting("ENDPOINT") == "" || os.Getenv("OTEL_SDK_DISABLED") == "true" ||
		os.Getenv("OTEL_TRACES_EXPORTER") == "none" {
		return nil, nil
	}
	if setting("PROTOCOL") == "grpc" {
		c.display.Printf("warning: no spans are sent, as OTEL_EXPORTER_OTLP_PROTOCOL is grpc; " +
			"use http/protobuf and the collector's HTTP port")
		return nil, nil
	}
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, fmt.Errorf("the OTEL_EXPORTER_OTLP variables: %w", err)
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { c.display.Printf("warning: sending spans: %v", err) }))
	// neither has a schema
	named, _ := resource.Merge(resource.NewSchemaless(attribute.String("service.name", "millrace")), resource.Environment())
	provider := trace.NewTracerProvider(trace.WithBatcher(exporter), trace.WithResource(named))
	tracer := telemetry.NewTracer(provider)
	a.flushSpans = func() {
		tracer.Close()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
		defer cancel()
		_ = provider.Shutdown(grace) // the handler above has had what matters
	}
	return []workflow.EngineOption{tracer.EngineOption()}, nil
}
