package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/data/incremental"
	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/internal/data/sql/drivers"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/stream"
	"github.com/millrace/millrace/workflow"
)

// States are those of the incremental steps in one place.
type States struct{ store jobstate.Store }

// JournalStates returns those that an engine keeps.
func JournalStates(engine *workflow.Engine) States {
	store, _ := (*backend.Engine)(engine).Driver().States()
	return States{store}
}

// FolderStates returns those in the directory that Temporal's workers share, or in a stream.Dir.
func FolderStates(dir string) States {
	return States{stream.Dir(dir).(jobstate.Store)} //nolint:forcetypeassert // it is one
}

// DatabaseStates returns those that SQL outputs keep in a table, by default the usual one.
func DatabaseStates(database, table string) (_ States, hangUp func() error, _ error) {
	db, err := drivers.Open(database, "", nil, false)
	if err != nil {
		return States{}, nil, err
	}
	return States{sqlio.States{DB: db, Home: sqlio.Home{Table: table}}}, db.Close, nil
}

// A State says how far an incremental step has come.
type State struct {
	Name   string `json:"name"`
	Source string `json:"source"`
	// Reached is the cursor, or a count of files.
	Reached string    `json:"reached"`
	Updated time.Time `json:"updated_at"`
	// Unfinished says that a run is loading rows, or has stopped halfway.
	Unfinished bool `json:"unfinished"`
}

// List returns the states in order of name.
func (s States) List(ctx context.Context) ([]State, error) {
	stored, err := jobstate.List(ctx, s.store)
	states := make([]State, len(stored))
	for i, state := range stored {
		states[i] = State{state.Name, state.Source, state.Shown, state.Updated.UTC(), state.IsBegun()}
	}
	slices.SortFunc(states, func(a, b State) int { return cmp.Compare(a.Name, b.Name) })
	return states, err
}

// Reset makes a state forget what it has loaded. The next run begins at a value of the cursor, if that is not empty.
func (s States) Reset(ctx context.Context, name, to string) error {
	start := incremental.NewValue(to, false)
	if err := start.Check(); err != nil {
		return fmt.Errorf("%w; write it as 2026-03-04", err)
	}
	// One that cannot be listed may be the damaged one that is to go.
	if states, err := s.List(ctx); err == nil {
		names := make([]string, len(states))
		for i, state := range states {
			names[i] = state.Name
		}
		place := slices.Index(names, name)
		if place < 0 {
			return fmt.Errorf("the state %q: %w%s", name, workflow.ErrNotFound, suggest.Tail(name, names))
		}
		reached := states[place].Reached
		if err := incremental.NewValue(reached, incremental.IsAmount(reached)).CheckStart(start); err != nil {
			return fmt.Errorf("the cursor of %q: %w", name, err)
		}
	}
	return jobstate.Reset(ctx, s.store, name, to)
}
