package spec_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/workflow"
)

// opcodeCase is one run of one of OPCODE's example files. An input that is not
// given gets a value by its name: x_url is the server's /x, x_path is the file
// x.txt, and any other required one is its name.
type opcodeCase struct {
	file    string
	inputs  string   // JSON, in which @ is the server's address
	answers []string // to the decisions, in order
	// requests are sorted; UUID stands for any, and #(text) for the SHA-256 of text.
	requests []string
	nested   string // the nested steps and hooks that completed, by short id
	skipped  string
	wrote    string // the content of the only file that it writes
}

var (
	uuidPattern = regexp.MustCompile(`[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}`)
	hashPattern = regexp.MustCompile(`#\([^)]*\)`)
)

func TestOPCODECorpus(t *testing.T) {
	corpus := os.Getenv("MILLRACE_CORPUS")
	if corpus == "" {
		t.Skip("set MILLRACE_CORPUS to a folder with OPCODE's examples in opcode/")
	}
	files, _ := filepath.Glob(filepath.Join(corpus, "opcode", "*.json"))
	untested := map[string]bool{}
	for _, path := range files {
		untested[strings.TrimSuffix(filepath.Base(path), ".json")] = true
	}
	for _, c := range opcodeCases {
		delete(untested, c.file)
		t.Run(c.file, func(t *testing.T) { c.run(newWorld(t), filepath.Join(corpus, "opcode", c.file+".json")) })
	}
	if len(files) != 27 || len(untested) > 0 {
		t.Errorf("of %d files, these have no case: %v", len(files), slices.Sorted(maps.Keys(untested)))
	}
}

func opcodeServer(log io.Writer) *httptest.Server {
	bodies := map[string]string{
		"/in-stock": `{"available": true}`, "/stock_api": `{"available": false}`, "/tickets": `[{"id": 1}, {"id": 2}]`,
		"/data": `{"items": [{"score": 0.9}, {"score": 0.5}]}`,
	}
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintln(log, strings.Join(strings.Fields(fmt.Sprintf("%s %s %s %s %s %s",
			r.Method, r.URL, body, r.Header.Get("X-Order-Id"), r.Header.Get("X-Product"), r.Header.Get("X-Quantity"))), " "))
		if w.Header().Set("Content-Type", "application/json"); r.URL.Path == "/broken" {
			w.Header().Set("Content-Type", "text/plain")
			w.WriteHeader(http.StatusInternalServerError)
		}
		fmt.Fprint(w, bodies[r.URL.Path])
	}))
}

func (c opcodeCase) inputsFor(w *world, schema []byte, address string) map[string]any {
	var declared struct {
		Properties map[string]any
		Required   []string
	}
	w.must(json.Unmarshal(schema, &declared))
	inputs := map[string]any{}
	for name := range declared.Properties {
		if stem, ok := strings.CutSuffix(name, "_url"); ok {
			inputs[name] = address + "/" + stem
		} else if stem, ok := strings.CutSuffix(name, "_path"); ok {
			inputs[name] = stem + ".txt"
		} else if slices.Contains(declared.Required, name) {
			inputs[name] = name
		}
	}
	w.must(json.Unmarshal([]byte("{"+strings.ReplaceAll(c.inputs, "@", address)+"}"), &inputs))
	return inputs
}

func (c opcodeCase) run(w *world, path string) {
	var log notes
	server := opcodeServer(&log)
	defer server.Close()
	for _, name := range []string{"input.txt", "source.txt"} {
		w.must(os.WriteFile(filepath.Join(w.dir, name), []byte("original"), 0o666))
	}
	file, err := w.loader.Load(path)
	w.must(err)
	run := w.start(file, c.inputsFor(w, file.InputSchema(), server.URL))
	status := w.rest(run)
	for _, choice := range c.answers {
		if len(status.Decisions) != 1 {
			w.Fatalf("the run is %s (%v), and asks %v", status.State, status.Error, status.Decisions)
		}
		if got := string(status.Decisions[0].Data); c.file == "multi-agent-review" && got != `{"filtered_results":[{"score":0.9}],"threshold":0.8}` {
			w.Errorf("the decision shows %s", got)
		}
		w.must(run.Decide(w.Context(), status.Decisions[0].Step, workflow.Answer{Choice: choice}))
		status = w.rest(run)
	}
	if status.State != workflow.Completed {
		w.Fatalf("the run is %s: %v", status.State, status.Error)
	}

	var nested, skipped []string
	for _, s := range status.Steps {
		if id := s.ID[strings.LastIndex(s.ID, ".")+1:]; s.State != workflow.Completed {
			skipped = append(skipped, id)
		} else if s.Parent != "" || strings.HasPrefix(id, "audit-") {
			nested = append(nested, id)
		}
	}
	sent := uuidPattern.ReplaceAllString(strings.ReplaceAll(log.String(), server.URL, "@"), "UUID")
	wrote, _ := os.ReadFile(filepath.Join(w.dir, "output.txt"))
	report, _ := os.ReadFile(filepath.Join(w.dir, "report.txt"))
	for _, check := range [][3]string{
		{"requests", strings.TrimSpace(strings.Join(slices.Sorted(strings.Lines(sent)), "")), hashPattern.ReplaceAllStringFunc(strings.Join(c.requests, "\n"), func(m string) string {
			return fmt.Sprintf("%x", sha256.Sum256([]byte(m[2:len(m)-1])))
		})},
		{"nested steps", strings.Join(nested, " "), c.nested},
		{"skipped steps", strings.Join(skipped, " "), c.skipped},
		{"file", string(wrote) + string(report), c.wrote},
	} {
		if check[1] != check[2] {
			w.Errorf("%s:\ngot  %s\nwant %s", check[0], check[1], check[2])
		}
	}
}

func TestOPCODEDefaults(t *testing.T) {
	needsShell(t)
	w := newWorld(t)
	w.must(os.Mkdir(filepath.Join(w.dir, "flows"), 0o777))
	w.must(os.WriteFile(filepath.Join(w.dir, "flows", "probe.sh"), []byte(`echo "{\"n\": $1}"; exit 3`), 0o666))
	status := w.run(`{
"input_schema": {"type": "object", "properties": {"text": {"type": "string"}, "list": {"type": "array"}}},
"definition": {"steps": [
  {"id": "poll", "type": "loop", "config": {"mode": "while", "condition": "true", "max_iter": 2, "body": [
    {"id": "pause", "type": "wait", "config": {"duration": "1ms"}},
    {"id": "probe", "action": "shell.exec", "params": {"command": "sh", "args": ["probe.sh", "${{loop.index}}"]}}]}},
  {"id": "equal", "action": "assert.equals", "params": {"expected": "3", "actual": "${{steps.poll.output.results[1].exit_code}}"}},
  {"id": "empty", "type": "condition", "config": {"expression": "true", "branches": {"true": []}}},
  {"id": "off", "action": "crypto.uuid", "condition": "false"},
  {"id": "all", "action": "echo", "params": {"value": [
    "${{inputs.text}}", "${{inputs.list}}", "${{steps.off.output.a.b}}", "${{steps.poll.output.results[1].stdout.n}}"]}}
]}}`, nil)
	if got := string(status.Step("all").Output); status.State != workflow.Completed || got != `["",null,null,1]` {
		t.Errorf("the run is %s (%v), and read %s", status.State, status.Error, got)
	}
	if !strings.Contains(w.log.String(), "limit of 2 iterations") {
		t.Errorf("no warning in %q", w.log.String())
	}
}
