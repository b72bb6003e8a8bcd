package stream

import "context"

// An Operator is a stage with state of its own that takes part in
// checkpoints; see [Apply]. Its methods never overlap. If it is an
// [io.Closer], it is closed when the run ends.
type Operator[A, B any] interface {
	// Process handles one item. It must return an error that emit returns.
	Process(ctx context.Context, item A, emit func(B) error) error
	// Flush emits what is left at the end of input. It is not called after a failure.
	Flush(ctx context.Context, emit func(B) error) error
	// Save returns the whole state if full is true, and otherwise what has
	// changed since the last Save or Restore: nothing, if nothing has. It is
	// called only if Resume.Durable is true.
	Save(full bool) ([]byte, error)
	// Restore is called before any item with each saved value in turn, oldest first.
	Restore(saved []byte) error
}
