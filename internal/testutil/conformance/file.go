package conformance

import (
	"encoding/json"
	"fmt"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/workflow"
)

func value(text string) backend.Func {
	return func(backend.Env) ([]byte, error) { return []byte(text), nil }
}

// asFile makes a definition as a front end for files does.
func asFile(source string, steps ...*core.Node) (*backend.Definition, *workflow.Workflow[json.RawMessage]) {
	def := &backend.Definition{Name: "file", Root: backend.NewRoot(), Source: []byte(source)}
	def.Root.Lists[core.MainList].Nodes = steps
	return def, (*workflow.Workflow[json.RawMessage])(backend.Seal(def))
}

// echo is a file that waits for a signal and then outputs its own source.
func echo(source string) (*backend.Definition, *workflow.Workflow[json.RawMessage]) {
	def, wf := asFile(source, &core.Node{ID: "wait", Kind: core.Await, Signal: "go"})
	def.Root.Dynamic, def.Root.Code = true, &backend.Code{Argument: value(source)}
	return def, wf
}

func loadEcho(c *backend.Config) error {
	c.Load = func(source []byte) (*backend.Definition, error) {
		def, _ := echo(string(source))
		return def, nil
	}
	return nil
}

var fileTests = map[string]func(*world){
	"a run keeps the definition that it began with": func(w *world) {
		e := w.open(loadEcho)
		define := func(source string, want int) {
			_, wf := echo(source)
			version, err := e.Define(w.ctx, wf, workflow.DefinedBy("ci"))
			w.ok(err)
			equal(w, version, want)
		}
		define(`"old"`, 1)
		define(`"old"`, 1)
		run, err := e.Start(w.ctx, "file", nil)
		w.ok(err)
		define(`"new"`, 2)
		latest, err := e.Definitions(w.ctx, "")
		w.ok(err)
		equal(w, len(latest) == 1 && latest[0].Version == 2 && latest[0].By == "ci" &&
			string(latest[0].Source) == `"new"`, true)
		w.ok(e.Close())

		w.is(w.open().Run(run.ID()).Resume(w.ctx), workflow.ErrMismatch)
		run = w.open(loadEcho).Run(run.ID())
		w.ok(run.Signal(w.ctx, "go", nil))
		w.ok(run.Resume(w.ctx))
		w.ok(run.Wait(w.ctx, workflow.UntilSuspended()))
		equal(w, string(w.status(run).Outputs), `"old"`)
	},

	"a decision in a loop suspends its iteration alone": func(w *world) {
		body := &core.List{InOrder: true, Nodes: []*core.Node{
			{ID: "ask", Kind: core.Decision, Code: &backend.Code{Argument: value(`{"prompt":"?"}`)}},
			{ID: "note", Code: &backend.Code{Run: func(env backend.Env) ([]byte, error) {
				item, _, _ := env.Iteration()
				return item, env.SetContext("last", item)
			}}},
		}}
		_, wf := asFile("loop", &core.Node{
			ID: "loop", Kind: core.ForEach, Concurrency: 2, Lists: []*core.List{body},
			Code: &backend.Code{Argument: value(`["a","b"]`)},
		})
		run := start(w, w.open(), wf)
		w.ends(run, workflow.Suspended)
		w.ok(run.Decide(w.ctx, "loop.iter_1.ask", workflow.Answer{Choice: "go"}))
		w.ends(run, workflow.Suspended)
		status := w.status(run)
		equal(w, string(status.Context["last"])+status.Decisions[0].Step, `"b"loop.iter_0.ask`)
		w.ok(run.Decide(w.ctx, "loop.iter_0.ask", workflow.Answer{Choice: "go"}))
		w.ok(run.Wait(w.ctx))
		equal(w, string(w.status(run).Step("loop").Output), `{"iterations":2,"results":["a","b"]}`)
	},

	"a run that its timeout suspends can be resumed": func(w *world) {
		def, wf := asFile("slow", &core.Node{ID: "wait", Kind: core.Await, Signal: "go"})
		def.Root.Timeout, def.OnTimeout = 2*w.tick, core.ExpireSuspend
		run := start(w, w.open(), wf)
		w.says(run.Wait(w.ctx), "is suspended: the run timed out")
		equal(w, w.status(w.open(workflow.Register(wf)).Run(run.ID())).Live, false)
		w.ok(run.Signal(w.ctx, "go", 1))
		w.ok(run.Resume(w.ctx))
		w.ok(run.Wait(w.ctx))
	},

	"a step can refuse a fresh retry": func(w *world) {
		_, wf := asFile("insert", &core.Node{ID: "load", Code: &backend.Code{
			Run:     func(backend.Env) ([]byte, error) { return nil, errBoom },
			Discard: func(backend.Env) error { return errBoom },
		}})
		run := start(w, w.open(), wf)
		w.ends(run, workflow.Failed)
		w.is(run.Retry(w.ctx, workflow.Fresh()), errBoom)
		equal(w, w.status(run).Step("load").Attempts, 1)
	},

	"a fresh retry asks the unfinished steps of a child, and no others": func(w *world) {
		refuse := func(env backend.Env) error {
			id, attempt := env.Step()
			done, _ := env.Peek("done")
			return fmt.Errorf("%s, attempt %d, saw %s and %s", id, attempt, env.Input(), done.Output)
		}
		fail := func(backend.Env) ([]byte, error) { return nil, errBoom }
		inner, _ := asFile("inner",
			&core.Node{ID: "done", Code: &backend.Code{Run: value("1"), Discard: refuse}},
			&core.Node{ID: "load", Code: &backend.Code{Run: fail, Discard: refuse}})
		inner.Root.Lists[core.MainList].InOrder = true
		describe := func(backend.Env) (backend.Child, error) {
			return backend.Child{Definition: inner, Input: []byte("7")}, nil
		}
		_, wf := asFile("outer", &core.Node{
			ID: "sub", Kind: core.Child, Code: &backend.Code{Child: describe, Workflow: inner},
		})
		run := start(w, w.open(), wf)
		w.ends(run, workflow.Failed)
		w.says(run.Retry(w.ctx, workflow.Fresh()), `step "sub": step "load": load, attempt 1, saw 7 and 1`)
	},
}
