package pipeline

import (
	"slices"
	"time"

	"github.com/millrace/millrace/internal/data/op"
)

// A Plan says what a step does. It serves one run, as its stages keep what planning finds.
type Plan struct {
	From     Source
	FromKind string // the connector's name
	// Increment is set if the source gives only what is new.
	Increment *Increment
	// Stages are shared by all branches, of which there is at least one.
	Stages   []Step
	Branches []Branch
	BadRows  BadRowPolicy
	// CheckpointEvery is 0 for a second, or longer if checkpoints are costly.
	CheckpointEvery time.Duration
	// Memory is the bytes that all stages together may keep, or 0 for the default.
	Memory int
	// IsEndless is set by a source that opens, if rows would reach some output without end.
	IsEndless bool
}

// A Branch is an output and the stages that lead to it alone.
type Branch struct {
	Stages []Step
	To     Sink
	Kind   string // the connector's name

	meter *meter
}

// A Step is a stage and what its author knows it by.
type Step struct {
	Stage op.Stage
	// Input is the stage's second input, if it has one.
	Input Source
	// InputStages shape that input.
	InputStages []Step
	// IsPart says that the step does the first part of the next one's work. Only its bad rows are counted, as that one's.
	IsPart bool
	// Name is the kind of stage, and Place begins each message about it.
	Name, Place string
	// Checksum tells whether saved state was made by the same settings.
	Checksum uint32

	meter  *meter  // nil for a step that the user did not write
	keeper *keeper // nil for one without state
	// Planning sets these, and any may be nil.
	watch        *op.ColumnWatch
	keys         *op.KeyWatch
	nameAtSource func(string) string
}

// A BadRowPolicy says what becomes of bad rows.
type BadRowPolicy struct {
	// Tolerate lets the step go on. The rows are written to To, or skipped if that is nil.
	Tolerate bool
	To       Sink
	Kind     string // the name of To's connector
	// Most and Percent are limits, or -1.
	Most    int64
	Percent float64
	// Cure, if set, is the advice for a row that is not tolerated.
	Cure string
}

// AllSteps lists the shared stages and those of each branch.
func (p *Plan) AllSteps() []Step {
	steps := slices.Clone(p.Stages)
	for _, b := range p.Branches {
		steps = append(steps, b.Stages...)
	}
	return steps
}

// Sinks lists the outputs, and last the one for bad rows.
func (p *Plan) Sinks() []Sink {
	var all []Sink
	for _, b := range p.Branches {
		all = append(all, b.To)
	}
	if p.BadRows.To != nil {
		all = append(all, p.BadRows.To)
	}
	return all
}

// SinksOf lists the plan's sinks that are a T.
func SinksOf[T any](p *Plan) (found []T) {
	for _, sink := range p.Sinks() {
		if sink, ok := sink.(T); ok {
			found = append(found, sink)
		}
	}
	return found
}

// IsLimit reports whether the stage may stop the rows before their end.
func (s Step) IsLimit() bool {
	_, is := s.Stage.(*op.Limit)
	return is
}
