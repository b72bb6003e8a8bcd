//go:build unix

package main

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
)

// A taskQueue is one test's share of the Temporal server.
type taskQueue struct {
	*testing.T
	name, address string
	client        client.Client
}

func newTaskQueue(t *testing.T) taskQueue {
	q := taskQueue{T: t, name: testserver.Name(), address: testserver.Temporal(t)}
	var err error
	q.client, err = client.DialContext(t.Context(), client.Options{HostPort: q.address, Logger: slog.New(slog.DiscardHandler)})
	check.OK(t, err)
	t.Cleanup(q.client.Close)
	return q
}

func (q taskQueue) on(args ...string) []string {
	return append(args, "--temporal", q.address, "--task-queue", q.name)
}

// worker starts one in a directory of its own, with secrets as NAME=value.
func (q taskQueue) worker(secrets []string, args ...string) *os.Process {
	var output bytes.Buffer
	cmd := command(q.T, q.TempDir(), append([]string{"worker", "--temporal", q.address}, args...)...)
	cmd.Env = append(cmd.Env, "TEMPORAL_TASK_QUEUE="+q.name)
	for _, secret := range secrets {
		cmd.Env = append(cmd.Env, "MILLRACE_SECRET_"+secret)
	}
	cmd.Stderr = &output
	check.OK(q.T, cmd.Start())
	q.Cleanup(func() {
		if _ = cmd.Wait(); q.Failed() { // the test's context kills it
			q.Logf("worker %d:\n%s", cmd.Process.Pid, &output)
		}
	})
	return cmd.Process
}

func (q taskQueue) until(what string, holds func() bool) {
	q.Helper()
	ctx, cancel := context.WithTimeout(q.Context(), 3*time.Minute)
	defer cancel()
	for ; !holds(); time.Sleep(50 * time.Millisecond) {
		if ctx.Err() != nil {
			q.Fatal("waited in vain for " + what)
		}
	}
}

// history returns a run's history as it is stored, with its payloads in the clear.
func (q taskQueue) history(run string) (data []byte) {
	for events := q.client.GetWorkflowHistory(q.Context(), q.name+"/"+run, "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		check.OK(q.T, err)
		stored, err := event.Marshal()
		check.OK(q.T, err)
		data = append(data, stored...)
	}
	return data
}

// exits runs a command, and checks its status and a part of what it prints.
func (q taskQueue) exits(status int, want, dir string, args ...string) {
	q.Helper()
	cmd := command(q.T, dir, q.on(args...)...)
	if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != status || !bytes.Contains(output, []byte(want)) {
		q.Fatalf("millrace %v: want status %d and %q, got %v and:\n%s", args, status, want, cmd.ProcessState, output)
	}
}

func copyOfExample(t *testing.T, name string) string {
	dir := t.TempDir()
	check.OK(t, os.CopyFS(dir, os.DirFS(filepath.Join("../../examples", name))))
	return dir
}

// tablesIn returns the text files in a directory.
func tablesIn(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	check.OK(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !slices.Contains([]string{".csv", ".json", ".jsonl"}, filepath.Ext(path)) {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, path))
		files[path] = strings.ReplaceAll(string(data), dir, "")
		return err
	}))
	return files
}

