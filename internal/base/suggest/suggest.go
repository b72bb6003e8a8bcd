// Package suggest helps to word errors: it finds the name that a misspelled one
// was meant to be, and shortens output to quote.
package suggest

import (
	"fmt"
	"slices"
	"strings"
)

// Tail returns the tail of a message about an unknown name: `; did you mean
// "x"?` if a known name is near, else the known names, else nothing.
func Tail(name string, known []string) string {
	if near := Nearest(name, known); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	const most = 32
	switch {
	case len(known) == 0:
		return ""
	case len(known) > most:
		known = append(slices.Clone(known[:most]), "…")
	}
	return "; choose from " + strings.Join(known, ", ")
}

// Nearest returns the known name that name is most likely a slip for, or "".
func Nearest(name string, known []string) string {
	const longest = 100 // keeps the quadratic comparison cheap
	if len(name) > longest {
		return ""
	}
	lower := strings.ToLower(strings.TrimSpace(name))
	typed := []rune(lower)
	best, least := "", len(typed)/3+2
	for _, candidate := range known {
		if len(candidate) > longest {
			continue
		}
		other := strings.ToLower(candidate)
		d := distance(typed, []rune(other))
		if len(typed) >= 3 && len(other) >= 3 && (strings.HasPrefix(other, lower) || strings.HasPrefix(lower, other)) {
			d = min(d, 2)
		}
		if d < least && (d < len(typed) || d == 0) {
			best, least = candidate, d
		}
	}
	return best
}

// distance counts the insertions, deletions, changes and swaps from a to b.
func distance(a, b []rune) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range b {
			change := 1
			if a[i] == b[j] {
				change = 0
			}
			row[j+1] = min(old[j+1]+1, row[j]+1, old[j]+change)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
