package workflow

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
)

// A Workflow is a graph of steps over an input of type I. Add all its steps
// before registering or starting it, which reports any mistake in them. From
// then on it is safe for concurrent use.
type Workflow[I any] backend.Sealed

// A Definition is a [Workflow] of any input type.
type Definition interface {
	Name() string
	definition() *backend.Definition
}

// An Option configures a [Workflow].
type Option func(*backend.Definition) error

// Version labels the workflow's code. A run is resumed only by a workflow with
// the name, version and shape that it began with, so change the version when old
// runs must not meet new code, and register both until those have finished.
func Version(version string) Option {
	return func(d *backend.Definition) error {
		d.Version = version
		return nil
	}
}

// RunTimeout fails a run that has not ended after d, waiting included.
func RunTimeout(d time.Duration) Option {
	return func(def *backend.Definition) error {
		def.Root.Timeout = d
		return positive("RunTimeout", d)
	}
}

// MaxRuns lets an engine have at most n runs of the workflow under way,
// suspended ones included. Further runs are recorded and begin in turn, by
// their [Priority] and then their age.
func MaxRuns(n int) Option {
	return func(d *backend.Definition) error {
		d.MaxRuns = n
		return positive("MaxRuns", n)
	}
}

func positive[N int | time.Duration](option string, n N) error {
	if n <= 0 {
		return fmt.Errorf("%s needs a value above zero, not %v", option, n)
	}
	return nil
}

// New returns a workflow with no steps.
func New[I any](name string, opts ...Option) *Workflow[I] {
	def := &backend.Definition{Name: name, Root: backend.NewRoot(), Accept: normalize[I]}
	def.AcceptSignal = func(signal string, _ []byte) error {
		return fmt.Errorf("workflow %q %w %q", name, errNoSuchSignal, signal)
	}
	if err := checkType[I](); err != nil {
		def.Mistakes = fmt.Errorf("its input: %w", err)
	}
	for _, opt := range opts {
		def.Mistakes = errors.Join(def.Mistakes, opt(def))
	}
	return (*Workflow[I])(backend.Seal(def))
}

func (w *Workflow[I]) definition() *backend.Definition { return (*backend.Sealed)(w).Definition() }

// Name returns the workflow's name.
func (w *Workflow[I]) Name() string { return w.definition().Name }

// Input returns the run's input, for a guard or the function of an [Each].
func (w *Workflow[I]) Input(ctx context.Context) I {
	env := envOf(ctx, "Input")
	if env.Definition() != w.definition() {
		abort(env, fmt.Errorf("it reads the input of workflow %q, which is not its own", w.Name()))
	}
	in, err := inputReader[I]()(env)
	if err != nil {
		abort(env, err)
	}
	return in
}

// Start records a new run and returns without waiting for its steps. The run
// outlives ctx. For a later engine to resume it, [Register] the workflow there.
func (w *Workflow[I]) Start(ctx context.Context, engine *Engine, input I, opts ...StartOption) (*Run, error) {
	def := w.definition()
	if _, err := def.Graph(); err != nil {
		return nil, err
	}
	data, err := encode(input)
	if err == nil && def.Source != nil && def.Accept != nil { // the compiler has not checked a file's input
		data, err = def.Accept(data)
	}
	if err != nil {
		return nil, fault.Invalid.Errorf("the input of workflow %q: %w", def.Name, err)
	}
	return engine.start(ctx, backend.Start{Definition: def, Input: data}, opts)
}

// A StartOption configures a new run.
type StartOption func(*backend.Start) error

const maxIDLength = 256

// ID names the run. Starting again with the same id, workflow and input returns
// the first run, and resumes it if need be; with another it is [ErrConflict].
func ID(id string) StartOption {
	return func(s *backend.Start) error {
		s.ID = id
		if strings.Trim(id, ".") == "" || len(id) > maxIDLength || !utf8.ValidString(id) ||
			strings.Contains(id, core.ChildMark) || strings.ContainsFunc(id, unicode.IsControl) {
			return fault.Invalid.Errorf("%.40q cannot be a run's id; use 1 to %d bytes of text, more than dots, "+
				"without %q or control characters", id, maxIDLength, core.ChildMark)
		}
		return nil
	}
}

// Key files the run under a key that need not be unique. [Filter] finds the
// runs of a key through an index, and [MaxRunsPerKey] limits them.
func Key(key string) StartOption {
	return func(s *backend.Start) error {
		s.Key = key
		return nil
	}
}

// Label attaches a note to the run and its descendants.
func Label(name, value string) StartOption {
	return func(s *backend.Start) error {
		if s.Labels == nil {
			s.Labels = map[string]string{}
		}
		s.Labels[name] = value
		return nil
	}
}
