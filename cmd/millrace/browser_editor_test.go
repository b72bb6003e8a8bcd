package main

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace/millrace/internal/testutil/check"
)

func unsavedTextSurvives(s portal) {
	text := "name: draft\n" + strings.Repeat("# note\n", 60) + "steps: [{ id: a, action: fs.raed }]"
	isKept := func() { s.t.Helper(); s.until("%s.value === %q", control("definition"), text) }
	s.open("#/define")
	s.fill("definition", text)
	s.click("nav a", "Runs")
	s.see("h1", "Runs")
	s.eval("history.back()")
	isKept()
	s.reload()
	isKept()
	s.click("button", "Sign out")
	s.fill("token", s.server.token)
	s.pressEnter()
	isKept()
	s.excuse("status of 401")

	s.until(`document.querySelector('.gutter').textContent.endsWith('\n61\n62')`)
	s.click("button", "Save")
	s.click(".problems button", "Line 62")
	s.excuse("status of 400")
	s.until("((e) => e.name === 'definition' && e.value.slice(e.selectionStart).startsWith('fs.raed') && e.scrollTop > 0)(document.activeElement)")
	s.inspect()

	s.click("button", "Discard it")
	s.click("dialog button", "Discard it")
	s.click("button", "Use an example")
	s.click("button", "Save")
	s.see("h1", "greet")
	s.open("#/define")
	s.until("%s.value === ''", control("definition"))
}

func savingKeepsTheFolderAndWarns(s portal) {
	const text = "name: beside\nsteps: [{ id: read, action: fs.read, params: { path: '${{ workflow.dir }}/beside.yaml' } }]\n"
	path := filepath.Join(s.t.TempDir(), "beside.yaml")
	check.OK(s.t, os.WriteFile(path, []byte(text), 0o666))
	millrace(s.t, s.dir, "define", path)
	s.open("#/workflows/beside")
	s.click("a", "Edit")
	s.click("button", "Save")
	s.see("#toast", "Nothing has changed")

	s.click("a", "Edit")
	s.fill("definition", text+"# mine")
	s.post("workflows", object{"definition": text + "# theirs", "defined_by": "editor-bot"})
	s.click("button", "Save")
	s.see("[role=alert]", "Someone else saved first", "beside v2", "by editor-bot")
	s.excuse("status of 409")
	s.inspect()
	s.click("button", "Save as v3 anyway")
	s.see(".source", "# mine")
	s.click("button", "Start run")
	s.see("h1", "completed")

	s.open("#/define?name=beside&version=1")
	s.see(".note", "not the latest version")
	s.fill("workflow", " ") // the file has the name too
	s.click("button", "Save")
	s.see("#toast", "beside is stored as v4")
	s.excuse("status of 409")
}
