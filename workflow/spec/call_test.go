package spec_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

// runCalls takes rows through stages, in which URL is a server. It returns the output, and what the server was asked, sorted.
func runCalls(t *testing.T, rows, stages string, answer func(*http.Request) (asked string, reply any)) (string, []string) {
	var mu sync.Mutex
	var requests []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		asked, reply := answer(r)
		requests = append(requests, asked)
		w.Header().Set("Content-Type", "application/json")
		if reply == nil {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_ = json.NewEncoder(w).Encode(reply)
	}))
	defer server.Close()
	w := newWorld(t)
	w.must(os.WriteFile(filepath.Join(w.dir, "in"), []byte(strings.ReplaceAll(rows, "|", "\n")), 0o600))
	stages = strings.ReplaceAll(stages, "URL", server.URL)
	status := w.run(streamStep(`from: {jsonl: in}, to: {csv: out}, on_bad_row: skip, stages: [`+stages+`]`), nil)
	if status.State != workflow.Completed {
		t.Fatal(status.Error)
	}
	slices.Sort(requests)
	return strings.ReplaceAll(string(check.Must(os.ReadFile(filepath.Join(w.dir, "out")))), "\n", "|"), requests
}

func TestACacheGoesByTheFilledParameters(t *testing.T) {
	keys := map[string]bool{}
	out, asked := runCalls(t, `{"n":1,"c":"de"}|{"n":2,"c":"DE"}|{"n":3}|{"c":"fr","n":4}|{"n":5,"c":"de"}|{"n":6,"c":null}`,
		`{call: {action: http.get, cache: true, workers: 4, into: r,
			params: {url: "URL/${{ row.c.upperAscii() }}", headers: {X-Key: "${{ step.idempotency_key }}"}}}},
		{set: {r: r.body}}, {select: [n, r]}`,
		func(r *http.Request) (string, any) {
			keys[r.Header.Get("X-Key")] = true
			return r.URL.Path, r.URL.Path
		})
	if got := fmt.Sprint(out, asked, len(keys)); got != "n,r|1,/DE|2,/DE|4,/FR|5,/DE|[/DE /FR] 2" {
		t.Error(got)
	}
}

func TestACacheTellsRowsApartThatAnExpressionReads(t *testing.T) {
	out, _ := runCalls(t, `{"n":1}|{"n":2}|{"n":1}`,
		`{call: {action: expr.eval, cache: true, into: r, params: {expression: row.n * 2}}}, {set: {r: r.result}}`, nil)
	if out != "n,r|1,2|2,4|1,2|" {
		t.Error(out)
	}
}

func TestABatchIsSentAndTakenApart(t *testing.T) {
	failed := false
	out, asked := runCalls(t, `{"n":1}|{"n":2}|{"n":9007199254740993}|{"n":4}|{"n":5}`,
		`{call: {action: http.post, batch: 2, into: name, retry: {max: 1, delay: 1ms}, items: "rows.map(r, output.body[string(r.n)])",
			params: {url: URL, body: {ids: "${{ rows.map(r, r.n) }}"}}}}`,
		func(r *http.Request) (string, any) {
			var body struct{ IDs []int64 }
			_ = json.NewDecoder(r.Body).Decode(&body)
			if !failed {
				failed = true
				return fmt.Sprint(body.IDs), nil
			}
			names := map[int64]string{}
			for _, id := range body.IDs {
				names[id] = fmt.Sprint("no", id)
			}
			return fmt.Sprint(body.IDs), names
		})
	want := "n,name|1,no1|2,no2|9007199254740993,no9007199254740993|4,no4|5,no5|[[1 2] [1 2] [5] [9007199254740993 4]]"
	if got := fmt.Sprint(out, asked); got != want {
		t.Error(got)
	}
}

func TestMistakesInACallStageAreFoundOnLoading(t *testing.T) {
	w := newWorld(t)
	for settings, want := range map[string]string{
		`batch: 2, params: {value: "${{ row.n }}"}`:  "read the list rows",
		`params: {value: "${{ size(rows) }}"}`:       "a call stage that has batch",
		`batch: 2, params: {value: "${{ output }}"}`: "only in the items",
		`items: output`:               "add batch",
		`batch: 2, into: x`:           "into needs items",
		`batch: 2, cache: true`:       "leave out cache or batch",
		`batch: 0`:                    "at least 1",
		`batch: 100001`:               "at most 100000",
		`batch: 2, items: row.n`:      "use output, rows",
		`batch: 2, items: "output.("`: "bad expression",
		`batch: 2, items: "${{ inputs.count }}", into: x`: "without ${{ }}",
	} {
		text := streamStep(`from: {csv: a}, to: {csv: b}, stages: [{call: {action: echo, ` + settings + `}}]`)
		if _, err := w.loader.Parse("flow.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", settings, err, want)
		}
	}
}
