package compile

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/internal/spec/parse"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/template"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
)

// StreamEnv returns the surroundings of a stream step that belongs to no run. They keep no checkpoint.
func (l *Loader) StreamEnv() step.Env {
	return step.Env{
		Env:        pipeline.Env{Stdin: l.config.Stdin, Fence: l.fence},
		Connectors: l.connectors, Sealer: l.sealer, Tokens: l.tokens,
	}
}

// Rehearse fills the config of a stream step as if no other step and no earlier run had been, and returns surroundings in which
// it can make its calls. The spare parts of the config keep their templates if those cannot be filled.
func (w *Workflow) Rehearse(
	ctx context.Context, s *parse.Step, inputs map[string]any, spare []*yamlnode.Node,
) (*yamlnode.Node, step.Env, error) {
	env := w.loader.StreamEnv()
	input, err := yamlnode.EncodeJSON(inputs)
	if err != nil {
		return nil, env, err
	}
	if env.Dir, err = os.Getwd(); err != nil {
		return nil, env, err
	}
	labels := map[string]string{DirLabel: env.Dir, TimeLabel: time.Now().Format(time.RFC3339)}
	run := &noRun{
		during: ctx, definition: w.definition, header: &journal.Header{ID: "peek", Labels: labels},
		input: input, step: s.ID, key: newKey(),
	}
	v := w.view(run, s)
	env.Fill, env.Depends = v.fillRow, v.depends
	env.Call = func(ctx context.Context, c step.Call) ([]byte, error) {
		return v.callRow(context.WithValue(ctx, backend.EnvKey{}, run), c)
	}
	scope := func(root, name string) (any, error) {
		switch root {
		case "steps", "status":
			return nil, errors.New("that comes from another step, and no other is run here; " +
				"to look at this one, put a value or an input in its place")
		case "loop":
			return nil, errors.New("that comes from a loop, which is not run here; " +
				"to look at this step, put a value or an input in its place")
		}
		return v.lookup(root, name)
	}
	config, err := s.Config.FillSparing(ctx, scope, spare, "cursor")
	if err != nil {
		return nil, env, w.loader.masker.Error(err)
	}
	first := template.Values(map[string]any{"cursor": initialCursor(config)})
	config, err = s.Config.FillSparing(ctx, func(root, name string) (any, error) {
		if root == "cursor" {
			return first(root, name)
		}
		return scope(root, name)
	}, spare)
	return config, env, w.loader.masker.Error(err)
}

func initialCursor(config *yamlnode.Node) any {
	from := config.Get("from")
	for _, name := range from.Keys() {
		if initial := from.Get(name).Get("incremental").Get("initial"); !initial.Absent() {
			return initial.Value()
		}
	}
	return nil
}

func newKey() string {
	var key [16]byte
	rand.Read(key[:])
	return fmt.Sprintf("%x", key)
}

// noRun is the [backend.Env] of a step that is tried outside any run. It has what templates and a row's call can ask for.
type noRun struct {
	during
	unasked
	definition *backend.Definition
	header     *journal.Header
	input      []byte
	step, key  string
}

// during gives the context a field whose name no method has.
type during = context.Context

// unasked stands for the methods that only the steps of a run use.
type unasked struct{ backend.Env }

var errNoRun = policy.Permanent(errors.New("this needs a run, and there is none"))

func (r *noRun) Definition() *backend.Definition               { return r.definition }
func (r *noRun) Header() *journal.Header                       { return r.header }
func (r *noRun) Input() []byte                                 { return r.input }
func (r *noRun) Step() (string, int)                           { return r.step, 1 }
func (r *noRun) IdempotencyKey() string                        { return r.key }
func (*noRun) AfterCrash() bool                                { return false }
func (*noRun) Peek(string) (backend.Peer, bool)                { return backend.Peer{}, false }
func (*noRun) Iteration() ([]byte, int, bool)                  { return nil, 0, false }
func (*noRun) Failure() (string, string)                       { return "", "" }
func (*noRun) SetContext(string, []byte) error                 { return errNoRun }
func (*noRun) Context() map[string][]byte                      { return nil }
func (*noRun) Emit(string, []byte) error                       { return nil }
func (*noRun) Warn(string) error                               { return nil }
func (*noRun) Stored(string, int) (*backend.Definition, error) { return nil, errNoRun }
func (*noRun) Memo() *atomic.Value                             { return new(atomic.Value) }
