package temporal

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// Send checks an input against the history, and leaves it there as a signal.
func (h *handle) Send(ctx context.Context, kind core.InputKind, name string, data []byte) error {
	return h.d.do(ctx, func(ctx context.Context) error {
		if err := checkSize("the payload", len(data)); err != nil {
			return err
		}
		r, err := h.d.read(ctx, h.id)
		if err != nil {
			return err
		}
		m := message{Kind: kind, Name: name, Data: data, Sent: now()}
		if err := r.try(m); err != nil {
			return err
		}
		if err := h.signal(ctx, m); err != nil || kind != core.Decide {
			return err
		}
		return h.checkFirst(ctx, r, m)
	})
}

// try says whether the run will refuse m, after what is in its inbox. It spoils the reader's state.
func (r *reader) try(m message) error {
	if len(r.log) > maxJournal && m.Kind == core.Signal {
		return errFull
	}
	def := r.d.known(r.launch.Plan.stored().Hash)
	if err := backend.Accept(def, m.input()); err != nil {
		return err
	}
	apply := func(m message) error {
		in := m.input()
		in.At = now()
		return r.state.Apply(&in, new(core.Effects))
	}
	if r.state.Queued() && r.launch.Plan.MaxRuns == 0 { // no worker has seen it yet
		_ = apply(message{Kind: core.Admit}) // it is never refused
	}
	for _, earlier := range r.inbox() {
		if earlier.Kind == core.Signal && r.launch.Plan.Source == nil &&
			(def == nil || backend.Accept(def, earlier.input()) != nil) {
			continue // a worker may yet refuse it
		}
		_ = apply(earlier) // the workflow will warn of it
	}
	return apply(m)
}

func (h *handle) signal(ctx context.Context, m message) error {
	err := h.d.client.SignalWorkflow(ctx, workflowID(h.d.queue, h.id), "", steerSignal, pack(m))
	if is[*serviceerror.NotFound](err) {
		return core.ErrFinished
	}
	return err
}

// checkFirst tells the loser of two answers that were sent at the same moment.
func (h *handle) checkFirst(ctx context.Context, before *reader, m message) error {
	after := &reader{d: h.d, id: h.id}
	if after.readAll(ctx, before.execution) != nil {
		return nil //nolint:nilerr // the answer is recorded all the same
	}
	since := after.messages[min(len(before.messages), len(after.messages)):]
	first := slices.IndexFunc(since, func(other message) bool { return other.Kind == core.Decide && other.Name == m.Name })
	if first >= 0 && since[first].Sent != m.Sent {
		return journal.ErrAnswered
	}
	return nil
}

// Resume makes the engine a worker for the run, and takes on one that its timeout has suspended or that has stalled.
func (h *handle) Resume(ctx context.Context) error {
	if top, _, isChild := strings.Cut(h.id, core.ChildMark); isChild {
		return h.d.Run(top).Resume(ctx)
	}
	return h.d.do(ctx, func(ctx context.Context) error {
		r, err := h.d.read(ctx, h.id)
		if err != nil || r.state.State().Finished() {
			return err
		}
		if err := h.mayRun(r); err != nil || !r.over() && !r.stalled() {
			return err
		}
		return h.signalRetry(ctx, r, message{Kind: core.Retry})
	})
}

// signalRetry returns once the history shows the retry. Temporal holds a signal
// back during a workflow task, and until then a wait would take the run for over.
func (h *handle) signalRetry(ctx context.Context, before *reader, m message) error {
	if err := h.signal(ctx, m); err != nil {
		return err
	}
	for {
		r, err := h.d.read(ctx, h.id)
		if err != nil || r.closed || r.execution != before.execution {
			return err
		}
		since := r.messages[min(len(before.messages), len(r.messages)):]
		if slices.ContainsFunc(since, func(other message) bool { return other.Kind == core.Retry }) {
			return nil
		}
		select {
		case <-time.After(pollEvery):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// mayRun checks that a worker has the run's code. An engine that is none leaves that to others.
func (h *handle) mayRun(r *reader) error {
	if h.d.clientOnly {
		return nil
	}
	_, err := h.d.definition(&r.launch.Plan)
	return err
}

func (h *handle) Retry(ctx context.Context, how backend.Retry) error {
	return h.d.do(ctx, func(ctx context.Context) error {
		r, err := h.d.read(ctx, h.id)
		if err == nil {
			err = how.Check(r.snapshot())
		}
		if err == nil {
			err = backend.CheckNoHeir(ctx, h.d, r.snapshot(), "")
		}
		if err == nil {
			err = h.mayRun(r)
		}
		if err == nil && how.Fresh {
			err = h.d.discard(ctx, r)
		}
		if err != nil {
			return err
		}
		m := message{Kind: core.Retry, Name: how.Skip, Fresh: how.Fresh}
		if !r.state.State().Finished() {
			return h.signalRetry(ctx, r, m)
		}
		var overtaken error // what it means that another has retried it meanwhile
		in, reuse := m.input(), enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY
		if in.Revision = how.Revision; in.Revision != nil {
			overtaken = fault.Conflict.Mark(core.ErrMovedOn)
		}
		if r.state.State() == core.Succeeded {
			reuse = enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE
		}
		if err := r.awaitClose(ctx); err != nil || !r.state.Ended() {
			return cmp.Or(err, overtaken)
		}
		l, err := r.retry(in)
		if err == nil {
			err = h.d.execute(ctx, l, reuse)
		}
		if is[*serviceerror.WorkflowExecutionAlreadyStarted](err) {
			return overtaken
		}
		return err
	})
}

// awaitClose waits while the execution of a run that has ended tells others of that.
func (r *reader) awaitClose(ctx context.Context) error {
	if r.closed || !r.state.Ended() {
		return nil
	}
	return r.follow(ctx, func() bool { return !r.state.Ended() })
}

// discard asks the unfinished steps of a run and its descendants whether their checkpoints may go.
func (d *driver) discard(ctx context.Context, r *reader) error {
	var def *backend.Definition
	if r.launch.Plan.Source != nil { // steps written in Go have no say
		var err error
		def, err = d.definition(&r.launch.Plan)
		if err != nil {
			return err
		}
	}
	v := newView(def, &r.launch.Header, &r.state)
	inChild := func(id string, _ *core.Step) error {
		child, err := d.read(ctx, id)
		if errors.Is(err, journal.ErrNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		return d.discard(ctx, child)
	}
	return backend.Discard(v.View(), inChild, func(s *core.Step) backend.Env { return d.newEnv(ctx, v, s.Ref()) })
}
