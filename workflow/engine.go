package workflow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/engine"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/internal/run/journal/memory"
)

// A Backend is where runs are kept: [Memory], or one from a package such as
// workflow/sqlite. It holds nothing open, and any number of engines may use it.
type Backend backend.Backend

// Memory returns a back end that lasts as long as the process. Runs on it behave
// as on any other, and stay until they are pruned.
func Memory() *Backend {
	shared := memory.New()
	return (*Backend)(engine.Backend(func(context.Context) (journal.Store, error) { return shared.Connect(), nil }))
}

// An Engine runs workflows. It is safe for concurrent use.
type Engine backend.Engine

func (e *Engine) driver() backend.Driver { return (*backend.Engine)(e).Driver() }

// Open starts an engine, and resumes the unfinished runs of the workflows given
// to [Register] that no live engine owns. A run that no longer matches its
// workflow is reported to the [Logger] and left alone. Steps see the values of
// ctx, but only [Engine.Close] stops the engine.
func Open(ctx context.Context, on *Backend, opts ...EngineOption) (*Engine, error) {
	if on == nil || (*backend.Backend)(on).Opener() == nil {
		return nil, errors.New("the engine needs a back end, such as workflow.Memory() or one from sqlite.Open")
	}
	config := &backend.Config{
		MaxSteps: 1024, Groups: map[string]backend.Group{}, BreakerFailures: 5,
		BreakerCooldown: 30 * time.Second, Logger: slog.Default(),
	}
	for _, opt := range opts {
		if err := opt(config); err != nil {
			return nil, err
		}
	}
	driver, err := (*backend.Backend)(on).Opener()(ctx, config)
	if err != nil {
		return nil, err
	}
	return (*Engine)(backend.NewEngine(driver, config)), nil
}

// Close cancels the contexts of the steps under way and waits for them to
// return. It fails and cancels no run: each can be resumed by the next engine.
func (e *Engine) Close() error {
	config := (*backend.Engine)(e).Config()
	defer config.Functions.Close()
	defer config.WarnOfUnusedReplacements()
	return e.driver().Close()
}

// Run returns the run with this id. If there is none, its methods return [ErrNotFound].
func (e *Engine) Run(id string) *Run { return &Run{e.driver().Run(id), e} }

// Start is [Workflow.Start] for callers that have a name and JSON. It takes the
// workflow of that name that was registered last, or else the latest stored one.
func (e *Engine) Start(ctx context.Context, name string, input json.RawMessage, opts ...StartOption) (*Run, error) {
	def, err := (*backend.Engine)(e).Config().Find(ctx, e.driver(), name)
	if err != nil {
		return nil, err
	}
	data, err := encode(input) // checks and compacts it
	if err == nil && def.Accept != nil {
		data, err = def.Accept(data)
	}
	if err != nil {
		return nil, fault.Invalid.Errorf("the input of workflow %q: %w", name, err)
	}
	return e.start(ctx, backend.Start{Definition: def, Input: data}, opts)
}

func (e *Engine) start(ctx context.Context, start backend.Start, opts []StartOption) (*Run, error) {
	if len(opts) > 0 {
		configured := start // only this copy moves to the heap
		if err := configure(&configured, opts); err != nil {
			return nil, err
		}
		start = configured
	}
	handle, err := e.driver().Start(ctx, start)
	if err != nil {
		return nil, fmt.Errorf("starting workflow %q: %w", start.Definition.Name, err)
	}
	return &Run{handle, e}, nil
}

func configure(start *backend.Start, opts []StartOption) error {
	for _, opt := range opts {
		if err := opt(start); err != nil {
			return err
		}
	}
	return nil
}

// A Filter selects runs. Fields that are left empty match all.
type Filter struct {
	Workflow string
	// Key is that of [Key].
	Key string
	// States lists the states wanted. Without Completed among them, the runs
	// that have completed cost nothing.
	States []State
	// Labels holds those of [Label] that a run must all have.
	Labels map[string]string
	// Since leaves out the runs that started before it.
	Since time.Time
	// Children includes the runs that other runs started.
	Children bool
	// Before is the id of a run, such as the last of a page: only older ones match.
	Before string
	Limit  int
}

// Runs lists runs, newest first.
func (e *Engine) Runs(ctx context.Context, filter Filter) ([]RunInfo, error) {
	query := journal.Query{
		Workflow: filter.Workflow, Key: filter.Key, Children: filter.Children, Before: filter.Before, Limit: filter.Limit,
	}
	query.Labels = filter.Labels
	if !filter.Since.IsZero() {
		query.Since = core.TimeOf(filter.Since)
	}
	for _, state := range filter.States {
		i := slices.Index(runStates, state)
		if i < 0 {
			return nil, fmt.Errorf("%q is not a state of a run; choose from %v", state, runStates)
		}
		query.States = append(query.States, core.State(i))
	}
	records, err := e.driver().List(ctx, query)
	infos := make([]RunInfo, len(records))
	for i := range records {
		infos[i] = infoOf(&records[i])
	}
	return infos, err
}

// Prune removes the runs that finished before a time, with their child runs and
// checkpoints, and returns their number. Their ids become free again. It also
// removes the hidden files that their streams left and, for workflow files, their
// staging tables and checkpoint rows. It logs a warning where it cannot.
func (e *Engine) Prune(ctx context.Context, before time.Time) (int, error) {
	return (*backend.Engine)(e).Prune(ctx, core.TimeOf(before))
}

// A Stored is one version of a workflow file that was given to [Engine.Define].
type Stored struct {
	Name    string    `json:"name"`
	Version int       `json:"version"`
	Defined time.Time `json:"defined_at"`
	// By is that of [DefinedBy].
	By string `json:"defined_by,omitempty"`
	// Source is the file, for Loader.Restore of package spec. Its form is opaque.
	Source []byte `json:"-"`
}

// A DefineOption configures [Engine.Define].
type DefineOption func(*journal.Stored)

// DefinedBy records the person or agent that a new version comes from.
func DefinedBy(name string) DefineOption { return func(s *journal.Stored) { s.By = name } }

// Define stores a workflow that was read from a file, so that it can be started
// by name, and returns its version. Versions count from 1, and defining the
// latest one again adds none.
func (e *Engine) Define(ctx context.Context, w Definition, opts ...DefineOption) (version int, err error) {
	def := w.definition()
	if _, err := def.Graph(); err != nil {
		return 0, err
	}
	if def.Source == nil {
		return 0, fmt.Errorf("workflow %q is Go code, which cannot be stored; pass it to Register", def.Name)
	}
	stored := journal.Stored{Name: def.Name, Source: def.Source, At: core.TimeOf(time.Now())}
	for _, opt := range opts {
		opt(&stored)
	}
	return e.driver().Define(ctx, stored)
}

// Definitions returns the stored versions of a workflow, oldest first. For an
// empty name it returns the latest version of each.
func (e *Engine) Definitions(ctx context.Context, name string) ([]Stored, error) {
	found, err := e.driver().Definitions(ctx, name)
	stored := make([]Stored, len(found))
	for i, d := range found {
		stored[i] = Stored{d.Name, d.Version, d.At.Std(), d.By, slices.Clone(d.Source)}
	}
	return stored, err
}
