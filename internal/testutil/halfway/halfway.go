// Package halfway leaves runs unfinished in each way that format 2 of the journal has added, and
// finishes them. The back ends keep such runs as fixtures, so the workflows must stay as they are.
package halfway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

// Runs are the ids of those that [Life.Leave] leaves unfinished.
var Runs = []string{"function", "undoing", "fork", "revised", "seated", "low", "high", "later"}

type none = struct{}

var (
	errDeclined = errors.New("declined")
	farOff      = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
)

// A Life is the workflows of one process, which either leaves the runs or finishes them.
type Life struct {
	t       *testing.T
	first   bool
	undoing chan none

	function, saga, forked, line *workflow.Workflow[none]
	paid, forkSum                *workflow.Node[int]

	mu  sync.Mutex
	did []string
}

// New returns the first life, or a later one.
func New(t *testing.T, first bool) *Life {
	l := &Life{t: t, first: first, undoing: make(chan none, 1)}
	l.defineFunction()
	l.defineSaga()
	l.defineForked()
	l.defineLine()
	return l
}

// Options are those of the life's engine.
func (l *Life) Options() []workflow.EngineOption {
	load := func(c *backend.Config) error {
		c.Load = func(source []byte) (*backend.Definition, error) { return l.file(string(source)), nil }
		return nil
	}
	return []workflow.EngineOption{workflow.Register(l.function, l.saga, l.forked, l.line), load}
}

// once is the result of work that the first life has finished.
func (l *Life) once(n int) (int, error) {
	if !l.first {
		l.t.Errorf("the finished work that gave %d ran again", n)
	}
	return n, nil
}

func (l *Life) step(n int) func(context.Context, none) (int, error) {
	return func(context.Context, none) (int, error) { return l.once(n) }
}

func (l *Life) note(what string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.did = append(l.did, what)
}

// Did returns in order what this life has done of a kind: "undo", or "begin" for queued runs.
func (l *Life) Did(kind string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var found []string
	for _, what := range l.did {
		if rest, ok := strings.CutPrefix(what, kind+" "); ok {
			found = append(found, rest)
		}
	}
	return strings.Join(found, " ")
}

func (l *Life) defineFunction() {
	l.function = workflow.New[none]("function")
	l.paid = workflow.Func(l.function, "pay", func(f *workflow.Flow, _ none) (int, error) {
		held, err := workflow.Do(f, "hold", func(context.Context) (int, error) { return l.once(7) })
		if err != nil {
			return 0, err
		}
		f.Undo("release", func(context.Context) error { return errDeclined })
		_, err = workflow.Do(f, "ask", func(context.Context) (int, error) { return 0, workflow.Coded("no", "refused") })
		if !errors.Is(err, workflow.Coded("no", "refused")) || !f.Patched("tips") || f.Now().IsZero() {
			return 0, errors.New("the record has lost an error's code, a patch or the time")
		}
		payment, deadline := workflow.GoReceive[int](f, "go"), f.Timer(100*365*24*time.Hour)
		if workflow.First(f, payment, deadline) == 1 {
			return 0, errors.New("the timer has won")
		}
		amount, err := payment.Wait()
		return held + amount, err
	})
}

// The first life of the saga stops in the second of its three undos.
func (l *Life) defineSaga() {
	l.saga = workflow.New[none]("saga")
	undo := func(ctx context.Context, n int) error {
		if l.first && n == 2 {
			l.undoing <- none{}
			<-ctx.Done()
			return ctx.Err()
		}
		l.note(fmt.Sprint("undo ", n))
		return nil
	}
	a := workflow.Step(l.saga, "a", l.step(1)).Undo(undo)
	b := workflow.Step(l.saga, "b", l.step(2), workflow.After(a)).Undo(undo)
	c := workflow.Step(l.saga, "c", l.step(3), workflow.After(b)).Undo(undo)
	workflow.Step(l.saga, "d", func(context.Context, none) (int, error) { return 0, errDeclined }, workflow.After(c))
}

func (l *Life) defineForked() {
	l.forked = workflow.New[none]("forked")
	kept := workflow.Step(l.forked, "kept", l.step(20))
	again := workflow.Step(l.forked, "again", func(ctx context.Context, _ none) (int, error) {
		if workflow.Info(ctx).Run != "fork" {
			return 0, errDeclined
		}
		return l.once(3)
	}, workflow.After(kept))
	signal := workflow.Await[int](l.forked, "go", workflow.After(again))
	l.forkSum = workflow.Step(l.forked, "sum", func(ctx context.Context, _ none) (int, error) {
		return kept.Output(ctx) + again.Output(ctx) + signal.Output(ctx), nil
	}, workflow.After(signal))
}

