package notify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/spec/secret"
	"github.com/millrace/millrace/internal/spec/settings"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/mailtest"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/sqlite"
)

// A hook answers with its status, or never if that is 0.
type hook struct {
	url    string
	status atomic.Int32
	got    chan map[string]any
}

func newHook(t *testing.T, status int32) *hook {
	h := &hook{got: make(chan map[string]any, 100)}
	h.status.Store(status)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body map[string]any
		_ = json.Unmarshal(check.Must(io.ReadAll(r.Body)), &body) // the test looks at it
		status := h.status.Load()
		h.got <- body
		if status == 0 {
			<-r.Context().Done()
			return
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(int(status))
		fmt.Fprint(w, "about ", r.URL.Path)
	}))
	t.Cleanup(server.Close)
	h.url = server.URL + "/hook-password"
	return h
}

// A process is an engine with its notifier.
type process struct {
	*testing.T
	*Notifier
	engine *workflow.Engine
	log    strings.Builder // to be read once it has ended
}

func database(t *testing.T) *workflow.Backend {
	return check.Must(sqlite.Open(filepath.Join(t.TempDir(), "runs.db")))
}

func begin(t *testing.T, on *workflow.Backend, text string, known ...workflow.Definition) *process {
	path := filepath.Join(t.TempDir(), "settings.yaml")
	check.OK(t, os.WriteFile(path, []byte(text), 0o600))
	var masker secret.Masker
	masker.Add("TOKEN", "hunter2-hunter2")
	p := &process{T: t}
	watch := func(c *backend.Config) error {
		p.Notifier = Watch(c, check.Must(settings.Load(path, nil)), &masker)
		return nil
	}
	logger := workflow.Logger(slog.New(slog.NewTextHandler(&p.log, nil)))
	p.engine = check.Must(workflow.Open(t.Context(), on, watch, logger, workflow.Register(known...)))
	t.Cleanup(p.end)
	return p
}

func start(t *testing.T, on *workflow.Backend, text string, known ...workflow.Definition) *process {
	p := begin(t, on, text, known...)
	p.Start(p.engine, show)
	p.CatchUp()
	return p
}

func show(run string) string { return "millrace show " + run }

func (p *process) end() { check.OK(p.T, p.Stop(p.engine.Close)) }

func (p *process) fail(name, id string) *workflow.Run {
	w := workflow.New[int](name)
	workflow.Step(w, "load", func(context.Context, int) (int, error) {
		return 0, errors.New("<!channel> & hunter2-hunter2")
	})
	run := check.Must(w.Start(p.Context(), p.engine, 0, workflow.ID(id)))
	check.Error(p.T, run.Wait(p.Context()), "load")
	return run
}

func (p *process) wait(id string) *workflow.Run {
	w := workflow.New[int]("import")
	workflow.Await[int](w, "uploaded")
	run := check.Must(w.Start(p.Context(), p.engine, 0, workflow.ID(id)))
	check.Error(p.T, run.Wait(p.Context(), workflow.UntilSuspended()), "suspended")
	return run
}

func rule(on string, h *hook) string {
	return fmt.Sprintf("notify: [{ on: [%s], webhook: %q }]", on, h.url)
}

func (h *hook) want(t *testing.T, n int) {
	t.Helper()
	if len(h.got) != n {
		t.Fatalf("the hook was called %d times, want %d", len(h.got), n)
	}
}

func TestAFailureIsToldToThoseWhoAsk(t *testing.T) {
	for _, on := range []*workflow.Backend{workflow.Memory(), database(t)} {
		h, smtp := newHook(t, 200), mailtest.Start(t, mailtest.Plain)
		p := start(t, on, fmt.Sprintf(`server_url: https://example.com/jobs/
smtp: { host: 127.0.0.1, port: %d, from: jobs@example.com }
notify:
- { workflows: [nightly-*], webhook: %q, mail: [nobody@example.com, data@example.com] }
- { on: [failed, completed], workflows: nightly-eu, webhook: %[2]q }`, smtp.Port, h.url))
		p.fail("weekly", "w")
		p.fail("nightly-eu", "n 1")
		p.end()

		h.want(t, 1)
		got := <-h.got
		const text = "nightly-eu: run n 1 failed\nStep \"load\" failed: &lt;!channel&gt; &amp; ***\n" +
			"https://example.com/jobs/#/runs/n%201\nmillrace show n 1"
		if got["text"] != text || got["error"] != "<!channel> & ***" || got["status"] != "failed" || got["step"] != "load" {
			t.Errorf("got %q", got)
		}
		header := (<-smtp.Inbox).Header
		if header.Get("Subject") != "nightly-eu: run n 1 failed" || header.Get("Message-ID") != fmt.Sprintf("<%s@example.com>", got["id"]) {
			t.Errorf("got %v", header)
		}
		if log := p.log.String(); strings.Count(log, "has not reached nobody@example.com") != 1 {
			t.Errorf("the log is %s", log)
		}
	}
}

