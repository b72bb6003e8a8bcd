package main

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
)

// A portal is a server with a browser that is signed in to it.
type portal struct {
	*browser
	server *served
	dir    string
}

// TestEachPageInABrowser shares one portal among its parts, for speed. Each makes the runs that it needs.
func TestEachPageInABrowser(t *testing.T) {
	b := openBrowser(t)
	dir := t.TempDir()
	s := portal{b, awaitServer(t, serveCommand(t, dir)), dir}
	s.call("Emulation.setTimezoneOverride", object{"timezoneId": "America/New_York"})
	s.call("Emulation.setLocaleOverride", object{"locale": "en-US"})
	s.visit(s.server.SignIn)
	s.see("h1", "Runs")
	for _, part := range []struct {
		name string
		test func(portal)
	}{
		{"decisions stay in place", decisionsStayInPlace},
		{"a run's decisions stay in place", decisionsOfARunStayInPlace},
		{"older decisions", olderDecisionsAndBlankAnswers},
		{"the first answer", theFirstAnswerIsCredited},
		{"logs", logsAreLiveAndBounded},
		{"retrying with edits", aRetryTakesEditsAlong},
		{"trouble in a stream", aStreamShowsItsTrouble},
		{"runs by date and workflow", runsAreFiltered},
		{"runs by page", runsKeepTheirPlace},
		{"steps in trouble", stepsInTroubleAreFound},
		{"advice", adviceNamesButtons},
		{"unsaved text", unsavedTextSurvives},
		{"saving", savingKeepsTheFolderAndWarns},
		{"faults of a form", faultsStandAtTheirFields},
		{"fields and JSON", fieldsAndJSONAgree},
		{"adding a schedule", aScheduleHasOnlyWhatWasSet},
		{"editing a schedule", aScheduleIsEdited},
		{"pausing", schedulesArePausedQuickly},
		{"agents and events", agentsAndTheirEvents},
		{"a lost answer", aLostAnswerIsNoRefusal},
		{"a hung server", aHungServerIsNoticed}, // last, since it stops the tab's clock
	} {
		t.Run(part.name, func(inner *testing.T) {
			b.t = inner
			defer func() { b.t = t }()
			s.open("#/workflows")
			s.see("h1", "Workflows")
			part.test(s)
		})
	}
}

func (s portal) open(hash string) { s.t.Helper(); s.visit(s.server.URL + hash) }

func (s portal) post(path string, body object) {
	s.t.Helper()
	_, err := s.server.try("api/v1/"+path, string(check.Must(json.Marshal(body))))
	check.OK(s.t, err)
}

func (s portal) define(text string) { s.t.Helper(); s.post("workflows", object{"definition": text}) }

// start returns when the run has ended or is suspended.
func (s portal) start(workflow, id string, inputs object) {
	s.t.Helper()
	s.post("runs?wait=true", object{"workflow": workflow, "id": id, "inputs": inputs})
}

func (s portal) await(path, part string) { s.t.Helper(); s.server.await(s.t, "api/v1/"+path, part) }

// is checks the value of a JavaScript expression, as JSON, without waiting.
func (b *browser) is(expression, want string) {
	b.t.Helper()
	if got := b.eval(expression); got != want {
		b.t.Errorf("%s is %s, want %s", expression, got, want)
	}
}

func (b *browser) count(selector string, n int) {
	b.t.Helper()
	b.until("document.querySelectorAll(%q).length === %d", selector, n)
}

func control(name string) string { return fmt.Sprintf("document.querySelector('[name=%q]')", name) }

// choose sets a list or a date, whose pickers are the browser's own.
func (b *browser) choose(name, value string) {
	b.t.Helper()
	b.until(`((e) => (e.value = %q, ['input', 'change'].forEach((kind) => e.dispatchEvent(new Event(kind, { bubbles: true }))), true))(%s)`,
		value, control(name))
}

// A point is a place in the window.
type point struct{ X, Y float64 }

// middleOf returns where the element of an expression is.
func (b *browser) middleOf(element string) point {
	b.t.Helper()
	b.until("%s.checkVisibility()", element)
	return decode[point](b.t, []byte(b.eval(fmt.Sprintf(
		"((r) => ({ x: r.x + r.width / 2, y: r.y + r.height / 2 }))(%s.getBoundingClientRect())", element))))
}

// clickAt presses the mouse on whatever is there.
func (b *browser) clickAt(p point) {
	b.t.Helper()
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		b.call("Input.dispatchMouseEvent", object{"type": kind, "x": p.X, "y": p.Y, "button": "left", "clickCount": 1})
	}
}

func (b *browser) settle() { b.t.Helper(); b.count("[aria-busy]", 0) }

// refresh has the page load at once, as it does when its tab comes back into view.
func (b *browser) refresh() { b.eval("document.dispatchEvent(new Event('visibilitychange'))") }

func (b *browser) reload() {
	b.t.Helper()
	b.eval("window.isOld = true")
	b.call("Page.reload", nil)
	b.until("!window.isOld")
}
