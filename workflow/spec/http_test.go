package spec_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace/workflow"
)

// runAgainst runs a file in which URL stands for a server with this handler.
func (w *world) runAgainst(handler http.HandlerFunc, text string) *workflow.Status {
	w.Helper()
	server := httptest.NewServer(handler)
	defer server.Close()
	return w.run(strings.ReplaceAll(text, "URL", server.URL), nil)
}

func (w *world) wantFile(name, want string) {
	w.Helper()
	if got, err := os.ReadFile(filepath.Join(w.dir, name)); string(got) != want {
		w.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

func (w *world) wantWarnings(count int, words string) {
	w.Helper()
	if log := w.log.String(); strings.Count(log, "level=WARN") != count || strings.Count(log, words) != count {
		w.Errorf("want %d warnings with %q; the log is:\n%s", count, words, log)
	}
}

// twoPages names its second page in a header.
func twoPages(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("t") == "abc" {
		fmt.Fprint(w, `[{"id": 2}]`)
		return
	}
	w.Header()["NextPageToken"] = []string{"abc"}
	fmt.Fprint(w, `[{"id": 1}]`)
}

func TestHeaderNamesMatchInAnyCase(t *testing.T) {
	w := newWorld(t)
	w.write("in.csv", "name\nNEXTPAGETOKEN\n")
	w.wantOutputs(w.runAgainst(twoPages, `
steps:
  - { id: a, action: http.get, params: { url: "URL" } }
  - { id: other, action: echo, params: { value: { headers: { Key: 1 } } } }
  - id: expr
    action: expr.eval
    params:
      data: null
      expression: >
        [steps.a.headers.NextPageToken, steps.a?.output.headers["nextpagetoken"], "NextPageToken" in steps.a.headers,
        get(steps.a.headers, "NextPageToken"), map([steps.a], .headers.NextPageToken), data?.x.headers.y, steps.other.headers.key]
  - id: rows
    type: stream
    config:
      from: { csv: in.csv }
      stages:
        - call: { action: http.get, params: { url: "URL" }, into: reply }
        - set: { a: reply.headers.NextPageToken, b: "reply.headers[name]", c: "name in reply?.headers", d: reply.headers.none }
        - select: [a, b, c, d]
      to: { csv: rows.csv }
outputs:
  a: "${{ steps.a.output.headers.NextPageToken }}"
  b: "${{ [has(steps.a.headers.nextpagetoken), 'NextPageToken' in steps.a.headers, has(steps.a.headers.none)] }}"
  c: "${{ [steps.a.headers['Next' + 'PageToken'], steps.a.headers.?NextPageToken.orValue('')] }}"
  d: "${{ [steps.a].map(r, r.headers.NextPageToken) }}"
  e: "${{ has(steps.other.headers.key) }}"
  f: "${{ steps.expr.result }}"
`), `{"a":"abc","b":[true,true,false],"c":["abc","abc"],"d":["abc"],"e":false,"f":["abc","abc",true,"abc",["abc"],null,null]}`)
	w.wantFile("rows.csv", "a,b,c,d\nabc,abc,true,\n")
}

func TestPagingByAHeader(t *testing.T) {
	for next, want := range map[string]struct {
		rows     string
		warnings int
	}{
		`next: "{'t': has(response.headers.NextPageToken) ? response.headers.NextPageToken : ''}"`: {"id\n1\n2\n", 0},
		`next: "'nextpagetoken' in response.headers ? '?t=abc' : null"`:                            {"id\n1\n2\n", 0},
		`next: "null"`: {"id\n1\n", 0},
		``:             {"id\n1\n", 1},
	} {
		w := newWorld(t)
		w.runAgainst(twoPages, `steps: [{ id: s, type: stream, config: { to: { csv: out }, from: { http: { url: "URL", `+next+` } } } }]`)
		w.wantFile("out", want.rows)
		w.wantWarnings(want.warnings, "the header Nextpagetoken tells of more")
	}
}

// senders are the three ways in which a file sends a request with an idempotency key.
var senders = map[string]string{
	"action": `{ id: s, action: http.post, retry: { max: 2, backoff: none },
		params: { url: "URL", body: x, headers: { Idempotency-Key: "${{ step.idempotency_key }}" } } }`,
	"call": `{ id: s, type: stream, config: { from: { csv: in.csv }, to: { csv: out }, stages: [{ call: {
		action: http.post, retry: { max: 2, backoff: none },
		params: { url: "URL/${{ row.n }}", headers: { Idempotency-Key: "${{ step.idempotency_key }}" } } } }] } }`,
	"sink": `{ id: s, type: stream, config: { from: { csv: in.csv }, to: { http: { url: "URL", retry: { max: 2, backoff: none } } } } }`,
}

func send(t *testing.T, step string, handler http.HandlerFunc) (*world, *workflow.Status) {
	w := newWorld(t)
	w.write("in.csv", "n\n1\n2\n")
	return w, w.runAgainst(handler, "steps: ["+strings.ReplaceAll(step, "\n\t\t", " ")+"]")
}

func TestAPostAnsweredBy302WarnsOnce(t *testing.T) {
	found := func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			http.Redirect(w, r, "/login", http.StatusFound)
		}
	}
	for name, step := range senders {
		w, status := send(t, step, found)
		if status.State != workflow.Completed {
			t.Errorf("%s: %v", name, status.Error)
		}
		w.wantWarnings(1, "redirected (302)")
	}
	_, status := send(t, strings.Replace(senders["sink"], "url:", "follow_redirects: false, url:", 1), found)
	if !strings.Contains(fmt.Sprint(status.Error), "302 Found") {
		t.Errorf("with follow_redirects off, the sink gave %v", status.Error)
	}
}

