package server

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
	"github.com/millrace/millrace/workflow"
)

func TestWorkflowsAreDefinedInVersions(t *testing.T) {
	r := newRig(t)
	r.do(201, "POST workflows", draft(approval)).has(`"name":"approval","version":1`, "Asks first.", `"amount"`)
	r.do(201, "POST workflows", draft(approval)).has(`"version":1`)
	r.do(201, "POST workflows", `{"name": "approval", `+draft(approval)[1:]).has(`"version":1`)
	r.do(201, "POST workflows", `{"name": "approval", "defined_by": "ci", "description": "New.", "definition": {"steps": [{"id": "a", "action": "crypto.uuid"}]}}`).
		has(`"version":2`, `"defined_by":"ci"`)
	r.do(200, "GET workflows", "").has(`"version":2,"latest":2,"description":"New."`)
	r.do(200, "GET workflows/approval?version=1", "").has(`"version":1,"latest":2`, `prompt_context: `)
	r.do(200, "GET workflows/approval/graph?version=1&format=mermaid", "").has("paid")
	r.do(200, "POST runs?wait=true", `{"workflow": "approval", "version": 1}`).has(`"status":"suspended"`)
	r.do(200, "POST runs?wait=true", `{"workflow": "approval"}`).has(`"status":"completed"`)

	r.do(404, "GET workflows/aproval", "").has(`did you mean \"approval\"`)
	r.do(404, "GET workflows/approval?version=3", "").has("the latest is 2")
	r.do(400, "GET workflows/approval/graph?format=png", "").has("unknown format")
}

func TestMistakesInADefinitionHaveTheirPlace(t *testing.T) {
	r, bad := newRig(t), draft("name: bad\nsteps:\n  - { id: a, action: http.gt }")
	r.do(400, "POST workflows", bad).has(`"line":3`, `http.get`)
	r.do(200, "POST validate", bad).has(`"valid":false`, `"line":3`)
	r.do(200, "POST validate", draft(quick)).has(`{"valid":true,"problems":[]}`)
	r.do(400, "POST workflows", draft("steps: [{ id: a, action: crypto.uuid }]")).has("needs a name")
	r.do(400, "POST workflows", `{"name": "../up", "definition": {}}`).has("without slashes")
	r.do(400, "POST workflows", `{"name": "other", "definition": "name: quick\nsteps: [{ id: a, action: crypto.uuid }]"}`).has("calls itself")
	r.do(400, "POST workflows", `{"name": "a", "definition": 5}`).has("must be the text of a workflow file")
	r.do(400, "POST workflows", draft("name: ..\nsteps: [{ id: a, action: crypto.uuid }]")).has("more than dots")
	r.do(200, "GET workflows", "").has(`{"workflows":[]}`)
	r.define("name: definition\nsteps: [{ id: a, action: crypto.uuid }]") // which is also what messages call one without a name
}

func TestARunIsStartedAnsweredAndSignalled(t *testing.T) {
	r, id := newRig(t), "a/b ?#%<i>"
	run := "runs/" + url.PathEscape(id)
	r.define(approval)
	start := fmt.Sprintf(`{"workflow": "approval", "id": %q, "inputs": {"amount": 9007199254740993}}`, id)
	r.do(200, "POST runs?wait=true", start).has(`"status":"suspended"`, `"prompt":"Pay?"`)
	if got := decode[runID](r.do(201, "POST runs", start)).ID; got != id {
		t.Errorf("a repeated start gave run %q", got)
	}
	r.do(409, "POST runs", fmt.Sprintf(`{"workflow": "approval", "id": %q}`, id))
	r.do(200, "GET decisions", "").has(`"workflow":"approval","step":"ask"`, "deadline")
	r.do(200, "GET "+run+"/graph", "").has("suspended")

	r.do(400, "POST "+run+"/decide", `{"step": "ask", "choice": "maybe"}`).has("choose one of: yes, no")
	r.do(202, "POST "+run+"/decide", `{"step": "ask", "choice": "yes", "decided_by": "audit", "reasoning": "fine", "data": [1]}`)
	r.do(200, "GET decisions", "").has(`{"decisions":[]}`)
	r.do(409, "POST "+run+"/decide", `{"step": "ask", "choice": "no"}`).has("made already")
	r.do(409, "POST "+run+"/retry", "").has("only a failed or cancelled run")
	r.until("GET "+run, `"name":"paid"`)
	r.do(400, "POST "+run+"/signal", `{"name": "payd"}`).has(`did you mean \"paid\"`)
	r.do(202, "POST "+run+"/signal", `{"name": "paid", "payload": {"n": 9007199254740995}}`)
	r.reaches(url.PathEscape(id), workflow.Completed).has(`"outputs":{"amount":9007199254740993,"by":"audit","receipt":{"n":9007199254740995}}`)
	r.do(200, "GET "+run+"?steps_from=1&steps_limit=5", "").has(`"steps_total":2`, `"steps":[{"id":"paid"`)
	r.do(409, "POST "+run+"/cancel", "")
	r.do(409, "POST "+run+"/resume", "")
}

