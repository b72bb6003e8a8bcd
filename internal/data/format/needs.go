package format

import "github.com/millrace/millrace/internal/data/batch"

// Needs are what is known beforehand of the use of an input. They only save work, and never change a result.
type Needs struct {
	// Uses, if set, tells the columns on which good rows depend. The others are read only for bad rows.
	Uses func(column string) bool
	// NoOthers says that even those can do without them.
	NoOthers bool
	// Bounds are the first things that each row is tested for, in order. A row that fails one is dropped.
	Bounds []batch.Bound
	// OnlyBounds says that the test has no other part.
	OnlyBounds bool
}
