// Package s3 lets the sources and sinks of files read and write paths such as
// s3://bucket/key, in Amazon's S3 or a store that speaks its protocol.
//
// A source takes globs, and fails if an object is replaced while it is read. An
// output appears only when it is whole, and a job with checkpoints goes on with
// its upload after a crash.
package s3

import (
	"github.com/millrace/millrace/connect/file"
	"github.com/millrace/millrace/connect/internal/files"
	store "github.com/millrace/millrace/internal/data/storage/s3"
)

// A Config says which store to ask, and as whom. What it leaves out comes from
// AWS's usual variables and files, so the zero value is often enough.
type Config struct {
	// Endpoint is the address of a store other than Amazon's, such as "https://host:9000".
	Endpoint string
	Region   string
	// AccessKey and SecretKey go together.
	AccessKey, SecretKey string
	// Credentials, if set, stands in place of the keys.
	Credentials Credentials
}

// Credentials say how to reach a store without an access key: as [Instance] or as [Anonymous].
type Credentials string

const (
	// Instance asks for the role of the machine, the container or the pod. That is never tried unasked.
	Instance Credentials = store.Instance
	// Anonymous sends no credentials, which is enough for a public bucket.
	Anonymous Credentials = store.Anonymous
)

// With lets a source or a sink of any format reach an s3:// path. It has no effect on other paths.
func With(config Config) file.Option {
	return files.Setting("s3.With", files.Reads|files.Writes, func(s *files.Settings) {
		buckets := store.Config{
			Endpoint: config.Endpoint, Region: config.Region, AccessKey: config.AccessKey, SecretKey: config.SecretKey,
			Credentials: string(config.Credentials), Wording: s.Read.Wording,
		}
		s.Read.Access.S3, s.Target.Access.S3 = buckets, buckets
	})
}