func TestStartsWithOneIDGiveOneRun(t *testing.T) {
	r := newRig(t)
	r.define("name: note\nsteps: [{ id: a, action: fs.append, params: { path: log, content: x } }]")
	var clients sync.WaitGroup
	for range 20 {
		clients.Go(func() { r.do(200, "POST runs?wait=true", `{"workflow": "note", "id": "once"}`).has("completed") })
	}
	clients.Wait()
	if got := string(check.Must(os.ReadFile(filepath.Join(r.dir, "log")))); got != "x" {
		t.Errorf("the step wrote %q", got)
	}
}

func TestAFailedRunIsRetriedOrSkippedOn(t *testing.T) {
	r := newRig(t)
	r.define("name: read\nsteps: [{ id: a, action: fs.read, params: { path: needed } }]")
	for _, id := range []string{"mended", "skipped"} {
		r.do(200, "POST runs?wait=true", `{"workflow": "read", "id": "`+id+`"}`).has(`"status":"failed"`, `"error":{"step":"a"`)
	}
	r.do(202, "POST runs/skipped/skip", `{"step": "a"}`)
	r.reaches("skipped", workflow.Completed).has(`"type":"task","status":"skipped"`)
	check.MustOK(os.WriteFile(filepath.Join(r.dir, "needed"), []byte("here"), 0o666))
	r.do(202, "POST runs/mended/retry", `{"fresh": true}`)
	r.reaches("mended", workflow.Completed).has(`"content":"here"`)
}

func TestARunIsCancelledOrResumedAfterItsTimeout(t *testing.T) {
	r := newRig(t)
	r.define(approval + "timeout: 1ms\non_timeout: suspend\n")
	r.do(201, "POST runs", `{"workflow": "approval", "id": "late"}`)
	r.until("GET runs/late", "timed out")
	r.do(202, "POST runs/late/resume", "")
	r.until("GET runs/late/events", "run_retried")
	r.until("GET runs/late", "timed out")
	r.do(202, "POST runs/late/cancel", "")
	r.reaches("late", workflow.Cancelled)
}

func TestRunsAreFilteredAndPaged(t *testing.T) {
	r := newRig(t)
	r.define(approval)
	r.define(quick)
	for i := range 5 {
		r.do(200, "POST runs?wait=true", fmt.Sprintf(`{"workflow": %q, "id": "r%d", "labels": {"team": "t=%d"}}`, []string{"quick", "approval"}[i%2], i, i/3))
	}
	for query, want := range map[string][]string{
		"":                           {"r4", "r3", "r2", "r1", "r0"},
		"workflow=quick":             {"r4", "r2", "r0"},
		"status=suspended,failed":    {"r3", "r1"},
		"label=team%3Dt%3D1":         {"r4", "r3"},
		"since=2200-01-01T00:00:00Z": nil,
	} {
		var got []string
		for before, more := "", true; more; more = before != "" {
			page := decode[struct {
				Runs []runID
				Next string
			}](r.do(200, "GET runs?limit=2&before="+before+"&"+query, ""))
			for _, run := range page.Runs {
				got = append(got, run.ID)
			}
			before = page.Next
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", query, got, want)
		}
	}
	r.do(200, "GET decisions?limit=1", "").has(`"run":"r3"`, `"next":"r3"`)
	r.do(200, "GET decisions?before=r3", "").has(`"run":"r1"`).lacks("next")
}

