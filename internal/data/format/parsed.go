package format

import (
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
)

// A Record is a row as it stands in the file.
type Record struct {
	Text string
	End  int // the offset in the chunk after it
}

// A Sheet is a chunk whose rows have one shape, kept in a parser's own way.
type Sheet interface {
	// Table returns the rows as a table whose columns load as [batch.Cells].
	Table(s *batch.Scratch) *batch.Table
	Record(row int32) Record
}

// Parsed is what a [Parser] makes of one chunk: either rows that it adds one by one, or a Sheet.
type Parsed struct {
	// ValidUTF8 says that no text of the chunk needs [File.Repair].
	ValidUTF8 bool
	Sheet     Sheet
	// LateError is for a column of the Sheet that fails when it is loaded.
	LateError error

	file    *File
	rows    batch.Builder
	records []Record // of the rows
	badEnds []int
}

func (p *Parsed) reset(file *File, validUTF8 bool) {
	p.ValidUTF8, p.Sheet, p.LateError, p.file = validUTF8, nil, nil, file
	p.records, p.badEnds = p.records[:0], p.badEnds[:0]
	p.rows.Reset()
}

// Add adds a row of nulls, and returns its place in the columns of its shape.
func (p *Parsed) Add(shape *batch.Shape, line int64, r Record) (columns []*batch.Cells, row int32) {
	p.records = append(p.records, r)
	return p.rows.Next(shape, line)
}

// Reject adds a record that is no row.
func (p *Parsed) Reject(line int64, r Record, reason string) {
	p.rows.AddBad(p.BadRow(line, r, reason))
}

// BadRow is Reject for a Sheet, which puts the result into its table.
func (p *Parsed) BadRow(line int64, r Record, reason string) batch.BadRow {
	p.badEnds = append(p.badEnds, r.End)
	return p.file.badRow(line, r.Text, reason)
}

func (f *File) badRow(line int64, text, reason string) batch.BadRow {
	record := batch.OfText(strings.Clone(text))
	return batch.BadRow{Row: record, File: f.Name, Line: line, Stage: "read", Reason: reason}
}

// record takes a place among all the rows of the chunk.
func (p *Parsed) record(row int32) Record {
	if p.Sheet != nil {
		return p.Sheet.Record(row)
	}
	return p.records[row]
}

func (p *Parsed) eachTable(s *batch.Scratch, emit func(*batch.Table) error) error {
	if p.Sheet == nil {
		return p.rows.Each(s, false, emit)
	}
	s.Reset()
	return emit(p.Sheet.Table(s))
}
