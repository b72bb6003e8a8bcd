package hot

import (
	"errors"
	"fmt"
)

var errGoexit = errors.New("runtime.Goexit was called")

// PanicError reports a task that panicked or called runtime.Goexit.
type PanicError struct {
	Value any    // what was passed to panic
	Stack []byte // the task's stack at that moment
}

// Error returns the panic's value and stack.
func (e *PanicError) Error() string {
	return fmt.Sprintf("task panicked: %v\n\n%s", e.Value, e.Stack)
}

// Unwrap returns the panic's value if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}
