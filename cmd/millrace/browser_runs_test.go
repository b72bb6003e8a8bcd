package main

import (
	"fmt"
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
}