func TestTemporalGivesTheExamplesTheSameOutputs(t *testing.T) {
	t.Parallel()
	q := newTaskQueue(t)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"id": "e1", "ready": true}`)
	}))
	t.Cleanup(service.Close)
	const token, warehouse = "PAYMENTS_TOKEN=t0ken-value", "WAREHOUSE=warehouse.db"
	checkpoints := t.TempDir()
	q.worker([]string{token, warehouse}, "--checkpoints", checkpoints)
	for name, inputs := range map[string][]string{
		"archive": nil, "contacts": nil, "orders": nil,
		"backup":  {"-i", "folder=" + copyOfExample(t, "contacts")},
		"export":  {"-i", "api=" + service.URL, "-i", "every=1ms"},
		"refunds": {"-i", "api=" + service.URL, "-i", "limit=500"},
		"uptime":  {"-i", fmt.Sprintf("urls=[%q, %[1]q]", service.URL)},
	} {
		t.Run(name, func(t *testing.T) {
			run := func(args []string) map[string]string {
				dir := copyOfExample(t, name)
				cmd := command(t, dir, args...)
				cmd.Env = append(cmd.Env, "MILLRACE_SECRET_"+token, "MILLRACE_SECRET_"+warehouse)
				outputs, err := cmd.Output()
				if failed, ok := errors.AsType[*exec.ExitError](err); ok {
					t.Fatalf("%s", failed.Stderr)
				}
				files := tablesIn(t, dir)
				files["outputs"] = strings.ReplaceAll(string(outputs), dir, "")
				return files
			}
			args := append([]string{"run", name + ".yaml", "--at", "2026-03-01"}, inputs...)
			if want, got := run(args), run(q.on(args...)); !maps.Equal(got, want) || got["outputs"] == "" {
				t.Errorf("on Temporal:\n%v\non SQLite:\n%v", got, want)
			}
		})
	}
	q.until("prune to empty the folder", func() bool {
		millrace(t, checkpoints, q.on("prune", "--older-than", "0", "--checkpoints", ".")...)
		left, err := os.ReadDir(checkpoints)
		return err == nil && len(left) == 0
	})
}

func TestTemporalHandsSecretsOnUnchangedAndKeepsThemOutOfCheckpoints(t *testing.T) {
	t.Parallel()
	const secret = "hunter2-hunter2"
	q, shared, dir := newTaskQueue(t), t.TempDir(), workspace(t, `
