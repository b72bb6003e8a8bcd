// Package engine is the embedded engine: the shell that gives the state machine
// of package core a clock, workers and a journal.
//
// Each run that the engine owns has a lock. Under it, inputs are applied and
// their effects gathered into a transition. One writer commits the transitions
// of all runs together, and only then are their commands carried out. A run has
// at most one transition on its way to the store; what happens meanwhile goes
// into the next.
//
// When a commit fails, the engine no longer knows what the journal holds. It
// abandons the run, as a crash would, and the run can be resumed.
//
// Runs that cannot begin yet wait in the store's queue, from which the usher takes them.
//
// Locks are taken in this order: a run, its child, then any of the others.
package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// pollEvery is how often the engine looks at a run that it does not own.
const pollEvery = 50 * time.Millisecond

// Backend returns a back end whose engines each have a store from connect.
func Backend(connect func(context.Context) (journal.Store, error)) *backend.Backend {
	return backend.NewBackend(func(ctx context.Context, config *backend.Config) (backend.Driver, error) {
		store, err := connect(ctx)
		if err != nil {
			return nil, err
		}
		e := newEngine(ctx, config, store)
		if err := e.open(ctx); err != nil {
			return nil, errors.Join(err, e.Close())
		}
		return e, nil
	})
}

// An engine is the [backend.Driver] that runs workflows in this process, on one store.
//
// A run is in runs from before its first commit or its claim until it has ended
// or is abandoned, so the engine never has two copies of it at work. Once closing
// is set, no run is added, no helper is spawned and no command is dispatched.
type engine struct {
	journal.Catalog
	journal.Timetable
	config  *backend.Config
	store   journal.Store
	writer  *writer // nil if the store is instant
	workers *dispatcher
	plans   planCache

	probation probation
	lines     lines

	values context.Context // what steps inherit
	over   *lifetime       // of every invocation that ended before its context was used
	life   lifetime        // ends when Close begins

	closing atomic.Bool
	helpers sync.WaitGroup
	close   func() error

	mu        sync.Mutex
	runs      map[string]*run
	followers map[string][]chan struct{} // by run
	breakers  backend.Breakers
}

func newEngine(ctx context.Context, config *backend.Config, store journal.Store) *engine {
	e := &engine{
		Catalog: store, Timetable: store, config: config, store: store, values: context.WithoutCancel(ctx),
		runs: map[string]*run{}, followers: map[string][]chan struct{}{},
		lines: lines{wake: make(chan struct{}, 1), byName: map[string]*line{}, opening: true},
	}
	e.life = *newLifetime(e.values)
	e.over = newLifetime(e.values)
	e.over.cancel()
	e.workers = newDispatcher(config)
	e.close = sync.OnceValue(e.shutDown)
	if !store.Instant() {
		e.writer = newWriter(store)
	}
	e.spawn(e.deliverMessages)
	return e
}

func now() core.Time { return core.Time(time.Now().UnixNano()) }

// spawn runs f on a goroutine that Close waits for, unless the engine is closing.
func (e *engine) spawn(f func()) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closing.Load() {
		return false
	}
	e.helpers.Go(f)
	return true
}

// usable reports why a call should not go to the store, if there is a reason.
func (e *engine) usable(ctx context.Context) error {
	if e.closing.Load() {
		return backend.ErrClosed
	}
	return ctx.Err()
}

func (e *engine) lookup(id string) *run {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.runs[id]
}

// pause waits for a change, or without a channel until it is time to poll.
func (e *engine) pause(ctx context.Context, change <-chan struct{}) error {
	var poll <-chan time.Time
	var closed <-chan struct{}
	if change == nil { // Close closes the others
		poll = time.After(pollEvery)
		closed = e.life.Done()
	} else if ctx.Done() == nil {
		<-change
		return nil
	}
	select {
	case <-change:
	case <-poll:
	case <-closed:
		return backend.ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

// open resumes the runs that have begun, and only then lets waiting ones have the slots that are left.
func (e *engine) open(ctx context.Context) error {
	heir, usher := newHeir(e), newUsher(e)
	if err := heir.resumeRegistered(ctx); err != nil {
		return err
	}
	usher.admit()
	e.lines.mu.Lock()
	e.lines.opening = false
	e.lines.mu.Unlock()
	e.spawn(usher.serve)
	if e.config.Share {
		e.spawn(func() { heir.serve(&e.life) })
	}
	return nil
}

// deliverMessages hands the messages from other engines to this one's runs.
func (e *engine) deliverMessages() {
	after := int64(0)
	for {
		messages, err := e.store.Receive(&e.life, after)
		if err != nil && e.pause(&e.life, nil) != nil {
			return
		}
		for _, m := range messages {
			after = m.ID
			if r := e.lookup(m.Run); r != nil {
				r.mu.Lock()
				r.deliver(m)
				r.flush()
				r.mu.Unlock()
			}
		}
	}
}

func (e *engine) Run(id string) backend.Handle { return &handle{engine: e, id: id} }

func (e *engine) List(ctx context.Context, q journal.Query) ([]journal.Record, error) {
	if err := e.usable(ctx); err != nil {
		return nil, err
	}
	return e.store.List(ctx, q)
}

func (e *engine) Prune(ctx context.Context, before core.Time) ([]string, error) {
	if err := e.usable(ctx); err != nil {
		return nil, err
	}
	pruned, err := e.store.Prune(ctx, before)
	e.sweepState(ctx)
	e.sweepLogs(ctx)
	return pruned, err
}

func (e *engine) Close() error { return e.close() }

// shutDown lets the steps return, records those that succeed, and starts nothing more.
func (e *engine) shutDown() error {
	e.mu.Lock()
	e.closing.Store(true)
	runs := slices.Collect(maps.Values(e.runs))
	e.mu.Unlock()
	e.life.cancel()
	for _, r := range runs {
		r.mu.Lock()
		r.halt()
		suspect := r.suspect
		r.mu.Unlock()
		if suspect != nil { // whoever asked for the shutdown may lose patience and kill the process
			suspect.setExcused(true)
		}
	}
	e.workers.close()
	e.helpers.Wait()
	if e.writer != nil {
		e.writer.close()
	}
	for _, r := range runs {
		r.mu.Lock()
		r.abandon(backend.ErrClosed)
		r.mu.Unlock()
	}
	return e.store.Close()
}
