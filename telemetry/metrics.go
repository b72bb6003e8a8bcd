package telemetry

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/workflow"
)

// Metrics counts runs, steps and the items of streams. Serve it as an
// [http.Handler], or register it as a [prometheus.Collector] with a registry of
// your own. It is safe for concurrent use.
type Metrics struct {
	all     []prometheus.Collector
	handler http.Handler
	watched atomic.Pointer[workflow.Engine]
	jobs    sync.Map // a *jobMeter for each stream.Event.Run under way

	runsStarted, runsEnded, stepsEnded, stepRetries *prometheus.CounterVec
	runSeconds, stepSeconds                         *prometheus.HistogramVec
	unfinished                                      *prometheus.Desc
	streamMetrics
}

// A MetricsOption configures [Metrics].
type MetricsOption func(*metricsSettings)

type metricsSettings struct{ labels prometheus.Labels }

// Label adds a label with a fixed value to every metric, such as to tell two
// engines in one registry apart.
func Label(name, value string) MetricsOption {
	return func(s *metricsSettings) { s.labels[name] = value }
}

// NewMetrics returns metrics that are all zero.
func NewMetrics(opts ...MetricsOption) *Metrics {
	settings := metricsSettings{labels: prometheus.Labels{}}
	for _, opt := range opts {
		opt(&settings)
	}
	f := &factory{labels: settings.labels}
	m := &Metrics{
		runsStarted: f.counter("runs_started_total", "Runs started or retried.", "workflow"),
		runsEnded:   f.counter("runs_ended_total", "Runs ended.", "workflow", "status"),
		runSeconds:  f.histogram("run_duration_seconds", "Time from the start of a run to its end.", "workflow"),
		stepsEnded:  f.counter("steps_ended_total", "Steps ended.", "workflow", "step", "status"),
		stepRetries: f.counter("step_retries_total", "Failed attempts that are followed by another.", "workflow", "step"),
		stepSeconds: f.histogram("step_duration_seconds",
			"Time from the first attempt of a step to its end.", "workflow", "step"),
		streamMetrics: newStreamMetrics(f),
		unfinished: prometheus.NewDesc(prefix+"runs_unfinished",
			"Runs that have not ended.", []string{"workflow", "status"}, f.labels),
	}
	m.all = f.made

	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.handler = promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
	if err := registry.Register(m); err != nil {
		m.handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w,
				"a name or value given to telemetry.Label is not valid: "+err.Error(), http.StatusInternalServerError)
		})
	}
	return m
}

// EngineOption has an engine count the runs that it owns, and their steps.
func (m *Metrics) EngineOption() workflow.EngineOption { return workflow.Observe(m.countEvent) }

// Watch has each scrape ask engine for the unfinished runs of its back end,
// whoever owns them. It replaces an earlier engine, and nil stops it.
func (m *Metrics) Watch(engine *workflow.Engine) { m.watched.Store(engine) }

func (m *Metrics) countEvent(e workflow.Event) {
	name := label(e.Workflow)
	switch e.Kind {
	case workflow.RunStarted, workflow.RunRetried:
		m.runsStarted.WithLabelValues(name).Inc()
	case workflow.RunEnded:
		m.runsEnded.WithLabelValues(name, string(e.State)).Inc()
		m.runSeconds.WithLabelValues(name).Observe(e.Elapsed.Seconds())
	case workflow.StepRetrying:
		m.stepRetries.WithLabelValues(name, stepName(e.Step)).Inc()
	case workflow.StepEnded:
		step := stepName(e.Step)
		m.stepsEnded.WithLabelValues(name, step, string(e.State)).Inc()
		if e.Attempt > 0 {
			m.stepSeconds.WithLabelValues(name, step).Observe(e.Elapsed.Seconds())
		}
	}
}

// ServeHTTP answers a scrape with these metrics and those of the Go runtime and the process.
func (m *Metrics) ServeHTTP(w http.ResponseWriter, r *http.Request) { m.handler.ServeHTTP(w, r) }

// Describe implements [prometheus.Collector].
func (m *Metrics) Describe(to chan<- *prometheus.Desc) {
	to <- m.unfinished
	for _, c := range m.all {
		c.Describe(to)
	}
}

// Collect implements [prometheus.Collector].
func (m *Metrics) Collect(to chan<- prometheus.Metric) {
	for _, c := range m.all {
		c.Collect(to)
	}
	if engine := m.watched.Load(); engine != nil {
		m.collectUnfinished(engine, to)
	}
}

const listTimeout = 5 * time.Second

func (m *Metrics) collectUnfinished(engine *workflow.Engine, to chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), listTimeout)
	defer cancel()
	runs, err := engine.Runs(ctx,
		workflow.Filter{States: []workflow.State{workflow.Running, workflow.Suspended}, Children: true})
	if err != nil {
		to <- prometheus.NewInvalidMetric(m.unfinished, err)
		return
	}
	counts := map[[2]string]float64{}
	for _, run := range runs {
		counts[[2]string{label(run.Workflow), string(run.State)}]++
	}
	for labels, n := range counts {
		to <- prometheus.MustNewConstMetric(m.unfinished, prometheus.GaugeValue, n, labels[:]...)
	}
}

// label makes text acceptable to Prometheus, whose client panics on anything but UTF-8.
func label(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func stepName(id string) string { return label(backend.StepName(id)) }
