package format

import "github.com/millrace/millrace/internal/data/batch"

// Needs are what is known beforehand of the use of an input. They only save work, and never change a result.
type Needs struct {
	// Columns, unless it is nil, names all that good rows are read for.
	Columns []string
	// Bounds are the first things that each row is tested for, in order. A row that fails one is dropped.
	Bounds []batch.Bound
	// OnlyBounds says that the test has no other part.
	OnlyBounds bool
}
