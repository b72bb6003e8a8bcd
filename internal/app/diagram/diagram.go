// Package diagram draws a workflow, or a run of one, as text, Mermaid or SVG.
//
// Fill in a [Graph] and call [Draw]. Every string in the graph may be a user's:
// it comes out as text in each format, never as markup or a terminal command.
package diagram

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/millrace/millrace/internal/base/suggest"
)

// Graph is what is drawn.
type Graph struct {
	Title string
	Steps []Step
}

// Step is one box.
type Step struct {
	ID     string // unique among its siblings
	Detail string // what it does: "http.get", "loop"
	// Status is empty when a file is drawn. Pending, running, suspended,
	// completed, failed, cancelled, skipped and ignored (in lower case) have colours.
	Status string
	After  []string // the siblings that it waits for; other names are ignored
	Groups []Group  // its branches or its body
}

// Group is a list of steps inside a step.
type Group struct {
	Label string
	Steps []Step
}

// Formats lists the formats that Draw takes.
func Formats() []string { return []string{"text", "mermaid", "svg"} }

// Draw returns the drawing of g in one of the [Formats].
func Draw(g Graph, format string) (string, error) {
	switch format {
	case "text":
		return Text(g), nil
	case "mermaid":
		return Mermaid(g), nil
	case "svg":
		return SVG(g), nil
	}
	return "", fmt.Errorf("unknown format %q%s", format, suggest.Tail(format, Formats()))
}

// ignored is the status of a step that has failed, and without which the run went on.
const ignored = "ignored"

type look struct{ mark, fill, stroke string }

var plain = look{"•", "#ffffff", "#57606a"}

var looks = map[string]look{
	"pending":   {"○", "#ffffff", "#8c959f"},
	"running":   {"▸", "#ddf4ff", "#0969da"},
	"suspended": {"?", "#fff8c5", "#9a6700"},
	"completed": {"✓", "#dafbe1", "#1a7f37"},
	"failed":    {"✗", "#ffebe9", "#cf222e"},
	"cancelled": {"⊘", "#eaeef2", "#57606a"},
	"skipped":   {"–", "#f6f8fa", "#afb8c1"},
	ignored:     {"!", "#fff8c5", "#9a6700"},
}

func (s Step) look() look {
	if l, known := looks[s.Status]; known {
		return l
	}
	return plain
}

// caption is the line under a step's name.
func (s Step) caption() string {
	status := s.Status
	if status == ignored {
		status = "failed, ignored"
	}
	if s.Detail != "" && status != "" {
		return s.Detail + " · " + status
	}
	return s.Detail + status
}

// printable puts text on one line, without what would steer a terminal or break XML.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case !unicode.IsGraphic(r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// edge joins two siblings, by their indexes.
type edge struct{ from, to int }

func edgesOf(steps []Step) (edges []edge) {
	index := make(map[string]int, len(steps))
	for i, s := range steps {
		index[s.ID] = i
	}
	seen := map[edge]bool{}
	for to, s := range steps {
		for _, id := range s.After {
			if from, found := index[id]; found && from != to && !seen[edge{from, to}] {
				seen[edge{from, to}] = true
				edges = append(edges, edge{from, to})
			}
		}
	}
	return edges
}
