package workflow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/millrace/millrace/internal/base/jsontype"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
)

var (
	errNoFunction    = errors.New("its function is nil")
	errForeignResult = errors.New("its result must be a step of the child workflow")
	errNoSuchSignal  = errors.New("has no Await step called")
)

// add puts a node into one of the workflow's lists.
func add[O any](def *backend.Definition, list int, node *core.Node, opts []StepOption) *Node[O] {
	mustBeOpen(def, node.ID)
	def.Root.Lists[list].Nodes = append(def.Root.Lists[list].Nodes, node)
	p := place{def, node}
	if err := checkType[O](); err != nil {
		p.mistake(fmt.Errorf("its output: %w", err))
	}
	for _, opt := range opts {
		p.mistake(opt(p))
	}
	return &Node[O]{p}
}

func (n *Node[O]) needs(function bool) *Node[O] {
	if !function {
		n.place.mistake(errNoFunction)
	}
	return n
}

// call adapts a function of the run's input.
func call[I, O any](f func(context.Context, I) (O, error)) backend.Func {
	input := inputReader[I]()
	return func(env backend.Env) ([]byte, error) {
		in, err := input(env)
		if err != nil {
			return nil, err
		}
		out, err := f(env, in)
		return encodeResult(env, out, err)
	}
}

const lostBytesWarning = "the result has a string that is not UTF-8, so some of its bytes have become U+FFFD; " +
	"keep such text in a []byte"

func encodeResult[O any](env backend.Env, out O, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	data, err := encode(out)
	if err == nil && jsontype.HasLostBytes(data, reflect.TypeFor[O]()) {
		_ = env.Warn(lostBytesWarning) // it is refused only once nobody listens
	}
	return data, err
}

// Step adds a step that calls f with the run's input. The id must be unique in
// the workflow, and hold neither "." nor "~".
func Step[I, O any](w *Workflow[I], id string, f func(context.Context, I) (O, error), opts ...StepOption) *Node[O] {
	node := &core.Node{ID: id, Code: &backend.Code{Run: call(f)}}
	return add[O](w.definition(), core.MainList, node, opts).needs(f != nil)
}

// Each adds a step for each element of another step's output, and gathers their
// outputs in order. They run one by one unless [Concurrency] is given, and each
// is recorded, retried and timed on its own, as id.iter_0, id.iter_1 and so on.
func Each[I, E, O any](
	w *Workflow[I], id string, over *Node[[]E], f func(context.Context, E) (O, error), opts ...StepOption,
) *Node[[]O] {
	readElement := func(env backend.Env, item []byte) (E, error) {
		if !over.isOwn() {
			return decode[E](item)
		}
		return recall[E](env, "an element of step", over.ID(), item)
	}
	body := &core.Node{Code: &backend.Code{Run: func(env backend.Env) ([]byte, error) {
		item, _, _ := env.Iteration()
		element, err := readElement(env, item)
		if err != nil {
			return nil, err
		}
		out, err := f(env, element)
		return encodeResult(env, out, err)
	}}}
	elements := func(env backend.Env) ([]byte, error) {
		switch peer, _ := env.Peek(over.ID()); {
		case peer.Phase != core.Completed || string(peer.Output) == "null": // skipped, or a nil slice
			return []byte("[]"), nil
		case peer.Output[0] != '[': // a []byte is a string in JSON
			return encode(pointersTo(over.Output(env)))
		default:
			return peer.Output, nil
		}
	}
	node := &core.Node{
		ID: id, Kind: core.ForEach, Bare: true, Lists: []*core.List{{Nodes: []*core.Node{body}}},
		Code: &backend.Code{Argument: elements},
	}
	return add[[]O](w.definition(), core.MainList, node, append([]StepOption{After(over)}, opts...)).needs(f != nil)
}

func pointersTo[E any](elements []E) []*E {
	pointers := make([]*E, len(elements))
	for i := range elements {
		pointers[i] = &elements[i]
	}
	return pointers
}

// Sleep adds a step that waits for d. After a restart it ends at the time first set.
func Sleep[I any](w *Workflow[I], id string, d time.Duration, opts ...StepOption) *Node[struct{}] {
	node := &core.Node{ID: id, Kind: core.Sleep, Duration: d, Code: &backend.Code{}}
	return add[struct{}](w.definition(), core.MainList, node, opts)
}

