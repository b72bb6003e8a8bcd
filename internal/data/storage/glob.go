package storage

import (
	"path"
	"strings"
)

// IsGlob reports whether a path may stand for several.
func IsGlob(pattern string) bool { return strings.ContainsAny(pattern, "*?[") }

// MatchNames returns the names that a glob matches. Brackets are common in the names
// of exports, so they stand for themselves if some name has them, and are a class otherwise.
func MatchNames(glob string, names []string) ([]string, error) {
	if strings.Contains(glob, "[") {
		matches, _ := matchAll(strings.ReplaceAll(glob, "[", "[[]"), names) // it may still be valid as it was written
		if len(matches) > 0 {
			return matches, nil
		}
	}
	return matchAll(glob, names)
}

func matchAll(glob string, names []string) (matches []string, _ error) {
	for _, name := range names {
		matched, err := path.Match(glob, name)
		if err != nil {
			return nil, err
		}
		if matched {
			matches = append(matches, name)
		}
	}
	return matches, nil
}
