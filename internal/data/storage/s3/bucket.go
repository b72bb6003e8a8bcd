package s3

import (
	"context"
	"sync/atomic"

	"github.com/minio/minio-go/v7"

	"github.com/millrace/millrace/internal/data/storage"
)

// A bucket is the client for one bucket.
type bucket struct {
	name   string
	config Config

	options minio.Options
	host    string
	core    atomic.Pointer[minio.Core]
	// moved says that the store has named the bucket's region once already.
	moved atomic.Bool
}

func (b *bucket) client() *minio.Core { return b.core.Load() }

// connect returns the bucket and the key that a path names. It does not ask the store yet.
func (c Config) connect(path string) (_ *bucket, key string, err error) {
	b := &bucket{config: c}
	if b.name, key, err = splitPath(path); err != nil {
		return nil, "", err
	}
	if err := c.Validate(); err != nil {
		return nil, "", err
	}
	endpoint, err := c.parseEndpoint(c.endpoint())
	if err != nil {
		return nil, "", err
	}
	b.host = endpoint.Host
	// Requests are repeated here, where it is known how far each has come.
	b.options = minio.Options{Secure: endpoint.Scheme == "https", Transport: storage.Transport, MaxRetries: 1}
	if b.options.Creds, err = c.credentials(); err != nil {
		return nil, "", err
	}
	if err := b.useRegion(c.region()); err != nil {
		return nil, "", c.refusef(err.Error(), "correct %s", endpointKey)
	}
	return b, key, nil
}

func (b *bucket) useRegion(region string) error {
	options := b.options
	options.Region = region
	core, err := minio.NewCore(b.host, &options)
	if err == nil {
		b.core.Store(core)
	}
	return err
}

// follow goes to the region that an answer names, unless the user gave one. That in AWS's settings is only a default.
func (b *bucket) follow(err error) bool {
	answer := minio.ToErrorResponse(err)
	if !isWrongRegion(answer) || answer.Region == "" || b.config.Region != "" || b.moved.Swap(true) {
		return false
	}
	return b.useRegion(answer.Region) == nil
}

func (b *bucket) pathOf(key string) string { return "s3://" + b.name + "/" + key }

// ask repeats a request while its failure may pass, and words the last.
func (b *bucket) ask(ctx context.Context, request func() error) error {
	return storage.Retry(ctx, func() error {
		err := request()
		if b.follow(err) {
			err = request()
		}
		return b.explain(err)
	})
}
