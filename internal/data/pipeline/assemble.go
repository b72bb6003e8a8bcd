package pipeline

import (
	"slices"

	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/stream"
)

// An assembly cuts the steps of a job into segments, and adds those to its stream.
type assembly struct {
	job     *Job
	batches stream.Stream[*Batch]
	current *segment
}

func isCall(s Step) bool {
	_, is := s.Stage.(*op.Call)
	return is
}

func keepsState(s Step) bool {
	_, is := s.Stage.(op.Stateful)
	return is
}

// assemble takes the shared steps, and a chain for each output.
func (j *Job) assemble(source stream.Stream[*Batch], shared []Step, branches []chain) stream.Stream[*Batch] {
	someBranchHas := func(is func(Step) bool) bool {
		return slices.ContainsFunc(branches, func(c chain) bool { return slices.ContainsFunc(c.steps, is) })
	}
	a := &assembly{job: j, batches: source}
	a.begin(trunk)
	switch {
	case len(branches) == 1:
		a.addSteps(slices.Concat(shared, branches[0].steps), trunk)
		a.current.root.end = branches[0].end
	case someBranchHas(isCall):
		a.addSteps(shared, trunk)
		a.current.root.forks = true
		a.addInTurn(branches)
	default:
		a.addSteps(shared, trunk)
		if a.current.mustCutForState() && someBranchHas(keepsState) {
			a.cut(trunk)
		}
		a.addFork(branches)
	}
	return a.current.attach(a.batches)
}

// mustCutForState reports whether a further stage with state needs a segment of its own. After a limit it has
// to outlive the input. After a call, workers that waited for their turn at it could make no further calls.
func (s *segment) mustCutForState() bool { return s.stops || s.calls }

func (a *assembly) begin(from int) {
	a.current = &segment{job: a.job, from: from, workers: a.job.workers}
}

// cut ends the present segment in a lane, which the next one reads.
func (a *assembly) cut(lane int) {
	a.current.root.lane = lane
	a.batches = a.current.attach(a.batches)
	a.begin(lane)
}

func (a *assembly) addSteps(steps []Step, lane int) {
	tune(steps)
	for _, s := range steps {
		if isCall(s) || keepsState(s) && a.current.mustCutForState() {
			a.cut(lane)
		}
		if call, ok := s.Stage.(*op.Call); ok {
			call.Watcher = retryWatch{a.job, s.meter.name}
			a.batches = a.job.split(a.batches, call, lane)
			a.current.calls, a.current.workers = true, call.Workers
		}
		a.current.root.steps = append(a.current.root.steps, a.withKeeper(s))
		a.current.stops = a.current.stops || s.IsLimit() && lane == trunk
	}
}

// addFork has each worker take its tables through all branches.
func (a *assembly) addFork(branches []chain) {
	for _, c := range branches {
		tune(c.steps)
		for i, s := range c.steps {
			c.steps[i] = a.withKeeper(s)
		}
	}
	a.current.root.branches = branches
}

// addInTurn gives each branch segments of its own, the first of which reads the trunk.
func (a *assembly) addInTurn(branches []chain) {
	for _, c := range branches {
		a.cut(trunk)
		a.addSteps(c.steps, c.end.lane)
		a.current.root.end = c.end
	}
}

// withKeeper names keepers by their kinds and in the order of the steps, as every release has.
func (a *assembly) withKeeper(s Step) Step {
	stage, ok := s.Stage.(op.Stateful)
	if !ok {
		return s
	}
	s.keeper = &keeper{segment: a.current, step: s, stage: stage, name: a.job.nameFor(s.Name)}
	if _, sorts := stage.(*op.Sort); sorts {
		s.keeper.sortFile = a.job.nameFor("rows")
	}
	a.current.keepers = append(a.current.keepers, s.keeper)
	return s
}

func tune(steps []Step) { op.Tune(stagesOf(steps)) }
