package backend

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/policy"
)

// Call runs the function that a node has for a phase. For a Task with a timeout
// the deadline must be that of env.
func Call(env Env, node *core.Node, phase core.Phase) ([]byte, error) {
	code := CodeOf(node)
	f := code.Run
	switch phase {
	case core.Guarding:
		f = code.Guard
	case core.Preparing:
		f = code.Argument
	case core.Testing:
		f = code.Test
	}
	if f == nil {
		return nil, policy.Permanent(ErrMismatch)
	}
	data, err := f(env)
	if err != nil {
		_ = err.Error() // a nil pointer in an error panics here, where that fails only the step
	}
	switch {
	case err == nil:
		return data, policy.Permanent(CheckSize("the result", data))
	case node.Timeout == 0 || !errors.Is(env.Err(), context.DeadlineExceeded):
		return nil, err
	case err == context.DeadlineExceeded: //nolint:errorlint // only the bare error has nothing to add
		return nil, errors.New(core.TimedOut(node.Timeout))
	}
	return nil, fmt.Errorf("%s: %w", core.TimedOut(node.Timeout), err)
}

var errGoexit = errors.New("the step called runtime.Goexit")

// Recovered turns what ended a call that did not return into an error.
func Recovered(value any) error {
	if value == nil {
		return errGoexit
	}
	return fmt.Errorf("panic: %v\n\n%s", value, debug.Stack())
}

// ErrReturned refuses the use of an [Env] whose call is over.
var ErrReturned = errors.New("the step has returned, and its context is of no more use")
