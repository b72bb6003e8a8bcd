package s3

import (
	"slices"

	"github.com/minio/minio-go/v7"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/storage"
)

// surveyNumbers finds the highest number that any job has published, and warns of this job's files that are gone.
func (o *output) surveyNumbers() error {
	published := map[int64]bool{}
	err := o.bucket.list(o.ctx, storage.PartPrefix(o.key), func(object minio.ObjectInfo) bool {
		if number, ok := storage.PartNumber(o.key, object.Key); ok {
			published[number] = true
			o.highestNumber = max(o.highestNumber, number)
		}
		return true
	})
	if err != nil {
		return err
	}
	kept, gone, highest := o.state.earlier.Survey(published)
	o.state.earlier, o.highestNumber = kept, max(o.highestNumber, highest, o.state.number)
	if o.state.complete && o.sender == nil && !published[o.state.number] {
		gone = append(gone, o.state.number)
	}
	o.target.WarnOfGone(gone)
	if o.sender != nil && published[o.state.number] {
		return o.checkNotTaken()
	}
	return nil
}

// checkNotTaken is for an upload whose name has come into use since the checkpoint. It cannot be given another.
func (o *output) checkNotTaken() error {
	ours, err := o.isPublished()
	if err != nil || ours {
		return err
	}
	return fault.Stalef("move that object away and retry",
		"%s has appeared since the last checkpoint, and this job's next file would replace it", o.bucket.pathOf(o.currentKey()))
}

// beginNumbered moves on to a number that no job has used. A store has no locks, so the upload itself
// is the claim: of two jobs that begin one with the same number, at least the later sees the other's.
func (o *output) beginNumbered() error {
	earlier := o.state.earlier
	if o.state.complete {
		earlier = earlier.With(o.state.number)
	}
	for {
		o.highestNumber++
		o.state = state{number: o.highestNumber, earlier: earlier}
		if err := o.begin(); err != nil {
			return err
		}
		taken, err := o.isTaken(o.sender.upload)
		if err != nil || !taken {
			return err
		}
		if err := o.bucket.abort(o.ctx, o.sender.upload); err != nil {
			return err
		}
	}
}

// isTaken looks for another's upload first, since that may become an object meanwhile.
func (o *output) isTaken(ours upload) (taken bool, _ error) {
	uploads, err := o.bucket.uploads(o.ctx, ours.key, false)
	if err != nil && !isWithheld(err) {
		return false, err
	}
	if slices.ContainsFunc(uploads, func(u upload) bool { return u != ours }) {
		return true, nil
	}
	err = o.bucket.list(o.ctx, ours.key, func(object minio.ObjectInfo) bool {
		taken = object.Key == ours.key
		return !taken
	})
	return taken, err
}
