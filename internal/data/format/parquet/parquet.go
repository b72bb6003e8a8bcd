// Package parquet reads and writes Parquet files.
//
// The descriptions of files and pages, the rarer encodings and the packing of bits are those of
// parquet-go. Pages are taken apart here, so that their values go straight into vectors, and
// put together here, so that writing can go on after a crash. The other library, arrow-go, takes three times
// as long to compile and twice as long to decode the same pages.
//
// A file has row groups. Each has a chunk of pages for each leaf of the schema. A page has a slot for
// each value and each null, with two levels that tell its place in a nested value.
package parquet

import (
	"github.com/millrace/millrace/internal/data/format"
)

// Format is Parquet.
var Format = &format.Format{
	Name:       system,
	Table:      true,
	OpenGrid:   openGrid,
	NewParser:  func() format.Parser { return new(sheet) },
	NewEncoder: newEncoder,
	NewBinder:  newBinder,
}

const system = "parquet"
