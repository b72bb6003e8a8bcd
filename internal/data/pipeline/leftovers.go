package pipeline

import (
	"context"
	"errors"

	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/policy"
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
	if err := j.clearAway(past, func(c Cleaner) error { return c.Abandon(ctx, j, past) }); err != nil {
		return err
	}
	// Credentials that may write but not abort must not bar the way for good. A prune tries again, and warns.
	if err := j.abortUploads(ctx, past); !policy.IsPermanent(err) {
		return err
	}
	return nil
}

// Release removes what a step that will never run again has left outside the
// journal: checkpoints and staging tables in its database, hidden files and unfinished uploads.
func Release(ctx context.Context, plan *Plan, env Env, past Past) error {
	j := newJob(plan, env)
	err := j.clearAway(past, func(c Cleaner) error { return c.Release(ctx, j, past) })
	return errors.Join(err, j.abortUploads(ctx, past))
}

func (j *Job) abortUploads(ctx context.Context, past Past) error {
	if j.checkOutputs() != nil {
		return nil //nolint:nilerr // the step was not let near them either
	}
	var errs []error
	for _, target := range j.FileTargets() {
		if storage.IsS3(target.Path) && target.Access.S3 != nil {
			errs = append(errs, target.Access.S3.Abort(ctx, target, past.Jobs))
		}
	}
	return errors.Join(errs...)
}

func (j *Job) clearAway(past Past, clean func(Cleaner) error) error {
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
	}
	return errors.Join(errs...)
}
