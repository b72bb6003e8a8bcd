// Package storage lists, opens and publishes files, whatever their format.
// [Storage] is the contract. The local file system, web servers and zip archives are
// here. S3 has a folder of its own, so that only a program that uses it links its client.
package storage

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/stream"
)

// A Storage is a place that holds files. An error of its methods names the file and the cure.
type Storage interface {
	// List returns what a path or glob names, in order of name. It is an error if that is nothing.
	List(ctx context.Context, search Search) ([]Entry, error)
	// Open opens a listed file that is not a pipe. The context is that of its reads too.
	Open(ctx context.Context, entry Entry) (File, error)
	// Create opens a job's output where the checkpoint in resume left it.
	Create(ctx context.Context, target Target, resume stream.Resume) (Output, error)
}

// A Search says which files to list.
type Search struct {
	// Pattern is a path, a glob, or "-" for Stdin.
	Pattern string
	// Dir is where a relative pattern starts.
	Dir   string
	Stdin io.Reader
	// Extension is the name of the format that is to be read.
	Extension string
	// Skip, if set, leaves out a file that a glob matches.
	Skip func(path string) bool
	// Admit, if set, may refuse a file that a glob matches.
	Admit func(path string) error
}

// An Entry is a file as it was when it was listed.
type Entry struct {
	// Name is for messages and checkpoints, and Path is for the storage.
	Name, Path string
	Size       int64
	// Pipe is set for input that comes only once. It is open, and the only entry of its list.
	Pipe *Pipe
	// Tag tells this version of a remote file, or of one in an archive, from any other.
	Tag string
	// Modified is set for a local file, which unlike others may be seen while it is written.
	Modified time.Time

	member *member // set if it lies in an archive
}

// Outer returns the name of the archive in which the file lies, or else its own.
func (e Entry) Outer() string {
	if e.member == nil {
		return e.Name
	}
	return strings.TrimSuffix(e.Name, "/"+e.member.name)
}

// A File is an open input. Read goes through it from the start. It and ReadAt fail with
// [fault.Stale] once the bytes that they gave are no longer those in the file. A local file may grow.
// ReadAt may be called from many goroutines. [Entry.Explain] words the errors of both.
type File interface {
	io.ReadCloser
	io.ReaderAt
	Version() Version
}

// A Version is what a storage last said of an open file.
type Version struct {
	Size     int64
	Modified time.Time
}

// A Target says where output goes.
type Target struct {
	// Path is "-" for Stdout. If it ends in .gz or .zst, the output is compressed.
	Path string
	// Dir is where a relative path starts.
	Dir string
	// WorkDir, if set, is for working files that cannot lie beside the destination. It need not exist.
	WorkDir    string
	Access     Access
	Stdout     io.Writer
	CreateDirs bool
	// Numbered publishes a file at each checkpoint, out-000001.csv and so on for out.csv.
	Numbered bool
	// Format, if set, names the format, for a warning if the path has the ending of another.
	Format string
	// Trailer ends each file.
	Trailer string
	// Wording spells the options that an error names.
	Wording fault.Wording
	// Warn may be nil.
	Warn func(text string)
}

// Create opens a job's output where the checkpoint in resume left it. The context is that of the job.
func (t Target) Create(ctx context.Context, resume stream.Resume) (Output, error) {
	if err := CheckOutput(t.Path); err != nil {
		return nil, err
	}
	if doubt := OutputDoubt(t.Path, t.Format); doubt != "" && t.Format != "" && t.Warn != nil {
		t.Warn(doubt)
	}
	return t.Access.For(t.Path).Create(ctx, t, resume)
}

// An Output is an open [Target]. Its destination is not touched before Commit, and
// a resume drops what was written after the Prepare whose token it has.
type Output interface {
	// Write appends data. It does not buffer.
	Write(data []byte) error
	// Empty reports whether nothing has been written to the current file.
	Empty() bool
	// Numbered reports whether files are published as the job goes.
	Numbered() bool
	// Prepare makes the output so far durable, and returns the token for a checkpoint.
	Prepare(final bool) (token []byte, err error)
	// Commit publishes a complete file. It does no harm to repeat it.
	Commit() error
	Close() error
}
