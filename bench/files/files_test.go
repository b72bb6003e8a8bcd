// Package files_test times workflow files: start-up, loading, templates, CEL
// and whole runs. Where there is a peer, it is the same work written by hand.
package files_test

import (
	"context"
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

	"github.com/millrace/millrace/bench/internal/product"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/spec"
	"github.com/millrace/millrace/workflow/sqlite"
)

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// BenchmarkStartup times the binary from start to exit.
func BenchmarkStartup(b *testing.B) {
	dir, binary := b.TempDir(), product.Build(b)
	must(b, os.WriteFile(filepath.Join(dir, "one.yaml"), []byte(`
inputs: { text: { type: string, default: abc } }
steps: [{ id: a, action: crypto.hash, params: { data: "${{ inputs.text }}" } }]
outputs: { hash: "${{ steps.a.output.hash }}" }`), 0o666))

	for _, c := range []struct{ name, args, want string }{
		{"Version", "--version", "millrace version"},
		{"RunOneStep", "run one.yaml", "hash: ba7816bf"},
		{"RunOneStepNewDatabase", "run one.yaml --db new/millrace.db", "hash: ba7816bf"},
	} {
		b.Run(c.name+"/impl=millrace", func(b *testing.B) {
			for b.Loop() {
				cmd := exec.CommandContext(b.Context(), binary, strings.Fields(c.args)...)
				cmd.Dir = dir
				if out, err := cmd.Output(); err != nil || !strings.HasPrefix(string(out), c.want) {
					b.Fatalf("got %q, %v", out, err)
				}
				b.StopTimer()
				must(b, os.RemoveAll(filepath.Join(dir, "new")))
				b.StartTimer()
			}
		})
	}
}

func newLoader(b *testing.B) *spec.Loader {
	echo := func(_ context.Context, p map[string]json.RawMessage) (map[string]json.RawMessage, error) {
		return p, nil
	}
	loader, err := spec.NewLoader(spec.Action("echo", echo))
	must(b, err)
	return loader
}

// runFile times runs of a file, and reports the time for each of its steps.
func runFile(b *testing.B, backend *workflow.Backend, text string, steps int, want string) {
	loader := newLoader(b)
	file, err := loader.Parse("bench.yaml", []byte(text))
	must(b, err)
	engine, err := workflow.Open(b.Context(), backend, loader.EngineOption())
	must(b, err)
	defer engine.Close()
	var run *workflow.Run
	b.ReportAllocs()
	for b.Loop() {
		run, err = file.Start(b.Context(), engine, nil)
		must(b, err)
		must(b, run.Wait(b.Context()))
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*steps), "ns/step")
	if status, err := run.Status(b.Context()); err != nil || string(status.Outputs) != want {
		b.Fatalf("got %+v, %v; want the outputs %s", status, err, want)
	}
}

// chain is a file in which each step reads the one before and the first.
func chain(steps int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "outputs: { n: \"${{ steps.s%d.n }}\" }\nsteps:\n  - { id: s1, action: echo, params: { n: 7 } }\n", steps)
	for i := 2; i <= steps; i++ {
		fmt.Fprintf(&text, "  - { id: s%d, action: echo, params: { n: \"${{ steps.s%d.n }}\", text: \"from ${{ steps.s1.n }}\" } }\n", i, i-1)
	}
	return text.String()
}

// BenchmarkChain shows whether a step's templates cost more after more steps.
func BenchmarkChain(b *testing.B) {
	for _, steps := range []int{10, 1000} {
		b.Run(fmt.Sprintf("Steps%d/impl=millrace", steps), func(b *testing.B) { runFile(b, workflow.Memory(), chain(steps), steps, `{"n":7}`) })
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, steps := range []int{10, 500} {
		b.Run(fmt.Sprintf("Steps%d/impl=millrace", steps), func(b *testing.B) {
			text := []byte(chain(steps))
			b.ReportAllocs()
			for b.Loop() {
				_, err := newLoader(b).Parse("bench.yaml", text) // a loader compiles a text only once
				must(b, err)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*steps), "ns/step")
		})
	}
}

// BenchmarkHTTPRun makes 20 requests in a row to a loopback server, each with a
// value from the answer before.
func BenchmarkHTTPRun(b *testing.B) {
	const calls = 20
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"next": "%sx"}`, r.URL.Query().Get("after"))
	}))
	defer server.Close()
	text := fmt.Sprintf("outputs: { last: \"${{ steps.s%d.body.next }}\" }\nsteps:\n  - { id: s1, action: http.get, params: { url: %q } }\n", calls, server.URL)
	for i := 2; i <= calls; i++ {
		text += fmt.Sprintf("  - { id: s%d, action: http.get, params: { url: \"%s?after=${{ steps.s%d.body.next }}\" } }\n", i, server.URL, i-1)
	}
	last := strings.Repeat("x", calls)

	b.Run("Chain/impl=millrace-memory", func(b *testing.B) { runFile(b, workflow.Memory(), text, calls, `{"last":"`+last+`"}`) })
	b.Run("Chain/impl=millrace-sqlite", func(b *testing.B) {
		backend, err := sqlite.Open(filepath.Join(b.TempDir(), "journal.db"))
		must(b, err)
		runFile(b, backend, text, calls, `{"last":"`+last+`"}`)
	})
	b.Run("Chain/impl=nethttp", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			var answer struct{ Next string }
			for range calls {
				response, err := server.Client().Get(server.URL + "?after=" + answer.Next)
				must(b, err)
				body, err := io.ReadAll(response.Body)
				response.Body.Close()
				must(b, err)
				must(b, json.Unmarshal(body, &answer))
			}
			if answer.Next != last {
				b.Fatalf("got %q", answer.Next)
			}
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*calls), "ns/step")
	})
}
