package telemetry

import (
	"context"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/workflow"
)

const (
	runKey      = attribute.Key("millrace.run")
	workflowKey = attribute.Key("millrace.workflow")
	resumedKey  = attribute.Key("millrace.resumed")
	stepKey     = attribute.Key("millrace.step")
	typeKey     = attribute.Key("millrace.step.type")
	attemptKey  = attribute.Key("millrace.attempt")
	statusKey   = attribute.Key("millrace.status")

	retrying    = "retrying"
	interrupted = "interrupted"
)

// A Tracer makes a span for each run, and under it one for each attempt of a
// step. Nested steps and child runs are under their step. It is safe for
// concurrent use.
type Tracer struct {
	tracer trace.Tracer

	mu   sync.Mutex
	runs map[string]*runSpans
}

// runSpans holds the open spans of one run.
type runSpans struct {
	run   trace.Span
	steps map[string]trace.Span // those under way
}

// NewTracer returns a tracer that gives its spans to provider.
func NewTracer(provider trace.TracerProvider, opts ...trace.TracerOption) *Tracer {
	return &Tracer{
		tracer: provider.Tracer("github.com/millrace/millrace/telemetry", opts...), runs: map[string]*runSpans{},
	}
}

// EngineOption has an engine trace the runs that it owns.
func (t *Tracer) EngineOption() workflow.EngineOption { return workflow.Observe(t.observe) }

// Context adds the calling step's span to ctx, so that the step's own spans and
// requests are traced under it. Outside a step it returns ctx.
func (t *Tracer) Context(ctx context.Context) context.Context {
	info := workflow.Info(ctx)
	t.mu.Lock()
	defer t.mu.Unlock()
	if r := t.runs[info.Run]; r != nil {
		return trace.ContextWithSpan(ctx, r.innermost(info.Step))
	}
	return ctx
}

// Close ends the spans of unfinished runs as interrupted. Call it after the
// engine's Close, and before the provider is shut down.
func (t *Tracer) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range t.runs {
		r.end(time.Now(), interrupted, "")
	}
	clear(t.runs)
}

func (t *Tracer) observe(e workflow.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.runs[e.Run]
	if r == nil {
		r = t.beginRun(&e)
	}
	switch e.Kind {
	case workflow.RunStarted, workflow.RunRetried:
	case workflow.RunEnded:
		r.end(e.Time, string(e.State), e.Text)
		delete(t.runs, e.Run)
	case workflow.StepStarted, workflow.StepResumed:
		r.endStep(e.Step, e.Time, interrupted, "")
		t.beginStep(r, &e, e.Time)
	case workflow.StepRetrying:
		r.endStep(e.Step, e.Time, retrying, e.Text)
	case workflow.StepEnded:
		if r.steps[e.Step] == nil && e.State != workflow.Cancelled { // it was skipped, or began before a restart
			t.beginStep(r, &e, e.Time.Add(-e.Elapsed))
		}
		r.endStep(e.Step, e.Time, string(e.State), e.Text)
	default:
		r.innermost(e.Step).AddEvent(string(e.Kind),
			trace.WithTimestamp(e.Time), trace.WithAttributes(attribute.String("millrace.text", e.Text)))
	}
}

func (t *Tracer) beginRun(e *workflow.Event) *runSpans {
	ctx := context.Background()
	if i := strings.LastIndex(e.Run, core.ChildMark); i >= 0 && t.runs[e.Run[:i]] != nil {
		ctx = trace.ContextWithSpan(ctx, t.runs[e.Run[:i]].innermost(e.Run[i+len(core.ChildMark):]))
	}
	r := &runSpans{steps: map[string]trace.Span{}}
	_, r.run = t.tracer.Start(ctx, label(e.Workflow), trace.WithTimestamp(e.Time), trace.WithAttributes(
		runKey.String(e.Run), workflowKey.String(e.Workflow), resumedKey.Bool(e.Kind != workflow.RunStarted)))
	t.runs[e.Run] = r
	return r
}

func (t *Tracer) beginStep(r *runSpans, e *workflow.Event, at time.Time) {
	ctx := trace.ContextWithSpan(context.Background(), r.innermost(e.Step))
	_, r.steps[e.Step] = t.tracer.Start(ctx, stepName(e.Step), trace.WithTimestamp(at), trace.WithAttributes(
		runKey.String(e.Run), workflowKey.String(e.Workflow),
		stepKey.String(e.Step), typeKey.String(e.Type), attemptKey.Int(e.Attempt)))
}

// innermost returns the span of a step, or else of the nearest thing around it that has one.
func (r *runSpans) innermost(step string) trace.Span {
	for ; step != ""; step = step[:max(strings.LastIndexByte(step, '.'), 0)] {
		if span := r.steps[step]; span != nil {
			return span
		}
	}
	return r.run
}

func (r *runSpans) endStep(step string, at time.Time, status, message string) {
	if span := r.steps[step]; span != nil {
		endSpan(span, at, status, message)
		delete(r.steps, step)
	}
}

func (r *runSpans) end(at time.Time, status, message string) {
	for step := range r.steps {
		r.endStep(step, at, interrupted, "")
	}
	endSpan(r.run, at, status, message)
}

func endSpan(span trace.Span, at time.Time, status, message string) {
	span.SetAttributes(statusKey.String(status))
	if status == retrying || status == string(workflow.Failed) {
		span.SetStatus(codes.Error, label(message))
	}
	span.End(trace.WithTimestamp(at))
}
