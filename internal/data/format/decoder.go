package format

import (
	"cmp"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/data/batch"
)

// A Decoder makes tables of chunks, in any format. It is for one goroutine, and uses
// its memory again for each chunk. The zero value is ready to use, and must not be copied.
type Decoder struct {
	format  *Format
	parser  Parser
	parsed  Parsed
	typist  typist
	tagger  tagger
	records int64
	// firstRow is the place among the chunk's rows at which the present table starts.
	firstRow int32
}

// Records returns the number of rows and bad records of the last chunk.
func (d *Decoder) Records() int64 { return d.records }

// Tables passes on the chunk's records as tables, at least one even if it has no row; all but the
// last have More set. It resets s for each. A table is valid only during emit, which may change its
// fields. Records that are no row are among its bad rows. If the chunk cannot be read to its end,
// the error follows the records before the fault.
func (d *Decoder) Tables(c *Chunk, s *batch.Scratch, emit func(*batch.Table) error) error {
	return d.untypedTables(c, s, func(t *batch.Table) error {
		d.reject(t, d.typist.convertTable(t))
		for i := range t.Bad {
			t.Bad[i].Rank = t.Bad[i].At
		}
		if c.File.Options.Metadata {
			if err := d.tagger.tag(t, c.File); err != nil {
				return err
			}
		}
		return emit(t)
	})
}

// untypedTables is Tables before any cell is converted.
func (d *Decoder) untypedTables(c *Chunk, s *batch.Scratch, emit func(*batch.Table) error) error {
	if format := c.File.in.format; format != d.format {
		d.format, d.parser = format, format.NewParser()
	}
	d.typist.use(c.File.in, c.style)
	d.parsed.reset(c.File, utf8.Valid(c.Data))
	d.records, d.firstRow = 0, 0
	fault := d.parser.Parse(c, &d.parsed)
	err := d.parsed.eachTable(s, func(t *batch.Table) error {
		rows := t.Len()
		d.records += int64(rows + len(t.Bad))
		err := emit(t)
		d.firstRow += int32(rows)
		return err
	})
	if err != nil {
		return err
	}
	return cmp.Or(fault, d.parsed.LateError)
}

// reject makes bad rows of those with a cell that does not fit its column.
func (d *Decoder) reject(t *batch.Table, misfits []batch.Failure) {
	if len(misfits) == 0 {
		return
	}
	t.Rows, misfits = t.Without(misfits)
	file := d.parsed.file
	for _, misfit := range misfits {
		bad := file.badRow(t.Lines[misfit.Row], d.record(misfit.Row).Text, file.Sprintf("%s", misfit.Err))
		bad.At = misfit.Row
		t.Bad = append(t.Bad, bad)
	}
	t.SortBad()
}

// record takes a row of the present table.
func (d *Decoder) record(row int32) Record { return d.parsed.record(d.firstRow + row) }
