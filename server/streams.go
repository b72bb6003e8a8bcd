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
	jobs []workflow.StreamStatus
}

// Observe makes the server a [stream.Hook], which shows a job that runs outside
// any workflow on the page of runs. Jobs are told apart by [stream.JobName].
//
//	job.Run(ctx, stream.JobName("clicks"), stream.Observe(srv))
func (s *Server) Observe(_ context.Context, e stream.Event) {
	if e.Stage != "" {
		return
	}
	job := workflow.StreamStatus{Name: e.Job, State: workflow.Running, Updated: time.Now(), Report: e.Report}
	if e.Err != nil {
		job.State = workflow.Failed
	} else if e.Kind == stream.EventEnded {
		job.State = workflow.Completed
	}
	s.board.post(job)
}

func (b *board) post(job workflow.StreamStatus) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.IndexFunc(b.jobs, func(old workflow.StreamStatus) bool { return old.Name == job.Name }); i >= 0 {
		b.jobs[i] = job
	} else {
		b.jobs = slices.Insert(b.jobs, 0, job)
	}
	ended := 0
	b.jobs = slices.DeleteFunc(b.jobs, func(old workflow.StreamStatus) bool {
		if old.State.Finished() {
			ended++
		}
		return old.State.Finished() && ended > mostEnded
	})
}

func (b *board) all() []workflow.StreamStatus {
	b.mu.Lock()
	defer b.mu.Unlock()
	return append([]workflow.StreamStatus{}, b.jobs...)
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

func replyStreams(w http.ResponseWriter, streams []workflow.StreamStatus) error {
	return reply(w, http.StatusOK, map[string][]workflow.StreamStatus{"streams": streams})
}
