// Package schedule starts workflows at the times that cron expressions name. It serves Go programs
// as well as the server, so what it needs of workflow files comes through a [Catalog].
package schedule

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/workflow"
)

// ErrTaken means that a different schedule has the name.
var ErrTaken = errors.New("the name is taken")

var errNoTimetable = fault.Invalid.Errorf("this back end keeps no schedules; " +
	"use a SQLite database, or the back end's own scheduler")

// A Spec is a schedule as a user gives it. Its JSON is also part of the stored format.
type Spec struct {
	Name     string          `json:"name"` // the workflow's, if empty
	Workflow string          `json:"workflow"`
	Cron     string          `json:"cron"`
	TZ       string          `json:"tz"`       // the local zone, if empty
	CatchUp  string          `json:"catch_up"` // none (the default), last or all
	Overlap  string          `json:"overlap"`  // skip (the default) or queue
	Inputs   json.RawMessage `json:"inputs"`
}

// A Schedule is a Spec with its defaults filled in, and what has become of it.
type Schedule struct {
	Spec
	Dir string `json:"dir"`
	// Declared says that a Go program declares the schedule, and that only it fires it.
	Declared  bool      `json:"declared,omitempty"`
	Paused    bool      `json:"paused"`
	CreatedAt time.Time `json:"created_at"`
	NextAt    time.Time `json:"next_at,omitzero"`
	// LastAt is the slot of LastRun.
	LastAt  time.Time `json:"last_at,omitzero"`
	LastRun string    `json:"last_run,omitempty"`
	// LastStatus and LastError are those of LastRun, unless that has been pruned.
	LastStatus workflow.State `json:"last_status,omitempty"`
	LastError  string         `json:"last_error,omitempty"`
	// Problem says why a recent slot has not run.
	Problem string `json:"problem,omitempty"`
}

// A Catalog has the workflows that schedules are added for by name.
type Catalog interface {
	// Dir returns the directory of new schedules.
	Dir() string
	// InputCheck finds a workflow, and returns what refuses the inputs that would stop each of its runs.
	InputCheck(ctx context.Context, name string) (func(json.RawMessage) error, error)
	// Start starts a workflow's latest version in a directory.
	Start(ctx context.Context, name, dir string, inputs json.RawMessage, opts ...workflow.StartOption) (*workflow.Run, error)
}

// A Scheduler adds, lists and fires the schedules of one database.
//
// All its state is in the database, and each write names the revision that it replaces. So it is safe for
// concurrent use, and several servers together start each slot once.
type Scheduler struct {
	engine    *workflow.Engine
	catalog   Catalog // nil if it fires only what has been declared
	declared  map[string]Declaration
	timetable journal.Timetable // nil if the back end keeps no schedules
	now       func() time.Time
}

// New returns the scheduler of an engine's database. It fires the schedules that were added, and none that are declared.
func New(engine *workflow.Engine, catalog Catalog) *Scheduler {
	timetable, _ := (*backend.Engine)(engine).Driver().(journal.Timetable)
	return &Scheduler{engine: engine, catalog: catalog, timetable: timetable, now: time.Now}
}

func (s *Scheduler) config() *backend.Config { return (*backend.Engine)(s.engine).Config() }

func (s *Scheduler) stored(ctx context.Context) ([]journal.Schedule, error) {
	if s.timetable == nil {
		return nil, nil
	}
	return s.timetable.Schedules(ctx)
}

// List returns all schedules, in order of name. One that cannot be read has
// only its name and a Problem.
func (s *Scheduler) List(ctx context.Context) ([]Schedule, error) {
	all, err := s.stored(ctx)
	list := make([]Schedule, len(all))
	for i, stored := range all {
		if e, err := decode(stored); err != nil {
			list[i] = Schedule{Spec: Spec{Name: stored.Name, Inputs: json.RawMessage("{}")}, Problem: err.Error()}
		} else {
			list[i] = s.show(ctx, e)
		}
	}
	return list, err
}

// Get returns one schedule.
func (s *Scheduler) Get(ctx context.Context, name string) (Schedule, error) {
	e, err := s.find(ctx, name)
	if err != nil {
		return Schedule{}, err
	}
	return s.show(ctx, e), nil
}

// show adds the result of the last run to what is stored. A run that cannot be read hides no schedule.
func (s *Scheduler) show(ctx context.Context, e entry) Schedule {
	shown := e.view(s.now())
	if e.LastRun == "" {
		return shown
	}
	status, err := s.engine.Run(e.LastRun).Status(ctx)
	if err != nil {
		return shown
	}
	shown.LastStatus = status.State
	if status.State == workflow.Failed {
		shown.LastError = status.Error.Error()
	}
	return shown
}

func (s *Scheduler) find(ctx context.Context, name string) (entry, error) {
	all, err := s.stored(ctx)
	if err != nil {
		return entry{}, err
	}
	names := make([]string, len(all))
	for i, stored := range all {
		names[i] = stored.Name
		if stored.Name == name {
			return decode(stored)
		}
	}
	return entry{}, fmt.Errorf("schedule %q: %w%s", name, workflow.ErrNotFound, suggest.Tail(name, names))
}

// save gives [journal.ErrChanged] if e is out of date.
func (s *Scheduler) save(ctx context.Context, e entry) error {
	stored, err := e.encode()
	if err == nil {
		_, err = s.timetable.SaveSchedule(ctx, stored)
	}
	return err
}

// SetPaused pauses or resumes a schedule. The slots of a pause never run.
func (s *Scheduler) SetPaused(ctx context.Context, name string, paused bool) (Schedule, error) {
	for {
		e, err := s.find(ctx, name)
		if err != nil {
			return Schedule{}, err
		}
		if e.Paused != paused {
			e.setPaused(paused, s.now())
			err = s.save(ctx, e)
		}
		if !errors.Is(err, journal.ErrChanged) {
			return s.show(ctx, e), err
		}
	}
}

// Remove forgets a schedule, even one that cannot be read. Its runs go on.
func (s *Scheduler) Remove(ctx context.Context, name string) error {
	if _, err := s.find(ctx, name); errors.Is(err, workflow.ErrNotFound) {
		return err
	}
	if err := s.timetable.RemoveSchedule(ctx, name); err != nil {
		return fmt.Errorf("schedule %q: %w", name, err)
	}
	return nil
}
