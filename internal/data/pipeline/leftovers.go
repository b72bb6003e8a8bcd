package pipeline

import (
	"context"
	"errors"

	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/internal/data/storage"
)

// A Past names the jobs that a step has run, by which its leftovers are found.
type Past struct {
	Origin streamext.Origin
	// Jobs has the identity of the first job, and of one for each time that the step started afresh.
	Jobs []string
}

// Abandon clears the way for running a failed step without its checkpoint.
// It refuses if rows that the step has inserted into a table would be there twice.
func Abandon(ctx context.Context, plan *Plan, env Env, past Past) error {
	j := newJob(plan, env)
	return j.clearAway(ctx, past, func(c Cleaner) error { return c.Abandon(ctx, j, past) })
}

// Release removes what a step that will never run again has left outside the
// journal: checkpoints and staging tables in its database, hidden files and unfinished uploads.
func Release(ctx context.Context, plan *Plan, env Env, past Past) error {
	j := newJob(plan, env)
	return j.clearAway(ctx, past, func(c Cleaner) error { return c.Release(ctx, j, past) })
}

func (j *Job) clearAway(ctx context.Context, past Past, clean func(Cleaner) error) error {
	defer j.closeShared()
	for _, cleaner := range SinksOf[Cleaner](j.Plan) {
		if err := clean(cleaner); err != nil {
			return err
		}
	}
	j.discardState(past.Jobs)
	if j.checkOutputs() != nil {
		return nil //nolint:nilerr // the step was not let near them either
	}
	errs := []error{j.workplace().Discard(past.Jobs)}
	for _, target := range j.FileTargets() {
		errs = append(errs, target.Discard(past.Jobs))
		if storage.IsS3(target.Path) && target.Access.S3 != nil {
			errs = append(errs, target.Access.S3.Abort(ctx, target, past.Jobs))
		}
	}
	return errors.Join(errs...)
}
