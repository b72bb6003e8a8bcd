package fault

import (
	"errors"
	"fmt"
)

// A Kind says what a caller can do about an error.
type Kind uint8

// The kinds.
const (
	// Stale means that a checkpoint no longer fits what it was made from. Another attempt would fail too.
	Stale Kind = iota + 1
	// Invalid means that what the user gave is wrong: a file, an option or a request.
	Invalid
	// Conflict means that the request is well formed, and the present state of a run or a name does not allow it.
	Conflict
)

// Mark returns err as an error of this kind, with the same text. It returns nil for nil.
func (k Kind) Mark(err error) error {
	if err == nil {
		return nil
	}
	return &Error{Kind: k, Cause: err.Error(), Err: err}
}

// Errorf is [fmt.Errorf] for an error of this kind.
func (k Kind) Errorf(format string, args ...any) error { return k.Mark(fmt.Errorf(format, args...)) }

// KindOf returns the kind of the outermost [Error] that err wraps, or 0 if there is none.
func KindOf(err error) Kind {
	if found, ok := errors.AsType[*Error](err); ok {
		return found.Kind
	}
	return 0
}