func TestBadRequestsSayWhatIsWrong(t *testing.T) {
	r := newRig(t)
	r.define(approval)
	for _, c := range []struct {
		status           int
		line, body, says string
	}{
		{400, "GET runs?staus=failed", "", `did you mean \"status\"`},
		{400, "GET runs?status=done", "", `failed or cancelled, not \"done\"`},
		{400, "GET runs?limit=0", "", "from 1 to 1000"},
		{400, "GET runs?since=yesterday", "", "a time such as"},
		{400, "GET runs?label=a=b&label=team", "", `name=value, not \"team\"`},
		{400, "GET runs?workflow=a&workflow=b", "", "takes one value"},
		{404, "GET runs?before=pruned", "", "first page"},
		{404, "GET decisions?before=pruned", "", "first page"},
		{400, "GET runs?%zz", "", "cannot be read"},
		{400, "POST runs?wait=soon", `{"workflow": "approval"}`, "true or false"},
		{400, "POST runs", "", "name the workflow"},
		{400, "POST runs", `{"workflow": "approval"`, "unexpected EOF"},
		{400, "POST runs", `{"workflow": "approval"} {}`, "something follows"},
		{400, "POST runs", `[]`, "the body must be an object"},
		{400, "POST runs", `{"workflow": "approval", "version": "v1"}`, "version must be a whole number"},
		{400, "POST runs", `{"workflow": "approval", "input": {}}`, `unknown field \"input\"; did you mean \"inputs\"`},
		{400, "POST runs", `{"workflow": "approval",}`, "at byte 25"},
		{400, "POST runs", `{"workflow": "approval", "labels": {"n": 1}}`, "each of the labels must be a string"},
		{400, "POST runs", "{\"workflow\": \"approval\", \"id\": \"caf\xe9\"}", "not UTF-8"},
		{404, "POST runs", "\uFEFF" + `{"workflow": "absent"}`, "define it first"},
		{400, "POST runs", `{"workflow": "approval", "id": ".."}`, "cannot be a run's id"},
		{400, "POST runs/any/decide", `{"choice": "yes"}`, "name the step"},
		{400, "POST runs", `{"workflow": "approval", "id": ""}`, "cannot be a run's id"},
		{400, "POST runs", `{"workflow": "approval", "inputs": {"amount": "lots"}}`, "amount"},
		{400, "POST runs", `{"workflow": "approval", "labels": {"dir": "/"}}`, "set by the server"},
		{404, "POST runs", `{"workflow": "absent"}`, "define it first"},
		{404, "GET runs/absent", "", "not found"},
		{404, "POST runs/absent/retry", "", "not found"},
		{404, "GET nothing", "", "openapi.json"},
		{404, "GET /metrics", "", "nothing at"},
		{405, "DELETE runs", "", "takes GET or POST"},
	} {
		r.do(c.status, c.line, c.body).has(c.says)
	}
	r.do(415, "POST runs", `{"workflow": "approval"}`, "Content-Type", "text/plain").has("application/json")
	r.do(200, "GET runs", "").has(`{"runs":[]}`)
}

func TestSchedulesAreKept(t *testing.T) {
	r := newRig(t)
	r.define(approval)
	r.do(201, "POST schedules", `{"workflow": "approval", "cron": "0 6 1 1 *", "tz": "Europe/Paris", "inputs": {"amount": 9007199254740993}}`).has("next_at")
	r.do(409, "POST schedules", `{"workflow": "approval", "cron": "0 7 * * *"}`)
	r.do(400, "POST schedules", `{"workflow": "approval", "name": "b", "cron": "often"}`).has("often")
	r.do(200, "POST schedules/approval/pause", "").has(`"paused":true`)
	r.do(200, "GET schedules", "").has(`"paused":true`, "9007199254740993")
	r.do(200, "POST schedules/approval/resume", "").has(`"paused":false`)
	r.do(204, "DELETE schedules/approval", "")
	r.do(404, "DELETE schedules/approval", "")
	r.do(200, "GET schedules", "").has(`{"schedules":[]}`)
}