func TestTheNextProcessSendsWhatAReceiverDidNotTake(t *testing.T) {
	for _, status := range []int32{0, 302, 404, 503} {
		on, down, up := database(t), newHook(t, status), newHook(t, 200)
		text := fmt.Sprintf("notify: [{ webhook: [%q, %q] }]", down.url, up.url)
		p := begin(t, on, text)
		if status == 0 {
			p.grace = 300 * time.Millisecond
		}
		p.Start(p.engine, show)
		p.fail("nightly", "n")
		first := <-down.got
		<-up.got
		p.end()
		if log := p.log.String(); !strings.Contains(log, "will be tried again") || strings.Contains(log, "hook-password") {
			t.Errorf("%d: the log is %s", status, log)
		}
		for len(down.got) > 0 {
			<-down.got
		}

		down.status.Store(200)
		start(t, on, text).end()
		start(t, on, text).end()
		down.want(t, 1)
		if again := <-down.got; again["id"] != first["id"] {
			t.Errorf("the id was %v, and is %v", first["id"], again["id"])
		}
		if status != 0 { // the short grace may cut off its answer too
			up.want(t, 0)
		}
		if left := check.Must(os.ReadDir(string(p.outbox))); len(left) > 0 {
			t.Errorf("%v are left", left)
		}
	}
}

func TestAllThatIsOwedIsCounted(t *testing.T) {
	p := start(t, database(t), rule("failed", newHook(t, 503)))
	for _, id := range []string{"a", "b", "c"} {
		p.fail("nightly", id)
	}
	p.end()
	if log := p.log.String(); !strings.Contains(log, "3 notifications are still owed") {
		t.Errorf("the log is %s", log)
	}
}

func TestAProcessThatStaysTriesAgain(t *testing.T) {
	h := newHook(t, 503)
	start(t, workflow.Memory(), rule("failed", h)).fail("nightly", "n")
	first := <-h.got
	h.status.Store(200)
	if again := <-h.got; again["id"] != first["id"] {
		t.Errorf("got %v after %v", again, first)
	}
}

func TestAnEndingThatNobodySawIsFoundByItsMark(t *testing.T) {
	on, h := database(t), newHook(t, 200)
	p := start(t, on, rule("failed", h))
	check.OK(t, p.Stop(nil))
	run := p.fail("nightly", "n")
	check.OK(t, run.Skip(t.Context(), "load")) // so that the failure is no longer its state
	check.OK(t, run.Wait(t.Context()))
	check.Must(p.outbox.mark("never-stored", time.Now())).Close()
	p.end()
	h.want(t, 0)

	start(t, on, rule("failed", h)).end()
	h.want(t, 1)
	if left := p.outbox.list(markFile); (<-h.got)["step"] != "load" || len(left) > 0 {
		t.Errorf("the marks %v are left", left)
	}
}

func TestEachWaitIsToldOnce(t *testing.T) {
	on, h := database(t), newHook(t, 200)
	text := rule("suspended, cancelled", h)
	unseen := begin(t, on, text)
	unseen.wait("a")
	unseen.end()

	p := start(t, on, text)
	if got := <-h.got; got["run"] != "a" || got["signal"] != "uploaded" {
		t.Errorf("got %v", got)
	}
	run := p.wait("b")
	first := <-h.got
	check.OK(t, run.Cancel(t.Context()))
	if got := <-h.got; got["status"] != "cancelled" {
		t.Errorf("got %v", got)
	}
	check.OK(t, run.Retry(t.Context()))
	if again := <-h.got; again["run"] != "b" || again["id"] == first["id"] {
		t.Errorf("after a retry, got %v", again)
	}
	check.OK(t, run.Signal(t.Context(), "uploaded", 1))
	check.OK(t, run.Wait(t.Context()))
	p.end()

	start(t, on, text).end()
	h.want(t, 0)
	if left := p.outbox.list(waitFile); len(left) != 1 {
		t.Errorf("one run waits, and the outbox has %v", left)
	}
}

func TestAnOutboxThatCannotBeWrittenStopsNothing(t *testing.T) {
	h := newHook(t, 200)
	p := start(t, database(t), rule("failed", h))
	check.OK(t, os.MkdirAll(filepath.Dir(string(p.outbox)), 0o777))
	check.OK(t, os.WriteFile(string(p.outbox), nil, 0o666))
	p.fail("nightly", "n")
	p.end()
	h.want(t, 1)
}

func TestEachEndOfARunIsNews(t *testing.T) {
	h := newHook(t, 200)
	var calls atomic.Int32
	w := workflow.New[int]("nightly")
	workflow.Step(w, "load", func(context.Context, int) (int, error) {
		time.Sleep(2 * time.Millisecond) // ends are told apart by their times
		if calls.Add(1) <= 2 {
			return 0, errors.New("down")
		}
		return 0, nil
	})
	p := start(t, database(t), rule("failed, completed", h), w)
	run := check.Must(w.Start(t.Context(), p.engine, 0))
	check.Error(t, run.Wait(t.Context()), "down")
	check.OK(t, run.Retry(t.Context()))
	check.Error(t, run.Wait(t.Context()), "down")
	check.OK(t, run.Retry(t.Context()))
	check.OK(t, run.Wait(t.Context()))
	check.Must((*backend.Engine)(p.engine).Rerun(t.Context(), run.ID(), backend.Rerun{From: []string{"load"}}))
	check.OK(t, run.Wait(t.Context()))
	p.end()

	h.want(t, 4)
	ids := map[any]bool{}
	for range 4 {
		ids[(<-h.got)["id"]] = true
	}
	if len(ids) != 4 {
		t.Errorf("four ends have the ids %v", ids)
	}
}
