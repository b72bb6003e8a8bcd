// Package format reads and writes rows as CSV, JSON Lines, JSON arrays and
// plain lines.
//
// Reading has three parts. [Open] looks at the start of the input and settles
// how it is to be read. A [Chunker] cuts the bytes at record boundaries, which
// is the only sequential work. A [Decoder] turns one chunk into rows, and any
// number of decoders can work at once.
package format

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
)

// Format is a kind of file.
type Format string

// The formats.
const (
	CSV   Format = "csv"
	JSONL Format = "jsonl"
	JSON  Format = "json"
	Lines Format = "lines"
)

// Type is a declared column type.
type Type string

// The types. With none declared, a CSV column's type is inferred.
const (
	String Type = "string"
	Int    Type = "int"
	Float  Type = "float"
	Bool   Type = "bool"
	Date   Type = "date"
	// Raw is text in which an empty cell is null.
	Raw Type = "raw"
)

func (t Type) isText() bool { return t == String || t == Raw }

const (
	sampleRows       = 20_000
	defaultChunkSize = 128 << 10
	defaultMaxRow    = 8 << 20

	defaultEarliestYear = 1950
)

// ReadOptions override what would be detected. The zero value detects everything.
type ReadOptions struct {
	// Dir is where a relative path starts.
	Dir string
	// Stdin is read for the path "-".
	Stdin io.Reader
	// IsOutput, if set, tells the job's own files, which a glob must not match.
	IsOutput func(path string) bool
	// Admit, if set, may refuse a file that a glob matches.
	Admit func(path string) error
	// Notify is told each guess and warning once. Calls never overlap.
	Notify func(text string, warning bool)
	// Spell rewrites the options that a message names, for callers who have other names for them.
	Spell func(message string) string

	Encoding    string
	AllowEmpty  bool
	MaxRowBytes int
	// ChunkSize is the number of bytes to aim for in a chunk.
	ChunkSize int
	// SkipRows is the number of lines before the header or the first row.
	SkipRows *int

	Types    map[string]Type
	AllTypes Type // for the columns that Types leaves out
	// TypeOf, if set, takes the place of both.
	TypeOf     func(column string) Type
	NullValues []string
	Decimal    byte
	Thousands  string
	DateOrder  batch.DateOrder
	// EarliestYear starts the hundred years in which a year of two digits lies.
	EarliestYear int

	// The rest is for CSV alone.
	Delimiter       byte
	NoQuotes        bool
	KeepSpaces      bool
	Ragged          bool
	Header          *bool
	Columns         []string
	SkipAfterHeader *int
	SkipFooter      *int
}

// Validate reports options that make no sense.
func (o *ReadOptions) Validate() error {
	if o.Encoding != "" {
		if _, err := lookUpEncoding(o.Encoding); err != nil {
			return err
		}
	}
	switch {
	case o.EarliestYear != 0 && (o.EarliestYear < 1000 || o.EarliestYear > 9900):
		return errors.New("the earliest year must have four digits, as 1950 has")
	case o.Decimal != 0 && o.Decimal != '.' && o.Decimal != ',':
		return errors.New(`the decimal mark must be "." or ","`)
	case o.Thousands != "" && (len(o.Thousands) > 1 || !strings.Contains(".,' _", o.Thousands)):
		return errors.New(`the thousands mark must be ",", ".", "'", "_" or a space`)
	case o.Thousands != "" && o.Thousands[0] == o.Decimal:
		return errors.New("the decimal and thousands marks must differ")
	}
	return nil
}

// ParseDelimiter reads a separator: one character, or its name.
func ParseDelimiter(text string) (byte, error) {
	for delimiter, name := range delimiterNames {
		if text == name {
			return delimiter, nil
		}
	}
	if text == `\t` {
		return '\t', nil
	}
	if len(text) != 1 || text[0] == 0 || text[0] >= 0x80 || strings.Contains("\"\r\n", text) {
		return 0, fmt.Errorf("the delimiter must be one ASCII character other than a quote or a line break, not %q", text)
	}
	return text[0], nil
}

var delimiterNames = map[byte]string{',': "comma", ';': "semicolon", '\t': "tab", '|': "pipe"}

// A BadRecord is a record that could not be made into a row.
type BadRecord struct {
	File   string
	Line   int64
	Text   string
	Reason string
}

// Place returns "file:line", leaving out what is not known.
func Place(file string, line int64) string {
	if line == 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}
