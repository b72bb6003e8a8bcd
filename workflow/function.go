package workflow

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
)

// A Flow lets the body of a [Func] make durable calls. It is for that body alone:
// not for the functions given to its calls, and not for other goroutines.
type Flow backend.Flow

func (f *Flow) inner() *backend.Flow { return (*backend.Flow)(f) }

// Func adds a step that is a durable function: plain Go that loops and branches, and
// does all its work through [Do], [Go], [Call], [Receive], [Ask] and the methods of [Flow].
// Each such call is a step of its own, as id.name, then id.name.iter_1 if the name repeats.
//
// After a restart or a long wait, body runs again from its top, and the calls on record return
// at once. It must therefore make the same calls when it gets the same results, so clocks, random
// numbers, I/O and the order of a map belong within a call. A call that differs from the record
// stops the run with [ErrMismatch], and it can be resumed with the right code; see [Flow.Patched].
//
// When its run stops, body is ended at the call that it waits for, and sees no error.
// To clean up, use [Flow.Undo]: deferred functions run whenever body is put aside.
func Func[I, O any](w *Workflow[I], id string, body func(*Flow, I) (O, error), opts ...StepOption) *Node[O] {
	def, input := w.definition(), inputReader[I]()
	code := &backend.Code{Function: func(f *backend.Flow) ([]byte, error) {
		in, err := input(f.Env())
		if err != nil {
			return nil, err
		}
		out, err := body((*Flow)(f), in)
		return encodeResult(f.Env(), out, err)
	}}
	n := add[O](def, core.MainList, &core.Node{ID: id, Kind: core.Func, Code: code}, opts).needs(body != nil)
	def.Root.Undoes = true
	others := def.AcceptSignal
	def.AcceptSignal = func(name string, payload []byte) error {
		if err := others(name, payload); !errors.Is(err, errNoSuchSignal) { // the function may receive any name
			return err
		}
		return nil
	}
	return n
}

// Context returns a context for [Node.Output], [Node.Lookup] and [Info]. It never ends.
func (f *Flow) Context() context.Context { return f.inner().Env() }

// Do calls task, records its result and returns it. It takes [Retry], [Timeout] and [Group].
// A task that has finished is not called again, but one that a crash cut off is. Its context
// is a step's, so [Info] gives the call's own idempotency key.
//
// The result has been through JSON, and the error keeps only its text, its [Coded] code and
// whether it is policy.Permanent. The body of the [Func] thus gets the same in a replay, in which
// task does not run. So return what task finds out, and do not assign it to the body's variables.
func Do[O any](f *Flow, name string, task func(context.Context) (O, error), opts ...StepOption) (O, error) {
	h := Handle[O]{pending: startTask(f, name, task, opts)}
	return h.Wait()
}

// Go is [Do] without the wait. A function that returns no error first waits for such calls,
// and fails if one does, unless it has read them, cancelled them or seen them lose in [First].
// All else that it leaves is cancelled.
func Go[O any](f *Flow, name string, task func(context.Context) (O, error), opts ...StepOption) *Handle[O] {
	pending := startTask(f, name, task, opts)
	pending.MustJoin()
	return &Handle[O]{pending: pending}
}

func startTask[O any](f *Flow, name string, task func(context.Context) (O, error), opts []StepOption) *backend.Pending {
	rules, mistake := callRules(core.Task, opts)
	if task == nil {
		mistake = errNoFunction
	}
	code := &backend.Code{Run: func(env backend.Env) ([]byte, error) {
		out, err := task(env)
		return encodeResult(env, out, err)
	}}
	return f.inner().Call(name, core.Task, rules, code, errors.Join(mistake, checkTypeOnce[O]()))
}

// Call runs another workflow as a child run, like a [Child] step, and returns the output
// of result, which is a step of that workflow. It takes [Retry] and [Timeout].
func Call[C, O any](f *Flow, name string, child *Workflow[C], result *Node[O], input C, opts ...StepOption) (O, error) {
	return GoCall(f, name, child, result, input, opts...).Wait()
}

// GoCall is [Call] without the wait, as [Go] is for Do.
func GoCall[C, O any](f *Flow, name string, child *Workflow[C], result *Node[O], input C, opts ...StepOption) *Handle[O] {
	rules, mistake := callRules(core.Child, opts)
	data, err := encode(input)
	code := new(backend.Code)
	if child == nil || result.at().workflow != child.definition() {
		mistake = errForeignResult
	} else {
		code.Workflow, code.Result = child.definition(), result.ID()
		code.Child = func(backend.Env) (backend.Child, error) {
			return backend.Child{Definition: code.Workflow, Input: data}, nil
		}
	}
	pending := f.inner().Call(name, core.Child, rules, code, errors.Join(mistake, err))
	pending.MustJoin()
	return &Handle[O]{pending: pending}
}

// Receive takes the next signal of a name, and waits if none has come. With a [Timeout] it
// gives up with [ErrTimeout]. A payload that is not a T, or has other fields in place of T's, is dropped
// with a [Warning], and the wait goes on.
func Receive[T any](f *Flow, name string, opts ...StepOption) (T, error) {
	return GoReceive[T](f, name, opts...).Wait()
}

