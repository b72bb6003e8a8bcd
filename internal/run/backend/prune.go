package backend

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

const notReleased = "the run is pruned, but hidden files, unfinished uploads to S3, millrace_new_ tables or rows of " +
	"millrace_checkpoints that its step left may still be there; no later prune will find them, so remove them by hand " +
	"(an upload with aws s3api list-multipart-uploads and abort-multipart-upload): "

// Prune removes the runs that finished before a time, and then what their steps
// left outside the journal. In the other order, a run that was retried meanwhile
// would find its checkpoints gone, and write its rows again.
func (e *Engine) Prune(ctx context.Context, before core.Time) (int, error) {
	found, err := e.findLeftovers(ctx, before)
	if err != nil {
		return 0, err
	}
	pruned, err := e.driver.Prune(ctx, before)
	// A database that does not answer would cost its whole timeout again for each run.
	unreachable := map[*core.Node]error{}
	for _, id := range pruned {
		for _, left := range found[id] {
			err := unreachable[left.node]
			if err == nil {
				err = left.release()
			}
			if errors.Is(err, context.DeadlineExceeded) {
				unreachable[left.node] = err
			}
			if err != nil {
				e.config.Logger.WarnContext(ctx, notReleased+err.Error(), "run", left.run, "step", left.step)
			}
		}
	}
	return len(pruned), err
}

// A leftover is what one step may have left.
type leftover struct {
	run, step string
	node      *core.Node
	release   func() error
}

// findLeftovers looks through the runs that are about to be pruned, and files what it finds under the top run's id.
func (e *Engine) findLeftovers(ctx context.Context, before core.Time) (map[string][]leftover, error) {
	query := journal.Query{Children: true}
	if e.config.Load == nil { // of Go steps, only those that did not finish leave anything within reach
		query.States = []core.State{core.Broken, core.Aborted}
	}
	records, err := e.driver.List(ctx, query)
	if err != nil {
		return nil, err
	}
	old := map[string]bool{}
	for _, r := range records {
		if r.Parent == "" && r.State.Finished() && r.Ended < before {
			old[r.ID] = true
		}
	}
	found := map[string][]leftover{}
	// A plan of Go code has nothing to release. That of a file tells nothing, as an update may have added steps to a run.
	tidy := map[journal.Hash]bool{}
	for _, r := range records {
		top, _, _ := strings.Cut(r.ID, core.ChildMark)
		if old[top] && r.State != core.Succeeded {
			files, _ := e.WorkingFiles(ctx, r.ID) // reading the run tells what is wrong with it
			found[top] = append(found[top], leftover{run: r.ID, release: files.Remove})
		}
		if !old[top] || tidy[r.Plan] || e.config.Load == nil {
			continue
		}
		snapshot, def, err := e.read(ctx, r.ID)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.Is(err, journal.ErrNotFound):
		case err != nil: // pruning is also how a damaged run is got rid of
			found[top] = append(found[top], leftover{run: r.ID, release: func() error { return err }})
		case def == nil:
			tidy[r.Plan] = r.Plan != journal.Hash{}
		case mayLeave(def.Root):
			found[top] = append(found[top], leftoversOf(ctx, snapshot, def, e.config.Logger)...)
		}
	}
	return found, nil
}

// read returns a run and, unless it is one of Go code, its definition.
func (e *Engine) read(ctx context.Context, id string) (*Snapshot, *Definition, error) {
	snapshot, err := e.driver.Run(id).Inspect(ctx)
	if err != nil || snapshot.Source == nil {
		return snapshot, nil, err
	}
	def, err := e.config.Load(snapshot.Source)
	return snapshot, def, err
}

func mayLeave(n *core.Node) bool {
	return CodeOf(n).Release != nil || slices.ContainsFunc(n.Lists, func(l *core.List) bool {
		return slices.ContainsFunc(l.Nodes, mayLeave)
	})
}

func leftoversOf(ctx context.Context, snapshot *Snapshot, def *Definition, logger *slog.Logger) (found []leftover) {
	run := NewRunView(def, &snapshot.Header, snapshot.Run)
	for s := range snapshot.Run.All() {
		node := NodeIn(def, s)
		release := CodeOf(node).Release
		if release == nil || s.Attempts() == 0 {
			continue
		}
		env := &endedStep{lifetime: ctx, StepView: StepView[*RunView]{Run: run, StepState: s}, logger: logger}
		found = append(found, leftover{
			run: snapshot.ID, step: s.ID(), node: node,
			release: func() error { return release(env, s.Phase() == core.Completed) },
		})
	}
	return found
}
