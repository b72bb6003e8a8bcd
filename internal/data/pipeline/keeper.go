package pipeline

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/internal/data/spill"
	"github.com/millrace/millrace/stream"
)

// A keeper stands in the stream for a stage that has state, before the segment whose workers run that
// stage. At a checkpoint it waits until they are done with the batches that it has let in, and saves the state.
type keeper struct {
	segment *segment
	step    Step
	stage   op.Stateful
	name    string
	// sortFile is what the first release called the file of a sort.
	sortFile string

	ctx   context.Context
	store *spill.Store
	// The saved states, until the stage has been given them: the latest, or else all those of format 1.
	saved   *codec.Decoder
	savedV1 op.StateV1
	isReady bool
	last    []byte // what Save has last returned

	giving
}

func (k *keeper) start(ctx context.Context, resume stream.Resume) (stream.Operator[*Batch, *Batch], error) {
	j := k.segment.job
	k.ctx, k.store = ctx, j.newStore(k.stage, resume.Job, k.name)
	if k.sortFile != "" {
		k.savedV1.SortFile = j.workplace().Scratch(resume, k.sortFile)
		j.litter = append(j.litter, k.savedV1.SortFile)
	}
	k.stage.Start(k.store)
	return k, nil
}

// Restore only notes what it is given, since the files of all but the latest state may be gone.
func (k *keeper) Restore(saved []byte) error {
	saved, err := k.segment.job.unseal(sealedState, saved)
	if err != nil {
		return err
	}
	d, version, err := openState(bytes.Clone(saved), k.step.Checksum, "the "+k.step.Name+" stage")
	if err != nil {
		return err
	}
	k.given, k.flushed = d.ReadVarint(), d.ReadBool()
	if version == 1 {
		k.savedV1.Changes = append(k.savedV1.Changes, d)
	} else {
		k.saved, k.savedV1.Changes = d, nil
	}
	return d.Err()
}

// needsState reports whether the stage may yet give rows.
func (k *keeper) needsState() bool {
	_, blocks := k.stage.(op.Blocking)
	return !blocks || !k.flushed
}

// getReady gives the stage its saved state, before all else.
func (k *keeper) getReady() (err error) {
	if k.isReady {
		return nil
	}
	k.isReady = true
	defer spill.CatchOverrun(&err)
	switch {
	case !k.needsState():
	case k.saved != nil:
		err = k.stage.Restore(k.saved)
		if err == nil {
			err = k.saved.Finish()
		}
	case k.savedV1.Changes != nil:
		k.savedV1.Context, k.savedV1.Given = k.ctx, k.given
		err = k.stage.RestoreV1(&k.savedV1)
		k.given = k.savedV1.Given
	}
	k.saved, k.savedV1.Changes = nil, nil
	if err == nil {
		k.store.Sweep()
	}
	return err
}

func (k *keeper) isLast() bool { return k == k.segment.keepers[len(k.segment.keepers)-1] }

func (k *keeper) Process(_ context.Context, b *Batch, emit func(*Batch) error) error {
	if err := k.getReady(); err != nil {
		return err
	}
	if k.isLast() {
		b.turn = k.segment.numbered
		k.segment.numbered++
	}
	return emit(b)
}

// Flush does what the [flushSource] could not, as a limit has stopped it.
func (k *keeper) Flush(ctx context.Context, emit func(*Batch) error) error {
	err := k.getReady()
	for err == nil && k.isLast() && !k.segment.flushed.Load() {
		b := NewBatch()
		b.last = true
		err = k.Process(ctx, b, emit)
	}
	return err
}

func (k *keeper) Save(full bool) ([]byte, error) {
	if err := k.getReady(); err != nil {
		return nil, err
	}
	if !k.segment.awaitIdle(k.ctx) {
		return nil, nil // no resume will start it again
	}
	j := k.segment.job
	defer j.pacer.noteSave(time.Now(), k.store.Unsaved())
	e := newState(k.step.Checksum)
	e.WriteVarint(k.given)
	e.WriteBool(k.flushed)
	if k.needsState() {
		if err := k.stage.Save(e); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(k.store.Sync(), e.Err()); err != nil || !full && bytes.Equal(e.Bytes(), k.last) {
		return nil, err
	}
	k.last = e.Bytes()
	return j.seal(sealedState, k.last), nil
}

func (k *keeper) Close() error {
	k.stage.Free()
	return nil
}
