package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/server"
	"github.com/millrace/millrace/stream"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/spec"
)

const (
	markup = `<img src=x class=injected>&amp;</svg>`
	int64s = "9007199254740993" // the first integer that JavaScript rounds
)

var payout = strings.ReplaceAll(`
name: payout
description: 'MARKUP'
inputs:
  account: { type: integer, description: 'MARKUP' }
  note: { type: string }
  ceiling: { type: integer, default: 9223372036854775807 }
  urgent: { type: boolean, default: false }
steps:
  - id: load
    type: stream
    config: { from: { lines: flow.yaml }, stages: [{ limit: 3 }], to: { jsonl: out.jsonl } }
  - id: review
    type: reasoning
    depends_on: [load]
    config:
      prompt_context: Pay ${{ inputs.note }}?
      options: [{ id: approve, description: 'MARKUP' }, { id: reject }]
      data_inject: { account: inputs.account }
  - id: route
    type: condition
    depends_on: [review]
    config:
      expression: inputs.note
      branches:
        'MARKUP': [{ id: echo, action: expr.eval, params: { expression: note } }]
  - id: refuse
    action: workflow.fail
    condition: steps.review.choice == 'reject'
    params: { reason: "no ${{ inputs.note }}" }
  - id: flaky
    action: shell.exec
    params: { shell: true, command: 'mkdir "$DIR" || exit 0; echo too early >&2; exit 1', env: { DIR: "${{ inputs.account }}" } }
    retry: { max: 1, delay: 1ms }
outputs:
  paid: "${{ [inputs.account, inputs.ceiling] }}"
`, "MARKUP", markup)

// inspect holds the open page to what every page promises.
func (b *browser) inspect() {
	b.t.Helper()
	if b.eval(`document.querySelector('.injected') === null`) != "true" {
		b.t.Errorf("%s has made elements of a user's text", b.eval("location.hash"))
	}
	b.call("Emulation.setDeviceMetricsOverride", object{"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": false})
	b.until("innerWidth === 360 && document.documentElement.scrollWidth <= innerWidth")
	b.call("Emulation.clearDeviceMetricsOverride", nil)
}

func TestThePagesInABrowser(t *testing.T) {
	b := openBrowser(t)
	dir := workspace(t, payout)
	s := awaitServer(t, serveCommand(t, dir))
	// Each part goes on from where the one before has left the browser.
	signIn(b, s)
	defineInThePage(b)
	startWatchAndDecide(b, s)
	failAndSkip(b, s)
	findAStepAmongMany(b, s)
	keepASchedule(b, s)
	loseTheServer(b, s)
	watchAProgram(b)
	b.excuse("api/v1/runs/absent")
}

func signIn(b *browser, s *served) {
	b.visit(s.URL)
	b.fill("token", "a guess")
	b.pressEnter()
	b.see("[role=alert]", "not this server's token")
	b.inspect()
	b.excuse("status of 401")

	b.visit(s.SignIn)
	b.see("main", "No runs yet")
	b.until("!location.href.includes('token')")
	b.eval(`document.body.setAttribute('style', 'color: red')`)
	if !b.excuse("Content Security Policy") {
		b.t.Error("an inline style drew no complaint: the policy is off, or the console is not being read")
	}
	for _, page := range [][2]string{
		{"Decisions", "Nothing to decide"}, {"Schedules", "No schedules yet"},
		{"Agents", "No agents seen"}, {"Events", "No events yet"}, {"Workflows", "No workflows yet"},
	} {
		b.focus("nav a", page[0])
		b.pressEnter()
		b.see("main", page[1])
		b.inspect()
	}
}

func defineInThePage(b *browser) {
	b.click("a", "Define a workflow")
	b.fill("definition", "name: typo\nsteps: [{ id: a, action: fs.raed }]")
	b.click("button", "Check only")
	b.see("[role=alert]", "Line 2", "fs.read")
	b.inspect()
	b.fill("definition", payout)
	b.click("button", "Save")
	b.see("h1", "payout")
	b.click("nav a", "Workflows")
	b.see("td", markup)
	b.inspect()
}

func startWatchAndDecide(b *browser, s *served) {
	b.click("td a", "payout")
	b.see("form .hint", markup)
	b.fill("input.note", markup)
	b.fill("input.account", "1.5")
	b.pressEnter()
	b.see("[role=alert]", "account must be a whole number")
	b.inspect()
	b.fill("input.account", int64s)
	b.fill("run-id", "first")
	b.click("button", "Start run")

	b.see("h1", "suspended")
	b.see(".graph [data-status=completed]", "load")
	b.see(".graph [data-status=suspended]", "review")
	b.see(".stream .figures", "Written3")
	b.see(".stream .stages", "limit")
	b.see(".decision", "Pay "+markup+"?", `"account": `+int64s)
	b.inspect()
	b.fill("reason", markup)
	b.pressEnter() // must not choose an option
	b.click("button.option", "approve"+markup)

	b.see("h1", "completed")
	b.see(".outputs", int64s, "9223372036854775807")
	b.click(".graph [data-status=completed] .name", "echo")
	b.see(".timeline details[open] pre", markup)
	b.focus(".timeline summary", "review")
	b.pressEnter()
	b.see(".timeline details[open] pre", `"choice": "approve"`, `"reasoning": "`+markup)
	b.click(".timeline summary", "flaky2 attempts")
	b.see(".attempts", "Attempt 1 failed", "too early")
	b.click("summary", "Events")
	b.see(".events", "run completed")
	b.inspect()
	s.await(b.t, "api/v1/runs/first", `"account":`+int64s)
}

