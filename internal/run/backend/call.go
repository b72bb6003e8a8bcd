package backend

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/policy"
)

// call runs one of a node's functions.
func call(env Env, node *core.Node, f Func) (Result, error) {
	if f == nil {
		return Result{}, policy.Permanent(ErrMismatch)
	}
	data, err := f(env)
	if err != nil {
		_ = err.Error() // a nil pointer in an error panics here, where that fails only the step
	}
	switch {
	case err == nil:
		return Result{Data: data}, policy.Permanent(CheckSize("the result", data))
	case node.Timeout == 0 || !errors.Is(env.Err(), context.DeadlineExceeded):
		return Result{}, err
	case err == context.DeadlineExceeded: //nolint:errorlint // only the bare error has nothing to add
		return Result{}, errors.New(core.TimedOut(node.Timeout))
	}
	return Result{}, fmt.Errorf("%s: %w", core.TimedOut(node.Timeout), err)
}

var errGoexit = errors.New("the step called runtime.Goexit")

// Recovered turns what ended a call that did not return into an error.
func Recovered(value any) error {
	if value == nil {
		return errGoexit
	}
	err := fmt.Errorf("panic: %v\n\n%s", value, debug.Stack())
	if cause, _ := value.(error); errors.Is(cause, errOutsideBody) { // no retry would go otherwise
		return policy.Permanent(err)
	}
	return err
}

// ErrReturned refuses the use of an [Env] whose call is over.
var ErrReturned = errors.New("the step has returned, and its context is of no more use")