func (l *Life) defineLine() {
	l.line = workflow.New[none]("line", workflow.MaxRunsPerKey(1))
	begin := workflow.Step(l.line, "begin", func(ctx context.Context, _ none) (none, error) {
		l.note("begin " + workflow.Info(ctx).Run)
		return none{}, nil
	})
	workflow.Await[int](l.line, "go", workflow.After(begin))
}

// file stands for a workflow file, since only those can be updated. Each word of its source is a step.
func (l *Life) file(source string) *backend.Definition {
	def := &backend.Definition{Name: "file", Root: backend.NewRoot(), Source: []byte(source)}
	steps := def.Root.Lists[core.MainList]
	steps.InOrder = true
	for id := range strings.FieldsSeq(source) {
		node := &core.Node{ID: id, Code: &backend.Code{Run: func(backend.Env) ([]byte, error) {
			switch id {
			case "wrong":
				return nil, errDeclined
			case "kept":
				return json.Marshal(check.Must(l.once(5)))
			}
			return json.Marshal(id)
		}}}
		if id == "go" {
			node = &core.Node{ID: id, Kind: core.Await, Signal: id}
		}
		steps.Nodes = append(steps.Nodes, node)
	}
	return def
}

func (l *Life) rests(run *workflow.Run, want workflow.State) {
	l.t.Helper()
	var opts []workflow.WaitOption
	if want == workflow.Suspended {
		opts = append(opts, workflow.UntilSuspended())
	}
	err := run.Wait(l.t.Context(), opts...)
	if rest, ok := errors.AsType[*workflow.RunError](err); !ok || rest.State != want {
		l.t.Fatalf("run %s: got %v, want it %s", run.ID(), err, want)
	}
}

// Leave starts the runs, and returns when each has come as far as it can.
func (l *Life) Leave(e *workflow.Engine) {
	ctx := l.t.Context()
	start := func(w *workflow.Workflow[none], id string, opts ...workflow.StartOption) *workflow.Run {
		return check.Must(w.Start(ctx, e, none{}, append(opts, workflow.ID(id))...))
	}
	function := start(l.function, "function")
	for !slices.ContainsFunc(check.Must(function.Status(ctx)).Steps, func(s workflow.StepStatus) bool { return !s.Due.IsZero() }) {
		time.Sleep(50 * time.Millisecond)
	}

	start(l.saga, "undoing")
	<-l.undoing

	original := start(l.forked, "original")
	l.rests(original, workflow.Failed)
	l.rests(check.Must(original.Fork(ctx, "again", workflow.ID("fork"))), workflow.Suspended)

	file := (*workflow.Workflow[none])(backend.Seal(l.file("kept wrong")))
	revised := start(file, "revised")
	l.rests(revised, workflow.Failed)
	check.Must((*backend.Engine)(e).Rerun(ctx, "revised", backend.Rerun{Update: l.file("kept go added")}))
	l.rests(revised, workflow.Suspended)

	key := workflow.Key("tenant")
	l.rests(start(l.line, "seated", key), workflow.Suspended)
	start(l.line, "low", key)
	start(l.line, "high", key, workflow.Priority(5))
	start(l.line, "later", key, workflow.Priority(9), workflow.NotBefore(farOff))
}

// Finish takes the runs to their ends, and checks their results.
func (l *Life) Finish(e *workflow.Engine) {
	t, ctx := l.t, l.t.Context()
	signalled := []string{"function", "fork", "revised", "low", "high", "seated"}
	for _, id := range signalled {
		check.OK(t, e.Run(id).Signal(ctx, "go", 100))
	}
	check.OK(t, e.Run("revised").Resume(ctx))
	for _, id := range signalled {
		check.OK(t, e.Run(id).Wait(ctx))
	}
	l.rests(e.Run("undoing"), workflow.Failed)

	status := func(id string) *workflow.Status { return check.Must(e.Run(id).Status(ctx)) }
	revised := status("revised")
	got := fmt.Sprintf("function %d, fork %d, undos %s, undone %t, revised %s %s, later is queued %t",
		check.Must(l.paid.Result(ctx, e.Run("function"))), check.Must(l.forkSum.Result(ctx, e.Run("fork"))),
		l.Did("undo"), status("undoing").Undone, revised.Step("kept").Output, revised.Step("added").Output, status("later").Queued)
	if want := `function 107, fork 123, undos 2 1, undone true, revised 5 "added", later is queued true`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	check.OK(t, e.Run("later").Cancel(ctx))
	l.rests(e.Run("later"), workflow.Cancelled)
}
