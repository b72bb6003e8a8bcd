package server

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

func TestLogsComeInPages(t *testing.T) {
	r := newRig(t)
	r.define(`{name: talk, steps: [
		{id: a, action: workflow.log, params: {message: one}},
		{id: b, depends_on: [a], action: workflow.log, params: {message: two}}]}`)
	r.do(200, "POST runs?wait=true", `{"workflow": "talk", "id": "r"}`)
	first := r.do(200, "GET runs/r/logs?limit=1", "").has(`"step":"a"`, `"text":"one"`, `"more":true`, `"live":false`)
	cursor := url.QueryEscape(decode[service.LogPage](first).Next)
	r.do(200, "GET runs/r/logs?cursor="+cursor, "").has(`"text":"two"`, `"more":false`).lacks(`"one"`)
	r.do(200, "GET runs/r/logs?step=b", "").has(`"text":"two"`).lacks(`"one"`)
	r.do(404, "GET runs/r/logs?step=c", "").has(`the step \"c\"`)
	r.do(404, "GET runs/absent/logs", "")
	r.do(400, "GET runs/r/logs?cursor=nonsense", "").has("cursor")
	r.do(400, "GET runs/r/logs?limit=0", "").has("from 1 to 10000")
}

func TestARetryTakesEditsAlong(t *testing.T) {
	const text = `{name: mend, steps: [
		{id: a, action: expr.eval, params: {expression: "%d"}},
		{id: b, depends_on: [a], action: workflow.fail, condition: "steps.a.output.result < 2", params: {reason: %s}}]}`
	r := newRig(t)
	r.define(fmt.Sprintf(text, 1, "first"))
	r.do(200, "POST runs?wait=true", `{"workflow": "mend", "id": "r"}`)
	r.do(200, "GET runs/r/steering", "").has(`"retry":true`, `"update":false`, `"from":["a","b"]`, `"skip":["b"]`, `"cancel":false`)

	r.define(fmt.Sprintf(text, 1, "second"))
	r.do(200, "GET runs/r/steering", "").has(`"update":true`)
	r.do(202, "POST runs/r/retry", `{"update": true}`)
	r.until("GET runs/r?steps_limit=0", `"message":"second"`).has(`"earlier_errors":[{`, `"step":"b"`, `"message":"first"`)
	r.reaches("r", workflow.Failed)

	r.define(fmt.Sprintf(text, 2, "second"))
	r.do(200, "GET runs/r/steering", "").has(`"update":false`, `"update_from":["a"]`, `"update_refused"`)
	r.do(409, "POST runs/r/retry", `{"update": true}`).has(`"reasons":["`, `"from":["a"]`)
	r.do(400, "POST runs/r/retry", `{"from": "a"}`).has("from must be a list")
	r.do(400, "POST runs/r/retry", `{"from": [1]}`).has("must be a string")
	r.do(202, "POST runs/r/retry", `{"update": true, "from": ["a"]}`)
	r.reaches("r", workflow.Completed).has(`"elapsed_ns"`)
	r.do(200, "GET runs/r/steering", "").has(`"retry":false`, `"skip":[]`)
}

func TestAnAnswerIsFoundInAChildThatRanAgain(t *testing.T) {
	r := newRig(t)
	r.define(`{name: inner, steps: [{id: ask, type: reasoning, config: {prompt_context: "Pay?", options: [{id: pay}, {id: keep}]}}]}`)
	r.define(`{name: outer, steps: [{id: bill, action: workflow.run, params: {template_name: inner}}]}`)
	r.do(201, "POST runs", `{"workflow": "outer", "id": "r"}`)
	answer := func(choice string) {
		step := decode[workflow.Status](r.until("GET runs/r", `"decisions":[{`)).Decisions[0].Step
		r.do(202, "POST runs/r/decide", fmt.Sprintf(`{"step": %q, "choice": %q, "decided_by": "finance"}`, step, choice))
		r.reaches("r", workflow.Completed)
		r.do(200, "GET runs/r/steps/"+step, "").has(`"prompt":"Pay?"`, `"answer":{"choice":"`+choice, `"decided_by":"finance"`)
		r.do(409, "POST runs/r/decide", fmt.Sprintf(`{"step": %q, "choice": "pay"}`, step)).has("finance", choice)
	}
	answer("pay")
	r.do(202, "POST runs/r/retry", `{"from": ["bill"]}`)
	answer("keep")
	r.do(200, "GET runs/r/steps/bill", "").has(`"child":"r~bill@2"`)
	r.do(200, "GET runs/r/steps/bill~ask", "").has(`"choice":"keep"`)
	r.do(404, "GET runs/r/steps/bill~absent", "").has("has no step")
}

func TestAStreamTellsOfItsTrouble(t *testing.T) {
	var calls atomic.Int32
	shaky := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer shaky.Close()
	r := newRig(t)
	check.OK(t, os.WriteFile(filepath.Join(r.dir, "in.csv"), []byte("n\n1\nseven\n"), 0o666))
	r.define(`{name: load, steps: [{id: s, type: stream, config: {from: {csv: {path: in.csv, types: {n: int}}}, on_bad_row: skip, to: {csv: out.csv}, stages: [
		{call: {action: http.get, params: {url: "` + shaky.URL + `"}, retry: {max: 1, delay: 1ms}}}]}}]}`)
	r.do(200, "POST runs?wait=true", `{"workflow": "load", "id": "r"}`).has(`"status":"completed"`)
	r.do(200, "GET runs/r/streams", "").has(`"bad_rows":[{`, "seven", `"last_error":{`, "503")
}

func TestAScheduleIsEdited(t *testing.T) {
	r := newRig(t)
	r.define(`{name: sour, inputs: {n: {type: integer, default: 1}}, steps: [{id: a, action: workflow.fail, params: {reason: spoilt}}]}`)
	r.do(201, "POST schedules", `{"workflow": "sour", "cron": "0 0 29 2 *", "tz": "Asia/Tokyo", "inputs": {"n": 2}}`)
	r.do(200, "PATCH schedules/sour", `{"overlap": "queue"}`).has(`"overlap":"queue"`, `"tz":"Asia/Tokyo"`, `"inputs":{"n":2}`)
	r.do(400, "PATCH schedules/sour", `{"cron": "at night"}`).has("not a cron expression")
	r.do(400, "PATCH schedules/sour", `{"inputs": {"n": "two"}}`)
	r.do(404, "PATCH schedules/absent", `{"tz": "UTC"}`)
	r.do(200, "PATCH schedules/sour", `{"name": "often", "cron": "@every 1s", "inputs": {}}`).has(`"inputs":{}`)
	r.do(404, "GET schedules/sour", "")
	r.until("GET schedules/often", `"last_status":"failed"`).has(`"last_error"`, "spoilt")
}
