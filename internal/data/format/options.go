package format

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/millrace/millrace/internal/base/charset"
	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/storage"
)

const (
	sampleRows       = 20_000
	defaultChunkSize = 128 << 10
	defaultMaxRow    = 8 << 20
	mostRowBytes     = 1<<31 - 1<<20 // so that a place in a chunk fits in 32 bits

	defaultEarliestYear = 1950
)

// ReadOptions override what would be detected. The zero value detects everything.
type ReadOptions struct {
	// Dir is where a relative path starts.
	Dir string
	// Access says how to reach files that are not plain local ones.
	Access storage.Access
	// Stdin is read for the path "-".
	Stdin io.Reader
	// IsOutput, if set, tells the job's own files, which a glob must not match.
	IsOutput func(path string) bool
	// Admit, if set, may refuse a file that a glob matches.
	Admit func(path string) error
	// Notify is told each guess and warning once. Calls never overlap.
	Notify func(text string, warning bool)
	// Wording spells the options that a message names.
	Wording fault.Wording

	// Incremental, if set, leaves out what has been loaded.
	Incremental *Incremental
	// Metadata adds the columns _file and _line.
	Metadata bool
	// Needs tells a format that is stored by column what it may leave unread.
	Needs Needs
	// Sheet and Range choose the cells of a workbook.
	Sheet, Range string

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

	// The rest is for a [Format.Table] alone.
	Delimiter       byte
	NoQuotes        bool
	Quote           byte // if it is set, nothing about quoting is guessed
	Backslash       bool // escapes the character after it
	KeepSpaces      bool
	TrimSpaces      bool // as by default, but with no warning
	Ragged          bool
	Header          *bool
	Columns         []string
	SkipAfterHeader *int
	SkipFooter      *int

	typedNames map[string]string // the keys of Types by their folded form, once the input is open
}

// Validate reports options that make no sense.
func (o *ReadOptions) Validate() error {
	if o.Encoding != "" {
		if _, err := charset.Named(o.Encoding); err != nil {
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
	case o.Delimiter != 0 && o.Delimiter == o.Quote:
		return errors.New("the delimiter and the quote must differ")
	case o.Delimiter == '\\' && o.Backslash:
		return errors.New("a backslash cannot be both the delimiter and the escape")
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

// ParseQuote reads the character that encloses cells.
func ParseQuote(text string) (byte, error) {
	const quotes = "\"'`~^$%&*#@!/:=?_"
	if len(text) != 1 || !strings.Contains(quotes, text) {
		return 0, fmt.Errorf("the quote must be one of the characters %s, not %q", quotes, text)
	}
	return text[0], nil
}

var delimiterNames = map[byte]string{',': "comma", ';': "semicolon", '\t': "tab", '|': "pipe"}

// Place returns "file:line", leaving out what is not known.
func Place(file string, line int64) string {
	if line == 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}

// DelimiterName returns what a message calls a separator.
func DelimiterName(delimiter byte) string {
	if name, known := delimiterNames[delimiter]; known {
		return name
	}
	return fmt.Sprintf("%q", delimiter)
}

// WriteOptions say how a file is written. Each format has its own among them.
type WriteOptions struct {
	// Types has what is declared for the first columns.
	Types []*batch.Type
	// Sheet names that of a workbook, and Compression is Parquet's.
	Sheet, Compression string
	// Warn, if set, is told of a value that the format cannot hold as it is. Any goroutine may call it.
	Warn func(text string)

	Delimiter    byte
	NoHeader     bool
	KeepFormulas bool
	CRLF         bool
	BOM          bool
	DecimalComma bool
	Null         string // the text for it
	// OnFormula is told of each cell that was escaped.
	OnFormula func(column string)
}

// Start returns the byte-order mark, if one is wanted.
func (o *WriteOptions) Start() []byte {
	if o.BOM {
		return []byte(charset.Mark)
	}
	return nil
}

// EndLine appends a line break.
func (o *WriteOptions) EndLine(dst []byte) []byte {
	if o.CRLF {
		dst = append(dst, '\r')
	}
	return append(dst, '\n')
}
