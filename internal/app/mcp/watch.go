package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/workflow"
)

// A journal that has nothing to follow yet, or cannot be read, is tried again after a pause that doubles.
const firstPause, longestPause = 10 * time.Millisecond, 5 * time.Second

// A watch turns what happens in one run and its descendants into notices.
type watch struct {
	*listener
	since time.Time
	root  *reader
	// asking has a token when a decision may have become pending. One look at the run serves any number of them.
	asking chan struct{}
}

func newWatch(l *listener, id string, since time.Time) *watch {
	w := &watch{listener: l, since: since, asking: make(chan struct{}, 1)}
	w.root = w.newReader(id)
	return w
}

// untilEnd goes on from the last event that it has seen.
func (w *watch) untilEnd() {
	ctx, cancel := context.WithCancel(w.ctx)
	var deciding sync.WaitGroup
	deciding.Go(func() { w.tellDecisions(ctx) })
	err := w.root.follow(ctx)
	cancel()
	w.root.stopChildren()
	deciding.Wait()
	switch {
	case w.ctx.Err() != nil, errors.Is(err, workflow.ErrClosed):
	case err != nil:
		w.tell(gapNotice(w.root.run.ID(), fmt.Sprintf("no more will be told of this run: %v", err)))
	case w.root.end != nil:
		w.tell(endNotice(*w.root.end))
		w.root.end = nil
	}
}

func (w *watch) lookForDecisions() {
	select {
	case w.asking <- struct{}{}:
	default:
	}
}

// tellDecisions goes by the run's status, so that no client is asked what has been answered.
func (w *watch) tellDecisions(ctx context.Context) {
	type question struct {
		step     string
		deadline int64 // a retry asks again, with a new one
	}
	var told map[question]bool
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.asking:
		}
		var status *workflow.Status
		err := persist(ctx, func() (err error) {
			status, err = w.root.run.Status(ctx)
			return err
		})
		if err != nil || !status.Ended.IsZero() {
			continue
		}
		pending := map[question]bool{}
		for _, d := range status.Decisions {
			asked := question{d.Step, d.Deadline.Unix()}
			pending[asked] = true
			if !told[asked] {
				w.tell(decisionNotice(status.ID, d))
			}
		}
		told = pending
	}
}

// A reader goes through the events of one run, and has a reader for each child that is under way.
type reader struct {
	*watch
	run  *workflow.Run
	seen int64
	end  *workflow.Event
	// children stops the reader of a step's child, and returns it.
	children map[string]func() *reader
	// After a retry, only a status that is newer than it tells the ids of children.
	wasRetried bool
	status     *workflow.Status
}

func (w *watch) newReader(id string) *reader {
	return &reader{watch: w, run: w.service.Engine.Run(id), children: map[string]func() *reader{}}
}

func (r *reader) follow(ctx context.Context) error {
	return persist(ctx, func() error { return r.read(ctx, workflow.Follow()) })
}

func (r *reader) read(ctx context.Context, opts ...workflow.EventsOption) error {
	for e, err := range r.run.Events(ctx, append(opts, workflow.Since(r.seen))...) {
		if err != nil {
			return err
		}
		r.seen = e.Seq
		r.take(ctx, e)
	}
	return nil
}

func (r *reader) take(ctx context.Context, e workflow.Event) {
	isNews := !e.Time.Before(r.since)
	begins := e.Kind == workflow.StepStarted || e.Kind == workflow.StepResumed
	switch {
	case e.Kind == workflow.RunEnded:
		r.end = &e
	case e.Kind == workflow.RunRetried:
		r.wasRetried, r.status = true, nil
		r.lookForDecisions()
	case begins && e.Type == "decision":
		r.lookForDecisions()
	case e.Kind == workflow.Emitted && e.Text == notifyEvent && isNews:
		r.tell(stepNotice(r.root.run.ID(), e))
	case begins && e.Type == "child" && r.children[e.Step] == nil:
		if id := r.childOf(ctx, e); id != "" {
			r.children[e.Step] = r.startChild(id)
		}
	case e.Kind == workflow.StepEnded && r.children[e.Step] != nil:
		child := r.children[e.Step]()
		delete(r.children, e.Step)
		if isNews {
			_ = child.read(r.ctx) // its last messages come before the parent's end; it may never have begun
		}
		child.stopChildren()
	}
}

// childOf returns the id of the run that a step starts at an event, or none if the step has begun anew since.
func (r *reader) childOf(ctx context.Context, e workflow.Event) string {
	if !r.wasRetried {
		return e.Run + service.ChildMark + e.Step
	}
	if r.status == nil || r.status.Step(e.Step).Child == "" {
		err := persist(ctx, func() (err error) {
			r.status, err = r.run.Status(ctx)
			return err
		})
		if err != nil { // the next read of the events meets it too
			return ""
		}
	}
	step := r.status.Step(e.Step)
	if step.Started.After(e.Time) {
		return ""
	}
	return step.Child
}

// startChild reads on until it is stopped, since a child begins after its step, and again with each attempt of that.
func (r *reader) startChild(id string) (stop func() *reader) {
	child := r.newReader(id)
	ctx, cancel := context.WithCancel(r.ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		for pause := firstPause; ctx.Err() == nil; pause = rest(ctx, pause) {
			_ = child.follow(ctx) // the parent's reader tells of a journal that is lost
		}
	})
	return func() *reader {
		cancel()
		reading.Wait()
		return child
	}
}

func (r *reader) stopChildren() {
	for _, stop := range r.children {
		stop().stopChildren()
	}
	clear(r.children)
}

var lastingErrors = []error{workflow.ErrNotFound, workflow.ErrClosed, workflow.ErrDamaged, workflow.ErrNewer}

// persist outlasts a back end that is out of reach for a while.
func persist(ctx context.Context, try func() error) error {
	for pause := firstPause; ; pause = rest(ctx, pause) {
		err := try()
		if err == nil || ctx.Err() != nil || slices.ContainsFunc(lastingErrors, func(e error) bool { return errors.Is(err, e) }) {
			return err
		}
	}
}

// rest returns the pause to take next.
func rest(ctx context.Context, pause time.Duration) time.Duration {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
	return min(2*pause, longestPause)
}
