package telemetry

import (
	"context"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace/millrace/stream"
)

type streamMetrics struct {
	jobsEnded, items, checkpoints, stageItems, stageErrors *prometheus.CounterVec
	jobsRunning, lastCheckpoint, buffered, latency         *prometheus.GaugeVec
}

// The label is "stream", because Prometheus keeps "job" for the target of a scrape.
func newStreamMetrics(f *factory) streamMetrics {
	return streamMetrics{
		jobsRunning: f.gauge("streams_running", "Stream jobs under way.", "stream"),
		jobsEnded:   f.counter("streams_ended_total", "Stream jobs ended.", "stream", "status"),
		items:       f.counter("stream_items_total", "Items read, written, rejected or dropped.", "stream", "outcome"),
		checkpoints: f.counter("stream_checkpoints_total", "Checkpoints stored.", "stream"),
		lastCheckpoint: f.gauge("stream_last_checkpoint_timestamp_seconds",
			"When the last checkpoint was stored.", "stream"),
		stageItems: f.counter("stage_items_total",
			"Items that went into or out of a stage.", "stream", "stage", "direction"),
		stageErrors: f.counter("stage_errors_total", "Failed calls of a stage, retried ones included.", "stream", "stage"),
		buffered:    f.gauge("stage_buffered_items", "Items waiting before a stage.", "stream", "stage"),
		latency:     f.gauge("stage_latency_seconds", "Sampled time of a stage's function.", "stream", "stage", "quantile"),
	}
}

// Observe makes m a [stream.Hook], which counts each job under its
// [stream.JobName]. Any number of jobs may share it, also at once.
func (m *Metrics) Observe(_ context.Context, e stream.Event) {
	if e.Stage != "" { // the next report counts it
		return
	}
	job := &jobMeter{streamMetrics: &m.streamMetrics}
	if e.Kind == stream.EventStarted {
		m.jobs.Store(e.Run, job)
	} else if known, ok := m.jobs.Load(e.Run); ok {
		job = known.(*jobMeter)
	}
	if e.Kind == stream.EventEnded {
		m.jobs.Delete(e.Run)
	}
	job.observe(&e)
}

// A jobMeter turns the totals of one run of a job into increments.
type jobMeter struct {
	*streamMetrics

	mu      sync.Mutex
	started bool
	last    stream.Report
}

func (j *jobMeter) observe(e *stream.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	name := label(e.Job)
	if e.Kind == stream.EventStarted { // its totals are those from before a resume
		j.started, j.last = true, e.Report
		j.last.Stages = make([]stream.StageStats, len(e.Report.Stages))
		for i, stage := range e.Report.Stages { // as are those of a stream step's outputs
			j.last.Stages[i].In, j.last.Stages[i].Out = stage.In, stage.Out
		}
		j.jobsRunning.WithLabelValues(name).Inc()
	}
	if j.started {
		j.record(name, &e.Report)
	}
	if e.Kind == stream.EventEnded {
		j.end(name, e)
	}
}

func (j *jobMeter) record(name string, r *stream.Report) {
	advance(j.items.WithLabelValues(name, "read"), &j.last.Read, r.Read)
	advance(j.items.WithLabelValues(name, "written"), &j.last.Written, r.Written)
	advance(j.items.WithLabelValues(name, "rejected"), &j.last.Rejected, r.Rejected)
	advance(j.items.WithLabelValues(name, "dropped"), &j.last.Dropped, r.Dropped)
	advance(j.checkpoints.WithLabelValues(name), &j.last.Checkpoints, r.Checkpoints)
	if !r.LastCheckpoint.IsZero() {
		j.lastCheckpoint.WithLabelValues(name).Set(float64(r.LastCheckpoint.UnixMilli()) / 1000)
	}
	for i, now := range r.Stages {
		last, stage := &j.last.Stages[i], label(now.Name)
		advance(j.stageItems.WithLabelValues(name, stage, "in"), &last.In, now.In)
		advance(j.stageItems.WithLabelValues(name, stage, "out"), &last.Out, now.Out)
		advance(j.stageErrors.WithLabelValues(name, stage), &last.Errors, now.Errors)
		if now.Capacity > 0 {
			j.buffered.WithLabelValues(name, stage).Add(float64(now.Buffered - last.Buffered))
			last.Name, last.Buffered = stage, now.Buffered
		}
		if now.P99 > 0 {
			j.latency.WithLabelValues(name, stage, "0.5").Set(now.P50.Seconds())
			j.latency.WithLabelValues(name, stage, "0.95").Set(now.P95.Seconds())
			j.latency.WithLabelValues(name, stage, "0.99").Set(now.P99.Seconds())
		}
	}
}

func (j *jobMeter) end(name string, e *stream.Event) {
	status := "completed"
	if e.Err != nil {
		status = "failed"
	} else if e.Report.Partial {
		status = "drained"
	}
	j.jobsEnded.WithLabelValues(name, status).Inc()
	if j.started {
		j.jobsRunning.WithLabelValues(name).Dec()
	}
	for _, stage := range j.last.Stages {
		if stage.Buffered > 0 {
			j.buffered.WithLabelValues(name, stage.Name).Sub(float64(stage.Buffered))
		}
	}
}

// advance counts what total has gained on last. Reports may come out of order.
func advance[N int | int64](counter prometheus.Counter, last *N, total N) {
	if total > *last {
		counter.Add(float64(total - *last))
		*last = total
	}
}