func failAndSkip(b *browser, s *served) {
	_, err := s.try("api/v1/runs?wait=true", fmt.Sprintf(`{"workflow": "payout", "id": "second?#%%", "labels": {"by": %q}, "inputs": {"account": 1, "note": %[1]q}}`, markup))
	check.OK(b.t, err)
	b.click("nav a", "Decisions")
	b.see(".decision", markup)
	b.see("nav .count", "1")
	b.inspect()
	b.click("button.option", "reject")
	b.see("main", "You answered “reject”", "Nothing to decide")

	b.click("nav a", "Runs")
	b.see("tr", "failed", "first", "by="+markup)
	b.inspect()
	b.fill("label", "by="+markup)
	b.pressEnter()
	b.until("document.querySelectorAll('tbody tr').length === 1")
	b.click("td a", "payout")
	b.see(".note", "no "+markup)
	b.click(".note button", "refuse")
	b.see(".timeline .error", "no "+markup)
	b.inspect()
	b.click("button", "Skip this step")
	b.click("dialog button", "Skip the step")
	b.see("h1", "completed")

	b.visit(s.URL + "#/runs/absent")
	b.see("main", "Not found")
}

func findAStepAmongMany(b *browser, s *served) {
	_, err := s.try("api/v1/workflows", `{"name": "long", "definition": {"steps": [
		{"id": "each", "type": "loop", "config": {"mode": "until", "condition": "iter.index >= 120", "body": [{"id": "id", "action": "crypto.uuid"}]}},
		{"id": "last", "depends_on": ["each"], "type": "wait", "config": {"signal": "go"}}]}}`)
	check.OK(b.t, err)
	_, err = s.try("api/v1/runs?wait=true", `{"workflow": "long", "id": "long"}`)
	check.OK(b.t, err)
	b.visit(s.URL + "#/runs/long")
	b.click(".graph [data-step=last] .name", "")
	b.see(".timeline details[open]", "last")
	b.see(".pager", "101–")
	b.inspect()
	b.fill("payload", int64s)
	b.click("button", "Send signal")
	b.see(".timeline details[open] pre", `"payload": `+int64s)
}

func keepASchedule(b *browser, s *served) {
	b.visit(s.URL + "#/workflows/payout")
	b.click("a", "Schedule it")
	b.fill("cron", "0 0 29 2 *")
	b.fill("input.account", int64s)
	b.fill("input.note", markup)
	b.pressEnter()
	b.see("tr", "active", int64s)
	b.inspect()
	b.click("td button", "Pause")
	b.see("td", "paused")
	b.click("td button", "Remove")
	b.click("dialog button", "Remove the schedule")
	b.see("main", "No schedules yet")
}

func loseTheServer(b *browser, s *served) {
	b.call("Network.clearBrowserCookies", nil)
	b.click("nav a", "Runs")
	b.see("#connection", "signed out")
	b.leave()
	b.visit(s.URL + "#/runs/first")
	b.fill("token", s.token)
	b.pressEnter()
	b.see("h1", "payout") // the link outlasts the sign-in
	s.kill()
	b.click("nav a", "Workflows")
	b.see("#connection", "Connection lost")
	b.leave()
	b.excuse("status of 401")
	b.excuse("net::ERR_")
}

// watchAProgram mounts the server under a prefix, beside a stream that belongs to no workflow.
func watchAProgram(b *browser) {
	const token = "a-token-for-this-test"
	t := b.t
	loader, err := spec.NewLoader()
	check.OK(t, err)
	defer loader.Close()
	engine, err := workflow.Open(t.Context(), workflow.Memory(), loader.EngineOption())
	check.OK(t, err)
	defer engine.Close()
	srv, err := server.New(engine, loader, token)
	check.OK(t, err)
	mux := http.NewServeMux()
	mux.Handle("/jobs/", http.StripPrefix("/jobs", srv))
	host := httptest.NewServer(mux)
	defer host.Close()
	defer srv.Close()

	release, ended := make(chan struct{}), make(chan struct{})
	job := stream.FromSlice(append(slices.Repeat([]int{1}, 1234), 0)).ForEach(func(ctx context.Context, n int) error {
		select {
		case <-release:
		case <-ctx.Done():
		}
		if n == 0 {
			return errors.New("no " + markup)
		}
		return nil
	}, stream.Name("stage "+markup))
	go func() {
		defer close(ended)
		_, _ = job.Run(t.Context(), stream.JobName("job "+markup), stream.Observe(srv), // the page tells of its error
			stream.SampleItems(time.Hour))
	}()

	b.visit(host.URL + "/jobs/?token=" + token)
	b.see(".stream header", "job "+markup, "running")
	b.see(".stream .items", "From slice", "1")
	b.click(".stream button.toggle", "Pause")
	b.see(".stream header", "paused")
	b.click(".stream button.toggle", "Resume")
	b.see(".stream header", "running")
	close(release)
	<-ended
	b.see(".stream", "failed", "no "+markup)
	b.see(".stages tbody tr", "stage "+markup+"1,235")
	b.inspect()
	b.leave() // or it would poll a server that has gone
}
