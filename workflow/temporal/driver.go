package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// A driver is an open engine: a client of the cluster, and perhaps a worker.
type driver struct {
	settings
	config   *backend.Config
	life     context.Context // ends when Close begins or the worker stops; steps see its values
	end      context.CancelCauseFunc
	groups   map[string]*group
	slots    *slots
	breakers backend.Breakers
	mirrors  mirrors

	mu     sync.Mutex
	worker worker.Worker
	code   map[journal.Hash]*backend.Definition // written in Go
	files  map[journal.Hash]*backend.Definition // these can be loaded again
}

func open(ctx context.Context, s settings, config *backend.Config) (backend.Driver, error) {
	d := &driver{
		settings: s, config: config, groups: newGroups(config), slots: newSlots(config.MaxSteps),
		code: map[journal.Hash]*backend.Definition{}, files: map[journal.Hash]*backend.Definition{},
	}
	d.life, d.end = context.WithCancelCause(context.WithoutCancel(ctx))
	for _, def := range config.Workflows {
		d.learn(def)
	}
	if len(config.Workflows) > 0 || config.Load != nil {
		if err := d.work(); err != nil {
			return nil, errors.Join(err, d.Close())
		}
	}
	return d, nil
}

// during runs f with a context that also ends when the engine closes.
func during[T any](ctx context.Context, d *driver, f func(context.Context) (T, error)) (value T, err error) {
	if d.life.Err() != nil {
		return value, context.Cause(d.life)
	}
	both, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(d.life, cancel)()
	value, err = f(both)
	switch {
	case err == nil:
	case d.life.Err() != nil:
		err = context.Cause(d.life)
	case ctx.Err() != nil:
		err = ctx.Err()
	}
	return value, err
}

func (d *driver) do(ctx context.Context, f func(context.Context) error) error {
	_, err := during(ctx, d, func(ctx context.Context) (struct{}, error) { return struct{}{}, f(ctx) })
	return err
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func (d *driver) Run(id string) backend.Handle { return &handle{d: d, id: id} }

func (d *driver) Start(ctx context.Context, start backend.Start) (backend.Handle, error) {
	if backend.IsUnbound(start.Definition.Plan()) {
		return nil, fault.Invalid.Errorf("a run cannot be enqueued by name on Temporal, whose history begins with the " +
			"workflow's steps; call Start on an engine that has the workflow, with temporal.ClientOnly if it is to run none")
	}
	return during(ctx, d, func(ctx context.Context) (backend.Handle, error) {
		start.ID = cmp.Or(start.ID, backend.NewID(now()))
		l, err := d.newLaunch(start, d.pace, 0)
		if err == nil {
			err = d.work()
		}
		if err != nil {
			return nil, err
		}
		err = d.execute(ctx, l, enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE)
		if !is[*serviceerror.WorkflowExecutionAlreadyStarted](err) {
			return &handle{d: d, id: start.ID, closesAtEnd: closesAtEnd(start.Definition)}, err
		}
		first, err := d.read(ctx, start.ID)
		if err != nil {
			return nil, err
		}
		return d.Run(start.ID), start.Conflict(first.snapshot())
	})
}

// newLaunch describes a run's first execution. For a child, try is the attempt of its parent's step.
func (d *driver) newLaunch(start backend.Start, p pace, try int) (*launch, error) {
	graph, err := start.Definition.Graph()
	err = cmp.Or(err, checkSize("the input", len(start.Input)),
		checkSize("the input with the results that a fork keeps", len(start.Input)+len(start.Inherited)))
	if err != nil {
		return nil, err
	}
	if len(workflowID(d.queue, start.ID)) > longestID || len(start.Definition.Name) > longestID {
		return nil, fault.Invalid.Errorf("the name or id of run %.60q is above Temporal's limit of %d bytes; "+
			"use shorter ones, or nest less deeply", start.ID, longestID)
	}
	d.learn(start.Definition)
	l := &launch{
		Version: plainVersion, Plan: planOf(start.Definition), Pace: p,
		Header: journal.Header{ID: start.ID, Key: start.Key, Labels: start.Labels, Created: now()},
	}
	l.setTurn(start)
	if size, most := sizeOf(pack(l)), maxPacked-maxValue*4/3-16<<10; size > most {
		return nil, fmt.Errorf("the workflow is %w: with its labels it takes %d bytes, "+
			"and the limit is %d on Temporal; move steps into child workflows",
			backend.ErrTooLarge, size, most)
	}
	var state core.Run
	state.Init(graph)
	return l, l.apply(&state, core.Input{
		Kind: core.Start, Data: start.Input, Nonce: rand.Uint64(), Try: try, Inherited: start.Inherited,
	})
}

func (d *driver) execute(ctx context.Context, l *launch, reuse enumspb.WorkflowIdReusePolicy) error {
	_, err := d.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: workflowID(d.queue, l.Header.ID), TaskQueue: d.queue, Memo: l.memo(core.Active),
		WorkflowIDReusePolicy: reuse, WorkflowExecutionErrorWhenAlreadyStarted: true,
	}, l.Plan.Workflow, pack(l))
	return err
}

// Close waits for the steps under way. Those that fail go to another worker.
func (d *driver) Close() error {
	d.mu.Lock()
	d.end(backend.ErrClosed)
	w := d.worker
	d.mu.Unlock()
	if w != nil {
		w.Stop()
	}
	return nil
}
