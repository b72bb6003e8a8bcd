package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/millrace/millrace/internal/data/storage"
)

// An upload has at most 10,000 parts. The output may have the first mostParts, and a mark is one of the others.
const (
	mostParts  = 9000
	markPlaces = 1000
	// longestPut is how long a small part may take before its connection counts as dropped.
	longestPut = 5 * time.Minute
	// stampHeader is on the finished object, and tells which upload made it.
	stampHeader = "X-Amz-Meta-Millrace-Upload"
)

// A mark tells whose an upload is, when its checkpoint is gone or was never stored. A store shows
// nothing of an unfinished upload but the numbers and sizes of its parts, so the mark is a spare part
// whose number and size come from the job's identity. The finished object leaves it out.
type mark struct {
	number int
	size   int64
}

func markOf(job string) mark {
	sum := sha256.Sum256([]byte(job))
	return mark{
		number: mostParts + 1 + int(binary.BigEndian.Uint32(sum[:])%markPlaces),
		size:   1 + int64(binary.BigEndian.Uint16(sum[4:])),
	}
}

// An upload is an object that does not show until it is completed.
type upload struct{ key, id string }

func (b *bucket) begin(ctx context.Context, key, job, stamp string) (u upload, _ error) {
	u.key = key
	options := minio.PutObjectOptions{UserMetadata: map[string]string{stampHeader: stamp}, ContentType: contentType(key)}
	err := b.ask(ctx, func() (err error) {
		u.id, err = b.client().NewMultipartUpload(ctx, b.name, key, options)
		return err
	})
	if err == nil {
		m := markOf(job)
		_, err = b.put(ctx, u, m.number, make([]byte, m.size))
	}
	return u, err
}

var contentTypes = map[string]string{
	"csv": "text/csv", "json": "application/json", "txt": "text/plain", "gz": "application/gzip", "zst": "application/zstd",
}

// contentType returns "" for the store's default.
func contentType(key string) string {
	return contentTypes[strings.ToLower(key[strings.LastIndexByte(key, '.')+1:])]
}

// put sends a part, and returns its ETag.
func (b *bucket) put(ctx context.Context, u upload, number int, data []byte) (tag string, _ error) {
	sum := md5.Sum(data)
	options := minio.PutObjectPartOptions{
		Md5Base64: base64.StdEncoding.EncodeToString(sum[:]), DisableContentSha256: true,
		// S3's own default. Some stores would otherwise spend most of their time compressing what looks like text.
		CustomHeader: http.Header{"Content-Type": {"binary/octet-stream"}},
	}
	err := b.ask(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, longestPut*time.Duration(1+len(data)/firstPartSize))
		defer cancel()
		part, err := b.client().PutObjectPart(ctx, b.name, u.key, u.id, number,
			bytes.NewReader(data), int64(len(data)), options)
		tag = part.ETag
		return err
	})
	return tag, err
}

// parts lists those whose numbers come after one.
func (b *bucket) parts(ctx context.Context, u upload, after int) (parts []minio.ObjectPart, _ error) {
	for {
		var page minio.ListObjectPartsResult
		err := b.ask(ctx, func() (err error) {
			page, err = b.client().ListObjectParts(ctx, b.name, u.key, u.id, after, 1000)
			return err
		})
		if hasCode(err, "NoSuchUpload") {
			return nil, nil
		}
		parts = append(parts, page.ObjectParts...)
		if err != nil || !page.IsTruncated || page.NextPartNumberMarker <= after {
			return parts, err
		}
		after = page.NextPartNumberMarker
	}
}

func (b *bucket) complete(ctx context.Context, u upload, tags []string) error {
	parts := make([]minio.CompletePart, len(tags))
	for i, tag := range tags {
		parts[i] = minio.CompletePart{PartNumber: i + 1, ETag: tag}
	}
	return b.ask(ctx, func() error {
		_, err := b.client().CompleteMultipartUpload(ctx, b.name, u.key, u.id, parts, minio.PutObjectOptions{})
		return err
	})
}

func (b *bucket) abort(ctx context.Context, u upload) error {
	err := b.ask(ctx, func() error { return b.client().AbortMultipartUpload(ctx, b.name, u.key, u.id) })
	if hasCode(err, "NoSuchUpload") {
		return nil
	}
	return err
}

// uploads lists everybody's unfinished uploads of a key, or of its numbered files.
func (b *bucket) uploads(ctx context.Context, key string, numbered bool) (found []upload, _ error) {
	prefix := key
	if numbered {
		prefix = storage.PartPrefix(key)
	}
	var page minio.ListMultipartUploadsResult
	for {
		afterKey, afterID := page.NextKeyMarker, page.NextUploadIDMarker
		err := b.ask(ctx, func() (err error) {
			page, err = b.client().ListMultipartUploads(ctx, b.name, prefix, afterKey, afterID, "", 1000)
			return err
		})
		for _, listed := range page.Uploads {
			if _, isPart := storage.PartNumber(key, listed.Key); numbered && isPart || !numbered && listed.Key == key {
				found = append(found, upload{listed.Key, listed.UploadID})
			}
		}
		if err != nil || !page.IsTruncated || page.NextKeyMarker == afterKey && page.NextUploadIDMarker == afterID {
			return found, err
		}
	}
}

// abortUploads aborts those of an output's uploads that have the mark of one of the jobs, but for one.
func (b *bucket) abortUploads(ctx context.Context, key string, numbered bool, jobs []string, keptID string) error {
	uploads, err := b.uploads(ctx, key, numbered)
	if err != nil {
		return err
	}
	for _, u := range uploads {
		if u.id == keptID {
			continue
		}
		spare, err := b.parts(ctx, u, mostParts)
		if err == nil && slices.ContainsFunc(jobs, func(job string) bool { return isMarked(spare, markOf(job)) }) {
			err = b.abort(ctx, u)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isMarked(parts []minio.ObjectPart, m mark) bool {
	return slices.ContainsFunc(parts, func(part minio.ObjectPart) bool {
		return part.PartNumber == m.number && part.Size == m.size
	})
}
