package pipeline

import (
	"context"
	"fmt"
	"hash/crc32"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/format"
)

// A lookupInput is what a lookup stage has read. Each attempt reads it anew,
// so a resume must make sure that the earlier rows saw the same.
type lookupInput struct {
	digest []byte
	// For files: where reading them ended, and whether more rows would have made no difference so far.
	files   *format.Input
	end     []byte
	mayGrow bool
}

// lookupDigest covers the lookups' inputs other than files.
func (j *job) lookupDigest() (sum uint32) {
	for _, in := range j.lookups {
		sum = crc32.Update(sum, crc32.IEEETable, in.digest)
	}
	return sum
}

const lookupsName = "the input of a lookup stage"

func (j *job) checkLookups(ctx context.Context, digest uint32, ends [][]byte) error {
	if digest != j.lookupDigest() || len(ends) != len(j.lookups) {
		return changed(lookupsName)
	}
	for i, in := range j.lookups {
		if in.files == nil {
			continue
		}
		if err := in.files.Unchanged(ctx, ends[i], in.mayGrow); err != nil {
			return err
		}
	}
	return nil
}

// checkLookupsV1 is for a checkpoint of format 1, which has one digest of files and all else.
func (j *job) checkLookupsV1(stored uint32) (err error) {
	var sum uint32
	for _, in := range j.lookups {
		if in.files != nil {
			if in.digest, err = in.files.DigestV1(); err != nil {
				return err
			}
		}
		sum = crc32.Update(sum, crc32.IEEETable, in.digest)
	}
	if sum != stored {
		return format.ChangedV1(lookupsName)
	}
	return nil
}

func changed(what string) error {
	return fault.Stalef("undo the change and retry", "%s has changed since the last checkpoint, so going on would mix old rows and new", what)
}

// lastResort is the advice for a step that cannot go on from its checkpoint.
func (j *job) lastResort() string {
	if table := j.insertedInto(); table != "" { // retry --fresh would refuse
		return fmt.Sprintf("delete the rows that this run has inserted into the table %q and start a new run", table)
	}
	return "start the step afresh with retry --fresh"
}
