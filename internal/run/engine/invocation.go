package engine

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/steplog"
	"github.com/millrace/millrace/policy"
)

// An invocation is one call of a step's code, or the step's link to its child run.
// It is also the context and the [backend.Env] of that call.
//
// It is the step's current one while the step's Work points to it; after that, what
// it emits is refused. Whoever sets taken first, a worker or one who stops it,
// accounts for its end, so the core gets at most one Return for it.
type invocation struct {
	backend.StepView[*run]
	next  *invocation
	group *group
	life  atomic.Pointer[lifetime] // made when first needed, which for most steps is never
	more  *extras                  // under the run's lock
	taken atomic.Bool              // by a worker, or by whoever stopped it first

	attempt int32
	kind    core.CommandKind
	phase   core.Phase
	insists bool // see [core.Command]
	exited  bool // its code called runtime.Goexit

	onWorker bool // under the dispatcher's lock
}

// extras holds what most invocations have no need of, to keep them small.
type extras struct {
	failure error // from Fail
	logs    map[string]bool
	child   *run
	result  string // the step of the child whose output is the result
	stopped bool

	logWriter *steplog.Writer
}

func (inv *invocation) extras() *extras {
	if inv.more == nil {
		inv.more = new(extras)
	}
	return inv.more
}

// A lifetime is a context with the function that cancels it.
type lifetime struct {
	context.Context
	cancel context.CancelFunc
}

func newLifetime(parent context.Context) *lifetime {
	ctx, cancel := context.WithCancel(parent)
	return &lifetime{ctx, cancel}
}

func (r *run) newInvocation(c core.Command) *invocation {
	const slab = 32
	if len(r.spare) == 0 {
		r.spare = make([]invocation, min(slab, max(len(r.def.Root.Lists[core.MainList].Nodes), int(r.done)/4, 1)))
	}
	inv := &r.spare[0]
	r.spare = r.spare[1:]
	inv.Run, inv.StepState = r, c.Step
	inv.attempt = int32(c.Step.Attempts())
	inv.kind, inv.phase, inv.insists = c.Kind, c.Phase, c.Insist
	c.Step.Work = inv
	r.busy++
	return inv
}

// begin gives the invocation its context, unless it has one or has ended.
func (inv *invocation) begin(life *lifetime) {
	if !inv.life.CompareAndSwap(nil, life) {
		life.cancel()
	}
}

func (inv *invocation) cancel() {
	if !inv.life.CompareAndSwap(nil, inv.Run.engine.over) {
		inv.life.Load().cancel()
	}
}

func (inv *invocation) Done() <-chan struct{} {
	if inv.life.Load() == nil {
		inv.begin(newLifetime(inv.Run.engine.values))
	}
	return inv.life.Load().Done()
}

func (inv *invocation) context() context.Context {
	if life := inv.life.Load(); life != nil {
		return life
	}
	return inv.Run.engine.values
}

func (inv *invocation) Err() error                  { return inv.context().Err() }
func (inv *invocation) Deadline() (time.Time, bool) { return inv.context().Deadline() }

func (inv *invocation) Value(key any) any {
	if key == (backend.EnvKey{}) || key == (streamext.ProgressKey{}) {
		return inv
	}
	return inv.context().Value(key)
}

// stop interrupts the invocation for the core, which then gets its Return.
func (inv *invocation) stop() {
	inv.cancel()
	if inv.kind == core.StartChild {
		inv.extras().stopped = true
		inv.cancelChild()
	} else if !inv.insists && inv.taken.CompareAndSwap(false, true) {
		inv.Run.busy--
		inv.fail(context.Canceled)
	}
}

// halt interrupts the invocation of a run that is being given up.
func (inv *invocation) halt() {
	inv.cancel()
	if inv.kind == core.StartChild {
		inv.abandonChild()
	} else if inv.taken.CompareAndSwap(false, true) {
		inv.Run.busy--
	}
}

// execute runs the invocation on a worker, which is seeking again when it returns.
func (inv *invocation) execute() {
	var result backend.Result
	var err error
	returned := false
	defer func() {
		if !returned {
			value := recover()
			err = backend.Recovered(value)
			inv.exited = value == nil
		}
		inv.cancel()
		r := inv.Run
		r.engine.workers.seeking.Add(1) // so that what follows this step needs no other worker
		at := now()
		r.mu.Lock()
		defer r.mu.Unlock()
		inv.closeLogWriter()
		r.invocationReturned()
		inv.finishAt(at, result, err)
		r.flush()
	}()
	result, err = inv.call()
	returned = true
}

func (inv *invocation) call() (backend.Result, error) {
	if s := inv.Run.suspect; s != nil && s.turnLength > 0 {
		if err := inv.awaitTurn(s); err != nil {
			return backend.Result{}, err
		}
		defer inv.Run.engine.probation.release(s)
	}
	node := inv.StepState.Node
	if inv.kind == core.Execute && node.Timeout > 0 {
		ctx, cancel := context.WithTimeout(inv.Run.engine.values, node.Timeout)
		inv.begin(&lifetime{ctx, cancel})
	}
	return inv.Run.engine.config.Perform(inv, inv.Run.View(), inv.StepState, node, inv.phase)
}

// invocationReturned notes that an invocation's code has returned.
func (r *run) invocationReturned() {
	r.busy--
	if r.abandoned != nil {
		notify(&r.moved)
	}
}

func (inv *invocation) fail(err error) { inv.finishAt(now(), backend.Result{}, err) }

// finishAt gives the core the invocation's outcome.
func (inv *invocation) finishAt(at core.Time, result backend.Result, err error) {
	r := inv.Run
	inv.StepState.Work = nil
	if inv.more != nil && inv.more.failure != nil {
		result, err = backend.Result{}, policy.Permanent(inv.more.failure)
	}
	if !r.active() || err != nil && r.engine.closing.Load() { // it was cut off, and will run again
		return
	}
	if err == nil && inv.more != nil && inv.more.logs != nil {
		w := &r.transition().write
		w.Settled = append(w.Settled, inv.StepState.ID())
	}
	in := result.Return(inv.StepState, err)
	in.At = at
	earlier := len(r.transition().Commands)
	r.tryApply(in)
	if result.Turn != nil {
		r.startCallsEarly(earlier)
	}
}
