package rowfile

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/millrace/millrace/internal/row"
	"github.com/millrace/millrace/internal/suggest"
)

// An Input is one or more files, and what has been learned about them.
type Input struct {
	// Sample has the columns seen in the first rows. For CSV it is fixed. It is
	// nil if nothing is known.
	Sample *row.Shape

	format  Format
	opts    ReadOptions
	pattern string
	files   []inputFile
	pipe    *pipe
	size    int64
	digest  [16]byte
	// types has what was inferred, by folded name. It is nil during sampling.
	types map[string]columnType

	mu   sync.Mutex
	said map[string]bool
}

type inputFile struct{ name, path string }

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

// Size is the number of bytes in all files, or 0 for a pipe.
func (in *Input) Size() int64 { return in.size }

// Digest changes when the files do.
func (in *Input) Digest() []byte { return in.digest[:] }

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
		if err := in.expand(); err != nil {
			return err
		}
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
	default:
		in.files = []inputFile{{in.pattern, path}}
	}
	return in.measure()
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
		absolute, _ := filepath.Abs(path)
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() ||
			hidden(path) && !hidden(pattern) || slices.Contains(in.opts.Exclude, absolute) {
			continue
		}
		if in.opts.Admit != nil && in.opts.Admit(path) != nil { // its name is not the caller's to know
			return fmt.Errorf("%s matches a file outside the folders that workflows may use here, or one that is kept from them; narrow the pattern", in.pattern)
		}
		name := path
		if relative, err := filepath.Rel(in.resolve("."), path); err == nil && !filepath.IsAbs(in.pattern) {
			name = relative
		}
		in.files = append(in.files, inputFile{name, path})
	}
	if len(in.files) == 0 {
		dir, _ := filepath.Abs(in.resolve("."))
		return fmt.Errorf("no file matches %s; check the pattern (a relative one starts at %s): %w", in.pattern, dir, fs.ErrNotExist)
	}
	return nil
}

// measure digests each file's name, size, time and both ends. The ends catch a
// copy that kept the time.
func (in *Input) measure() error {
	const end = 4 << 10
	digest := sha256.New()
	for _, file := range in.files {
		f, err := os.Open(file.path)
		if err != nil {
			return cannotRead(file.name, file.path, err)
		}
		info, err := f.Stat()
		if err == nil {
			in.size += info.Size()
			fmt.Fprintln(digest, file.name, info.Size(), info.ModTime().UnixNano())
			_, err = io.Copy(digest, io.MultiReader(io.NewSectionReader(f, 0, end), io.NewSectionReader(f, max(info.Size()-end, 0), end)))
		}
		f.Close()
		if err != nil {
			return cannotRead(file.name, file.path, err)
		}
	}
	copy(in.digest[:], digest.Sum(nil))
	return nil
}

type readError struct {
	text  string
	cause error
}

func (e *readError) Error() string { return e.text }
func (e *readError) Unwrap() error { return e.cause }

func cannotRead(name, path string, err error) error {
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
