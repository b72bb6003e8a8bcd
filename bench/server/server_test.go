// Package server compares the HTTP API with the engine that it serves, and a
// large journal with a small one.
package server

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/bench/internal/rounds"
	"github.com/millrace/millrace/server"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/spec"
	"github.com/millrace/millrace/workflow/sqlite"
)

const (
	token   = "for-benchmarks-only"
	clients = 100
	steps   = 10
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A site is an engine on a synced file, with a server before it.
type site struct {
	loader *spec.Loader
	engine *workflow.Engine
	server *server.Server
	web    *httptest.Server
}

func open(path string) *site {
	s := &site{loader: must(spec.NewLoader())}
	s.engine = must(workflow.Open(context.Background(), must(sqlite.Open(path)), s.loader.EngineOption()))
	s.server = must(server.New(s.engine, s.loader, token))
	s.web = httptest.NewServer(s.server)
	s.web.Client().Transport.(*http.Transport).MaxIdleConnsPerHost = clients
	return s
}

func (s *site) close() {
	s.server.Close()
	s.web.Close()
	must(0, s.engine.Close())
}

func (s *site) call(method, path, body string) ([]byte, error) {
	req := must(http.NewRequest(method, s.web.URL+"/api/v1/"+path, strings.NewReader(body)))
	req.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response, err := s.web.Client().Do(req)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

// define stores a chain in which each step adds one to the step before.
func (s *site) define(name string) *spec.File {
	text := "steps:\n  - { id: s1, action: expr.eval, params: { expression: '1' } }\n"
	for i := 2; i <= steps; i++ {
		text += fmt.Sprintf("  - { id: s%d, action: expr.eval, params: { expression: steps.s%d.result + 1 } }\n", i, i-1)
	}
	text += fmt.Sprintf("outputs: { sum: '${{ steps.s%d.result }}' }", steps)
	file := must(s.loader.Parse(name+".yaml", []byte(text)))
	must(s.engine.Define(context.Background(), file))
	return file
}

func (s *site) runEmbedded(file *spec.File) error {
	run, err := file.Start(context.Background(), s.engine, nil)
	if err != nil {
		return err
	}
	return run.Wait(context.Background())
}

func (s *site) runOverHTTP(*spec.File) error {
	answer, err := s.call("POST", "runs?wait=true", `{"workflow": "chain"}`)
	if want := fmt.Sprintf(`"outputs":{"sum":%d}`, steps); err == nil && !strings.Contains(string(answer), want) {
		return fmt.Errorf("got %s, want %s", answer, want)
	}
	return err
}

// An operation is 100 clients that each start 5 runs, one after the other, and wait for each.
func BenchmarkClients(b *testing.B) {
	const each = 5
	for side := range rounds.Of([]struct {
		name string
		run  func(*site, *spec.File) error
	}{{"millrace", (*site).runOverHTTP}, {"embedded", (*site).runEmbedded}}...) {
		b.Run("impl="+side.name, func(b *testing.B) {
			s := open(filepath.Join(b.TempDir(), "bench.db"))
			defer s.close()
			file := s.define("chain")
			b.ReportAllocs()
			for b.Loop() {
				var all errgroup.Group
				for range clients {
					all.Go(func() (err error) {
						for i := 0; i < each && err == nil; i++ {
							err = side.run(s, file)
						}
						return err
					})
				}
				must(0, all.Wait())
			}
			if done := must(s.engine.Runs(b.Context(), workflow.Filter{States: []workflow.State{workflow.Completed}})); len(done) != b.N*clients*each {
				b.Fatalf("%d runs completed, want %d", len(done), b.N*clients*each)
			}
		})
	}
}

// history makes a journal of finished runs. The oldest 100 are of another
// workflow. The rest are copies of one real run, and share its frames.
func history(b *testing.B, runs int) string {
	path := filepath.Join(b.TempDir(), "bench.db")
	s := open(path)
	old := s.define("old")
	for range 100 {
		must(0, s.runEmbedded(old))
	}
	must(0, s.runEmbedded(s.define("chain")))
	s.close()
	db := must(sql.Open("sqlite", path))
	defer db.Close()
	must(db.Exec(fmt.Sprintf(`
		WITH RECURSIVE n (i) AS (SELECT 102 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		INSERT INTO runs (number, id, plan, key, parent, labels, created, state, ended, owner)
		SELECT i, printf('%%018d', i), plan, key, parent, labels, created + i, state, ended + i, owner FROM n, runs WHERE number = 101;
		INSERT INTO heads SELECT number, epoch, frame FROM runs, heads WHERE number > 101 AND run = 101`, runs)))
	return path
}

func (s *site) list(b *testing.B, query string, want int) {
	var page struct{ Runs []struct{} }
	if must(0, json.Unmarshal(must(s.call("GET", "runs?"+query, "")), &page)); page.Runs == nil || len(page.Runs) != want {
		b.Fatalf("%s: got %d runs, want %d", query, len(page.Runs), want)
	}
}

// BenchmarkHistory sets a journal of 1,000,000 finished runs against one of 1,000.
func BenchmarkHistory(b *testing.B) {
	many := 1_000_000
	if testing.Short() {
		many = 2000
	}
	journals := []struct{ impl, path string }{{"millrace", history(b, many)}, {"1000-runs", history(b, 1000)}}
	for journal := range rounds.Of(journals...) {
		b.Run("StartUp/impl="+journal.impl, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				s := open(journal.path)
				s.list(b, "status=running,suspended", 0)
				s.close()
			}
		})
	}
	for _, c := range []struct {
		name, query string
		want        int
	}{{"Newest", "", 50}, {"OldWorkflow", "workflow=old", 50}, {"Failed", "status=failed", 0}} {
		for journal := range rounds.Of(journals...) {
			b.Run("List"+c.name+"/impl="+journal.impl, func(b *testing.B) {
				s := open(journal.path)
				defer s.close()
				b.ReportAllocs()
				for b.Loop() {
					s.list(b, c.query, c.want)
				}
			})
		}
	}
}