// GoReceive is [Receive] without the wait. If it loses in [First] and is not read, the next receive
// of that name cancels it and gets any signal that it has taken, so a race in a loop drops none.
func GoReceive[T any](f *Flow, name string, opts ...StepOption) *Handle[T] {
	rules, mistake := callRules(core.Await, opts)
	rules.Signal = name
	signal := &backend.Signal{Rules: *rules, Check: checkPayload[T]}
	return &Handle[T]{pending: f.inner().Receive(name, signal, errors.Join(mistake, checkTypeOnce[T]())), isSignal: true}
}

// Ask puts a question, like a [Decision] step, and waits for [Run.Decide]. Its deadline is a [Timeout].
func Ask(f *Flow, name string, question Question, opts ...StepOption) (Answer, error) {
	rules, mistake := callRules(core.Decision, opts)
	var err error
	if rules.Question, err = encode(question); err == nil {
		err = errors.Join(backend.CheckSize("the question", rules.Question), core.CheckQuestion(rules.Question))
	}
	h := Handle[Answer]{pending: f.inner().Call(name, core.Decision, rules, nil, errors.Join(mistake, err)), isSignal: true}
	return h.Wait()
}

// Timer starts a durable wait of d, for [First].
func (f *Flow) Timer(d time.Duration) *Handle[struct{}] {
	return f.sleep(&core.CallRules{Duration: max(d, 0)})
}

// Sleep waits for d. After a restart it ends at the time first set.
func (f *Flow) Sleep(d time.Duration) {
	_, _ = f.Timer(d).Wait() // one that is skipped just ends early
}

// SleepUntil waits until t, which may have passed.
func (f *Flow) SleepUntil(t time.Time) {
	_, _ = f.sleep(&core.CallRules{Until: max(core.TimeOf(t), 1)}).Wait() // likewise
}

func (f *Flow) sleep(rules *core.CallRules) *Handle[struct{}] {
	return &Handle[struct{}]{pending: f.inner().Call("sleep", core.Sleep, rules, nil, nil)}
}

// Now returns the time, in UTC, at which the run first came here. It is a call named "now".
func (f *Flow) Now() time.Time {
	now, err := Do(f, "now", func(context.Context) (time.Time, error) { return time.Now().UTC(), nil })
	if err != nil {
		panic(fmt.Errorf("workflow: reading the time: %w", err))
	}
	return now
}

// Patched lets new code take a new path. It is false for a run that came past this point with
// the old code, and true for all others. A run gets the same answer each time that it asks for a name.
// Once no run takes the old path, delete that and the call of Patched.
func (f *Flow) Patched(name string) bool { return f.inner().Patched(name) }

// callRules applies the options of a call or an undo. For a task with none it returns nil.
func callRules(kind core.Kind, opts []StepOption) (*core.CallRules, error) {
	if len(opts) == 0 && kind == core.Task {
		return nil, nil
	}
	var err error
	node := &core.Node{Kind: kind, Code: new(backend.Code)}
	for _, opt := range opts {
		err = errors.Join(err, opt(place{node: node}))
	}
	if node.Optional || node.Guarded {
		err = errors.New("a call or an undo takes neither Optional nor If; write that in Go")
	}
	return &core.CallRules{Retry: node.Retry, Timeout: node.Timeout, Group: node.Group}, err
}

// A Handle is a call that a function has started. Like its [Flow], it is for the function's body alone.
type Handle[O any] struct {
	pending  *backend.Pending
	isSignal bool // its output comes from outside
}

// A Started is a [Handle] of any output type, so that [First] can race calls of different types.
type Started interface{ call() *backend.Pending }

func (h *Handle[O]) call() *backend.Pending {
	if h == nil {
		return nil
	}
	return h.pending
}

// Wait returns the call's result once it has ended. It may be called again.
// For a call that was cancelled or skipped it gives [ErrNoOutput].
func (h *Handle[O]) Wait() (output O, err error) {
	data, err := h.pending.Wait()
	if err != nil {
		return output, err
	}
	if h.isSignal {
		return decode[O](data)
	}
	flow := h.pending.Flow()
	if output, err = recall[O](flow.Env(), "the output of call", h.pending.Name(), data); err != nil {
		flow.Stall(stall(fmt.Sprintf("the output of call %q", h.pending.ID()), err))
	}
	return output, nil
}

// Cancel interrupts the call, unless it completes first. It does not wait.
func (h *Handle[O]) Cancel() { h.pending.Cancel() }

// First waits until one of the calls has ended, well or not, and returns the index
// of the one that did so first. The others go on, and can be waited for or raced again.
// It panics if it is given no call, a nil one, or one of another Flow.
func First(f *Flow, calls ...Started) int {
	pending := make([]*backend.Pending, len(calls))
	for i, started := range calls {
		if started != nil {
			pending[i] = started.call()
		}
	}
	return f.inner().First(pending)
}
