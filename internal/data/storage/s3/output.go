package s3

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"time"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/stream"
)

// abortTimeout bounds the tidying up after a job that has failed or been stopped.
const abortTimeout = 5 * time.Second

// An output writes an object exactly once. The bytes go to a multipart upload. A checkpoint records
// how many parts that has, a resume sends any later ones again, and the end of the job completes it.
type output struct {
	ctx    context.Context
	cancel context.CancelFunc
	target storage.Target
	resume stream.Resume
	bucket *bucket
	key    string // as the path has it, without a number

	state state
	// sender is nil while no upload is open.
	sender  *sender
	packer  storage.Packer
	packing bool // a compressed member is open
	begun   bool
	tails   tails
	// promised says that a checkpoint may refer to the upload.
	promised bool
	// highestNumber is the last that any job is known to have used, if files are numbered.
	highestNumber int64
}

func (s *store) Create(ctx context.Context, target storage.Target, resume stream.Resume) (storage.Output, error) {
	if err := CheckPath(target.Path, true); err != nil {
		return nil, err
	}
	o := &output{target: target, resume: resume, packer: storage.PackerFor(target.Path), promised: resume.Saved != nil}
	o.tails = tails{target: target, resume: resume}
	if err := o.state.decode(resume.Saved); err != nil {
		return nil, fmt.Errorf("cannot resume %s: %w", target.Path, err)
	}
	var err error
	if o.bucket, o.key, err = s.config.connect(target.Path); err != nil {
		return nil, o.explain(err)
	}
	o.ctx, o.cancel = context.WithCancel(ctx)
	if err := o.open(); err != nil {
		o.Close()
		return nil, o.explain(err)
	}
	return o, nil
}

func (o *output) explain(err error) error {
	if err == nil || fault.Find(err, fault.Stale) != nil {
		return err
	}
	if hasCode(err, "NoSuchUpload") {
		return o.lost()
	}
	return fmt.Errorf("cannot write %s: %w", o.target.Path, err)
}

func (o *output) open() error {
	if o.resume.Reopened || o.resume.Saved != nil { // an earlier attempt may have begun uploads after its last checkpoint
		o.tails.sweep(&o.state)
		err := o.bucket.abortUploads(o.ctx, o.key, o.target.Numbered, []string{o.resume.Job}, o.state.uploadID)
		if err != nil && !isWithheld(err) {
			return err
		}
	}
	if o.state.uploadID != "" {
		if err := o.reopen(); err != nil {
			return err
		}
	}
	switch {
	case o.target.Numbered:
		return o.surveyNumbers()
	case o.state.uploadID == "": // begun now, so that a bucket that cannot be written is found early
		return o.begin()
	}
	return nil
}

func (o *output) currentKey() string {
	if o.target.Numbered {
		return storage.PartPath(o.key, o.state.number)
	}
	return o.key
}

func (o *output) begin() error {
	o.state.stamp = rand.Text()
	u, err := o.bucket.begin(o.ctx, o.currentKey(), o.resume.Job, o.state.stamp)
	if u.id != "" { // even without its mark, so that Close aborts it
		o.state.uploadID, o.promised = u.id, false
		o.sender = &sender{ctx: o.ctx, bucket: o.bucket, upload: u}
	}
	return err
}

func (o *output) Empty() bool { return !o.begun }

func (o *output) Numbered() bool { return o.target.Numbered }

func (o *output) Write(data []byte) error { return o.explain(o.write(data)) }

func (o *output) write(data []byte) (err error) {
	if o.sender == nil {
		if err := o.beginNumbered(); err != nil {
			return err
		}
	}
	o.begun = true
	if o.packer == nil {
		_, err = o.sender.Write(data)
		return err
	}
	if !o.packing {
		o.packing = true
		o.packer.Reset(o.sender)
	}
	_, err = o.packer.Write(data)
	return err
}

func (o *output) Prepare(final bool) ([]byte, error) {
	if err := o.prepare(final); err != nil {
		return nil, o.explain(err)
	}
	o.promised = o.resume.Durable
	return o.state.encode(), nil
}

func (o *output) prepare(final bool) error {
	ending := final || o.target.Numbered
	if o.sender == nil || o.state.complete || !ending && !o.resume.Durable {
		return nil
	}
	if ending && (o.target.Trailer != "" || !o.begun) {
		if err := o.write([]byte(o.target.Trailer)); err != nil {
			return err
		}
	}
	if o.packing {
		o.packing = false
		if err := o.packer.Close(); err != nil {
			return err
		}
	}
	if ending && (len(o.sender.tail) > 0 || o.sender.count() == 0) { // even an empty object needs a part
		o.sender.sendTail()
	}
	if err := o.sender.await(); err != nil {
		return err
	}
	for _, tag := range o.sender.tags[len(o.state.parts):] {
		o.state.parts = append(o.state.parts, sumOf(tag))
	}
	o.state.complete, o.begun = ending, o.begun && !ending
	return o.tails.keep(&o.state, o.sender.tail)
}

// Commit completes an upload that has all its parts. It does no harm to repeat it.
func (o *output) Commit() error {
	o.tails.dropEarlier()
	if !o.state.complete || o.sender == nil {
		return nil
	}
	err := o.bucket.complete(o.ctx, o.sender.upload, o.sender.tags)
	if err != nil {
		// The store may have done it, and only its answer been lost.
		if published, _ := o.isPublished(); !published {
			return o.explain(err)
		}
	}
	o.sender = nil
	return nil
}

// Close aborts the upload unless a resume needs it.
func (o *output) Close() error {
	if o.packing {
		o.packer.Reset(io.Discard) // waits for the packer's goroutines
	}
	o.cancel()
	o.tails.close()
	if o.sender == nil {
		return nil
	}
	_ = o.sender.await() // the parts have been given up
	if !o.promised {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(o.ctx), abortTimeout)
		defer cancel()
		_ = o.bucket.abort(ctx, o.sender.upload) // it has its mark, by which a later attempt or a prune finds it
	}
	o.sender = nil
	return nil
}
