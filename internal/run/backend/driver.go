package backend

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// MaxPayload is the most bytes of JSON in one input, output, signal or answer.
const MaxPayload = 16 << 20

// Errors that every back end gives. Package workflow documents them.
var (
	ErrClosed   = errors.New("the engine is closed")
	ErrConflict = errors.New("the id belongs to a run with another workflow or input")
	ErrMismatch = errors.New("this program does not have the workflow that the run began with")
	ErrTooLarge = errors.New("too large for the journal")
)

// CheckSize refuses a payload above MaxPayload.
func CheckSize(what string, payload []byte) error {
	if len(payload) <= MaxPayload {
		return nil
	}
	return fmt.Errorf("%s is %w: %d bytes, and the limit is %d MiB; put the data into a file or a table and pass its name",
		what, ErrTooLarge, len(payload), MaxPayload>>20)
}

// An Opener starts an engine. The context's values reach the steps.
type Opener func(context.Context, *Config) (Driver, error)

// Backend hides an Opener. It is the underlying type of workflow.Backend.
type Backend struct{ open Opener }

// NewBackend hides open.
func NewBackend(open Opener) *Backend { return &Backend{open} }

// Opener returns what was hidden.
func (b *Backend) Opener() Opener { return b.open }

// Engine hides an open engine. It is the underlying type of workflow.Engine.
type Engine struct {
	driver Driver
	config *Config
}

// NewEngine hides a driver and the options that it was opened with.
func NewEngine(driver Driver, config *Config) *Engine { return &Engine{driver, config} }

// Driver returns what was hidden. It is a [journal.Timetable] if it can keep schedules.
func (e *Engine) Driver() Driver { return e.driver }

// Config returns the engine's options, which must not be changed.
func (e *Engine) Config() *Config { return e.config }

// Config holds an engine's options.
type Config struct {
	// Workflows are those whose unfinished runs are resumed on opening.
	Workflows []*Definition
	// Load builds a definition from its Source.
	Load func(source []byte) (*Definition, error)

	// Share has the engine take waiting runs that nobody owns, and take over those whose owner has gone.
	Share bool

	MaxSteps        int
	Groups          map[string]Group
	BreakerFailures int
	BreakerCooldown time.Duration
	Observers       []func(Event)
	Logger          *slog.Logger

	// Replaced has what runs in place of a step's own code.
	Replaced map[Replaceable]*Replacement
	// Functions holds the durable functions that are live in this engine.
	Functions Functions

	// Finishing, if set, is called by the embedded engine just before it stores
	// the last event of a run that has no parent.
	Finishing func(id string, ended core.Time)
}

// A Group limits the steps that name it. Zero fields set no limit.
type Group struct {
	Steps  int // at once
	Starts int // in each Period
	Period time.Duration
}

// LoadStored builds a definition from a catalog. Version 0 is the latest.
func (c *Config) LoadStored(ctx context.Context, catalog journal.Catalog, name string, version int) (*Definition, error) {
	versions, err := catalog.Definitions(ctx, name)
	switch {
	case err != nil:
		return nil, err
	case name == "" || len(versions) == 0:
		return nil, fmt.Errorf("workflow %q: %w; define it first", name, journal.ErrNotFound)
	case version < 0 || version > len(versions):
		return nil, fmt.Errorf("version %d of workflow %q: %w; the latest is %d",
			version, name, journal.ErrNotFound, len(versions))
	case c.Load == nil:
		return nil, fmt.Errorf("workflow %q is a stored file, "+
			"and the engine was opened without the option that loads files", name)
	case version == 0:
		version = len(versions)
	}
	return c.Load(versions[version-1].Source)
}

// A Driver is an open engine.
type Driver interface {
	// Start creates a run, or returns the one with the same id, workflow and input.
	Start(context.Context, Start) (Handle, error)
	Run(id string) Handle
	List(context.Context, journal.Query) ([]journal.Record, error)
	// Prune is that of a [journal.Store].
	Prune(ctx context.Context, before core.Time) ([]string, error)
	journal.Catalog
	// States is that of an [Env].
	States() (_ jobstate.Store, dir string)
	Close() error
}

// Start describes a new run.
type Start struct {
	Definition *Definition
	Input      []byte
	ID, Key    string // an empty ID asks for a new one
	Labels     map[string]string
	Turn       journal.Turn
	// Inherited, if set, makes the run a fork; see [core.Run.Legacy].
	Inherited []byte
	// Schedule, if set, is saved in the commit that creates the run; see [journal.Write].
	Schedule *journal.Schedule
}

// A Handle steers one run, whoever owns it.
type Handle interface {
	ID() string
	// Inspect returns the run's durable state, which the caller only reads.
	Inspect(context.Context) (*Snapshot, error)
	// Step returns a top-level step as it stands, durably.
	Step(ctx context.Context, id string) (Peer, error)
	// Events yields the events above a sequence number until yield returns
	// false or they run out; with follow, until the run ends.
	Events(ctx context.Context, after int64, follow bool, yield func(Event) bool) error
	// Wait blocks until the run ends, or if asked until it is suspended.
	Wait(ctx context.Context, orSuspended bool) (Outcome, error)
	// Send records a signal, a decision, a cancellation or a skip.
	Send(ctx context.Context, kind core.InputKind, name string, data []byte) error
	Retry(context.Context, Retry) error
	Resume(context.Context) error
	// Reports returns the latest of what steps gave to [Env.Report].
	Reports(context.Context) ([]journal.Report, error)
}

// Retry says how a failed or cancelled run is to go on.
type Retry struct {
	Fresh bool   // without the checkpoints of its steps
	Skip  string // without this step
	// Revision comes from [Engine.Rerun]. With one, a completed run can go on too.
	Revision *core.Revision
}

// A Snapshot is a run as of one moment.
type Snapshot struct {
	journal.Record
	Source []byte
	Run    *core.Run
	Inbox  []journal.Message // recorded, and not yet acted on
}
