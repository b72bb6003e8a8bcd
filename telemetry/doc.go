// Package telemetry reports what runs, steps and streams do: [Metrics] to
// Prometheus, and a [Tracer] to OpenTelemetry. Neither costs anything per item
// of a stream, and neither records an input or an output.
package telemetry
