package server

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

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
	Error string `json:"error,omitempty"`
}

// Observe makes the server a [stream.Hook], which shows a job that runs outside
// any workflow on the page of runs. Jobs are told apart by [stream.JobName].
//
//	job.Run(ctx, stream.JobName("clicks"), stream.Observe(srv))
func (s *Server) Observe(_ context.Context, e stream.Event) {
	if e.Stage != "" {
		return
	}
	job := jobStatus{
		StreamStatus: workflow.StreamStatus{Name: e.Job, State: workflow.Running, Updated: time.Now(), Report: e.Report},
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
	if i := slices.IndexFunc(l.jobs, func(old jobStatus) bool { return old.Name == job.Name }); i >= 0 {
		l.jobs[i] = job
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