steps:
  - { id: give, action: jq.eval, params: { expression: "[.]", data: "<${{ secrets.TOKEN }}>" } }
  - { id: keep, action: workflow.context, params: { action: update, data: { kept: "${{ steps.give.result }}" } } }
  - { id: ask, type: reasoning, depends_on: [keep], config: { prompt_context: "is it ${{ steps.give.result[0] }}?" } }
  - id: each
    type: loop
    depends_on: [ask]
    config:
      mode: for_each
      over: context.kept
      body: [{ id: inner, action: workflow.run, params: { file: inner.yaml, params: { text: "${{ loop.item }}" } } }]
  - id: rows
    type: stream
    config:
      from: { csv: in.csv }
      stages: [{ set: { k: '"${{ steps.each.results[0].text }}"' } }, { dedupe: [k] }]
      to: { csv: out.csv }`)
	write := func(name, text string) { check.OK(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666)) }
	write("inner.yaml", `{inputs: {text: {type: string}}, steps: [{id: a, action: crypto.uuid}], outputs: {text: "${{ inputs.text }}"}}`)
	write("in.csv", "n\n1\n")
	first := q.worker([]string{"TOKEN=" + secret})
	q.exits(3, "is it <***>?", dir, "run", "flow.yaml", "--id", "one")
	check.OK(t, first.Signal(os.Interrupt))
	_, _ = first.Wait() // the next worker must find all that it needs in the history
	q.worker([]string{"TOKEN=" + secret}, "--checkpoints", shared)
	q.exits(0, "recorded the decision", dir, "decide", "one", "ask", "yes")
	q.exits(0, "completed", dir, "resume", "one")
	q.exits(0, `"results":[{"text":"`, dir, "show", "one", "--json")

	if got, _ := os.ReadFile(filepath.Join(dir, "out.csv")); string(got) != "n,k\n1,<"+secret+">\n" {
		t.Errorf("the output is %q", got)
	}
	stored := append(q.history("one"), q.history("one~each.iter_0.inner")...)
	for _, encoded := range regexp.MustCompile(`"[A-Za-z0-9+/]+=*"`).FindAll(stored, -1) { // the journal
		decoded, _ := base64.StdEncoding.DecodeString(string(bytes.Trim(encoded, `"`)))
		stored = append(stored, decoded...)
	}
	logs, _ := filepath.Glob(filepath.Join(shared, "*", "*", "*", "*"))
	for _, log := range logs {
		data, err := os.ReadFile(log)
		check.OK(t, err)
		stored = append(stored, data...)
	}
	if len(logs) == 0 || bytes.Contains(stored, []byte(secret)) {
		t.Errorf("the secret is in the history or in the checkpoints %q", logs)
	}
}

func TestTemporalRunsAreSteeredAndHoldNoSecret(t *testing.T) {
	t.Parallel()
	const secret = "hunter2-hunter2"
	q, dir := newTaskQueue(t), workspace(t, `
name: steered
steps:
  - { id: stray, action: fs.read, params: { path: stray.txt } } # as if another worker had written it
  - { id: echo, action: jq.eval, depends_on: [stray], params: { expression: ., data: "plain ${{ secrets.TOKEN }}" } }
  - { id: ask, type: reasoning, depends_on: [echo], config: { prompt_context: "?" } }
  - { id: paid, type: wait, depends_on: [ask], config: { signal: paid } }
  - { id: inner, action: workflow.run, depends_on: [paid], params: { template_name: inner } }
  - { id: read, action: fs.read, depends_on: [inner], params: { path: "${{ secrets.TOKEN }}" } }
outputs: { choice: "${{ steps.ask.output.choice }}" }`)
	write := func(name, text string) { check.OK(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666)) }
	write("inner.yaml", "{name: inner, steps: [{id: id, action: crypto.uuid}]}")
	write("shell.yaml", "steps: [{id: sh, action: shell.exec, params: {command: 'true'}}]")
	write("parent.yaml", "steps: [{id: read, action: fs.list, params: {path: ..}}]")
	write("nowhere.yaml", "steps: [{id: copy, type: stream, config: {from: {csv: in.csv}, to: {csv: out.csv}}}]")
	write("in.csv", "n\n1\n")
	write("stray.txt", secret)
	q.worker([]string{"TOKEN=" + secret}, "--allow-dir", dir)

	q.exits(0, "inner", dir, "define", "inner.yaml")
	q.exits(3, "millrace decide one ask CHOICE --task-queue "+q.name+" --temporal "+q.address, dir, "run", "flow.yaml", "--id", "one")
	q.exits(0, "recorded the decision", dir, "decide", "one", "ask", "yes")
	q.exits(0, "recorded the signal", dir, "signal", "one", "paid")
	q.exits(1, `failed at step "read"`, dir, "resume", "one")
	q.exits(1, "read: failed", dir, "retry", "one")
	history := q.history("one")
	q.exits(0, "choice: yes", dir, "skip", "one", "read")
	q.exits(0, "decided_by", dir, "show", "one", "--events", "--json")
	q.until("the list", func() bool {
		return bytes.Contains(millrace(t, dir, q.on("runs", "--status", "completed")...), []byte("steered"))
	})
	q.exits(2, `did you mean "one"`, dir, "show", "ome")

	q.exits(3, "suspended", dir, "run", "flow.yaml", "--id", "two")
	q.exits(3, "resuming run two", dir, "run", "flow.yaml", "--id", "two")
	q.exits(0, "recorded the cancellation", dir, "cancel", "two")
	q.exits(1, "cancelled", dir, "resume", "two")

	history = append(history, q.history("two")...)
	for _, encoded := range regexp.MustCompile(`"[A-Za-z0-9+/]+=*"`).FindAll(history, -1) { // the journal and the file
		decoded, _ := base64.StdEncoding.DecodeString(string(bytes.Trim(encoded, `"`)))
		history = append(history, decoded...)
	}
	for text, want := range map[string]bool{secret: false, "secrets.TOKEN": true, `"plain `: true} {
		if bytes.Contains(history, []byte(text)) != want {
			t.Errorf("is %q in the history? want %v", text, want)
		}
	}

	q.exits(1, "shell.exec is switched off", dir, "run", "shell.yaml")
	q.exits(1, "outside the", dir, "run", "parent.yaml")
	q.exits(1, "shared directory with --checkpoints", dir, "run", "nowhere.yaml")
	q.exits(2, "check --namespace", dir, "runs", "--namespace", testserver.Name())
	q.exits(2, "cannot use Temporal at", dir, "runs", "--tls")
	if _, err := os.Stat(filepath.Join(dir, ".millrace")); err == nil {
		t.Error("a database was made")
	}
}