// Await adds a step that waits for the signal named id, and outputs its payload.
// A signal that comes early is kept. See [Run.Signal].
func Await[T, I any](w *Workflow[I], id string, opts ...StepOption) *Node[T] {
	def := w.definition()
	node := &core.Node{ID: id, Kind: core.Await, Signal: id, Bare: true, Code: &backend.Code{}}
	n := add[T](def, core.MainList, node, opts)
	others := def.AcceptSignal
	def.AcceptSignal = func(name string, payload []byte) error {
		if name != id {
			return others(name, payload)
		}
		if _, err := decode[T](payload); err != nil {
			return fmt.Errorf("the payload does not fit signal %q: %w", id, err)
		}
		return nil
	}
	return n
}

// A Question is put to a person or an agent by a [Decision].
type Question struct {
	Prompt string `json:"prompt"`
	// Options are the possible choices. With none, any text will do.
	Options []Choice `json:"options,omitempty"`
	// Data is shown with the question, as JSON.
	Data any `json:"data,omitempty"`
	// TargetAgent says who is meant to answer. It is not enforced.
	TargetAgent string `json:"target_agent,omitempty"`
	// Fallback is the choice made at the step's [Timeout]. Without one it fails then.
	Fallback string `json:"fallback,omitempty"`
}

// A Choice is one option of a [Question].
type Choice struct {
	ID          string `json:"id"`
	Description string `json:"description"`
}

// An Answer settles a [Decision].
type Answer struct {
	Choice    string          `json:"choice"`
	Reasoning string          `json:"reasoning"`
	Data      json.RawMessage `json:"data"`
	DecidedBy string          `json:"decided_by"`
	// TimedOut reports that nobody answered, and Choice is the fallback.
	TimedOut bool `json:"timed_out"`
}

// Decision adds a step that asks a question and waits for [Run.Decide].
func Decision[I any](
	w *Workflow[I], id string, ask func(context.Context, I) (Question, error), opts ...StepOption,
) *Node[Answer] {
	node := &core.Node{ID: id, Kind: core.Decision, Code: &backend.Code{Argument: call(ask)}}
	return add[Answer](w.definition(), core.MainList, node, opts).needs(ask != nil)
}

// Child adds a step that runs another workflow on what input returns, and
// outputs what result, a step of that workflow, does. The child is a run of its
// own, with the id "parent~step", that is resumed, retried and cancelled along
// with its parent.
func Child[I, C, O any](
	w *Workflow[I], id string, child *Workflow[C], result *Node[O],
	input func(context.Context, I) (C, error), opts ...StepOption,
) *Node[O] {
	code, makeInput := &backend.Code{}, call(input)
	code.Child = func(env backend.Env) (backend.Child, error) {
		data, err := makeInput(env)
		return backend.Child{Definition: code.Workflow, Input: data}, err
	}
	n := add[O](w.definition(), core.MainList, &core.Node{ID: id, Kind: core.Child, Code: code}, opts).needs(input != nil)
	if child == nil || result.at().workflow != child.definition() {
		n.place.mistake(errForeignResult)
		return n
	}
	code.Workflow = child.definition()
	code.Result = result.ID()
	return n
}

// OnComplete adds a hook that runs after all steps have succeeded. Hooks are
// durable steps and run in the order added. One that fails is reported as a
// warning, stops the hooks after it, and leaves the run's state alone.
func OnComplete[I any](w *Workflow[I], id string, f func(context.Context, I) error, opts ...StepOption) {
	hook := call(func(ctx context.Context, in I) (struct{}, error) { return struct{}{}, f(ctx, in) })
	node := &core.Node{ID: id, Code: &backend.Code{Run: hook}}
	add[struct{}](w.definition(), core.OnCompleteList, node, opts).needs(f != nil)
}

// OnError adds a hook that runs after the run has failed or timed out, but not
// after it was cancelled. It may [Node.Lookup] any step. See [OnComplete].
func OnError[I any](w *Workflow[I], id string, f func(context.Context, I, *RunError) error, opts ...StepOption) {
	hook := call(func(ctx context.Context, in I) (struct{}, error) {
		env := backend.EnvOf(ctx)
		step, message := env.Failure()
		return struct{}{}, f(ctx, in, &RunError{Run: env.Header().ID, State: Failed, Step: step, Message: message})
	})
	node := &core.Node{ID: id, Code: &backend.Code{Run: hook}}
	add[struct{}](w.definition(), core.OnErrorList, node, opts).needs(f != nil)
}
