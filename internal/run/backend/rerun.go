package backend

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// A Rerun is a retry that changes more than where a run stands.
type Rerun struct {
	// Update, if set, is the workflow with which the run goes on.
	Update *Definition
	// From has the full ids of the steps that run again, with all that depend on them.
	From  []string
	Fresh bool
}

// Rerun retries a run that has finished. It logs and returns warnings of what is done twice or left as it was.
// A refusal that more steps in From would lift is an [*EditError].
func (e *Engine) Rerun(ctx context.Context, id string, how Rerun) ([]Repeat, error) {
	r, err := e.planRerun(ctx, id, how)
	if err != nil {
		return nil, err
	}
	for _, s := range r.from {
		r.warnOfRepeats(s)
	}
	if !how.Fresh {
		r.warnOfVars(r.endedRun)
	}
	if err := r.discard(); err != nil {
		return nil, err
	}
	if err := e.driver.Run(id).Retry(ctx, Retry{Fresh: how.Fresh, Revision: r.revision}); err != nil {
		return nil, err
	}
	for _, warning := range r.warnings {
		e.config.Logger.WarnContext(ctx, warning.Warning, "run", warning.Run, "step", warning.Step)
	}
	r.release()
	return r.warnings, nil
}

// CheckRerun says why Rerun would be refused, as far as the journal tells. It changes nothing.
func (e *Engine) CheckRerun(ctx context.Context, id string, how Rerun) error {
	_, err := e.planRerun(ctx, id, how)
	return err
}

func (e *Engine) planRerun(ctx context.Context, id string, how Rerun) (*reviser, error) {
	if top, _, isChild := strings.Cut(id, core.ChildMark); isChild {
		return nil, fault.Invalid.Errorf("it is a child run; retry run %s, which takes it along", top)
	}
	run, err := e.readEnded(ctx, id)
	if err != nil {
		return nil, err
	}
	if state := run.Run.State(); !state.Finished() {
		return nil, fault.Conflict.Errorf("it is %s; wait for its end or cancel it, and then retry", state)
	}
	if err := run.Run.CheckRetry(""); err != nil {
		return nil, fault.Conflict.Mark(err)
	}
	r := newReviser(run, how.Fresh, new(findings))
	r.asked = how.From
	for _, step := range how.From {
		s, err := run.Run.Repeatable(step)
		if outer, _, inChild := strings.Cut(step, core.ChildMark); err != nil && inChild {
			outer, _, _ = strings.Cut(outer, "@")
			err = fmt.Errorf("step %q is in a child run, which runs again as a whole; name %q", step, outer)
		}
		if err != nil {
			return nil, fault.Invalid.Mark(err)
		}
		r.from = append(r.from, r.beginAnew(s)...)
	}
	if how.Update != nil {
		if err := r.update(how.Update); err != nil {
			return nil, err
		}
	}
	if run.State == core.Succeeded && len(how.From) == 0 && !r.addsSteps() {
		return nil, fault.Conflict.Errorf("it is completed, and no step is left to run; " +
			"name one to run again, as with retry --from STEP")
	}
	return r, nil
}

// An endedRun is a run that no engine has, with what it takes to ask its steps about it.
type endedRun struct {
	*Snapshot
	ctx     context.Context
	engine  *Engine
	def     *Definition                 // only an outline for Go code
	reports map[string][]journal.Report // by step
	top     string                      // for a descendant, the step of the top run that it is under
}

func (e *Engine) readEnded(ctx context.Context, id string) (*endedRun, error) {
	handle := e.driver.Run(id)
	snapshot, err := handle.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	plan := &journal.Plan{Workflow: snapshot.Workflow, Shape: snapshot.Run.Graph().Shape(), Source: snapshot.Source}
	run := &endedRun{Snapshot: snapshot, ctx: ctx, engine: e, def: Outline(plan, snapshot.Run.Graph())}
	if plan.Source != nil {
		if run.def, err = e.config.Rebuild(plan); err != nil {
			return nil, err
		}
	}
	reports, err := handle.Reports(ctx)
	run.reports = map[string][]journal.Report{}
	for _, report := range reports {
		run.reports[report.Step] = append(run.reports[report.Step], report)
	}
	return run, err
}

// An oldStep is a step of an endedRun, as it was before the retry.
type oldStep struct {
	*core.Step
	run *endedRun
}

func (s oldStep) code() *Code { return CodeOf(NodeIn(s.run.def, s.Step)) }

// env drops the step's warnings, which speak of pruning.
func (s oldStep) env() Env {
	run := s.run
	view := StepView[*RunView]{Run: NewRunView(run.def, &run.Header, run.Run), StepState: s.Step}
	return &endedStep{lifetime: run.ctx, StepView: view, logger: slog.New(slog.DiscardHandler), engine: run.engine}
}

