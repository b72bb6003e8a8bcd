package yamlnode

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/base/suggest"
)

// Problem is one mistake, or one warning, and where it is.
type Problem struct {
	Pos
	Message string `json:"message"`
	Warning bool   `json:"warning,omitempty"`
}

func (p Problem) Error() string {
	message := p.Message
	if p.Warning {
		message = "warning: " + message
	}
	if at := p.String(); at != "" {
		return at + ": " + message
	}
	return message
}

// Error is a list of problems, one to a line.
type Error []Problem

func (e Error) Error() string {
	lines := make([]string, len(e))
	for i, p := range e {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}

// Problems collects the mistakes and warnings found in a file. Its methods that decode a value record what is
// wrong and return all the same, so that one reading finds every mistake. The zero value is ready to use.
type Problems struct {
	list []Problem
}

// Add records a mistake.
func (p *Problems) Add(at Pos, format string, args ...any) {
	p.list = append(p.list, Problem{Pos: at, Message: fmt.Sprintf(format, args...)})
}

// Warn records something doubtful that does not stop a run.
func (p *Problems) Warn(at Pos, format string, args ...any) {
	p.list = append(p.list, Problem{Pos: at, Message: fmt.Sprintf(format, args...), Warning: true})
}

// Unknown records that name is not a known `what` ("action", "stage"), with the nearest valid name.
func (p *Problems) Unknown(at Pos, what, name string, known []string) {
	p.Add(at, "unknown %s %q%s", what, name, suggest.Tail(name, known))
}

// All returns the mistakes and warnings in file order, without repeats.
func (p *Problems) All() []Problem {
	all := slices.Clone(p.list)
	slices.SortStableFunc(all, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	seen := make(map[Problem]bool, len(all))
	return slices.DeleteFunc(all, func(p Problem) bool {
		repeated := seen[p]
		seen[p] = true
		return repeated
	})
}

// Err returns the mistakes as an [Error], or nil if there are only warnings or nothing.
func (p *Problems) Err() error {
	mistakes := slices.DeleteFunc(p.All(), func(p Problem) bool { return p.Warning })
	if len(mistakes) == 0 {
		return nil
	}
	return Error(mistakes)
}
