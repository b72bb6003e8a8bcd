package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// plainError drops the names of the stream's stages, which mean nothing to a user.
func plainError(err error) error {
	if failed, ok := errors.AsType[*stream.StageError](err); ok {
		return failed.Err
	}
	return err
}

// WouldInsertAgain is in the error of a step that has left half a load in a table.
const WouldInsertAgain = "a new run would insert them again"

// explain adds what a failure leaves behind, and how to go on.
func (j *Job) explain(ctx context.Context, err error) error {
	if j.round != nil {
		return j.round.explain(err)
	}
	table := j.insertedInto()
	if stale := fault.Find(err, fault.Stale); stale != nil {
		advised := *stale
		advised.Otherwise = "start the step afresh with retry --fresh"
		if table != "" { // that would be refused
			advised.Otherwise = fmt.Sprintf(
				"delete the rows that this run has inserted into the table %q and start the step over with retry --from STEP", table)
		}
		return policy.Permanent(&advised)
	}
	if ctx.Err() != nil || table == "" {
		return err
	}
	return fmt.Errorf("%w. Earlier rows are in the table %q already: "+
		"retry goes on after them, and "+WouldInsertAgain+". "+
		"After an edit of the workflow file, retry --update goes on after them too, or says why not", err, table)
}

// insertedInto returns a table that has rows of this step, which starting afresh would insert again, or "".
func (j *Job) insertedInto() string {
	if j.HasInserted() || !j.published {
		return j.insertedBefore
	}
	for _, sink := range j.Sinks() {
		if table := sink.Traits().InsertsInto; table != "" {
			return table
		}
	}
	return ""
}

// warnOfFloats is for a step that goes on from a checkpoint of the first release.
func (j *Job) warnOfFloats() {
	if slices.ContainsFunc(j.AllSteps(), func(s Step) bool { return op.Calculates(s.Stage) }) {
		j.Say("the first release began this step, and its arithmetic on fractions was not exact, so results for the rows "+
			"before the checkpoint may differ in their last digit from those after it; a new run is exact throughout", true)
	}
}
