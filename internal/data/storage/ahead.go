package storage

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// Check returns the error that listing a local pattern would. It opens nothing, so a pipe keeps its data.
func (s Search) Check(ctx context.Context) error {
	if info, err := os.Stat(s.resolve(s.Pattern)); err == nil && !info.IsDir() {
		return nil
	}
	_, err := local{}.List(ctx, s)
	return err
}

// MayFind reports whether writing a local file, or a folder with all that is in it, may give the search a match.
func (s Search) MayFind(written string) bool {
	parts := func(path string) []string {
		return strings.Split(strings.TrimSuffix(filepath.ToSlash(filepath.Clean(s.resolve(path))), "/"), "/")
	}
	globs, names := parts(s.Pattern), parts(written)
	if len(names) > len(globs) {
		return false
	}
	for i, name := range names {
		if name != globs[i] && MatchNames(globs[i], []string{name}) == nil {
			return false
		}
	}
	return true
}
