package notify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/spec/settings"
	"github.com/millrace/millrace/workflow"
)

const (
	// sweepEvery is how often a process that stays looks for what a dead one has left.
	sweepEvery = 30 * time.Second
	// clusterLag is how long after an event Temporal may be expected to show it.
	clusterLag = 2 * time.Second
)

// collect writes letters until the shift closes.
func (s *shift) collect() {
	defer close(s.collected)
	ctx, cancel := s.withGrace(context.Background())
	defer cancel()
	var sweepAt time.Time
	var again []string // runs that need a second look
	for closing := false; !closing; {
		pause := sweepEvery
		if len(again) > 0 {
			pause = clusterLag
		}
		var due []string
		select {
		case <-s.toCollect:
		case <-time.After(pause):
			due, again = again, nil
		case <-s.closing.Done():
			due, closing = again, true
		}
		s.postEndings()
		stirred := s.takeStirred()
		for _, run := range slices.Concat(stirred, due) {
			s.postWaits(ctx, run)
		}
		if !s.embedded {
			again = append(again, stirred...)
		}
		if began := time.Now(); s.catchingUp.Load() && began.After(sweepAt) {
			s.sweep(ctx)
			sweepAt = began.Add(max(sweepEvery, 50*time.Since(began))) // many waiting runs must not keep a core busy
		}
	}
}

var errNoTime = errors.New("it did not answer in time")

