package pipeline

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"slices"

	"github.com/millrace/millrace/internal/base/streamext"
	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// A Past names the jobs that a step has run, by which its leftovers are found.
type Past struct {
	Origin streamext.Origin
	// Jobs has the identity of the first job, and of one for each time that the step started afresh.
	Jobs []string
}

// CheckFresh clears the way for running a failed step without its checkpoint.
// It refuses if rows that the step has inserted into a table would be there twice.
func CheckFresh(ctx context.Context, config *yamlnode.Node, env Env, past Past) error {
	return clearAway(ctx, config, env, past, sqlio.Leftovers.Abandon)
}

// Release removes what a step that will never run again has left outside the
// journal: checkpoints and staging tables in its database, and hidden files.
func Release(ctx context.Context, config *yamlnode.Node, env Env, past Past) error {
	return clearAway(ctx, config, env, past, sqlio.Leftovers.Remove)
}

func clearAway(ctx context.Context, config *yamlnode.Node, env Env, past Past, fromDatabase func(sqlio.Leftovers, context.Context, *sql.DB) error) error {
	j, err := newJob(config, env)
	if err != nil {
		return nil //nolint:nilerr // such a step never began
	}
	defer j.databases.close()
	db, targets, err := j.exactTables(false)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if db != nil {
		left := sqlio.Leftovers{Origin: past.Origin, Jobs: past.Jobs, Stage: ledgerName, Targets: targets}
		if err := fromDatabase(left, ctx, db); err != nil {
			return err
		}
	}
	return j.discardFiles(past.Jobs)
}

func (j *job) discardFiles(jobs []string) error {
	if j.checkOutputs() != nil {
		return nil //nolint:nilerr // the step was not let near them either
	}
	errs := []error{j.scratchTarget().Discard(jobs)}
	for _, target := range j.fileTargets() {
		errs = append(errs, target.Discard(jobs))
	}
	return errors.Join(errs...)
}

// scratchTarget is the output beside which working files lie: the first that is a file.
func (j *job) scratchTarget() storage.Target {
	if targets := j.fileTargets(); len(targets) > 0 {
		return targets[0]
	}
	return storage.Target{Path: "-"}
}

// MayLeaveRows reports whether a step, even one that completes, may leave checkpoints in a database.
func MayLeaveRows(config *yamlnode.Node) bool {
	outputs := slices.Concat(entries(config.Get("to")), entries(config.Get("on_bad_row").Get("to")))
	return config.Get("on_bad_row").IsTemplate() ||
		slices.ContainsFunc(outputs, func(to *yamlnode.Node) bool { return to.IsTemplate() || to.Get("sql") != nil })
}