func TestStreamsShowInsideAndOutsideWorkflows(t *testing.T) {
	r := newRig(t)
	check.MustOK(os.WriteFile(filepath.Join(r.dir, "in.csv"), []byte("n\n1\n2\n3\n"), 0o666))
	r.define("name: copy\nsteps: [{ id: load, type: stream, config: { from: { csv: in.csv }, stages: [filter: n > 1], to: { jsonl: out.jsonl } } }]")
	r.do(200, "POST runs?wait=true", `{"workflow": "copy", "id": "c"}`).has("completed")
	r.do(200, "GET runs/c/streams", "").has(`"step":"load"`, `"read":3,"written":2`, `"name":"filter"`)

	job := stream.FromSlice([]int{1, 2}).ForEach(func(context.Context, int) error {
		r.do(200, "GET streams", "").has(`"name":"clicks","status":"running"`)
		return nil
	})
	check.Must(job.Run(t.Context(), stream.JobName("clicks"), stream.Observe(r.server)))
	r.do(200, "GET streams", "").has(`"name":"clicks","status":"completed"`, `"written":2`)
	for i := range mostEnded {
		r.server.Observe(t.Context(), stream.Event{Kind: stream.EventEnded, Job: fmt.Sprint(i)})
	}
	r.do(200, "GET streams", "").lacks("clicks")
}

func TestAStreamOutsideAnyWorkflowShowsItemsAndIsPaused(t *testing.T) {
	type login struct {
		User     string
		Password string `json:"-"`
	}
	r := newRig(t)
	logins, taken := make(chan login), make(chan struct{})
	job := stream.FromChan(logins).ForEach(func(context.Context, login) error {
		taken <- struct{}{}
		return nil
	})
	running := check.Must(job.Start(t.Context(), stream.JobName("logins"), stream.Observe(r.server), stream.SampleItems(time.Hour)))
	logins <- login{"ann", "hunter2"}
	<-taken
	r.do(200, "GET streams", "").has(`"item":"{\"User\":\"ann\"}"`).lacks("hunter2")
	for _, verb := range []string{"pause", "resume"} {
		r.do(200, "POST streams/logins/"+verb, "").has(`"name":"logins"`)
		if paused := running.Stats().Paused; paused != (verb == "pause") {
			t.Errorf("after %s, Paused is %t", verb, paused)
		}
	}
	close(logins)
	check.Must(running.Wait())
	r.do(409, "POST streams/logins/pause", "").has("has ended")
	r.do(404, "POST streams/other/pause", "").has("other")
}

func TestRegisteredWorkflowsAreListedAndStarted(t *testing.T) {
	double := workflow.New[int]("double")
	workflow.Step(double, "twice", func(_ context.Context, n int) (int, error) { return 2 * n, nil }, workflow.After(workflow.Sleep(double, "nap", time.Millisecond)))
	r := newRig(t)
	r.engine = r.openEngine(workflow.Register(double))
	r.serve()
	r.do(200, "GET workflows", "").has(`"name":"double","version":0`)
	r.do(200, "GET workflows/double", "").has(`"input_schema":null,"text":""`)
	r.do(200, "GET workflows/double/graph?format=text", "").has("nap", "twice")
	r.do(200, "POST runs?wait=true", `{"workflow": "double", "inputs": 21}`).has(`"output":42`)
	r.do(409, "POST workflows", draft("name: double\nsteps: [{ id: a, action: crypto.uuid }]")).has("the server's program")
}

func TestTheRunsOfAnOwnerThatHasGoneAreAdopted(t *testing.T) {
	r := newRig(t)
	other := r.openEngine()
	foreign := workflow.New[int]("foreign")
	workflow.Await[int](foreign, "never")
	check.Must(foreign.Start(t.Context(), other, 0, workflow.ID("go")))
	piped := check.Must(r.loader.Parse("piped.yaml", []byte(`steps: [{ id: w, type: wait, config: { signal: go } },
  { id: s, type: stream, depends_on: [w], config: { from: { csv: "-" }, to: { csv: out.csv } } }]`)))
	check.Must(piped.Start(t.Context(), other, nil, workflow.ID("piped")))
	check.Must(check.Must(r.loader.Parse("approval.yaml", []byte(approval))).Start(t.Context(), other, nil, workflow.ID("file")))

	r.reaches("file", workflow.Suspended)
	r.do(202, "POST runs/file/decide", `{"step": "ask", "choice": "yes"}`)
	r.do(400, "POST runs/file/signal", `{"name": "payd"}`)
	r.do(409, "POST runs/file/resume", "")
	check.MustOK(other.Close())
	r.do(202, "POST runs/file/signal", `{"name": "paid"}`)
	r.reaches("file", workflow.Completed)
	r.do(200, "GET runs/go", "").has(`"live":false`)
	r.do(200, "GET runs/piped", "").has(`"live":false`)
	r.do(409, "POST runs/piped/resume", "").has("standard input")
}
