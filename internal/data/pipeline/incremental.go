package pipeline

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/internal/data/incremental"
	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/policy"
)

// An Increment describes a source that gives only what is new.
type Increment struct {
	// Name is that which the user has given to the state, or "". Subject ends the name that it has otherwise.
	Name, Subject string
	// Settings has what else decides which rows are read, and Place where the source is. Only their digests are stored.
	Settings, Place string
	Traits          *jobstate.Traits
	// Cursor is nil for files, and Files lists those that a round has loaded.
	Cursor *incremental.Options
	Files  func(memory, position []byte) ([]string, error)
}

// Lasting is what an incremental step needs beyond its run.
type Lasting struct {
	// States is used unless an output keeps the state.
	States jobstate.Store
	// Dir, if set, is for the working files of rounds.
	Dir string
	// Prefix begins the name of a state by default. Holder is the same for all attempts of the step in one run.
	Prefix, Holder string
}

// A Replan returns a new plan of the step, for the cursor from which its source is to read.
type Replan func(cursor incremental.Value) (*Plan, error)

// An incrementalStep is one attempt at such a step.
type incrementalStep struct {
	// first has the plan as it is without a cursor. It is never run.
	first    *Job
	replan   Replan
	name     string
	traits   jobstate.Traits
	states   jobstate.Store
	isHosted bool // an output keeps the state
	// startsOver says that the round which was begun cannot go on.
	startsOver bool
}

// RunIncremental is [Run] for a plan that has an increment.
func RunIncremental(ctx context.Context, plan *Plan, env Env, replan Replan) (Result, error) {
	s := &incrementalStep{first: newJob(plan, env), replan: replan, states: env.Lasting.States}
	defer s.first.closeShared()
	s.identify()
	if err := s.findStates(ctx); err != nil {
		return Result{}, err
	}
	for {
		outcome, err := s.runRound(ctx)
		if err != nil {
			return Result{}, err
		}
		if outcome.HasMore {
			continue
		}
		if env.Succeeded != nil {
			env.Succeeded(outcome.Summary)
		}
		return outcome.Result, nil
	}
}

// The digest of an address stands for it, since it may be a secret.
const inDatabase = " in the database with the fingerprint "

func digestOf(text string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text))) }

func (s *incrementalStep) identify() {
	increment := s.first.Increment
	s.name, s.traits = cmp.Or(increment.Name, s.first.Env.Lasting.Prefix+increment.Subject), *increment.Traits
	if increment.Place != "" {
		s.traits.Source += inDatabase + digestOf(increment.Place)
	}
	if increment.Name != "" {
		return
	}
	settings := increment.Settings
	for _, b := range s.first.Branches {
		if table := b.To.Traits().Table; table != "" {
			settings += fmt.Sprintf(" %q", table)
		}
	}
	s.traits.Settings = digestOf(settings)
}

func (s *incrementalStep) findStates(ctx context.Context) error {
	for _, keeper := range SinksOf[LogKeeper](s.first.Plan) {
		states, err := keeper.States(ctx, s.first)
		if err != nil || states != nil {
			s.states, s.isHosted = states, true
			return err
		}
	}
	if s.states == nil {
		return policy.Permanent(errors.New("an incremental step needs a place for its state that outlasts the run; write to a SQL table"))
	}
	return nil
}

// runRound finishes the round that is begun, or else runs a new one.
func (s *incrementalStep) runRound(ctx context.Context) (outcome, error) {
	state, err := jobstate.Open(ctx, s.states, s.name, s.first.Env.Lasting.Holder, s.traits)
	if err != nil {
		return outcome{}, err
	}
	defer state.Close()
	r := &round{incrementalStep: s, state: state}
	if err := cmp.Or(r.checkSource(), r.recall()); err != nil || state.IsFinished() && !r.outcome.HasMore {
		return r.outcome, err
	}
	j, err := r.newJob(ctx)
	if err != nil {
		return outcome{}, err
	}
	wasBegun := state.IsBegun()
	err = j.run(ctx)
	if stale := fault.Find(err, fault.Stale); stale != nil && wasBegun && r.mayStartOver(j) {
		j.Say(stale.Cause+"; so the step reads again all that is new since its last complete run", r.notes.IsFinal)
		s.startsOver = true
		return outcome{HasMore: true}, nil
	}
	if err == nil && j.Env.Lasting.Dir != "" {
		os.RemoveAll(j.Env.StateDir)
	}
	return r.outcome, err
}

// resetAdvice returns the command that resets the state.
func (s *incrementalStep) resetAdvice() string {
	if s.isHosted {
		return "`" + jobstate.ResetCommand(s.name) + " --database URL`, with the URL of the output"
	}
	return "`" + jobstate.ResetCommand(s.name) + "`"
}

func (r *round) checkSource() error {
	cure := "undo the change, or load everything again after " + r.resetAdvice()
	if r.state.HasCursor && r.traits.HasCursor {
		cure += fmt.Sprintf(" (with --to it begins at a value; it has reached %q)", r.state.Shown)
	}
	switch {
	case r.state.HasOtherSource():
		was, now := r.state.Source, r.traits.Source
		if _, place, ok := strings.Cut(now, inDatabase); ok && strings.HasSuffix(was, place) {
			was, now = strings.TrimSuffix(was, inDatabase+place), strings.TrimSuffix(now, inDatabase+place)
		}
		return policy.Permanent(fmt.Errorf("the state %q is that of %s, and the step now reads %s; %s", r.name, was, now, cure))
	case r.state.HasOtherSettings():
		return policy.Permanent(fmt.Errorf("the state %q was made with other arguments of the source, or for another table; %s. "+
			"If the rows are the same, go on by setting name: %[1]q under incremental. In a loop, give each turn a name of its own",
			r.name, cure))
	}
	return nil
}

// State returns that of an incremental step, and the position of its source in the present round, or nil.
func (j *Job) State() (_ *jobstate.State, position []byte) { return j.round.state, j.round.position }

// AdviceIfLoaded returns how to reset the state, if the step is incremental and earlier runs have written rows.
func (j *Job) AdviceIfLoaded() string {
	if j.round == nil || !j.round.hasLoaded {
		return ""
	}
	return j.round.resetAdvice()
}

// NewState returns the name of the step's state, if it is incremental and is about to read its source from the start.
func (j *Job) NewState() string {
	if j.round == nil || j.round.state.Memory != nil || j.round.state.From != "" || j.round.position != nil {
		return ""
	}
	return j.round.name
}

// IsRepeatable reports whether a row that is read twice does no harm.
func (p *Plan) IsRepeatable() bool {
	return !slices.ContainsFunc(p.Branches, func(b Branch) bool { return b.To != nil && !b.To.Traits().Upserts })
}

// UpsertsUnsorted reports whether some output upserts rows that no stage has sorted by a cursor.
func (p *Plan) UpsertsUnsorted(cursor string) bool {
	return slices.ContainsFunc(p.Branches, func(b Branch) bool {
		return b.To != nil && b.To.Traits().Upserts && !op.SortsBy(stagesOf(slices.Concat(p.Stages, b.Stages)), cursor)
	})
}

// shareWith has two jobs use the same databases, and say nothing twice.
func (j *Job) shareWith(first *Job) { j.shared, j.said = first.shared, first.said }
