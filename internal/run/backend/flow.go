package backend

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/millrace/millrace/internal/run/core"
)

// A Flow is a durable function on a goroutine of its own, which runs only while a caller of advance waits for it.
//
// The function sees nothing but the ends of its calls, and those only once they are durable. So
// any number of flows of one attempt take the same course, and one may be dropped at any wait.
type Flow struct {
	next    func() (struct{}, bool)
	stop    func()
	yield   func(struct{}) bool
	running atomic.Bool
	ending  bool
	context *flowEnv

	sight // of the present advance

	made       int         // its calls so far
	unrecorded []core.Call // the last of them, until the run is seen to have them
	names      map[string]int
	codes      map[int]callCode // by place, until the call is seen to have ended
	handled    []int            // see [core.CallRules]
	cancels    []int
	again      bool
	lastSeen   int // the highest order among the ends that it has seen
	patches    map[string]bool
	unjoined   []*Pending
	outrun     map[string][]*Pending // by signal: the receives that have lost a race
	undos      []flowUndo
	undoNames  map[string]int
	onCall     func(place int, code *Code) // may be nil

	returned bool
	output   []byte
	err      error // a *core.Stall if the function no longer fits its record
}

// A sight is what a function can see of its run while it advances.
type sight struct {
	env     Env
	run     RunView
	step    *core.Step
	horizon int
	wanted  int // it stops at the first wait after the call at this place
}

const allCalls = math.MaxInt

type callCode struct {
	id   string
	code *Code
}

func newFlow(function func(*Flow) ([]byte, error)) *Flow {
	f := &Flow{names: map[string]int{}, codes: map[int]callCode{}}
	f.next, f.stop = iter.Pull(func(yield func(struct{}) bool) {
		f.yield = yield
		defer func() {
			value := recover()
			if f.ending || f.returned {
				return
			}
			f.returned, f.err = true, Recovered(value)
			if err, ok := value.(error); ok && isStall(err) {
				f.err = err
			}
		}()
		output, err := function(f)
		if err == nil {
			err = f.join()
		} else {
			_ = err.Error() // as in call
		}
		f.returned, f.output, f.err = true, output, err
	})
	return f
}

func isStall(err error) bool {
	_, ok := errors.AsType[*core.Stall](err)
	return ok
}

func (f *Flow) over() bool { return f.returned || f.err != nil }

// advance lets the function run until it waits or returns.
func (f *Flow) advance(s sight) {
	if f.over() {
		return
	}
	f.sight = s
	f.running.Store(true)
	defer func() {
		f.running.Store(false)
		f.sight = sight{} // a function that waits must not keep a worker's copy of the run
	}()
	f.next()
	if f.returned && !isStall(f.err) {
		f.checkEnd()
	}
}

// end unwinds a function that is waiting. f may be nil.
func (f *Flow) end() {
	if f == nil || f.returned {
		return
	}
	f.ending = true
	f.running.Store(true)
	var unwinding sync.WaitGroup
	unwinding.Go(f.stop) // the function's Goexit ends the goroutine that has stopped it
	unwinding.Wait()
	f.running.Store(false)
}

var errOutsideBody = errors.New("workflow: a Flow is for the body of its function alone, " +
	"and cannot be used within a call, within an undo or on another goroutine")

// enter is called by all that the function can do.
func (f *Flow) enter() {
	if !f.running.Load() {
		panic(errOutsideBody)
	}
	if f.ending { // a deferred call
		runtime.Goexit()
	}
}

// pause hands control back until the next advance. Unlike a panic, Goexit cannot be recovered from.
func (f *Flow) pause() {
	if !f.yield(struct{}{}) {
		runtime.Goexit()
	}
}

// Stall stops the function for good, and leaves its run for other code.
func (f *Flow) Stall(err error) {
	f.err = err
	for {
		f.pause()
	}
}

func differs(recorded *core.Step, now string) error {
	return &core.Stall{Reason: fmt.Sprintf("the function %q no longer fits this run: its call number %d was %s, and now %s; "+
		"go back to the code that the run began with or put the change under Patched, and resume the run",
		recorded.Parent().ID(), recorded.Place()+1, describeCall(recorded.Node.Kind, recorded.Node.ID), now)}
}

var callWords = map[core.Kind]string{
	core.Task: "Do", core.Sleep: "Sleep", core.Await: "Receive", core.Decision: "Ask", core.Child: "Call",
}

func describeCall(kind core.Kind, id string) string { return fmt.Sprintf("%s %q", callWords[kind], id) }

// recorded returns the call that the run has for the function's next one, or nil. It
// passes over the marks of Patched, which may be taken out of the code once no run lacks them.
func (f *Flow) recorded() *core.Step {
	f.run.Mu.Lock()
	defer f.run.Mu.Unlock()
	for ; f.made < f.step.Calls(); f.made++ {
		if call := f.step.CallAt(f.made); call.Node.Kind != core.Patch {
			return call
		}
	}
	return nil
}

// checkEnd stalls a function that has ended before its record has.
func (f *Flow) checkEnd() {
	call := f.recorded()
	switch {
	case call == nil:
	case f.err != nil:
		f.err = differs(call, fmt.Sprintf("it fails there (%.300s)", f.err.Error()))
	default:
		f.err = differs(call, "it returns there")
	}
}

// catchUp notes which of its calls a run has recorded, and reports false if the run has taken another course.
func (f *Flow) catchUp(run RunView, step *core.Step) bool {
	run.Mu.Lock()
	defer run.Mu.Unlock()
	place := f.made - len(f.unrecorded)
	if place > step.Calls() || f.over() {
		return false
	}
	count := min(len(f.unrecorded), step.Calls()-place)
	for i, call := range f.unrecorded[:count] {
		if node := step.CallAt(place + i).Node; node.ID != call.ID || node.Kind != call.Kind {
			return false
		}
	}
	f.unrecorded = f.unrecorded[count:]
	return true
}

// result tells what the function has done that its run does not have yet.
func (f *Flow) result(run RunView, step *core.Step) (Result, error) {
	result := Result{Turn: &core.Turn{Returned: f.returned}}
	if len(f.undos) > 0 {
		result.Undo = core.Undoable
	}
	if f.over() {
		if failure, ok := errors.AsType[*callError](f.err); ok && failure.flow == f {
			result.Turn.Culprit = failure.place + 1
		}
		result.Data = f.output
		return result, f.err
	}
	run.Mu.Lock()
	defer run.Mu.Unlock()
	f.cancels = slices.DeleteFunc(f.cancels, func(place int) bool { return endOf(step, place, step.Horizon()) != nil })
	result.Turn.Calls, result.Turn.Cancels, result.Turn.Again = f.unrecorded, slices.Clone(f.cancels), f.again
	return result, nil
}

// endOf returns the call at a place if the function may see its end. It needs the run's lock. It never
// sees a call that was cancelled along with it, so no error path runs that a retry would have to follow.
func endOf(step *core.Step, place, horizon int) *core.Step {
	if place >= step.Calls() {
		return nil
	}
	call := step.CallAt(place)
	if order := call.Order(); order == 0 || order > horizon || call.Phase() == core.Cancelled {
		return nil
	}
	return call
}
