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

// mostEnded is how many jobs stay on the board after their end.
const mostEnded = 100

// A board holds the latest news of the jobs that run outside any workflow, newest first.
type board struct {
	mu   sync.Mutex
	jobs []posting
}

// A posting carries the job's error, since it has no step to tell of one.
type posting struct {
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
	job := posting{StreamStatus: workflow.StreamStatus{Name: e.Job, State: workflow.Running, Updated: time.Now(), Report: e.Report}}
	if e.Err != nil {
		job.State, job.Error = workflow.Failed, e.Err.Error()
	} else if e.Kind == stream.EventEnded {
		job.State = workflow.Completed
	}
	s.board.post(job)
}

func (b *board) post(job posting) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.IndexFunc(b.jobs, func(old posting) bool { return old.Name == job.Name }); i >= 0 {
		b.jobs[i] = job
	} else {
		b.jobs = slices.Insert(b.jobs, 0, job)
	}
	ended := 0
	b.jobs = slices.DeleteFunc(b.jobs, func(old posting) bool {
		if old.State.Finished() {
			ended++
		}
		return old.State.Finished() && ended > mostEnded
	})
}

func (b *board) all() []posting {
	b.mu.Lock()
	defer b.mu.Unlock()
	return append([]posting{}, b.jobs...)
}

func (s *Server) listStreams(w http.ResponseWriter, _ *request) error {
	return replyStreams(w, s.board.all())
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
