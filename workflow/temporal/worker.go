package temporal

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/millrace/millrace/internal/base/fsx"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/policy"
)

// work makes the engine a worker, unless it is one or is not to be.
func (d *driver) work() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.worker != nil || d.clientOnly || d.life.Err() != nil {
		return nil
	}
	tuner, err := d.slots.tuner()
	if err != nil {
		return err
	}
	w := worker.New(d.client, d.queue, worker.Options{
		BackgroundActivityContext: context.WithoutCancel(d.life), Tuner: tuner,
		MaxHeartbeatThrottleInterval: time.Second, WorkerStopTimeout: forever, DeadlockDetectionTimeout: time.Minute,
		OnFatalError: d.giveUp,
	})
	registerWorkflows(w, d.config.Observers, d.known, d.removeSpentState)
	w.RegisterDynamicActivity(d.serve, activity.DynamicRegisterOptions{})
	w.RegisterActivityWithOptions(d.loadChunk, activity.RegisterOptions{Name: loadType})
	w.RegisterActivityWithOptions(d.passTicket, activity.RegisterOptions{Name: turnSignal})
	if err := w.Start(); err != nil {
		return fmt.Errorf("starting a worker on the task queue %q: %w", d.queue, err)
	}
	d.worker = w
	return nil
}

// giveUp ends an engine whose worker will take no more tasks. Otherwise it would
// look healthy while its runs wait, and the SDK would wait for an endless step.
func (d *driver) giveUp(cause error) {
	err := fmt.Errorf("the worker on the task queue %q has stopped for good, as Temporal keeps refusing it: %w",
		d.queue, cause)
	d.end(fmt.Errorf("%w: %w", backend.ErrClosed, err))
	if d.onStopped == nil {
		d.config.Logger.Error("the worker has stopped", "error", cause)
		return
	}
	d.onStopped(err)
}

func registerWorkflows(
	r worker.WorkflowRegistry, observers []func(backend.Event), known func(journal.Hash) *backend.Definition,
	removeSpentState func(*journal.Header, *core.Run),
) {
	r.RegisterWorkflowWithOptions(turnsWorkflow, workflow.RegisterOptions{Name: turnsType})
	r.RegisterDynamicWorkflow(func(ctx workflow.Context, args converter.EncodedValues) (converter.RawValue, error) {
		return runWorkflow(ctx, args, observers, known, removeSpentState)
	}, workflow.DynamicRegisterOptions{})
}

// serve is the activity of every step. Any error but a stepFailed has Temporal
// hand the same attempt to another worker.
func (d *driver) serve(ctx context.Context, args converter.EncodedValues) (none converter.RawValue, _ error) {
	var c call
	if err := args.Get(&c); err != nil {
		return none, err
	}
	heartbeat := d.startHeartbeats(ctx)
	defer heartbeat.stop()
	o, err := during(ctx, d, func(ctx context.Context) (*outcome, error) { return d.answer(ctx, &c, heartbeat) })
	if err != nil {
		return none, err
	}
	o.Reports = heartbeat.latest()
	packed := pack(o)
	if size := sizeOf(packed); size > maxPacked {
		err := fmt.Errorf("what the step returned, emitted or started is %w: %d bytes, which Temporal would refuse; make it less",
			backend.ErrTooLarge, size)
		o = failure(policy.Permanent(err))
		packed = pack(o)
	}
	if o.Error != nil {
		return none, sdk.NewNonRetryableApplicationError(fmt.Sprintf("%.500s", *o.Error), stepFailed, nil, packed)
	}
	return packed, nil
}

func (d *driver) answer(ctx context.Context, c *call, heartbeat *heartbeats) (*outcome, error) {
	ctx, leaveSlot, err := d.slots.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leaveSlot()
	v, err := d.viewFor(ctx, c)
	if err != nil {
		return nil, err
	}
	if c.Child {
		if o, err := d.rejoinChild(ctx, v, c.Step); o != nil || err != nil {
			return o, err
		}
	}
	switch {
	case v.Def != nil:
	case v.isFile && d.config.Load != nil: // no other worker would think better of it
		return failure(policy.Permanent(v.mismatch)), nil
	default:
		d.config.Logger.Warn("a step is left to other workers", "run", c.Run, "error", v.mismatch)
		return nil, v.mismatch
	}
	if v.Def.MaskSecrets != nil {
		v.Def.MaskSecrets()
	}
	e := d.newEnv(ctx, v, c.Step)
	e.heartbeat = heartbeat
	if !c.Child && c.Phase == core.Running {
		leave, err := d.groups[e.node.Group].enter(ctx)
		if err != nil {
			return nil, err
		}
		defer leave()
		if e.node.Timeout > 0 {
			var cancel context.CancelFunc
			e.lifetime, cancel = context.WithTimeout(ctx, e.node.Timeout)
			defer cancel()
		}
	}
	if c.Stopped {
		ended, cancel := context.WithCancel(e.lifetime)
		cancel()
		e.lifetime = ended
	}
	o, err := e.run(c)
	if err != nil && (ctx.Err() != nil && !is[*sdk.CanceledError](context.Cause(ctx)) || e.cutOff.Load() || metRival(ctx, err)) {
		return nil, fmt.Errorf("the attempt was cut off: %.500s", err.Error()) // not wrapped, since causes may hold secrets
	}
	return o, nil
}

// metRival reports an error that comes from another worker's copy of the same
// attempt. One that stands still keeps its lock on an output file, and one that
// wakes up may yet grab the log in a database.
func metRival(ctx context.Context, err error) bool {
	return errors.Is(err, fsx.ErrLocked) && activity.GetInfo(ctx).Attempt > 1 || is[takenOver](err)
}

// takenOver is the error of a SQL sink whose log has a new holder.
type takenOver interface {
	error
	TakenOver()
}

// run calls the step's code on a goroutine of its own, which it may end with runtime.Goexit.
func (e *env) run(c *call) (*outcome, error) {
	var result backend.Result
	var child *launch
	var err error
	var done sync.WaitGroup
	done.Go(func() {
		returned := false
		defer func() {
			if !returned {
				err = backend.Recovered(recover())
			}
		}()
		if c.Child {
			child, err = e.describeChild()
		} else {
			result, err = e.d.config.Perform(e, e.Run.View(), e.StepState, e.node, c.Phase)
		}
		returned = true
	})
	done.Wait()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.returned = true
	e.logWriter.Close()
	if e.failure != nil {
		result, child, err = backend.Result{}, nil, policy.Permanent(e.failure)
	}
	o := outcomeOf(result, err)
	o.Launch, o.Notes = child, e.notes
	return &o, err
}
