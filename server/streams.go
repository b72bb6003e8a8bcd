package server

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/base/plainjson"
	"github.com/millrace/millrace/stream"
	"github.com/millrace/millrace/workflow"
)

// mostEnded is how many jobs stay in the list after their end.
const mostEnded = 100

// A jobList holds the latest status of the jobs that run outside any workflow, newest first.
type jobList struct {
	mu   sync.Mutex
	jobs []jobStatus
}

// A jobStatus carries the job's error, since it has no step to tell of one.
type jobStatus struct {
	workflow.StreamStatus
	Error   string   `json:"error,omitempty"`
	Samples []sample `json:"samples,omitempty"`

	run    uint64
	handle *stream.Handle // nil once it has ended
}

// A sample is the latest item that was seen to leave a stage.
type sample struct {
	Stage string    `json:"stage"`
	Item  string    `json:"item"`
	Time  time.Time `json:"at"`
}

// describeItem goes by JSON, so that a field tagged "-" stays off the page.
func describeItem(item any) string {
	const longest = 500
	text, err := plainjson.Encode(item)
	switch {
	case err != nil:
		return fmt.Sprintf("a %T, which JSON cannot show", item)
	case utf8.RuneCount(text) > longest:
		return fmt.Sprintf("%.*s…", longest, text)
	}
	return string(text)
}

// Observe makes the server a [stream.Hook], which shows a job that runs outside
// any workflow on the page of runs, where it can be paused. Jobs are told apart by
// [stream.JobName]. With [stream.SampleItems] the page shows some of their items, as JSON.
//
//	job.Run(ctx, stream.JobName("clicks"), stream.Observe(srv))
func (s *Server) Observe(_ context.Context, e stream.Event) {
	if e.Kind == stream.EventSampled {
		s.jobs.addSample(e, sample{e.Stage, describeItem(e.Item), time.Now()})
	}
	if e.Stage != "" {
		return
	}
	job := jobStatus{
		StreamStatus: workflow.StreamStatus{Name: e.Job, State: workflow.Running, Updated: time.Now(), Report: e.Report},
		run:          e.Run,
	}
	if e.Kind != stream.EventEnded {
		job.handle = e.Handle
	}
	if e.Err != nil {
		job.State, job.Error = workflow.Failed, e.Err.Error()
	} else if e.Kind == stream.EventEnded {
		job.State = workflow.Completed
	}
	s.jobs.update(job)
}

func (l *jobList) update(job jobStatus) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if old := l.find(job.Name); old != nil {
		if old.run == job.run {
			job.Samples = old.Samples
		}
		*old = job
	} else {
		l.jobs = slices.Insert(l.jobs, 0, job)
	}
	ended := 0
	l.jobs = slices.DeleteFunc(l.jobs, func(old jobStatus) bool {
		if old.State.Finished() {
			ended++
		}
		return old.State.Finished() && ended > mostEnded
	})
}

// find needs the lock.
func (l *jobList) find(name string) *jobStatus {
	if i := slices.IndexFunc(l.jobs, func(job jobStatus) bool { return job.Name == name }); i >= 0 {
		return &l.jobs[i]
	}
	return nil
}

func (l *jobList) addSample(e stream.Event, latest sample) {
	l.mu.Lock()
	defer l.mu.Unlock()
	job := l.find(e.Job)
	if job == nil || job.run != e.Run {
		return
	}
	job.Samples = slices.Clone(job.Samples) // a reply may be reading them
	if i := slices.IndexFunc(job.Samples, func(old sample) bool { return old.Stage == latest.Stage }); i >= 0 {
		job.Samples[i] = latest
	} else {
		job.Samples = append(job.Samples, latest)
	}
}

func (l *jobList) setPaused(name string, paused bool) (jobStatus, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	job := l.find(name)
	switch {
	case job == nil:
		return jobStatus{}, fmt.Errorf("the stream %q: %w; GET streams lists those that the server knows", name, workflow.ErrNotFound)
	case job.handle == nil:
		return jobStatus{}, fault.Conflict.Errorf("the stream %q has ended", name)
	case paused:
		job.handle.Pause()
	default:
		job.handle.Resume()
	}
	job.Paused = paused
	return *job, nil
}

func pausingStream(paused bool) func(*Server, http.ResponseWriter, *request) error {
	return func(s *Server, w http.ResponseWriter, r *request) error {
		job, err := s.jobs.setPaused(r.PathValue("name"), paused)
		if err != nil {
			return err
		}
		return reply(w, http.StatusOK, job)
	}
}

func (l *jobList) all() []jobStatus {
	l.mu.Lock()
	defer l.mu.Unlock()
	return append([]jobStatus{}, l.jobs...)
}

func (s *Server) listStreams(w http.ResponseWriter, _ *request) error {
	return replyStreams(w, s.jobs.all())
}

func (s *Server) runStreams(w http.ResponseWriter, r *request) error {
	streams, err := s.runOf(r).Streams(r.Context())
	if err != nil {
		return err
	}
	return replyStreams(w, streams)
}

func replyStreams[S any](w http.ResponseWriter, streams []S) error {
	return reply(w, http.StatusOK, map[string][]S{"streams": streams})
}
