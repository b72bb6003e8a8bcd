package testserver

import (
	"bytes"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/millrace/millrace/internal/testutil/check"
)

// A Bucket is one test's bucket in an S3 server.
type Bucket struct {
	Name, Endpoint       string
	AccessKey, SecretKey string
	// ReaderKey is an access key with the same secret that may not write.
	ReaderKey string
	Client    *minio.Core

	t testing.TB
}

// S3 returns an empty bucket, which is removed after the test.
func S3(t testing.TB) *Bucket {
	t.Helper()
	server := parseURL(t, address(t, "s3"))
	b := &Bucket{
		Name: strings.ReplaceAll(Name(), "_", "-"), Endpoint: "http://" + server.Host,
		AccessKey: server.User.Username(), ReaderKey: "reader", t: t,
	}
	b.SecretKey, _ = server.User.Password()
	var err error
	b.Client, err = minio.NewCore(server.Host, &minio.Options{Creds: credentials.NewStaticV4(b.AccessKey, b.SecretKey, "")})
	check.OK(t, err)
	check.OK(t, b.Client.MakeBucket(t.Context(), b.Name, minio.MakeBucketOptions{}))
	t.Cleanup(func() { check.OK(t, b.Client.RemoveBucket(context.WithoutCancel(t.Context()), b.Name)) })
	return b
}

// Path returns the s3:// path of a key.
func (b *Bucket) Path(key string) string { return "s3://" + b.Name + "/" + key }

// Put stores an object.
func (b *Bucket) Put(key string, data []byte) {
	b.t.Helper()
	options := minio.PutObjectOptions{DisableContentSha256: true}
	_, err := b.Client.PutObject(b.t.Context(), b.Name, key, bytes.NewReader(data), int64(len(data)), "", "", options)
	check.OK(b.t, err)
}

// Get returns an object.
func (b *Bucket) Get(key string) []byte {
	b.t.Helper()
	body, _, _, err := b.Client.GetObject(b.t.Context(), b.Name, key, minio.GetObjectOptions{})
	check.OK(b.t, err)
	defer body.Close()
	data, err := io.ReadAll(body)
	check.OK(b.t, err)
	return data
}

// Keys lists the objects.
func (b *Bucket) Keys() (keys []string) {
	b.t.Helper()
	for object := range b.Client.ListObjectsIter(b.t.Context(), b.Name, minio.ListObjectsOptions{Recursive: true}) {
		check.OK(b.t, object.Err)
		keys = append(keys, object.Key)
	}
	return keys
}

// Uploads lists the unfinished uploads.
func (b *Bucket) Uploads() []minio.ObjectMultipartInfo {
	b.t.Helper()
	page, err := b.Client.ListMultipartUploads(b.t.Context(), b.Name, "", "", "", "", 1000)
	check.OK(b.t, err)
	return page.Uploads
}
