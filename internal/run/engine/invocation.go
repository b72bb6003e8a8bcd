package engine

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/policy"
)

// A job is one call of a step's code, or its tie to a child run. It is also the
// context and the [backend.Env] of that call.
type job struct {
	backend.StepView
	run   *run
	next  *job
	group *group
	life  atomic.Pointer[lifetime] // made when first needed, which for most steps is never
	more  *extras                  // under the run's lock
	taken atomic.Bool              // by a worker, or by whoever stopped it first

	attempt int32
	kind    core.CommandKind
	phase   core.Phase
	exited  bool // its code called runtime.Goexit
}

type extras struct {
	failure error // from Fail
	logs    map[string]bool
	child   *run
	stopped bool
}

func (j *job) extras() *extras {
	if j.more == nil {
		j.more = new(extras)
	}
	return j.more
}

type lifetime struct {
	context.Context
	cancel context.CancelFunc
}

func newLifetime(parent context.Context) *lifetime {
	ctx, cancel := context.WithCancel(parent)
	return &lifetime{ctx, cancel}
}

func (r *run) newJob(c core.Command) *job {
	const slab = 32
	if len(r.spare) == 0 {
		r.spare = make([]job, min(slab, max(len(r.def.Root.Lists[core.MainList].Nodes), int(r.done)/4, 1)))
	}
	j := &r.spare[0]
	r.spare = r.spare[1:]
	j.bind(r, c.Step)
	j.kind, j.phase = c.Kind, c.Phase
	c.Step.Work = j
	r.busy++
	return j
}

// bind makes the job one of a step's present attempt.
func (j *job) bind(r *run, s *core.Step) {
	j.StepView = backend.StepView{RunView: &r.view, StepState: s}
	j.run = r
	j.attempt = int32(s.Attempts())
}

// begin gives the job its context, unless it has one or has ended.
func (j *job) begin(life *lifetime) {
	if !j.life.CompareAndSwap(nil, life) {
		life.cancel()
	}
}

func (j *job) cancel() {
	if !j.life.CompareAndSwap(nil, j.run.engine.over) {
		j.life.Load().cancel()
	}
}

func (j *job) Done() <-chan struct{} {
	if j.life.Load() == nil {
		j.begin(newLifetime(j.run.engine.values))
	}
	return j.life.Load().Done()
}

func (j *job) context() context.Context {
	if life := j.life.Load(); life != nil {
		return life
	}
	return j.run.engine.values
}

func (j *job) Err() error                  { return j.context().Err() }
func (j *job) Deadline() (time.Time, bool) { return j.context().Deadline() }

func (j *job) Value(key any) any {
	if key == (backend.EnvKey{}) || key == (streamext.ProgressKey{}) {
		return j
	}
	return j.context().Value(key)
}

// stop interrupts the job for the core, which then gets its Return.
func (j *job) stop() {
	j.cancel()
	if j.kind == core.StartChild {
		j.extras().stopped = true
		j.cancelChild()
	} else if j.taken.CompareAndSwap(false, true) {
		j.run.busy--
		j.finish(nil, context.Canceled)
	}
}

// halt interrupts the job of a run that is being given up.
func (j *job) halt() {
	j.cancel()
	if j.kind == core.StartChild {
		j.abandonChild()
	} else if j.taken.CompareAndSwap(false, true) {
		j.run.busy--
	}
}

// execute runs the job on a worker, which is seeking again when it returns.
func (j *job) execute() {
	var data []byte
	var err error
	returned := false
	defer func() {
		if !returned {
			value := recover()
			err, j.exited = backend.Recovered(value), value == nil
		}
		j.cancel()
		r := j.run
		r.engine.workers.seeking.Add(1) // so that what follows this step needs no other worker
		at := now()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.idle()
		j.finishAt(at, data, err)
		r.flush()
	}()
	data, err = j.call()
	returned = true
}

func (j *job) call() ([]byte, error) {
	if s := j.run.suspect; s != nil && s.turnLength > 0 {
		if err := j.awaitTurn(s); err != nil {
			return nil, err
		}
		defer j.run.engine.probation.release(s)
	}
	node := j.StepState.Node
	if j.kind == core.Execute && node.Timeout > 0 {
		ctx, cancel := context.WithTimeout(j.run.engine.values, node.Timeout)
		j.begin(&lifetime{ctx, cancel})
	}
	return backend.Call(j, node, j.phase)
}

// idle notes that a job's code has returned.
func (r *run) idle() {
	if r.busy--; r.abandoned != nil {
		notify(&r.moved)
	}
}

func (j *job) finish(data []byte, err error) { j.finishAt(now(), data, err) }

// finishAt gives the core the job's outcome.
func (j *job) finishAt(at core.Time, data []byte, err error) {
	r := j.run
	j.StepState.Work = nil
	if j.more != nil && j.more.failure != nil {
		data, err = nil, policy.Permanent(j.more.failure)
	}
	if !r.active() || err != nil && r.engine.closing.Load() { // it was cut off, and will run again
		return
	}
	if err == nil && j.more != nil && j.more.logs != nil {
		w := &r.transition().write
		w.Settled = append(w.Settled, j.StepState.ID())
	}
	r.tell(core.Input{Kind: core.Return, At: at, Step: j.StepState.Ref(), Data: data, Err: err})
}
