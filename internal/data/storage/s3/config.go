// Package s3 is the storage of Amazon's S3 and of the stores that speak its protocol.
package s3

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/policy"
)

// The values of Config.Credentials.
const (
	Instance  = "instance"
	Anonymous = "anonymous"
)

// A Config says which store to ask, and as whom. What it leaves out comes from AWS's variables and files.
type Config struct {
	Endpoint, Region     string
	AccessKey, SecretKey string
	// Credentials, if set, stands in place of the keys.
	Credentials string
	// Wording spells the options that an error names.
	Wording fault.Wording
}

var _ storage.Buckets = Config{}

var (
	endpointKey    = fault.Key("endpoint")
	regionKey      = fault.Key("region")
	accessKey      = fault.Key("access_key")
	secretKey      = fault.Key("secret_key")
	credentialsKey = fault.Key("credentials")
)

// Validate refuses settings that contradict each other.
func (c Config) Validate() error {
	switch {
	case (c.AccessKey == "") != (c.SecretKey == ""):
		return c.refusef("S3 needs two keys", "give both %s and %s, or neither", accessKey, secretKey)
	case c.Credentials != "" && c.Credentials != Instance && c.Credentials != Anonymous:
		return c.refusef("these credentials for S3 are not known", "set %s to %s or %s", credentialsKey, Instance, Anonymous)
	case c.Credentials != "" && c.AccessKey != "":
		return c.refusef("S3 is given two kinds of credentials", "leave out either the keys or %s", credentialsKey)
	case c.Endpoint != "":
		_, err := c.parseEndpoint(c.Endpoint)
		return err
	}
	return nil
}

// CheckConfined implements [storage.Buckets].
func (c Config) CheckConfined() error {
	if c.AccessKey != "" || c.Credentials == Anonymous {
		return nil
	}
	return c.refusef("workflows are confined here, so they may not use the AWS credentials of the process or the machine",
		"give %s and %s under s3, or %s for a public bucket", accessKey, secretKey, fault.Set("credentials", Anonymous))
}

// SameStore implements [storage.Buckets].
func (c Config) SameStore(other storage.Buckets) bool {
	theirs, isConfig := other.(Config)
	ourURL, ourErr := c.parseEndpoint(c.endpoint())
	theirURL, theirErr := theirs.parseEndpoint(theirs.endpoint())
	return isConfig && ourErr == nil && theirErr == nil && strings.EqualFold(ourURL.Host, theirURL.Host)
}

// Storage implements [storage.Buckets].
func (c Config) Storage() storage.Storage { return &store{config: c} }

// Abort implements [storage.Buckets].
func (c Config) Abort(ctx context.Context, target storage.Target, jobs []string) error {
	if _, _, err := splitPath(target.Path); err != nil {
		return nil //nolint:nilerr // nothing was ever begun there
	}
	b, key, err := c.connect(target.Path)
	if err == nil {
		err = b.abortUploads(ctx, key, target.Numbered, jobs, "")
	}
	if err == nil || hasCode(err, "NoSuchBucket") {
		return nil
	}
	return fmt.Errorf("cannot abort the unfinished uploads of %s: %w", target.Path, err)
}

func (c Config) refusef(cause, cure string, args ...any) error {
	return policy.Permanent(c.Wording.Errorf(fault.Invalid, cause, cure, args...))
}

// parseEndpoint does not repeat a bad one, which may hold a password.
func (c Config) parseEndpoint(endpoint string) (*url.URL, error) {
	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	u, err := url.Parse(endpoint)
	isURL := err == nil && storage.IsWeb(endpoint) && u.Host != ""
	if !isURL || u.User != nil || u.RawQuery != "" || strings.Trim(u.Path, "/") != "" {
		return nil, c.refusef("the endpoint of S3 is not a bare address",
			"give %s as in https://host:9000, with no bucket, path or keys", endpointKey)
	}
	return u, nil
}

// CheckPath refuses an s3:// path that can name no object, or no output.
func CheckPath(path string, isOutput bool) error {
	_, key, err := splitPath(path)
	if err == nil && isOutput && (key == "" || strings.HasSuffix(key, "/")) {
		return Config{}.refusef(path+" is a folder", "name a file")
	}
	return err
}

// splitPath takes the key as it is written, with no percent-decoding, as AWS's own tools do.
func splitPath(path string) (bucket, key string, _ error) {
	_, rest, _ := strings.Cut(path, "://")
	bucket, key, _ = strings.Cut(rest, "/")
	if strings.Contains(bucket, ":") || strings.Contains(bucket, "@") { // which may be keys, so they are not repeated
		return "", "", Config{}.refusef("an s3:// path holds no keys, host or port",
			"write s3://bucket/key, and give the rest in the settings for S3")
	}
	if s3utils.CheckValidBucketName(bucket) != nil {
		return "", "", Config{}.refusef(fmt.Sprintf("%q cannot be the name of a bucket", bucket),
			"write s3://bucket/key, with any glob in the key")
	}
	return bucket, key, nil
}