// child returns the step's child run, or nil if it has none.
func (s oldStep) child() (*endedRun, error) {
	if s.Node.Kind != core.Child || s.Attempts() == 0 {
		return nil, nil
	}
	child, err := s.run.engine.readEnded(s.run.ctx, ChildID(s.run.ID, s.Step))
	if errors.Is(err, journal.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	child.top = s.topID()
	return child, nil
}

// topID names the step of the top run that must run again for this one to.
func (s oldStep) topID() string {
	if s.run.top != "" {
		return s.run.top
	}
	return s.Restart().ID()
}

// name is the step's id, after the path to its run.
func (s oldStep) name() string {
	if _, path, nested := strings.Cut(s.run.ID, core.ChildMark); nested {
		return path + core.ChildMark + s.ID()
	}
	return s.ID()
}

// begun returns the steps that have begun, from s down and in child runs too.
func (s oldStep) begun() (all []oldStep, _ error) {
	for inner := range s.Within {
		if inner.Attempts() == 0 {
			continue
		}
		step := oldStep{inner, s.run}
		all = append(all, step)
		child, err := step.child()
		if err != nil {
			return nil, err
		}
		if child != nil {
			more, err := oldStep{child.Run.Root(), child}.begun()
			if err != nil {
				return nil, err
			}
			all = append(all, more...)
		}
	}
	return all, nil
}

func (s oldStep) reports() []journal.Report { return s.run.reports[s.ID()] }

// rows returns what the step's streams last reported.
func (s oldStep) rows() (read, written int64) {
	for _, report := range s.reports() {
		news := ReadStreamReport(report)
		read, written = read+news.Read, written+news.Written
	}
	return read, written
}

// ReadStreamReport decodes the report of a stream. Any other gives the zero value.
func ReadStreamReport(report journal.Report) (news StreamReport) {
	_ = json.Unmarshal(report.Data, &news) // the others are not JSON
	return news
}

// untouched reports that every attempt has failed in the same way, before its first row.
func (s oldStep) untouched() bool {
	read, _ := s.rows()
	otherwise := func(e core.PastError) bool { return e.Message != s.Err() }
	return read == 0 && s.Phase() == core.Failed && !s.WasInterrupted() && !slices.ContainsFunc(s.EarlierErrors(), otherwise)
}

// hasInserted goes by the step's reports. Only its database knows for sure.
func (s oldStep) hasInserted() bool {
	_, written := s.rows()
	stream := s.code().Stream
	return written > 0 && stream != nil && len(stream.Inserts(s.env())) > 0
}

// warnOfRepeats tells what a step that the user has asked for, and those within it, will do a second time.
func (r *reviser) warnOfRepeats(from *core.Step) {
	steps, _ := oldStep{from, r.endedRun}.begun() // a child that cannot be read must not bar the way to a new one
	for _, s := range steps {
		r.spent = append(r.spent, s)
		for _, report := range s.reports() {
			if table, inserted := strings.CutPrefix(report.Name, insertReport); inserted {
				r.warnOfInserts(s, table)
			}
		}
		stream := s.code().Stream
		if stream == nil || s.untouched() {
			continue
		}
		for _, table := range stream.Inserts(s.env()) {
			r.warnOfInserts(s, table)
		}
		if stream.Sends(s.env()) {
			r.warn(s, "the step sends its rows a second time, and any idempotency keys are new, "+
				"so the receiver cannot tell the rows that it already has")
		}
	}
}

func (r *reviser) warnOfInserts(s oldStep, table string) {
	r.warn(s, fmt.Sprintf("the step inserts its rows into the table %q a second time; "+
		"any that it inserted before are there twice, unless you have deleted them", table))
}

// discard clears the way for the half-done steps that begin anew unasked. They may yet refuse.
func (r *reviser) discard() error {
	for _, s := range r.dropped {
		discard := s.code().Discard
		if discard == nil {
			continue
		}
		err := discard(s.env())
		if fault.KindOf(err) == fault.Stale {
			cause, _, _ := strings.Cut(err.Error(), "; ") // the advice is for a fresh retry, and only the whole text is masked
			return r.withAsked(s.halfDoneError(cause))
		}
		if err != nil && !s.untouched() { // the edit may mend the address of its database
			return r.withAsked(s.halfDoneError(fmt.Sprintf("there is no telling what it has written (%v)", err)))
		}
	}
	return nil
}

// release removes what the last round of each step has left. Any sooner, a crash
// would leave a run that goes on without its checkpoints, and inserts its rows again.
func (r *reviser) release() {
	for _, s := range r.spent {
		release := s.code().Release
		if release == nil || s.untouched() {
			continue
		}
		if err := release(s.env(), s.Phase() == core.Completed); err != nil {
			r.engine.config.Logger.WarnContext(r.ctx, "hidden files, millrace_new_ tables or rows of millrace_checkpoints "+
				"from the step's last time may still be there: "+err.Error(), "run", s.run.ID, "step", s.ID())
		}
	}
}

// Edited reports whether a failed run, or a child run that its retry would take along, has another text than
// latest and its children have now. Comments and layout do not count.
func (e *Engine) Edited(ctx context.Context, id string, latest *Definition) bool {
	run, err := e.readEnded(ctx, id)
	return err == nil && run.differs(latest)
}

func (run *endedRun) differs(latest *Definition) bool {
	if run.def.Content == nil || latest.Content == nil {
		return false
	}
	if run.def.Content() != latest.Content() {
		return true
	}
	for s := range run.Run.All() {
		if s.Node.Kind != core.Child || !unfinished(s) {
			continue
		}
		step := oldStep{s, run}
		if child, _ := step.child(); child != nil { // the retry says what is wrong with one
			if now, err := step.code().Child(step.env()); err == nil && child.differs(now.Definition) {
				return true
			}
		}
	}
	return false
}

// MayStartAfresh reports whether a run has checkpoints that a fresh retry would drop and, as far as its reports
// tell, no step would refuse that.
func (e *Engine) MayStartAfresh(ctx context.Context, id string) bool {
	run, err := e.readEnded(ctx, id)
	if err != nil {
		return false
	}
	steps, _ := oldStep{run.Run.Root(), run}.begun()
	steps = slices.DeleteFunc(steps, func(s oldStep) bool {
		return s.Done() || s.Node.Kind != core.Task || s.code().Stream == nil && len(s.reports()) == 0
	})
	return len(steps) > 0 && !slices.ContainsFunc(steps, oldStep.hasInserted)
}
