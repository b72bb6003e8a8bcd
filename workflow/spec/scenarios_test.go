package spec_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/spec"
)

func needsShell(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("needs sh")
	}
}

func TestAwkwardTextArrivesUnchanged(t *testing.T) {
	needsShell(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Text string }
		_ = json.NewDecoder(r.Body).Decode(&body) // the comparison finds out
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode([]string{body.Text, r.Header.Get("X-Text"), r.URL.Query().Get("q")})
	}))
	defer server.Close()
	w := newWorld(t, spec.Secrets(func(name string) (string, error) {
		t.Errorf("the secret %s was read", name)
		return "", nil
	}))
	const file = `
inputs: { url: { type: string }, text: { type: string }, header: { type: string } }
steps:
  - { id: sh, action: shell.exec, params: { shell: true, command: 'printf %s "$1"', args: ["${{ inputs.text }}"] } }
  - id: post
    action: http.post
    params: { url: "${{ inputs.url }}?q=${{ inputs.text }}", body: { text: "${{ steps.sh.stdout_raw }}" }, headers: { X-Text: "${{ inputs.header }}" } }
outputs: { got: "${{ steps.post.body }}" }`
	line := "`date` $(date) 'a' \"b\" &c=${{ secrets.KEY }}"
	text := line + "\nmore"
	var outputs struct{ Got []string }
	status := w.run(file, map[string]any{"url": server.URL, "text": text, "header": line})
	w.must(json.Unmarshal(status.Outputs, &outputs))
	if got, want := fmt.Sprintf("%q", outputs.Got), fmt.Sprintf("%q", []string{text, line, text}); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if status = w.run(file, map[string]any{"url": server.URL, "text": text, "header": text}); status.Error == nil || !strings.Contains(status.Error.Message, "X-Text") {
		t.Errorf("a line break in a header gave %v", status.Error)
	}
}

func TestLargeOutputOnBothStreamsReachesLaterSteps(t *testing.T) {
	needsShell(t)
	w := newWorld(t)
	w.wantOutputs(w.run(`
steps: [{ id: a, action: shell.exec, params: { shell: true, command: "yes | head -c 65537 >&2; yes | head -c 65537" } }]
outputs: { sizes: "${{ [size(steps.a.stdout_raw), size(steps.a.stderr)] }}" }`, nil), `{"sizes":[65537,65537]}`)
}

func TestADecisionInALoopSuspendsItsIterationAlone(t *testing.T) {
	w := newWorld(t)
	backend := workflow.Memory()
	w.open(backend)
	file := w.parse(`
steps:
  - id: each
    type: loop
    config:
      over: [ask, pass, ask]
      concurrency: 3
      body:
        - { id: q, type: reasoning, condition: loop.item == 'ask', config: { prompt_context: "item ${{ loop.index }}", options: [approve, reject] } }
        - { id: act, action: echo, params: { value: 1 }, condition: "status('q') == 'skipped' || steps.q.choice == 'approve'" }`)
	run := w.start(file, nil)
	if status := w.rest(run); len(status.Decisions) != 2 || status.Decisions[1].Prompt != "item 2" || w.echoed.String() != "each.iter_1.act " {
		t.Fatalf("asking %+v after %q", status.Decisions, w.echoed.String())
	}
	w.open(backend, workflow.Register(file))
	run = w.engine.Run(run.ID())
	w.must(run.Decide(t.Context(), "each.iter_0.q", workflow.Answer{Choice: "reject"}))
	w.must(run.Decide(t.Context(), "each.iter_2.q", workflow.Answer{Choice: "approve"}))
	w.must(run.Wait(t.Context()))
	if got := w.echoed.String(); got != "each.iter_1.act each.iter_2.act " {
		t.Errorf("ran %q", got)
	}
}

func TestChildRuns(t *testing.T) {
	w := newWorld(t)
	w.open(workflow.Memory(), workflow.MaxSteps(1))
	const countdown = `
inputs: { n: { type: integer }, fail: { default: false } }
steps:
  - { id: deeper, action: workflow.run, condition: inputs.n != 0, params: { file: self.yaml, params: { n: "${{ inputs.n - 1 }}", fail: "${{ inputs.fail }}" } } }
  - { id: stop, action: workflow.fail, condition: inputs.n == 0 && inputs.fail, params: { reason: the last child broke } }
outputs: { depth: "${{ inputs.n == 0 ? 0 : steps.deeper.depth + 1 }}" }`
	w.must(os.WriteFile(filepath.Join(w.dir, "self.yaml"), []byte(countdown), 0o666))

	// Ten waiting parents hold no worker.
	w.wantOutputs(w.run(countdown, map[string]any{"n": 10}), `{"depth":10}`)
	for want, inputs := range map[string]map[string]any{"the last child broke": {"n": 2, "fail": true}, "nested more than 32 deep": {"n": -1}} {
		if status := w.run(countdown, inputs); status.Error == nil || status.Error.Step != "deeper" || !strings.Contains(status.Error.Message, want) {
			t.Errorf("got %v, want %s", status.Error, want)
		}
	}
}

func TestAFailingHostDoesNotStopCallsToOthers(t *testing.T) {
	var hits notes
	bad := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(&hits, "x")
		w.WriteHeader(http.StatusBadGateway)
	}))
	defer bad.Close()
	good := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer good.Close()
	w := newWorld(t)
	w.wantOutputs(w.run(`
inputs: { bad: { type: string }, good: { type: string } }
steps:
  - id: l
    type: loop
    config:
      over: lists.range(30)
      body:
        - { id: bad, action: http.get, params: { url: "${{ inputs.bad }}" }, on_error: ignore }
        - { id: good, action: http.get, params: { url: "${{ inputs.good }}" } }
outputs: { ok: "${{ size(steps.l.results.filter(r, r.status_code == 200)) }}" }`, map[string]any{"bad": bad.URL, "good": good.URL}), `{"ok":30}`)
	if n := len(hits.String()); n == 0 || n > 20 {
		t.Errorf("the failing host got %d of 30 calls", n)
	}
}

// allocsPerStep runs a file whose steps each read the one before.
func allocsPerStep(w *world, steps int) float64 {
	text := "steps:\n  - { id: s0, action: echo, params: { value: { n: 1 } } }\n"
	for i := 1; i < steps; i++ {
		text += fmt.Sprintf("  - { id: s%d, action: echo, params: { value: { n: \"${{ steps.s%d.n + steps.s0.n }}\" } } }\n", i, i-1)
	}
	file := w.parse(text)
	return testing.AllocsPerRun(1, func() { w.must(w.start(file, nil).Wait(w.Context())) }) / float64(steps)
}

func TestCostPerStepIsFlat(t *testing.T) {
	w := newWorld(t)
	if few, many := allocsPerStep(w, 10), allocsPerStep(w, 1000); many > few*1.2 {
		t.Errorf("a step allocates %.0f times among 10, and %.0f among 1,000", few, many)
	}
	perItem := func(n int) float64 {
		file := w.parse(fmt.Sprintf(`
steps:
  - { id: big, action: echo, params: { value: "${{ lists.range(%d) }}" } }
  - { id: l, type: loop, config: { over: steps.big, body: [{ id: a, action: echo, params: { value: "${{ steps.big[1] }}" } }] } }`, n))
		return testing.AllocsPerRun(1, func() { w.must(w.start(file, nil).Wait(t.Context())) }) / float64(n)
	}
	if few, many := perItem(200), perItem(2000); many > few*1.2 {
		t.Errorf("reading from a list allocates %.0f times if it has 200 items, and %.0f if 2,000", few, many)
	}
}
