package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/millrace/millrace/internal/testutil/check"
)

const oneStep = "steps: [{ id: only, action: crypto.uuid }]\n"

func runsAreFiltered(s portal) {
	check.OK(s.t, os.WriteFile(filepath.Join(s.dir, "unstored.yaml"), []byte(oneStep), 0o666))
	millrace(s.t, s.dir, "run", "unstored.yaml")
	s.open("#/runs")
	s.until("[...%s.options].some((o) => o.value === 'unstored')", control("workflow"))
	s.choose("workflow", "unstored")
	s.count("tbody tr", 1)
	s.until(`/^\w+ \d+, \d{4}, \d\d:\d\d:\d\d$/.test(document.querySelector('td time').textContent)`)
	day := decode[string](s.t, []byte(s.eval("new Date(document.querySelector('td time').dateTime).toLocaleDateString('sv')")))

	s.choose("to", "2001-01-01")
	s.see("main", "No run matches")
	s.choose("from", day)
	s.see("[role=alert]", "is after the one in “To”")
	s.choose("to", day)
	s.count("tbody tr", 1)
	s.inspect()
	s.choose("hours", "1")
	s.until("location.hash === '#/runs?workflow=unstored&hours=1'")

	s.choose("workflow", "..")
	s.fill("workflow", "forgotten")
	s.pressEnter()
	s.see("main", "No run matches")
}

func runsKeepTheirPlace(s portal) {
	s.define("name: many\n" + oneStep)
	for i := range 101 {
		s.start("many", fmt.Sprintf("many-%03d", i), nil)
	}
	s.open("#/runs?workflow=many")
	s.see("tr", "many-100")
	s.click("button", "Older")
	s.see("tr", "many-050")
	s.click("button", "Older")
	s.see("tr", "many-000")
	s.click("button", "Newer")
	s.see("tr", "many-050")

	s.focus(`a[href$="many-010"]`, "")
	s.until("scrollY > 500")
	scrolled := s.eval("scrollY")
	s.pressEnter()
	s.see("h1", "completed")
	s.eval("history.back()")
	s.until("scrollY === %s && document.activeElement.href.endsWith('many-010')", scrolled)
	s.click("button", "Newer")
	s.see("tr", "many-100")
}

func stepsInTroubleAreFound(s portal) {
	s.define(`
name: shaky
inputs: { items: { type: array } }
steps:
  - id: each
    type: loop
    config:
      over: inputs.items
      body:
        - { id: check, action: workflow.fail, condition: "iter.index > 127", params: { reason: bad item }, on_error: { strategy: ignore } }
  - { id: last, depends_on: [each], action: workflow.fail, params: { reason: the end } }`)
	s.start("shaky", "shaky", object{"items": make([]int, 130)})
	s.open("#/runs/shaky")
	s.see(".graph [data-status=ignored]", "failed, ignored")
	s.click("button", "2 ignored")
	s.count(".timeline summary", 2)
	s.click(".timeline summary", "129")
	s.see(".timeline .error", "bad item")
	s.inspect()
	s.click("button", "1 failed")
	s.see(".timeline summary", "last")
	s.count(".timeline summary", 1)
	s.click("button", "All steps")
	s.see(".pager", "1–100 of 132")
}

func adviceNamesButtons(s portal) {
	s.define("name: stale\nsteps: [{ id: a, action: workflow.fail, params: { reason: 'put it back, or start the step afresh with retry --fresh' } }]")
	s.start("stale", "stale", nil)
	s.open("#/runs/stale")
	s.click(".timeline summary", "a")
	s.click("summary", "Events")
	s.see(".note", "or press “Retry from scratch”")
	s.see(".events", "run failed")
	s.see(".actions button", "Retry from scratch")
	s.is("document.body.innerText.includes('--fresh')", "false")

	s.eval("import('./assets/lib/wording.js').then((module) => { window.forPage = module.forPage; })")
	for message, want := range map[string]string{
		"with all that depends on it: retry --update --from a --from b":            "on it: press “Retry with the edits”",
		"undo the change and retry (with --update if it was in the workflow file)": "(with “Retry with the edits” if",
		"start the step over with retry --from STEP":                               "with “Run again from here” in",
		"retry --from would do them all again":                                     "“Run again from here” would",
	} {
		s.until("((text) => text.includes(%q) && !text.includes('--'))(forPage(%q))", want, message)
	}
}

