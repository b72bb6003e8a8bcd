package server

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

// idsUntil reads a stream up to a line that holds part, and returns the ids so far.
func idsUntil(t *testing.T, body io.Reader, part string) (ids []string) {
	t.Helper()
	for lines := bufio.NewScanner(body); lines.Scan(); {
		if id, ok := strings.CutPrefix(lines.Text(), "id: "); ok {
			ids = append(ids, id)
		} else if strings.Contains(lines.Text(), part) {
			return ids
		}
	}
	t.Fatalf("the stream ended before %q", part)
	return nil
}

func TestAnEventStreamResumesWithoutGapOrRepeat(t *testing.T) {
	r := newRig(t)
	r.define(approval)
	r.do(201, "POST runs", `{"workflow": "approval", "id": "a"}`)
	first := r.open("GET runs/a/events", "", "Accept", "text/event-stream")
	streamed := idsUntil(t, first.Body, `"step":"ask"`)
	first.Body.Close()

	r.do(202, "POST runs/a/decide", `{"step": "ask", "choice": "yes", "reasoning": "a\n\nevent: end\n\n"}`)
	second := r.open("GET runs/a/events?after=0", "", "Accept", "text/event-stream", "Last-Event-ID", streamed[len(streamed)-1])
	defer second.Body.Close()
	r.do(202, "POST runs/a/signal", `{"name": "paid"}`)
	rest := string(check.Must(io.ReadAll(second.Body)))
	streamed = append(streamed, idsUntil(t, strings.NewReader(rest), "run_ended")...)
	if strings.Count(rest, "\nevent: ") != 1 || !strings.HasSuffix(rest, "event: end\ndata: {}\n\n") {
		t.Errorf("the stream is\n%s", rest)
	}

	var paged []string
	for after, more := int64(0), true; more; more = after != 0 {
		page := decode[struct {
			Events []workflow.Event
			Next   int64
		}](r.do(200, fmt.Sprint("GET runs/a/events?limit=2&after=", after), ""))
		for _, e := range page.Events {
			paged = append(paged, fmt.Sprint(e.Seq))
		}
		after = page.Next
	}
	if len(paged) < 7 || !slices.Equal(streamed, paged) {
		t.Errorf("streamed %v, and paged %v", streamed, paged)
	}
	r.do(404, "GET runs/absent/events", "", "Accept", "text/event-stream")
}

func TestStreamsAreLimitedAndClosingEndsThem(t *testing.T) {
	r := newRig(t)
	r.define("name: nap\nsteps: [{ id: a, type: wait, config: { duration: 1h } }]")
	waiting := make(chan answer)
	go func() {
		defer close(waiting)
		waiting <- r.do(201, "POST runs?wait=true", `{"workflow": "nap", "id": "a"}`)
	}()
	r.until("GET runs", `"id":"a"`)
	var streams []*http.Response
	for range maxFollowers {
		streams = append(streams, r.open("GET runs/a/events", "", "Accept", "text/event-stream")) //nolint:bodyclose // below
	}
	r.do(503, "GET runs/a/events", "", "Accept", "text/event-stream").has("the limit")
	r.do(200, "GET runs/a/events", "")

	r.server.Close()
	(<-waiting).has(`"id":"a"`)
	for _, s := range streams {
		if text := string(check.Must(io.ReadAll(s.Body))); strings.Contains(text, "event: ") {
			t.Fatalf("a stream that was cut short says\n%s", text)
		}
		s.Body.Close()
	}
	r.do(503, "GET /health", "").has("shutting down")
	if status := check.Must(r.engine.Run("a").Status(t.Context())); status.State != workflow.Running {
		t.Errorf("the run is %s", status.State)
	}
}
