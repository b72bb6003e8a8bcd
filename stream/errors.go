package stream

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// A StageError is the failure or refusal of one stage.
type StageError struct {
	Stage string
	Err   error
}

// Error returns the stage's name and the cause.
func (e *StageError) Error() string { return fmt.Sprintf("stage %q: %v", e.Stage, e.Err) }

// Unwrap returns the cause.
func (e *StageError) Unwrap() error { return e.Err }

// A PanicError is a panic, or a call of runtime.Goexit, in a callback. It
// fails the job, and is not retried, skipped or caught without [RecoverPanics].
type PanicError struct {
	Value any // what was passed to panic
	Stack []byte
}

// Error returns the panic's value and stack.
func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v\n\n%s", e.Value, e.Stack) }

// Unwrap returns the panic's value if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

var (
	errGoexit  = errors.New("the callback called runtime.Goexit")
	errStopped = errors.New("the stream needs no more items")
	errDrained = errors.New("the job was drained")
)

// closeSafely calls f after the run's failure is settled, when a panic can no longer become it.
func closeSafely(f func() error) (err error) {
	defer recoverInto(&err)
	return f()
}

// recoverInto, when deferred, makes a panic the function's error.
func recoverInto(err *error) {
	if value := recover(); value != nil {
		*err = &PanicError{Value: value, Stack: debug.Stack()}
	}
}
