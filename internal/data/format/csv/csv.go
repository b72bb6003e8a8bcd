// Package csv reads and writes tables whose cells are separated by a comma or another character.
package csv

import (
	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/format"
)

// Format is CSV, with any separator.
var Format = &format.Format{
	Name:  "csv",
	Table: true,
	LongRowCure: fault.Messagef("look for a quote that is never closed (%s reads quotes as text), or raise %s",
		noQuotes, fault.Key("max_row_bytes")),
	ReadHeader: readHeader,
	NewParser:  func() format.Parser { return new(parser) },
	NewEncoder: func(columns []string, opts format.WriteOptions) format.Encoder { return NewEncoder(columns, opts) },
}

// The options that several messages name.
var (
	noQuotes        = fault.Set("quotes", false)
	doubleQuote     = fault.Set("quote", `'"'`)
	singleQuote     = fault.Set("quote", `"'"`)
	backslash       = fault.Set("escape", "backslash")
	allIsData       = fault.Set("skip_after_header", 0)
	hasHeader       = fault.Set("header", true)
	ragged          = fault.Set("ragged", true)
	delimiterOption = fault.Key("delimiter")
	columnsOption   = fault.Key("columns")
	skipRows        = fault.Key("skip_rows")
	skipFooter      = fault.Key("skip_footer")
)
