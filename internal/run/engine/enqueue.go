package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// A run that was enqueued by name has the plan of a [backend.Unbound] definition. Its events
// concern no step, so they fit the workflow whose plan it gets when an engine takes it.

// enqueued returns the handle of such a run. An engine that shares nothing takes the run
// at once if it can, since it will not come across it later.
func (e *engine) enqueued(ctx context.Context, id, workflow string) backend.Handle {
	if !e.config.Share && e.config.Registered(workflow) {
		if _, err := e.adopt(ctx, id, adoption{}); err != nil && !errors.Is(err, journal.ErrOwned) {
			e.config.Logger.Warn("a run is left to other engines", "run", id, "error", err)
		}
	}
	return e.Run(id)
}

// codeFor finds the code for a stored plan. If that is unbound, it also returns its outline as standIn.
func (e *engine) codeFor(
	ctx context.Context, hash journal.Hash, offer *backend.Definition,
) (def, standIn *backend.Definition, err error) {
	if def := e.config.Known(hash, offer); def != nil {
		return def, nil, nil
	}
	p, err := e.plan(ctx, hash)
	switch {
	case err != nil:
		return nil, nil, err
	case !backend.IsUnbound(p.Plan):
		def, err = e.definition(ctx, hash, offer, false)
		return def, nil, err
	case offer != nil:
		return offer, p.outline, nil
	}
	def, err = e.config.Find(ctx, e.store, p.Workflow)
	if err == nil {
		_, err = def.Graph()
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%w: it was enqueued by name, for an engine that registers %q or can load it (%s)",
			backend.ErrMismatch, p.Workflow, err.Error()) // not wrapped, or the run itself would seem to be missing
	}
	return def, p.outline, nil
}

// A binding is what a workflow makes of the input of an unbound run.
type binding struct {
	input   []byte
	refusal error
}

// restoreAs gives the run its stored state and def. If it is unbound, it returns what
// [run.bind] is to record. One whose input is refused keeps standIn, so that no hook gets that input.
func (r *run) restoreAs(def, standIn *backend.Definition, history *journal.History) (*binding, error) {
	r.def = def
	r.header = history.Header
	if err := restore(&r.state, def, history.Frames); err != nil || standIn == nil {
		return nil, err
	}
	b := &binding{input: r.state.Input()}
	if def.Accept != nil {
		b.input, b.refusal = def.Accept(b.input)
	}
	if b.refusal == nil {
		return b, nil
	}
	r.def = standIn
	return b, restore(&r.state, standIn, history.Frames)
}

// bind records b, which may be nil.
func (r *run) bind(b *binding) {
	switch {
	case b == nil:
	case b.refusal != nil:
		reason := fmt.Sprintf("the input of workflow %q: %.1000s; enqueue a new run with an input that fits",
			r.def.Name, b.refusal.Error())
		r.tryApply(core.Input{Kind: core.GiveUp, Name: reason})
	default:
		r.transition().write.Plan = r.def.Plan()
		if r.def.Source != nil && !sameJSON(b.input, r.state.Input()) { // a file has filled in defaults
			r.tryApply(core.Input{Kind: core.Start, Data: b.input, Nonce: r.state.Nonce()})
		}
	}
}

// conflict is [backend.Start.Conflict], allowing for inputs that no workflow has put into its own form.
func (e *engine) conflict(ctx context.Context, start backend.Start, first *backend.Snapshot) error {
	conflict := start.Conflict(first)
	def := start.Definition
	if conflict == nil || first.Workflow != def.Name {
		return conflict
	}
	if !backend.IsUnbound(def.Plan()) {
		if def.Accept != nil {
			if input, err := def.Accept(first.Run.Input()); err == nil && bytes.Equal(input, start.Input) {
				return nil
			}
		}
		return conflict
	}
	err := e.Run(start.ID).Events(ctx, 0, false, func(started backend.Event) bool {
		if sameJSON(started.Data, start.Input) {
			conflict = nil
		}
		return false
	})
	return errors.Join(err, conflict)
}

// sameJSON ignores the order of keys.
func sameJSON(a, b []byte) bool {
	decode := func(data []byte) (value any) {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		_ = decoder.Decode(&value) // inputs have been checked
		return value
	}
	return reflect.DeepEqual(decode(a), decode(b))
}
