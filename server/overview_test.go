package server

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

func (r *rig) runAs(agent, name, id string) workflow.RunInfo {
	r.Helper()
	start := fmt.Sprintf(`{"workflow": %q, "id": %q, "labels": {"agent_id": %q}}`, name, id, agent)
	return decode[workflow.RunInfo](r.do(200, "POST runs?wait=true", start))
}

func inQuery(t time.Time) string { return url.QueryEscape(t.Format(time.RFC3339Nano)) }

func TestRunsAreListedUpToATime(t *testing.T) {
	r := newRig(t)
	r.define(quick)
	var runs []workflow.RunInfo
	for i := range 6 {
		runs = append(runs, r.runAs("", "quick", fmt.Sprint("r", i)))
	}
	line := "GET runs?limit=1&since=" + inQuery(runs[1].Started) + "&until=" + inQuery(runs[3].Started)
	r.do(200, line, "").has(`"id":"r2"`, `"next":"r2"`)
	r.do(200, line+"&before=r2", "").has(`"id":"r1"`).lacks("next")
	r.do(200, "GET runs?until=2001-01-01T00:00:00Z", "").has(`{"runs":[]}`)
	r.do(400, "GET runs?since=2002-01-01T00:00:00Z&until=2001-01-01T00:00:00Z", "").has("a time after since")
	r.do(201, "POST runs", `{"workflow": "quick", "id": "r1"}`).has(`"repeated":true`)
	r.do(201, "POST runs", `{"workflow": "quick", "id": "new"}`).lacks("repeated")
}

// allEvents follows a search to its end.
func (r *rig) allEvents(query string) (found []string, pages int) {
	for next := ""; pages == 0 || next != ""; pages++ {
		page := decode[struct {
			Events []workflow.Event
			Next   string
		}](r.do(200, "GET events?"+query+"&before="+url.QueryEscape(next), ""))
		for _, e := range page.Events {
			found = append(found, fmt.Sprint(e.Run, " ", e.Kind))
		}
		next = page.Next
	}
	return found, pages
}

func TestTheEventsOfAllRunsAreSearched(t *testing.T) {
	r := newRig(t)
	r.define(quick)
	r.define("name: bad\nsteps: [{ id: a, action: workflow.fail, params: { reason: no } }]")
	r.runAs("loader", "quick", "a:1")
	second := r.runAs("checker", "bad", "b")
	for query, want := range map[string][]string{
		"kind=run_started":             {"b run_started", "a:1 run_started"},
		"status=failed":                {"b step_ended", "b run_ended"},
		"agent=loader&kind=step_ended": {"a:1 step_ended"},
		"workflow=bad&kind=run_ended":  {"b run_ended"},
		"run=a:1":                      {"a:1 run_started", "a:1 step_started", "a:1 step_ended", "a:1 run_ended"},
		"run=a:1&workflow=bad":         nil,
		"kind=run_ended&since=" + inQuery(second.Started): {"b run_ended"},
		"kind=run_ended&until=" + inQuery(second.Started): {"a:1 run_ended"},
	} {
		for _, limit := range []string{"&limit=1", ""} {
			if got, _ := r.allEvents(query + limit); !slices.Equal(got, want) {
				t.Errorf("%s%s: got %q, want %q", query, limit, got, want)
			}
		}
	}
	r.do(400, "GET events?kind=ended", "").has("run_ended")
	r.do(400, "GET events?before=b", "").has("first page")
	r.do(404, "GET events?run=absent", "")

	for i := range 200 {
		r.runAs("", "quick", fmt.Sprint("later", i))
	}
	if got, pages := r.allEvents("kind=run_ended&status=failed"); len(got) != 1 || pages != 2 {
		t.Errorf("got %q in %d pages, want one event on the second", got, pages)
	}
	r.do(200, "GET agents", "").has(`"partial":true`)
}

