package storage

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/stream"
)

// Access is what a user has said about reaching a path.
type Access struct {
	// Members is a glob of the files to read in a zip archive.
	Members string
	// S3 reaches the paths that begin with s3://.
	S3 Buckets
	// CopyDir, if set, is for copies of inputs that cannot be read where they are. It need not exist.
	CopyDir string
	// Wording spells the options that a message about an input names.
	Wording fault.Wording
	// Warn is told of doubts about an input. It may be nil.
	Warn func(text string)
	// EndingNoted says that the user has had the [InputDoubt] of the path already.
	EndingNoted bool

	// address is the whole of a URL that [Access.Conceal] has shortened.
	address string
}

// Buckets is an account with S3 or one of its kin.
type Buckets interface {
	// Storage returns the storage for one input or output.
	Storage() Storage
	// SameStore reports whether a path means the same object to both.
	SameStore(other Buckets) bool
	// CheckConfined refuses settings that would borrow the credentials of the process or the machine.
	CheckConfined() error
	// Abort ends the unfinished uploads of jobs that will never go on.
	Abort(ctx context.Context, target Target, jobs []string) error
}

// For returns the storage for one input or output. A new storage is a case here.
func (a Access) For(path string) Storage {
	var holder Storage
	switch scheme := schemeOf(path); {
	case scheme == "":
		holder = local{}
	case IsWeb(path):
		holder = &web{access: a}
	case scheme == "s3" && a.S3 != nil:
		holder = a.S3.Storage()
	case scheme == "s3":
		return unreachable{invalid(path+" is in S3, and this source or sink has no client for that",
			"import millrace/connect/s3, and add the option s3.With(s3.Config{})")}
	default:
		return unreachable{CheckInput(path)}
	}
	return archives{Storage: holder, access: a}
}

// Conceal returns the path to use from here on. That of a URL has no user and no
// query, which often are credentials, so that no message or checkpoint can show them.
func (a *Access) Conceal(path string) string {
	shown := Show(path)
	if shown != path {
		a.address = path
	}
	return shown
}

func (a Access) warnf(format string, args ...any) {
	if a.Warn != nil {
		a.Warn(a.Wording.Sprintf(format, args...))
	}
}

// Show returns a path as messages may have it.
func Show(path string) string {
	if !IsWeb(path) {
		return path
	}
	parsed, err := url.Parse(path)
	if err != nil { // so there is no telling which part is secret
		return schemeOf(path) + "://…"
	}
	return parsed.Scheme + "://" + parsed.Host + parsed.EscapedPath()
}

// A scheme has two letters or more, since one is a drive.
var schemePattern = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+]+)://`)

func schemeOf(path string) string {
	match := schemePattern.FindStringSubmatch(path)
	if match == nil {
		return ""
	}
	return strings.ToLower(match[1])
}

// IsLocal reports whether a path is one of this machine.
func IsLocal(path string) bool { return schemeOf(path) == "" }

// IsS3 reports whether a path names a bucket.
func IsS3(path string) bool { return schemeOf(path) == "s3" }

// IsWeb reports whether a path is the URL of a web server.
func IsWeb(path string) bool {
	scheme := schemeOf(path)
	return scheme == "https" || scheme == "http"
}

// CheckInput refuses a path that nothing can read.
func CheckInput(path string) error {
	if IsLocal(path) || IsS3(path) || IsWeb(path) {
		return nil
	}
	return invalid(fmt.Sprintf("a path cannot begin with %s://", schemeOf(path)),
		"give a plain path, s3://bucket/key (with an endpoint, for a store other than Amazon's) or, to read, an https:// URL")
}

// CheckOutput refuses a path that nothing can write.
func CheckOutput(path string) error {
	switch {
	case IsWeb(path):
		return invalid(Show(path)+" is a URL, which can be read but not written",
			"write a file or an s3:// path, or send the rows with the http connector")
	case isArchive(path):
		return invalid(path+" names a zip archive, which can be read but not written",
			"end the path in .gz or .zst for a compressed file")
	}
	return CheckInput(path)
}

// unreachable is the storage of a path that has none.
type unreachable struct{ err error }

func (u unreachable) List(context.Context, Search) ([]Entry, error) { return nil, u.err }
func (u unreachable) Open(context.Context, Entry) (File, error)     { return nil, u.err }
func (u unreachable) Create(context.Context, Target, stream.Resume) (Output, error) {
	return nil, u.err
}
