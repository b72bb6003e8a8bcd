// Package format is the contract of a file format, and all of reading and
// writing that does not depend on which one it is. Each format has a folder below.
//
// Reading has three parts. [Open] samples the start of the input and settles
// the columns' types. A [Chunker] cuts the bytes at record boundaries, which
// is the only sequential work. A [Decoder] turns one chunk into tables, and any
// number of decoders can work at once. A format is called once for each chunk.
package format

import (
	"io"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/storage"
)

// A Format describes a kind of file. Code outside a
// format's folder goes by these fields, and never by which format it is.
type Format struct {
	// Name is the key in a workflow file, and the usual extension.
	Name string
	// Table says that records are cells of text under one header. So their types
	// are inferred, an empty cell is null, and writing needs the columns first.
	Table bool
	// Columns is set if every file has the same ones.
	Columns []string
	// OneLine says that a record is a line, so that a pipe's rows need not wait for more.
	OneLine bool
	// IgnoresBreaks says that something other than a line break ends a record.
	IgnoresBreaks bool
	// LongRowCure, if set, is the advice for a record that is longer than allowed.
	LongRowCure fault.Message

	// ReadHeader passes over all that comes before a file's first record.
	ReadHeader func(*Head) (Layout, error)
	// OpenGrid is set if files are stored by column, and takes the place of ReadHeader.
	OpenGrid func(stored storage.File, file *File) (Grid, error)
	// Unpack is set if files are not text as they are stored. It returns their records as text, the same each time.
	Unpack    func(stored storage.File, file *File) (Unpacked, error)
	NewParser func() Parser

	// NewEncoder is given the header of a Table.
	NewEncoder func(columns []string, opts WriteOptions) Encoder
	// NewBinder is set if files cannot be appended to, so that rows wait in a spool until the end.
	NewBinder func(spool *storage.Spool, opts WriteOptions) Binder
	// Separator starts each encoded row, and is dropped from the first of a file. Trailer ends a file.
	Separator, Trailer string
}

// Unpacked is the UTF-8 text that a format makes of a stored file.
type Unpacked interface {
	io.ReadCloser
	// Done returns how many of the stored bytes the text read so far stands for.
	Done() int64
}

// A Layout is how one file is read, as its start has shown. Parsers share it, so it never changes.
type Layout interface {
	// Cut returns the length of the whole records at the start of data.
	Cut(data []byte) int
	// FindFooter is called once, before the last records are cut.
	FindFooter(tail Tail) (Footer, error)
	Hints() Hints
}

// Hints are what sampling can learn from a layout. Any may be missing.
type Hints struct {
	// Shape has the columns, if the start of the file settles them.
	Shape *batch.Shape
	// Delimiter separates cells, and so tells which decimal mark is likely.
	Delimiter byte
	// MayWrapRows says that a lone record may be only a wrapper around the list of rows.
	MayWrapRows bool
}

// A Tail is the end of a file, from the start of a record on.
type Tail struct {
	Data []byte
	Line int64 // of the first byte
	// Partial says that earlier records may have been handed out.
	Partial bool
}

// A Footer is what follows a file's last row.
type Footer struct {
	// Size is the number of bytes to leave out.
	Size    int
	Suspect Suspect
}

// A Suspect is a record near the end of a file that looks like a footer. It is a bad row.
type Suspect struct {
	Line   int64 // 0 if there is none
	Reason string
}

// A Parser finds the rows in the chunks of its format. It is for one goroutine.
type Parser interface {
	// Parse puts the chunk's records into out, as far as an error lets it. They are valid until the next call.
	Parse(c *Chunk, out *Parsed) error
}

// An Encoder appends rows as text. It is for one goroutine.
type Encoder interface {
	// Header returns what a file starts with.
	Header() []byte
	// Append appends the selected rows of t. Of a row that fails nothing is appended.
	// Failures are in row order and valid until the next call.
	Append(dst []byte, t *batch.Table) ([]byte, []batch.Failure)
}

// FailAll appends a failure for each of the rows.
func FailAll(failures []batch.Failure, rows []int32, err error) []batch.Failure {
	for _, i := range rows {
		failures = append(failures, batch.Failure{Row: i, Err: err})
	}
	return failures
}
