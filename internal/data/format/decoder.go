package format

import (
	"unicode/utf8"

	"github.com/millrace/millrace/internal/data/batch"
)

// A Decoder makes rows of chunks, in any format. It is for one goroutine, and
// allocates nothing per row. The zero value is ready to use.
type Decoder struct {
	// Take, if set, is offered regular records in blocks, by a format that can make
	// them. Those of a block that it does not take are emitted as rows.
	Take func(*batch.Block) (taken bool, err error)

	format *Format
	parser Parser
	out    Emitter
}

// End returns the offset in the chunk after the record that is being emitted or rejected.
func (d *Decoder) End() int { return d.out.End }

// Text is that of the [Parser].
func (d *Decoder) Text() string { return d.parser.Text() }

// Records returns the number of rows and bad records that the last Decode met.
func (d *Decoder) Records() int64 { return d.out.Records }

// Decode calls emit with each row and reject with each record that is none, in
// order, until one returns an error. What they get is valid only during the call.
func (d *Decoder) Decode(c *Chunk, emit func(*batch.Row) error, reject func(BadRecord) error) error {
	if format := c.File.in.format; format != d.format {
		d.format, d.parser = format, format.NewParser()
	}
	d.out = Emitter{Emit: emit, Take: d.Take, ValidUTF8: utf8.Valid(c.Data), file: c.File, reject: reject, space: d.out.space}
	return d.parser.Parse(c, &d.out)
}

// An Emitter is where a [Parser] hands the records of one chunk. The parser
// sets End and Records itself, so that a row costs no call but Emit.
type Emitter struct {
	Emit func(*batch.Row) error
	// Take is [Decoder.Take].
	Take func(*batch.Block) (taken bool, err error)
	// ValidUTF8 says that no text of the chunk needs [File.Repair].
	ValidUTF8 bool
	// End is the offset in the chunk after the record that is being handed on.
	End int
	// Records counts those handed on, with that one.
	Records int64

	file   *File
	reject func(BadRecord) error
	space  []byte // for converted cells
}

// Reject counts and hands on a record that is no row.
func (e *Emitter) Reject(line int64, text, reason string) error {
	e.Records++
	return e.reject(BadRecord{File: e.file.Name, Line: line, Text: text, Reason: reason})
}
