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
	shape *batch.Shape
	first *op.Header
	// ofNoRows has those to write if first finds none.
	ofNoRows []string
	nesting  *op.Nesting // or nil
}

func (r *route) columns() []string {
	if r.first != nil {
		return r.first.Names()
	}
	return r.known
}

// build checks the stages against the columns, and makes the stream that leads to the sink set.
func (j *Job) build(ctx context.Context) (stream.Stream[*Batch], error) {
	var input stream.Source[*Batch] = j.input
	if j.round != nil {
		input = endingSource{input}
	}
	input = sealingSource{input, j}
	if j.sendsPartBatches() {
		input = tickingSource{input}
	}
	source := stream.From(newFlushSource(input, j.workers), stream.Name(sourceName))
	shared, err := j.plan(ctx, nil, j.Stages, j.sample)
	if err != nil {
		return source, err
	}
	var branches []chain
	for i, b := range j.Branches {
		shape, err := j.plan(ctx, j.Stages, b.Stages, shared)
		if err != nil {
			return source, err
		}
		r, steps := &route{sink: b.To, meter: b.meter}, slices.Clone(b.Stages)
		if len(j.Branches) > 1 {
			r.lane = i + 1
		}
		if shape != nil {
			r.known, r.shape = shape.Names, shape
		} else if traits := b.To.Traits(); traits.NeedsColumns || traits.HadColumns {
			r.first = &op.Header{}
			r.ofNoRows = op.ColumnsOfNoRows(stagesOf(slices.Concat(j.Stages, b.Stages)))
			r.nesting = op.NestingAfter(stagesOf(slices.Concat(j.Stages, b.Stages)))
			if r.nesting != nil && !j.IsEndless {
				r.nesting.All = &op.AllColumns{Flatten: r.nesting.Flatten, KeepsGaps: !traits.NeedsColumns}
				steps = append(steps, Step{Stage: r.nesting.All, Name: "columns", Place: "flatten"})
			}
			steps = append(steps, Step{Stage: r.first, Name: "header", Place: "header"})
		}
		j.routes, branches = append(j.routes, r), append(branches, chain{steps: steps, end: r})
	}
	return j.assemble(source, j.Stages, branches), nil
}

// plan takes the columns through steps, which come after some earlier ones.
func (j *Job) plan(ctx context.Context, earlier, steps []Step, shape *batch.Shape) (_ *batch.Shape, err error) {
	for i, s := range steps {
		planner, before := j.plannerFor(s), slices.Concat(earlier, steps[:i])
		steps[i].keys = planner.WatchKeys(s.Stage, shape, stagesOf(before))
		switch _, isJoin := s.Stage.(*op.Join); {
		case s.Input == nil:
			shape, err = s.Stage.Plan(planner, shape)
		case isJoin:
			planner = j.plannerWithFeed(ctx, s, before)
			shape, err = s.Stage.Plan(planner, shape)
		default:
			shape, err = j.planWithInput(ctx, s, planner, shape)
		}
		steps[i].watch = planner.Watch
		steps[i].nameAtSource = func(name string) string { return op.NameAtSource(stagesOf(before), name) }
		// That of a second input's own job has its place already.
		if _, ok := errors.AsType[*batch.Mistake](err); ok && !policy.IsPermanent(err) {
			return nil, policy.Permanent(fmt.Errorf("%s: %w", s.Place, err))
		}
		if err != nil {
			return nil, err
		}
	}
	return shape, nil
}

func (j *Job) plannerFor(s Step) *op.Planner {
	planner := &op.Planner{Sample: j.sample, Warn: func(text string) { j.Say(s.Place+": "+text, true) }}
	planner.Hints, _ = j.input.(op.Hints)
	for _, other := range j.AllSteps() {
		if other.Place != s.Place {
			planner.Others = append(planner.Others, other.Stage)
		}
	}
	return planner
}

// nameFor returns a name for a stage of the stream that is the same after a resume.
func (j *Job) nameFor(kind string) string {
	j.names[kind]++
	return fmt.Sprintf("%s-%d", kind, j.names[kind])
}