func logsAreLiveAndBounded(s portal) {
	s.define(`
name: noisy
steps:
  - id: flaky
    action: shell.exec
    params: { shell: true, command: 'mkdir tried 2>/dev/null || { echo "$TEXT"; exit 0; }; echo too early >&2; exit 1', env: { TEXT: '` + markup + `' } }
    retry: { max: 1, delay: 1ms }
  - { id: gate, depends_on: [flaky], type: wait, config: { signal: go } }
  - { id: flood, depends_on: [gate], action: shell.exec, params: { shell: true, command: 'seq -f %04000.0f 600; seq 1500' } }`)
	s.start("noisy", "noisy", nil)
	s.open("#/runs/noisy")
	s.click(".timeline summary", "flaky")
	s.see(".timeline .log", "flaky · attempt 1", "stderrtoo early", "flaky · attempt 2", markup)
	s.click(".folded summary", "Log")
	s.see(".folded .log", markup)
	s.inspect()

	s.post("runs/noisy/signal", object{"name": "go"})
	s.see(".folded .line:last-child", "stdout1500")
	s.see(".folded .hint", "The last 1,000 of")
	s.count(".folded .line", 1000)
	s.count(".timeline .line", 2)

	s.await("runs/noisy?steps_limit=0", `"status":"completed"`)
	s.reload() // only a reader who comes late has missed lines
	s.click(".folded summary", "Log")
	s.see(".folded .cut", "in attempt 1 of flood")
	s.inspect()

	s.define("name: twice\nsteps: [{ id: say, action: workflow.log, params: { message: hello } }]")
	s.start("twice", "twice", nil)
	s.await("runs/twice", `"ended_at"`)
	s.post("runs/twice/retry", object{"from": []string{"say"}})
	s.open("#/runs/twice")
	s.click(".timeline summary", "say")
	s.see(".timeline .log", "say · attempt 1", "say@2 · attempt 1")
}

func aRetryTakesEditsAlong(s portal) {
	const text = `{name: mend, steps: [
		{id: source, action: expr.eval, params: {expression: "%d"}},
		{id: judge, depends_on: [source], action: workflow.fail, condition: "steps.source.output.result < 2", params: {reason: %s}}]}`
	s.define(fmt.Sprintf(text, 1, "first fault"))
	s.start("mend", "mend", nil)
	s.open("#/runs/mend")
	s.see(".heading button", "Retry")
	s.count(".heading button", 1)

	s.define(fmt.Sprintf(text, 1, "second fault"))
	s.click(".heading button.primary", "Retry")
	s.see(".warnings", "“Retry with the edits” goes on with the new one")
	s.await("runs/mend?steps_limit=0", `"status":"failed"`)
	s.click("button", "Retry with the edits")
	s.see(".note.failed", "second fault")
	s.see(".attempts", "first fault")
	s.eval(`Promise.all([import('./assets/lib/format.js'), fetch('api/v1/runs/mend').then((answer) => answer.json())])
		.then(([{ duration }, run]) => { window.atWork = duration(run.elapsed_ns / 1e6); })`)
	s.until("document.querySelector('.elapsed').textContent === 'took ' + atWork")
	s.inspect()

	s.define(fmt.Sprintf(text, 2, "second fault"))
	s.refresh()
	s.click("button", "Retry with the edits")
	s.see("dialog", "This runs source again")
	s.click("dialog button", "Run them again")
	s.see("h1", "completed")
	s.count(".heading button", 0)

	s.click(".timeline summary", "source")
	s.click("button", "Run again from here")
	s.click("dialog button", "Run it again")
	s.see("#toast", "Running source again")
	s.is("document.body.innerText.includes('retry --')", "false")
}

func aStreamShowsItsTrouble(s portal) {
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer down.Close()
	check.OK(s.t, os.WriteFile(filepath.Join(s.dir, "in.csv"), []byte("n,note\nseven,"+markup+"\n1,fine\n"), 0o666))
	s.define(`{name: load, steps: [
		{id: sift, type: stream, config: {from: {csv: {path: in.csv, types: {n: int}}}, on_bad_row: skip, to: {csv: good.csv}}},
		{id: send, type: stream, config: {from: {csv: in.csv}, to: {csv: sent.csv}, stages: [
			{call: {action: http.get, params: {url: "` + down.URL + `"}, retry: {max: 1, delay: 1h}}}]}}]}`)
	s.post("runs", object{"workflow": "load", "id": "load"})
	s.open("#/runs/load")
	s.see(".last-error", "Trying 1 call again", "503")
	s.see(".bad-rows", "seven", "class=injected")
	s.inspect()
	s.post("runs/load/cancel", object{})
}
