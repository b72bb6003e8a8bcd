package stream

import (
	"slices"
	"time"
)

// A Report tells what a job has done. Its four counts cover the job's whole
// life, across resumes; the rest is about this run.
type Report struct {
	Read     int64 `json:"read"`     // items that the sources passed on
	Written  int64 `json:"written"`  // items that the sinks took, summed over the sinks
	Rejected int64 `json:"rejected"` // items that failed and were skipped or sent to a dead-letter sink
	Dropped  int64 `json:"dropped"`  // items given up by a lossy buffer, rate limit, throttle or debounce

	Resumed bool `json:"resumed"` // the run went on from a checkpoint
	Partial bool `json:"partial"` // the run was drained, and running the job again goes on from there
	// Caught has the failures that a [Stream.Catch] or [Materialize] has caught since the run began or resumed,
	// and a line for each Catch that had switched before.
	Caught []string `json:"caught,omitempty"`
	Paused bool     `json:"paused,omitempty"` // see [Handle.Pause]

	Elapsed        time.Duration `json:"elapsed_ns"`
	Checkpoints    int           `json:"checkpoints"` // how many were stored
	LastCheckpoint time.Time     `json:"last_checkpoint_at,omitzero"`
	Stages         []StageStats  `json:"stages"` // from sources to sinks
}

// StageStats are the statistics of one stage in one run.
type StageStats struct {
	Name     string `json:"name"`
	Kind     string `json:"kind"`
	In       int64  `json:"in"`
	Out      int64  `json:"out"`
	Errors   int64  `json:"errors"` // failed calls, those that were retried included
	Rejected int64  `json:"rejected"`
	Dropped  int64  `json:"dropped"`

	// Buffered is the number of items that wait in the boundary before the
	// stage, which has room for Capacity.
	Buffered int `json:"buffered"`
	Capacity int `json:"capacity"`
	// Done and Total are a source's progress in units of its own, if it reports any.
	Done  int64 `json:"done"`
	Total int64 `json:"total"`
	// P50, P95 and P99 are quantiles of the time that the stage's function
	// takes. They come from samples, and include a reading of the clock.
	P50 time.Duration `json:"p50_ns"`
	P95 time.Duration `json:"p95_ns"`
	P99 time.Duration `json:"p99_ns"`
}

// totals are the counts that a checkpoint carries across a resume.
type totals struct {
	read, written, rejected, dropped int64
}

func (t *totals) add(other totals) {
	t.read += other.read
	t.written += other.written
	t.rejected += other.rejected
	t.dropped += other.dropped
}

// tally returns the stage's share of the totals, given a way to read its meters.
func (s *stage) tally(count func(*meter) int64) totals {
	t := totals{rejected: s.rejected.Load(), dropped: s.dropped.Load()}
	switch {
	case s.isSource():
		t.read = s.emitted(count)
	case s.handled != nil:
		t.written = max(s.handled()-t.rejected, 0)
	case s.isSink() || s.kind == kindSink:
		t.written = count(s.input()) - t.rejected
		if s.failed.Load() && t.written > 0 {
			t.written--
		}
	}
	return t
}

// emitted is the count of the branch that has gone on longest, unless they get different items.
func (s *stage) emitted(count func(*meter) int64) (n int64) {
	for _, e := range s.outputs {
		if s.divides {
			n += count(&e.meter)
		} else {
			n = max(n, count(&e.meter))
		}
	}
	return n
}

func published(m *meter) int64 { return m.published.Load() }

// stats may be called from any goroutine.
func (r *run) stats() Report {
	r.mu.Lock()
	report, settled := r.report, r.settled
	r.mu.Unlock()
	if settled {
		report.Stages = slices.Clone(report.Stages)
		return report
	}
	for _, l := range r.lanes {
		l.attention.Or(attendPublish) // for the next call; a parked lane has published already
	}
	report.Elapsed = r.clock()
	report.Paused = r.paused.Load() && !r.halted()
	for _, s := range r.stages {
		t := s.tally(published)
		report.Read += t.read
		report.Written += t.written
		report.Rejected += t.rejected
		report.Dropped += t.dropped
		report.Stages = append(report.Stages, s.stats())
	}
	return report
}

func (s *stage) stats() StageStats {
	stats := StageStats{
		Name: s.name, Kind: s.kind, Out: s.emitted(published),
		Errors: s.errors.Load(), Rejected: s.rejected.Load(), Dropped: s.dropped.Load(),
	}
	for _, e := range s.inputs {
		stats.In += published(&e.meter)
	}
	if s.backlog != nil {
		stats.Buffered, stats.Capacity = s.backlog()
	}
	if reporter := s.progress.Load(); reporter != nil {
		stats.Done, stats.Total = (*reporter).Progress()
	}
	q := s.latency.quantiles([3]float64{0.50, 0.95, 0.99})
	stats.P50, stats.P95, stats.P99 = q[0], q[1], q[2]
	return stats
}

type progressReporter interface {
	Progress() (done, total int64)
}
