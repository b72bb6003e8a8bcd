package storage

import (
	"path"
	"strings"
)

// IsGlob reports whether a path may stand for several.
func IsGlob(pattern string) bool { return strings.ContainsAny(pattern, wildcards) }

const wildcards = "*?["

// BeforeWildcards returns the start of a pattern that all its matches share.
func BeforeWildcards(pattern string) string {
	if at := strings.IndexAny(pattern, wildcards); at >= 0 {
		return pattern[:at]
	}
	return pattern
}

// IsValidGlob tells a glob that happens to match nothing from one that never can.
func IsValidGlob(glob string) bool {
	_, err := path.Match(glob, "")
	return err == nil
}

// MatchNames returns the names that a glob matches. Brackets are common in the names
// of exports, so they stand for themselves if some name has them, and are a class otherwise.
func MatchNames(glob string, names []string) []string {
	if strings.Contains(glob, "[") {
		if matches := matchAll(strings.ReplaceAll(glob, "[", "[[]"), names); matches != nil {
			return matches
		}
	}
	return matchAll(glob, names)
}

func matchAll(glob string, names []string) (matches []string) {
	for _, name := range names {
		if matched, _ := path.Match(glob, name); matched { // what is not valid matches nothing
			matches = append(matches, name)
		}
	}
	return matches
}
