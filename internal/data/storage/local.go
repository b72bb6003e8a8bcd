package storage

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace/millrace/stream"
)

// local is the machine's own file system, with its pipes and standard streams.
type local struct{}

func (local) List(_ context.Context, s Search) ([]Entry, error) {
	if s.Pattern == "-" {
		if s.Stdin == nil {
			return nil, invalid("there is no standard input here", `give a path instead of "-"`)
		}
		return []Entry{{Name: "standard input", Pipe: &Pipe{source: s.Stdin}}}, nil
	}
	entry := Entry{Name: s.Pattern, Path: s.resolve(s.Pattern)}
	info, err := os.Stat(entry.Path)
	switch {
	case err != nil && IsGlob(s.Pattern):
		return s.glob()
	case err != nil:
		return nil, entry.Explain(err)
	case info.IsDir():
		glob := filepath.Join(s.Pattern, "*."+s.Extension)
		return nil, invalid(s.Pattern+" is a folder", "name a file, or a glob such as "+glob)
	case info.Mode().IsRegular():
		entry.Size, entry.Modified = info.Size(), info.ModTime()
		return []Entry{entry}, nil
	}
	f, err := os.Open(entry.Path)
	if err != nil {
		return nil, entry.Explain(err)
	}
	return []Entry{{Name: s.Pattern, Pipe: &Pipe{source: f, closer: f}}}, nil
}

func (local) Open(_ context.Context, entry Entry) (File, error) {
	f, err := watch(entry)
	if err != nil {
		return nil, entry.Explain(err)
	}
	return f, nil
}

func (local) Create(_ context.Context, target Target, resume stream.Resume) (Output, error) {
	out, err := createLocal(target, resume)
	if err != nil {
		return nil, err
	}
	return out, nil
}

func (s Search) resolve(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.Dir, name)
}

// glob lists the matches in order of name. As in a shell, a hidden file must be asked for.
func (s Search) glob() ([]Entry, error) {
	pattern := filepath.Clean(s.Pattern)
	paths := s.expand(pattern)
	if paths == nil && !IsValidGlob(filepath.ToSlash(pattern)) {
		return nil, invalid(s.Pattern+" is neither a file nor a valid glob", "check its brackets")
	}
	isHidden := func(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }
	var entries []Entry
	for _, path := range paths {
		info, statErr := os.Stat(path)
		if statErr == nil && !info.Mode().IsRegular() || isHidden(path) && !isHidden(pattern) {
			continue
		}
		if s.Skip != nil && s.Skip(path) {
			continue
		}
		if s.Admit != nil && s.Admit(path) != nil { // its name is not the caller's to know
			const outside = " matches a file outside the folders that workflows may use here, or one that is kept from them"
			return nil, invalid(s.Pattern+outside, "narrow the pattern")
		}
		entry := Entry{Name: path, Path: path}
		if relative, err := filepath.Rel(s.resolve("."), path); err == nil && !filepath.IsAbs(s.Pattern) {
			entry.Name = relative
		}
		if statErr != nil {
			return nil, entry.Explain(statErr)
		}
		entry.Size, entry.Modified = info.Size(), info.ModTime()
		entries = append(entries, entry)
	}
	if len(entries) == 0 {
		dir, _ := filepath.Abs(s.resolve("."))
		cause := "no file matches " + s.Pattern
		if folder := s.MissingFolder(); folder != "" {
			cause += ", as there is no folder " + folder
		}
		none := invalid(cause, fmt.Sprintf("check the pattern (a relative one starts at %s)", dir))
		return nil, fmt.Errorf("%w: %w", none, fs.ErrNotExist)
	}
	return entries, nil
}

// MissingFolder returns the folder in which a local search begins, if that does not exist.
func (s Search) MissingFolder() string {
	folder := filepath.Dir(BeforeWildcards(s.Pattern))
	if _, err := os.Stat(s.resolve(folder)); err == nil {
		return ""
	}
	return folder
}

// expand returns the paths that a clean pattern matches. Dir is never taken for a glob.
func (s Search) expand(pattern string) (paths []string) {
	hasEscape := strings.Contains(filepath.ToSlash(pattern), `\`)
	if !IsGlob(pattern) && !hasEscape || pattern == filepath.Dir(pattern) {
		return []string{s.resolve(pattern)}
	}
	for _, folder := range s.expand(filepath.Dir(pattern)) {
		for _, name := range MatchNames(filepath.Base(pattern), namesIn(folder)) {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	return paths
}

// namesIn returns nothing for what is no folder or cannot be listed, as a shell's glob does.
func namesIn(folder string) (names []string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}
