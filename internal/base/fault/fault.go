// Package fault has the error that tells a user what went wrong and what to do.
// Its parts are fields, so that code nearer to the user can act on the kind, or
// give better advice, without reading the text.
package fault

import (
	"errors"
	"fmt"
	"strings"
)

// An Error is a cause and the ways out of it.
type Error struct {
	Kind  Kind
	Cause string
	// Cure lets the work go on. It may be empty.
	Cure string
	// Options are those that Cure names.
	Options []Option
	// Otherwise is the last resort, which gives the work so far up.
	Otherwise string
	// Err is the error underneath, if there is one. Cause already tells of it.
	Err error
}

func (e *Error) Unwrap() error { return e.Err }

func (e *Error) Error() string {
	var advice []string
	for _, text := range []string{e.Cure, e.Otherwise} {
		if text != "" {
			advice = append(advice, text)
		}
	}
	if advice == nil {
		return e.Cause
	}
	return e.Cause + "; " + strings.Join(advice, ", or ")
}

// Stalef returns an error of the kind [Stale].
func Stalef(cure, causeFormat string, args ...any) error {
	return &Error{
		Kind: Stale, Cause: fmt.Sprintf(causeFormat, args...), Cure: cure,
		Otherwise: "start afresh, by workflow.Fresh or by removing the job's checkpoint",
	}
}

// Find returns the error of a kind that err wraps, or nil.
func Find(err error, kind Kind) *Error {
	found, ok := errors.AsType[*Error](err)
	if !ok || found.Kind != kind {
		return nil
	}
	return found
}
