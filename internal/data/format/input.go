package format

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/data/batch"
)

// An Input is one or more files, and what has been learned about them.
type Input struct {
	// Sample has the columns seen in the first rows. For CSV it is fixed. It is
	// nil if nothing is known.
	Sample *batch.Shape
	// KeepTypes lets a resume go on with the types in its checkpoint if the input now
	// gives others. It is for a job that cannot start afresh.
	KeepTypes bool

	format  Format
	opts    ReadOptions
	pattern string
	files   []inputFile
	pipe    *pipe
	size    int64
	// types has what was inferred, by folded name. It is nil during sampling.
	types map[string]columnType

	mu   sync.Mutex
	said map[string]bool
}

type inputFile struct {
	name, path string
	size       int64 // on disk, when it was found
}

// Open finds the files that a path or glob names and samples their first rows.
func Open(ctx context.Context, format Format, pattern string, opts ReadOptions) (*Input, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	if opts.MaxRowBytes == 0 {
		opts.MaxRowBytes = defaultMaxRow
	}
	if opts.ChunkSize == 0 {
		opts.ChunkSize = defaultChunkSize
	}
	switch opts.Thousands {
	case ".":
		opts.Decimal = ','
	case ",":
		opts.Decimal = '.'
	}
	in := &Input{format: format, opts: opts, pattern: pattern, said: map[string]bool{}}
	err := in.find()
	if err == nil {
		err = in.sample(ctx)
	}
	if err != nil {
		in.Close()
		return nil, err
	}
	return in, nil
}

// Rewinds reports whether the input can be read again, as a pipe cannot.
func (in *Input) Rewinds() bool { return in.pipe == nil }

// Close lets go of a named pipe. Files are held only by chunkers.
func (in *Input) Close() {
	if in.pipe != nil && in.pipe.closer != nil {
		in.pipe.closer.Close()
	}
}

func (in *Input) find() error {
	if in.pattern == "-" {
		if in.opts.Stdin == nil {
			return errors.New("there is no standard input here; give a path instead of \"-\"")
		}
		in.files, in.pipe = []inputFile{{name: "standard input"}}, &pipe{source: in.opts.Stdin}
		return nil
	}
	path := in.resolve(in.pattern)
	info, err := os.Stat(path)
	switch {
	case err != nil && strings.ContainsAny(in.pattern, "*?["):
		return in.expand()
	case err != nil:
		return cannotRead(in.pattern, path, err)
	case info.IsDir():
		return fmt.Errorf("%s is a folder; name a file, or a glob such as %s", in.pattern, filepath.Join(in.pattern, "*."+string(in.format)))
	case !info.Mode().IsRegular():
		f, err := os.Open(path)
		if err != nil {
			return cannotRead(in.pattern, path, err)
		}
		in.files, in.pipe = []inputFile{{name: in.pattern}}, &pipe{source: f, closer: f}
		return nil
	}
	in.add(inputFile{in.pattern, path, info.Size()})
	return nil
}

func (in *Input) add(file inputFile) {
	in.files = append(in.files, file)
	in.size += file.size
}

func (in *Input) resolve(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(in.opts.Dir, name)
}

// expand lists the matches in order of name. As in a shell, a hidden file must be asked for.
func (in *Input) expand() error {
	pattern := in.pattern
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(in.opts.Dir), pattern)
	}
	paths, err := filepath.Glob(pattern)
	if err != nil {
		return fmt.Errorf("%s is neither a file nor a valid glob: %w", in.pattern, err)
	}
	hidden := func(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }
	for _, path := range paths {
		info, statErr := os.Stat(path)
		if statErr == nil && !info.Mode().IsRegular() || hidden(path) && !hidden(pattern) {
			continue
		}
		if in.opts.IsOutput != nil && in.opts.IsOutput(path) {
			in.noticef(in.pattern, "files that this job writes are left out")
			continue
		}
		if in.opts.Admit != nil && in.opts.Admit(path) != nil { // its name is not the caller's to know
			return fmt.Errorf("%s matches a file outside the folders that workflows may use here, or one that is kept from them; narrow the pattern", in.pattern)
		}
		name := path
		if relative, err := filepath.Rel(in.resolve("."), path); err == nil && !filepath.IsAbs(in.pattern) {
			name = relative
		}
		if statErr != nil {
			return cannotRead(name, path, statErr)
		}
		in.add(inputFile{name, path, info.Size()})
	}
	if len(in.files) == 0 {
		dir, _ := filepath.Abs(in.resolve("."))
		return fmt.Errorf("no file matches %s; check the pattern (a relative one starts at %s): %w", in.pattern, dir, fs.ErrNotExist)
	}
	return nil
}

type readError struct {
	text  string
	cause error
}

func (e *readError) Error() string { return e.text }
func (e *readError) Unwrap() error { return e.cause }

func cannotRead(name, path string, err error) error {
	if stale := fault.Find(err, fault.Stale); stale != nil {
		return stale
	}
	reason := err.Error()
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		reason = pathErr.Err.Error()
	}
	switch dir, _ := filepath.Abs(filepath.Dir(path)); {
	case errors.Is(err, fs.ErrNotExist):
		reason = "there is no such file in " + dir + "; check the path"
		siblings, _ := os.ReadDir(dir) // without them there is just no suggestion
		names := make([]string, len(siblings))
		for i, sibling := range siblings {
			names[i] = sibling.Name()
		}
		if near := suggest.Nearest(filepath.Base(path), names); near != "" && strings.EqualFold(filepath.Ext(near), filepath.Ext(path)) {
			reason += fmt.Sprintf(" (did you mean %s?)", near)
		}
	case errors.Is(err, fs.ErrPermission):
		reason += "; give this user the right to read it"
	}
	return &readError{fmt.Sprintf("cannot read %s: %s", name, reason), err}
}

func (in *Input) spell(message string) string {
	if in.opts.Spell == nil {
		return message
	}
	return in.opts.Spell(message)
}

func (in *Input) errorf(file string, line int64, format string, args ...any) error {
	return errors.New(Place(file, line) + ": " + in.spell(fmt.Sprintf(format, args...)))
}

func (in *Input) noticef(place, format string, args ...any) {
	in.say(place, fmt.Sprintf(format, args...), false)
}

func (in *Input) warnf(place, format string, args ...any) {
	in.say(place, fmt.Sprintf(format, args...), true)
}

// say gives each text once, at the first place where it comes up.
func (in *Input) say(place, text string, warning bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.opts.Notify != nil && !in.said[text] {
		in.said[text] = true
		in.opts.Notify(place+": "+in.spell(text), warning)
	}
}