func TestAgentsAreKnownByWhatTheyHaveDone(t *testing.T) {
	r := newRig(t)
	r.do(200, "GET agents", "").has(`{"agents":[],"partial":false}`)
	ask := draft("name: ask\nsteps: [{ id: q, type: reasoning, config: { prompt_context: Go, target_agent: asked } }]")
	r.do(201, "POST workflows", `{"defined_by": "author", `+ask[1:])
	r.do(201, "POST workflows", `{"defined_by": "web", "description": "Newer.", `+ask[1:])
	r.runAs("starter", "ask", "open")
	r.runAs("starter", "ask", "done")
	r.do(400, "POST runs/done/decide", `{"step": "q", "choice": " "}`).has("blank")
	r.do(202, "POST runs/done/decide", `{"step": "q", "choice": "yes", "decided_by": "judge"}`)
	r.reaches("done", workflow.Completed)

	var got []string
	for _, a := range decode[struct {
		Agents []struct {
			ID              string
			Runs, Decisions []struct{}
			Answered        int
			Workflows       []string
		}
	}](r.do(200, "GET agents", "")).Agents {
		got = append(got, fmt.Sprint(a.ID, " ", len(a.Runs), len(a.Decisions), a.Answered, a.Workflows))
	}
	if want := []string{"judge 0 0 1 []", "starter 2 1 0 []", "author 0 0 0 [ask]", "asked 0 1 0 []"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnEditKeepsItsFolderAndYieldsToAnEarlierOne(t *testing.T) {
	r := newRig(t)
	const text = "name: here\nsteps: [{ id: a, action: crypto.uuid }]\noutputs: { dir: '${{ workflow.dir }}' }\n"
	path := filepath.Join(t.TempDir(), "elsewhere", "flow.yaml")
	check.OK(t, os.MkdirAll(filepath.Dir(path), 0o777))
	check.OK(t, os.WriteFile(path, []byte(text), 0o666))
	check.Must(r.engine.Define(t.Context(), check.Must(r.loader.Load(path))))
	edit := func(latest int, text string) string {
		return fmt.Sprintf(`{"based_on": {"name": "here", "version": 1}, "if_latest": %d, %s`, latest, draft(text)[1:])
	}
	r.do(201, "POST workflows", edit(1, text)).has(`"version":1`)
	r.do(201, "POST workflows", edit(1, text+"# one")).has(`"version":2`)
	r.do(201, "POST workflows", edit(1, text+"# one")).has(`"version":2`)
	r.do(409, "POST workflows", edit(1, text+"# two")).has("is 2, not 1")
	r.do(200, "POST runs?wait=true", `{"workflow": "here"}`).has(`elsewhere"}`)
	r.do(201, "POST workflows", edit(0, "name: copy"+text[len("name: here"):]))
	r.do(200, "POST runs?wait=true", `{"workflow": "copy"}`).has(`elsewhere"}`)
	r.do(404, "POST validate", `{"based_on": {"name": "absent"}, `+draft(text)[1:])
}

func TestStepsInTroubleAreCountedBeyondThePage(t *testing.T) {
	r := newRig(t)
	r.define(`
name: long
steps:
  - id: each
    type: loop
    config:
      over: "[1, 2, 3]"
      body:
        - { id: unwanted, action: crypto.uuid, condition: "false" }
        - { id: shaky, action: workflow.fail, params: { reason: no }, on_error: { strategy: ignore } }
  - { id: last, depends_on: [each], action: workflow.fail, params: { reason: never } }`)
	r.runAs("", "long", "a")
	r.do(200, "GET runs/a?steps_limit=0", "").has(`"steps_failed":1,"steps_ignored":3`)
	r.do(200, "GET runs/a?steps_only=failed", "").has(`"id":"last"`).lacks("shaky")
	page := decode[workflow.Status](r.do(200, "GET runs/a?steps_only=ignored&steps_from=2", ""))
	if len(page.Steps) != 1 || page.Steps[0].Error == "" {
		t.Errorf("got %+v, want the last ignored step", page.Steps)
	}
	r.do(400, "GET runs/a?steps_only=bad", "").has("failed, ignored")
}
