package format

import (
	"cmp"
	"context"
	"sync"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/storage"
)

// An Input is one or more files, and what has been learned about them.
type Input struct {
	// Sample has the columns seen in the first rows. For a table it is fixed. It is
	// nil if nothing is known.
	Sample *batch.Shape
	// KeepTypes lets a resume go on with the types in its checkpoint if the input now
	// gives others. It is for a job that cannot start afresh.
	KeepTypes bool

	format  *Format
	storage storage.Storage
	opts    ReadOptions
	pattern string
	files   []storage.Entry
	pipe    *storage.Pipe // set if that is what the one file is
	size    int64
	ledger  *ledger // set if the input is incremental
	// types has what was inferred, by folded name. It is nil during sampling.
	types   map[string]columnType
	dialect Dialect

	mu    sync.Mutex
	said  map[remark]bool
	grids map[*gridFile]bool // those that are open
}

// Open finds the files that a path or glob names and samples their first rows.
func Open(ctx context.Context, format *Format, pattern string, opts ReadOptions) (*Input, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	opts.MaxRowBytes = min(cmp.Or(opts.MaxRowBytes, defaultMaxRow), mostRowBytes)
	opts.ChunkSize = cmp.Or(opts.ChunkSize, defaultChunkSize)
	opts.typedNames = opts.foldTypedNames()
	switch opts.Thousands {
	case ".":
		opts.Decimal = ','
	case ",":
		opts.Decimal = '.'
	}
	pattern = opts.Access.Conceal(pattern)
	in := &Input{
		format: format, storage: opts.Access.For(pattern), opts: opts, pattern: pattern,
		said: map[remark]bool{}, grids: map[*gridFile]bool{},
	}
	err := in.find(ctx)
	if err == nil && len(in.files) > 0 {
		err = in.sample(ctx)
	}
	if err == nil && in.Sample != nil {
		in.Sample = in.withDeclaredTypes(in.Sample)
		if opts.Metadata {
			in.Sample, err = in.withMetadata(in.Sample)
		}
	}
	if err != nil {
		in.Close()
		return nil, err
	}
	return in, nil
}

// Rewinds reports whether the input can be read again, as a pipe cannot.
func (in *Input) Rewinds() bool { return in.pipe == nil }

// Close lets go of a named pipe, and of the files that chunks hold. Other files are held only by chunkers.
func (in *Input) Close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for grid := range in.grids {
		grid.closeStored()
	}
	if in.pipe != nil {
		in.pipe.Close()
	}
}

func (in *Input) find(ctx context.Context) (err error) {
	in.files, err = in.storage.List(ctx, storage.Search{
		Pattern: in.pattern, Dir: in.opts.Dir, Stdin: in.opts.Stdin, Extension: in.format.Name,
		Skip: in.isOutput, Admit: in.opts.Admit,
	})
	if in.opts.Incremental != nil {
		in.files, err = in.keepNew(ctx, in.files, err)
	}
	for _, file := range in.files {
		in.size += file.Size
		in.pipe = file.Pipe
	}
	return err
}

func (in *Input) isOutput(path string) bool {
	if in.opts.IsOutput == nil || !in.opts.IsOutput(path) {
		return false
	}
	in.noticef(in.pattern, "files that this job writes are left out")
	return true
}

func (in *Input) refusef(place, cause, cure string, args ...any) error {
	return in.opts.Wording.Errorf(fault.Invalid, place+": "+cause, cure, args...)
}

func (in *Input) noticef(place, format string, args ...any) {
	in.say(place, remark{text: in.opts.Wording.Sprintf(format, args...)}, false)
}

func (in *Input) warnf(place, format string, args ...any) {
	in.say(place, remark{text: in.opts.Wording.Sprintf(format, args...)}, true)
}

// warnOfEachf is [File.Warnf] for what must be said of every file that it is true of.
func (f *File) warnOfEachf(line int64, format string, args ...any) {
	f.in.say(Place(f.Name, line), remark{f.Name, f.Sprintf(format, args...)}, true)
}

// A remark with no file is about the whole input.
type remark struct{ file, text string }

// say gives each remark once, at the first place where it comes up.
func (in *Input) say(place string, r remark, warning bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.opts.Notify != nil && !in.said[r] {
		in.said[r] = true
		in.opts.Notify(place+": "+r.text, warning)
	}
}
