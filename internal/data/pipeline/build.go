package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// A route is an output and the lane that leads to it.
type route struct {
	sink  Sink
	lane  int
	meter *meter
	// known has the columns if planning found them, and otherwise first finds them.
	known []string
	first *op.Header
}

func (r *route) columns() []string {
	if r.first != nil {
		return r.first.Names
	}
	return r.known
}

// build checks the stages against the columns, and makes the stream that leads to the sink set.
func (j *Job) build(ctx context.Context) (stream.Stream[*Batch], error) {
	batches := stream.From(newFlushSource(sealingSource{j.input, j}), stream.Name(sourceName))
	shared, err := j.plan(ctx, j.Stages, j.input.Sample())
	if err != nil {
		return batches, err
	}
	forks := len(j.Branches) > 1
	if forks {
		batches = j.chain(batches, j.Stages, trunk, nil)
	}
	for i, b := range j.Branches {
		shape, err := j.plan(ctx, b.Stages, shared)
		if err != nil {
			return batches, err
		}
		r, steps := &route{sink: b.To, meter: b.meter}, slices.Clip(b.Stages)
		if forks {
			r.lane = i + 1
		} else {
			steps = slices.Concat(j.Stages, steps)
		}
		if shape != nil {
			r.known = shape.Names
		} else if b.To.Traits().NeedsColumns {
			r.first = &op.Header{}
			steps = append(steps, Step{Stage: r.first, Name: "header", Place: "header"})
		}
		j.routes, batches = append(j.routes, r), j.chain(batches, steps, r.lane, r)
	}
	return batches, nil
}

// plan takes the columns through steps.
func (j *Job) plan(ctx context.Context, steps []Step, shape *batch.Shape) (_ *batch.Shape, err error) {
	for _, s := range steps {
		if _, sorts := s.Stage.(*op.Sort); sorts {
			j.workingNames[s.Stage] = j.nameFor("rows")
		}
		if s.Input == nil {
			shape, err = s.Stage.Plan(j.plannerFor(s), shape)
		} else {
			shape, err = j.planWithInput(ctx, s, j.plannerFor(s), shape)
		}
		if _, ok := errors.AsType[*batch.Mistake](err); ok {
			return nil, policy.Permanent(fmt.Errorf("%s: %w", s.Place, err))
		}
		if err != nil {
			return nil, err
		}
	}
	return shape, nil
}

func (j *Job) plannerFor(s Step) *op.Planner {
	planner := &op.Planner{Sample: j.input.Sample(), Warn: func(text string) { j.Say(s.Place+": "+text, true) }}
	planner.Hints, _ = j.input.(op.Hints)
	for _, other := range j.AllSteps() {
		if other.Place != s.Place {
			planner.Others = append(planner.Others, other.Stage)
		}
	}
	return planner
}

// chain adds the segments that lead from the trunk through steps to a lane, and
// there to an output or, if end is nil, to the branches.
func (j *Job) chain(batches stream.Stream[*Batch], steps []Step, lane int, end *route) stream.Stream[*Batch] {
	current := &segment{job: j, from: trunk, to: lane}
	for _, s := range steps {
		calls, isCall := s.Stage.(*op.Call)
		if isCall || keepsState(s.Stage) {
			if _, ok := s.Stage.(*op.Aggregate); ok {
				current.sums = &s
			}
			batches = j.attach(batches, current)
			// From here batches differ in cost, and workers would read far ahead after cheap ones.
			current, j.workers = &segment{job: j, from: lane, to: lane}, 1
		}
		if isCall {
			batches = j.split(batches, calls, lane)
		}
		current.steps = append(current.steps, s)
	}
	current.end, current.fork = end, end == nil
	return j.attach(batches, current)
}

func (j *Job) attach(batches stream.Stream[*Batch], s *segment) stream.Stream[*Batch] {
	if len(s.steps) > 0 {
		switch head := s.steps[0].Stage.(type) {
		case op.Stateful:
			return s.sequential(batches)
		case *op.Call:
			return s.parallel(batches, head.Workers)
		}
	}
	return s.parallel(batches, j.workers)
}

// nameFor returns a name for a stage of the stream that is the same after a resume.
func (j *Job) nameFor(kind string) string {
	j.names[kind]++
	return fmt.Sprintf("%s-%d", kind, j.names[kind])
}
