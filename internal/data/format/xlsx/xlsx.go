// Package xlsx reads and writes the sheets of Excel workbooks.
//
// Reading unpacks one sheet into lines of typed cells (see line.go), which are then cut and parsed like any
// text. Writing gathers blocks of rows in a spool (see block.go), and makes the workbook of them at the end.
//
// The XML of the sheets is scanned and written here, as excelize is several times too slow at that, keeps
// large sheets in the temporary folder, and does not tell the type of a cell that it streams.
package xlsx

import (
	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/format"
)

// Format is one sheet of a workbook. Encoders for several sheets may share an output.
var Format = &format.Format{
	Name:       "xlsx",
	Table:      true,
	Unpack:     unpack,
	ReadHeader: readHeader,
	NewParser:  func() format.Parser { return new(parser) },
	NewEncoder: newEncoder,
	NewBinder:  newBinder,
}

// The options that several messages name.
var (
	sheetOption   = fault.Key("sheet")
	rangeOption   = fault.Key("range")
	columnsOption = fault.Key("columns")
	hasHeader     = fault.Set("header", true)
	skipRows      = fault.Key("skip_rows")
)