func TestEverySenderRetriesTheSameAnswers(t *testing.T) {
	for name, step := range senders {
		for statuses, want := range map[[3]int]workflow.State{
			{403, 409, 201}: workflow.Completed,
			{409, 201, 201}: workflow.Failed,
		} {
			var mu sync.Mutex
			attempts := map[string]int{}
			_, status := send(t, step, func(w http.ResponseWriter, r *http.Request) {
				mu.Lock()
				defer mu.Unlock()
				key := r.Header.Get("Idempotency-Key")
				code := statuses[attempts[key]]
				attempts[key]++
				if code == http.StatusForbidden {
					w.Header().Set("Retry-After", "0")
				}
				w.WriteHeader(code)
			})
			if status.State != want {
				t.Errorf("%s, %v: the run is %s (%v)", name, statuses, status.State, status.Error)
			}
		}
	}
}

func TestMaxOutputBeyondWhatAStepHolds(t *testing.T) {
	w := newWorld(t)
	w.write("small", "text")
	w.write("large", strings.Repeat("x", 17<<20))
	w.write("in.csv", "n\n1\n")
	file := w.parse(`
steps:
  - { id: a, action: fs.read, params: { path: small, max_output: 64mb } }
  - { id: b, action: fs.read, params: { path: small, max_output: 16MB } }
  - id: rows
    type: stream
    config:
      from: { csv: { path: in.csv, max_row_bytes: 1mb } }
      stages: [{ call: { action: fs.read, params: { path: large, max_output: 17MB }, into: f } }, { set: { n: f.size } }, { select: [n] }]
      to: { csv: out }
outputs: { a: "${{ steps.a.content }}" }
`)
	if warnings := file.Warnings(); len(warnings) != 1 || warnings[0].Line != 3 || !strings.Contains(warnings[0].Message, "at most 16 MiB") {
		t.Errorf("got the warnings %v", warnings)
	}
	w.wantOutputs(w.rest(w.start(file, nil)), `{"a":"text"}`)
	w.wantFile("out", "n\n17825792\n")
}
