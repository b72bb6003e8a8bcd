package s3

import (
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/millrace/millrace/internal/base/fault"
)

// reopen goes on with the upload in the checkpoint. It leaves none open if that has been completed.
func (o *output) reopen() error {
	u := upload{o.currentKey(), o.state.uploadID}
	parts, err := o.bucket.parts(o.ctx, u, 0)
	if err != nil {
		return err
	}
	tags := tagsOf(parts, o.state.parts)
	if len(parts) == 0 || slices.Contains(tags, "") { // an open upload has at least its mark
		return o.checkEnded()
	}
	tail, err := o.tails.restore(&o.state)
	if err != nil {
		return err
	}
	o.sender = &sender{ctx: o.ctx, bucket: o.bucket, upload: u, tags: tags, tail: tail}
	o.begun = !o.state.complete && (len(tags) > 0 || len(tail) > 0)
	return nil
}

// tagsOf returns the ETags that have the checksums, or "" for one that is missing.
// Some stores list a part as often as it was sent, in any order.
func tagsOf(parts []minio.ObjectPart, sums []uint32) []string {
	tags := make([]string, len(sums))
	for _, part := range parts {
		i, tag := part.PartNumber-1, strings.Trim(part.ETag, `"`)
		if i >= 0 && i < len(sums) && sumOf(tag) == sums[i] {
			tags[i] = tag
		}
	}
	return tags
}

// checkEnded refuses an upload that is gone, unless it was completed before a crash.
func (o *output) checkEnded() error {
	if !o.state.complete {
		return o.lost()
	}
	if o.target.Numbered { // a reader may have taken the file, and surveyNumbers warns of that
		return nil
	}
	published, err := o.isPublished()
	if err == nil && !published {
		return o.lost()
	}
	return err
}

func (o *output) isPublished() (bool, error) {
	object, err := o.bucket.stat(o.ctx, o.currentKey())
	if hasCode(err, "NoSuchKey") {
		return false, nil
	}
	return err == nil && object.Metadata.Get(stampHeader) == o.state.stamp, err
}

func (o *output) lost() error {
	return fault.Stalef("", "the unfinished upload of %s, which has the output up to the last checkpoint, is gone or altered",
		o.bucket.pathOf(o.currentKey()))
}
