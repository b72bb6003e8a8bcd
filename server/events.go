package server

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/millrace/millrace/workflow"
)

// heartbeatEvery keeps proxies from closing a quiet stream, and finds clients that have gone.
const heartbeatEvery = 15 * time.Second

func (s *Server) events(w http.ResponseWriter, r *request) error {
	if last := r.Header.Get("Last-Event-ID"); last != "" {
		r.query.Set("after", last)
	}
	after := int64(r.count("after", 0, 0, math.MaxInt))
	limit := r.count("limit", maxPage, 1, maxPage)
	switch {
	case r.err != nil:
		return r.err
	case strings.Contains(r.Header.Get("Accept"), "text/event-stream"):
		return s.follow(w, r, after)
	}
	page := struct {
		Events []workflow.Event `json:"events"`
		Next   int64            `json:"next,omitempty"`
	}{Events: []workflow.Event{}}
	for e, err := range s.runOf(r).Events(r.Context(), workflow.Since(after)) {
		if err != nil {
			return err
		}
		if len(page.Events) == limit {
			page.Next = page.Events[limit-1].Seq
			break
		}
		page.Events = append(page.Events, e)
	}
	return reply(w, http.StatusOK, page)
}

// follow streams events from the journal, so a slow reader holds up nobody and misses none.
func (s *Server) follow(w http.ResponseWriter, r *request, after int64) error {
	select {
	case s.followers <- struct{}{}:
		defer func() { <-s.followers }()
	default:
		w.Header().Set("Retry-After", "5")
		return refuse(http.StatusServiceUnavailable,
			"%d event streams are open, which is the limit; close some, or ask for pages of events", maxFollowers)
	}
	run := s.runOf(r)
	for _, err := range run.Events(r.Context()) { // while an error can still have its status
		if err != nil {
			return err
		}
		break
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")

	ctx, cancel := s.whileOpen(r.Request)
	var reader sync.WaitGroup
	defer reader.Wait()
	defer cancel()
	frames := make(chan string, 16)
	reader.Go(func() {
		defer close(frames)
		readFrames(ctx, run, after, frames)
	})
	heartbeat := time.NewTicker(heartbeatEvery)
	defer heartbeat.Stop()
	for frame, open := ": open\n\n", true; open; {
		_, err := w.Write([]byte(frame))
		if err == nil && len(frames) == 0 {
			err = http.NewResponseController(w).Flush()
		}
		if err != nil {
			break
		}
		select {
		case frame, open = <-frames:
		case <-heartbeat.C:
			frame = ": waiting\n\n"
		}
	}
	return nil
}

func readFrames(ctx context.Context, run *workflow.Run, after int64, frames chan<- string) {
	send := func(frame string) {
		select {
		case frames <- frame:
		case <-ctx.Done():
		}
	}
	for e, err := range run.Events(ctx, workflow.Since(after), workflow.Follow()) {
		var data []byte
		if err == nil {
			data, err = json.Marshal(e)
		}
		switch {
		case ctx.Err() != nil: // the client reconnects and goes on
			return
		case err != nil:
			data, _ = json.Marshal(failureOf(err)) // text and numbers always encode
			send(fmt.Sprintf("event: failure\ndata: %s\n\n", data))
			return
		}
		send(fmt.Sprintf("id: %d\ndata: %s\n\n", e.Seq, data))
	}
	send("event: end\ndata: {}\n\n")
}
