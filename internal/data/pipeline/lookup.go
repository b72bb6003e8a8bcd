package pipeline

import (
	"context"
	"crypto/rand"
	"hash/crc32"
	"io"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/stream"
)

// A lookupInput is what a stage has read of its second input. Each attempt reads
// it anew, so a resume must make sure that the earlier rows saw the same.
type lookupInput struct {
	digest []byte
	// For files: where reading them ended, and whether more rows would have made no difference so far.
	content ContentInput
	end     []byte
	mayGrow bool
}

// planWithInput plans a stage that reads a second input.
func (j *Job) planWithInput(ctx context.Context, s Step, planner *op.Planner, shape *batch.Shape) (*batch.Shape, error) {
	in, err := s.Input.Open(ctx, j, Use{})
	if err != nil {
		return nil, err
	}
	defer in.Close()
	planner.Table, planner.Store = table{ctx, in}, j.newStore(s.Stage, rand.Text(), j.nameFor(s.Name))
	planner.Store.Sweep()
	shape, err = s.Stage.Plan(planner, shape)
	if err != nil {
		return nil, err
	}
	read := lookupInput{digest: in.Digest()}
	if content, ok := in.(ContentInput); ok {
		read.content, read.end = content, content.End()
	}
	// While a missing key fails the step, no row so far can have missed one that is added.
	if lookup, ok := s.Stage.(*op.Lookup); ok {
		read.mayGrow = lookup.Missing == op.FailMissing && !j.BadRows.Tolerate
	}
	j.oneWay = j.oneWay || read.digest == nil
	j.lookups = append(j.lookups, read)
	return shape, nil
}

// A table is an input as an [op.Table].
type table struct {
	ctx context.Context
	Input
}

func (t table) Each(visit op.Emit) error {
	reader, err := t.Open(t.ctx, stream.Resume{RequestCheckpoint: func() {}})
	if err != nil {
		return err
	}
	defer reader.Close()
	var tables tableReader
	var buf [1]*Batch
	visitGood := func(t *batch.Table) error {
		if len(t.Bad) > 0 {
			return batch.Mistakef("%s", describe(t.Bad[0]))
		}
		return visit(t)
	}
	for {
		n, _, readErr := reader.Read(t.ctx, buf[:])
		for _, b := range buf[:n] {
			if err := tables.read(b, trunk, visitGood); err != nil {
				return err
			}
			b.release()
		}
		if readErr == io.EOF { //nolint:errorlint // a wrapped one is a failure
			return nil
		}
		if readErr != nil {
			return readErr
		}
	}
}

// lookupDigest covers the lookups' inputs other than files.
func (j *Job) lookupDigest() (sum uint32) {
	for _, in := range j.lookups {
		sum = crc32.Update(sum, crc32.IEEETable, in.digest)
	}
	return sum
}

const lookupsName = "the input of a lookup stage"

func (j *Job) checkLookups(ctx context.Context, digest uint32, ends [][]byte) error {
	if digest != j.lookupDigest() || len(ends) != len(j.lookups) {
		return changed(lookupsName)
	}
	for i, in := range j.lookups {
		if in.content == nil {
			continue
		}
		if err := in.content.Unchanged(ctx, ends[i], in.mayGrow); err != nil {
			return err
		}
	}
	return nil
}

// checkLookupsV1 is for a checkpoint of format 1, which has one digest of files and all else.
func (j *Job) checkLookupsV1(stored uint32) (err error) {
	var sum uint32
	for _, in := range j.lookups {
		if in.content != nil {
			in.digest, err = in.content.DigestV1()
			if err != nil {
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
