package pipeline

import (
	"cmp"
	"context"
	"crypto/rand"
	"path/filepath"
	"slices"

	"github.com/millrace/millrace/internal/data/op"
)

// plannerWithFeed is for a stage whose second input is read by a job of its own, on all cores.
// That job takes no checkpoints, so the stage must see to it that each attempt gets the same rows.
func (j *Job) plannerWithFeed(ctx context.Context, s Step, earlier []Step) *op.Planner {
	planner := j.plannerFor(s)
	planner.IsEndless = j.hasNoEnd() && !slices.ContainsFunc(earlier, Step.IsLimit)
	planner.Store = j.newStore(s.Stage, rand.Text(), j.nameFor("second"))
	planner.Store.Sweep()
	env := Env{
		Dir: j.Env.Dir, Fence: j.Env.Fence, Stdin: j.Env.Stdin, Secrets: j.Env.Secrets, ChunkSize: j.Env.ChunkSize,
		StateDir: filepath.Join(planner.Store.Dir, "input"), Notify: func(n Notice) { j.Say(n.Text, n.Warning) },
	}
	planner.Feed = func(last op.Stage) error {
		stages := append(slices.Clip(s.InputStages), Step{Stage: last, Name: s.Name, Place: s.Place})
		inner := newJob(&Plan{
			From: secondSource{s.Input, j}, Stages: stages, Branches: []Branch{{To: nowhere{}}},
			BadRows: BadRowPolicy{Most: -1, Percent: -1, Cure: badSecondRow},
			Memory:  cmp.Or(j.Memory, defaultMemory()) / 2,
		}, env)
		defer inner.closeShared()
		err := inner.run(ctx)
		j.oneWay = j.oneWay || inner.oneWay
		return err
	}
	return planner
}

// A subscription is a source that knows whether it ends, where any other [OpenEnded] one only might not.
type subscription interface {
	OpenEnded
	Fit(*Job, Use) error
}

// hasNoEnd differs from [Plan.IsEndless] where every output lies behind a limit, which is no help to a stage before that.
func (j *Job) hasNoEnd() bool {
	source, ok := j.From.(subscription)
	return j.IsEndless || ok && source.MayNeverEnd()
}

// Each attempt would set such a row aside again, so on_bad_row cannot apply.
const badSecondRow = "the second input of a join may have no bad row, so mend it, or clean that input in an earlier step"

// A secondSource is read to its end, and never resumed.
type secondSource struct {
	Source
	// outer has the outputs that a glob must leave out, and the databases that are open.
	outer *Job
}

func (s secondSource) Open(ctx context.Context, _ *Job, use Use) (Input, error) {
	use.Main = false
	return s.Source.Open(ctx, s.outer, use)
}

// nowhere is the output of such a job, which no row reaches.
type nowhere struct{}

func (nowhere) Traits() Traits                                      { return Traits{} }
func (nowhere) Encoder(*Job, []string) Encoder                      { return nil }
func (nowhere) Open(context.Context, *Job, Opening) (Output, error) { return nowhere{}, nil }
func (nowhere) Write(context.Context, *Lane) error                  { return nil }
func (nowhere) Prepare(context.Context, bool) ([]byte, error)       { return nil, nil }
func (nowhere) Commit(context.Context) error                        { return nil }
func (nowhere) Close() error                                        { return nil }