// withGrace returns a context that ends a short time after the shift has begun to close, or from now if it has.
func (s *shift) withGrace(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	stop := context.AfterFunc(s.closing, func() { time.AfterFunc(s.grace, func() { cancel(errNoTime) }) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

func (s *shift) takeStirred() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	runs := slices.Collect(maps.Keys(s.stirred))
	clear(s.stirred)
	return runs
}

// post writes a letter if anyone wants it, and reports whether nothing would now be lost in a crash.
func (s *shift) post(news notice) (safe bool) {
	if !s.wants(news.Status, news.Workflow) {
		return true
	}
	defer wake(s.toSend)
	if s.box != "" {
		err := s.box.post(news)
		if err == nil {
			return true
		}
		s.warn("a notification cannot be stored, and is sent all the same", news.Run, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unstored = append(s.unstored, &letter{notice: news})
	return false
}

func (s *shift) postEndings() {
	s.mu.Lock()
	endings := s.endings
	s.endings = nil
	s.mu.Unlock()
	for _, news := range endings {
		safe := s.post(news)
		s.mu.Lock()
		mark := s.marks[news.ID]
		if safe {
			delete(s.marks, news.ID)
		}
		s.mu.Unlock()
		if safe && mark != nil {
			discard(mark)
		}
	}
}

// postWaits writes a letter for each decision and signal that a run has newly come to wait for.
func (s *shift) postWaits(ctx context.Context, run string) {
	waits, err := s.waitsOf(ctx, run)
	if err != nil && ctx.Err() == nil {
		s.warn(fmt.Sprintf("cannot tell whether run %s needs a notification", run), run, err)
	}
	for _, news := range waits {
		name := idOf(run) + "-" + news.ID + waitFile
		if s.waits[name] || s.box != "" && s.box.has(name) {
			continue
		}
		if !s.post(news) || s.box.put(name, nil) != nil {
			s.waits[name] = true
		}
	}
}

func (s *shift) watchesWaits() bool {
	return slices.ContainsFunc(s.settings.Notify, func(r settings.Rule) bool { return r.IsOn(string(workflow.Suspended)) })
}

func (s *shift) waitsOf(ctx context.Context, run string) (waits []notice, err error) {
	if !s.watchesWaits() {
		return nil, nil
	}
	status, err := s.engine.Run(run).Status(ctx)
	if err != nil || status.State.Finished() || !s.wants(workflow.Suspended, status.Workflow) {
		return nil, err
	}
	base := notice{Status: workflow.Suspended, Workflow: status.Workflow, Run: run, Time: time.Now().UTC()}
	if status.Error != nil { // by its timeout
		base.ID, base.Error = endingID(run, status.Ended), s.shown(status.Error.Message)
		return []notice{base}, nil
	}
	if len(status.Decisions)+len(status.Signals) == 0 {
		return nil, nil
	}
	// A step that asks again after a retry of its run is news again.
	retried, err := s.lastEvent(ctx, run, func(e backend.Event) bool { return e.Kind == core.RunRetried })
	if err != nil {
		return nil, err
	}
	waitAt := func(step string) notice {
		news := base
		news.ID, news.Step = idOf(run, stamp(status.Started), stamp(retried.At.Std()), step), step
		return news
	}
	for _, d := range status.Decisions {
		news := waitAt(d.Step)
		news.Prompt = s.shown(d.Prompt)
		for _, option := range d.Options {
			news.Options = append(news.Options, option.ID)
		}
		waits = append(waits, news)
	}
	for _, signal := range status.Signals {
		news := waitAt(strings.TrimPrefix(signal.Run+core.ChildMark+signal.Step, run+core.ChildMark))
		news.Signal = signal.Name
		waits = append(waits, news)
	}
	return waits, nil
}

// lastEvent returns the zero value if no event fits.
func (s *shift) lastEvent(ctx context.Context, run string, fits func(backend.Event) bool) (last backend.Event, err error) {
	err = (*backend.Engine)(s.engine).Driver().Run(run).Events(ctx, 0, false, func(e backend.Event) bool {
		if fits(e) {
			last = e
		}
		return true
	})
	return last, err
}

// sweep takes up what processes have left undone when they died.
func (s *shift) sweep(ctx context.Context) {
	if s.embedded {
		for _, name := range s.box.list(markFile) {
			s.followMark(ctx, name)
		}
	}
	wake(s.toSend)
	if s.watchesWaits() {
		s.sweepWaits(ctx)
	}
}

// followMark writes the letter about an ending, if that came to be stored. The run may have gone on since.
func (s *shift) followMark(ctx context.Context, name string) {
	mark, content, _ := s.box.take(name) // the next sweep tries again
	if mark == nil {
		return
	}
	run := string(content)
	ending, err := s.lastEvent(ctx, run, func(e backend.Event) bool {
		return e.Kind == core.RunEnded && endingID(run, e.At.Std())+markFile == name
	})
	switch {
	case err != nil && !errors.Is(err, workflow.ErrNotFound):
		s.warn(fmt.Sprintf("cannot tell whether run %s needs a notification", run), run, err)
		mark.Close()
	case ending.Run == "" || s.post(s.endingOf(ending)):
		discard(mark)
	default: // held, so that this process does not follow it twice
		s.mu.Lock()
		defer s.mu.Unlock()
		s.marks[name] = mark
	}
}

// sweepWaits looks at the unfinished runs, and forgets the waits of the others.
func (s *shift) sweepWaits(ctx context.Context) {
	known := slices.AppendSeq(s.box.list(waitFile), maps.Keys(s.waits)) // first, since a run may start meanwhile
	if len(known) == 0 && !s.embedded {
		return
	}
	runs, err := s.engine.Runs(ctx, workflow.Filter{States: []workflow.State{workflow.Running, workflow.Suspended}})
	if err != nil {
		return // the next sweep tries again
	}
	unfinished := map[string]bool{}
	for _, run := range runs {
		unfinished[idOf(run.ID)] = true
		if s.embedded && ctx.Err() == nil && s.wants(workflow.Suspended, run.Workflow) {
			s.postWaits(ctx, run.ID)
		}
	}
	for _, name := range known {
		switch run, _, _ := strings.Cut(name, "-"); {
		case unfinished[run]:
		case s.waits[name]:
			delete(s.waits, name)
		default:
			os.Remove(s.box.path(name))
		}
	}
}
