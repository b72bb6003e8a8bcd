package format

import (
	"github.com/millrace/millrace/internal/data/batch"
)

// A BadRecord is a record that could not be made into a row.
type BadRecord struct {
	File   string
	Line   int64
	Text   string
	Reason string
}

// A RowDecoder is a [Decoder] for those who need each row on its own.
type RowDecoder struct {
	tables  Decoder
	scratch batch.Scratch
	row     batch.Row
	record  Record // that is being handed on
	badSeen int
	// unspelt is the row whose text has yet to be made, as a grid has none, or else -1.
	unspelt int32
	tagged  batch.Row
	shapes  batch.Cache[*batch.Shape] // with the metadata
}

// End returns the offset in the chunk after the record that is being emitted or rejected.
func (d *RowDecoder) End() int { return d.record.End }

// Text returns that record as it stands in the file.
func (d *RowDecoder) Text() string {
	if d.unspelt >= 0 {
		return d.tables.record(d.unspelt).Text
	}
	return d.record.Text
}

// Decode calls emit with each row and reject with each record that is none, in
// order, until one returns an error. What they get is valid only during the call.
func (d *RowDecoder) Decode(c *Chunk, emit func(*batch.Row) error, reject func(BadRecord) error) error {
	d.badSeen = 0
	if in := c.File.in; in.opts.Metadata && in.types != nil { // which it is not during sampling
		emit = d.tagging(c.File, emit)
	}
	return d.tables.untypedTables(c, &d.scratch, func(t *batch.Table) error {
		for run := range t.Spelt {
			if err := d.passRun(c, t, run, emit, reject); err != nil {
				return err
			}
		}
		return d.passBad(t, batch.TheEnd, reject)
	})
}

// tagging adds the metadata to each row.
func (d *RowDecoder) tagging(file *File, emit func(*batch.Row) error) func(*batch.Row) error {
	d.shapes.Make = file.in.withMetadata
	return func(r *batch.Row) (err error) {
		if d.tagged.Shape, err = d.shapes.Get(r.Shape); err != nil {
			return &batch.Mistake{Text: err.Error()}
		}
		line := batch.OfInt(r.Line)
		line.S = d.scratch.Space.Spell(line)
		d.tagged.Line = r.Line
		d.tagged.Values = append(append(d.tagged.Values[:0], r.Values...), batch.OfText(file.Name), line)
		return emit(&d.tagged)
	}
}

func (d *RowDecoder) passRun(
	c *Chunk, t *batch.Table, run batch.Run, emit func(*batch.Row) error, reject func(BadRecord) error,
) error {
	r, converters := &d.row, d.tables.typist.convertersOf(run.Shape)
	r.Shape, r.Values = run.Shape, batch.Resize(r.Values, len(run.Columns))
	for _, i := range run.Rows {
		if err := d.passBad(t, i, reject); err != nil {
			return err
		}
		r.Line = t.Lines[i]
		if c.grid != nil {
			d.record, d.unspelt = Record{End: int(i) + 1}, i
		} else {
			d.record, d.unspelt = d.tables.record(i), -1
		}
		for place, column := range run.Columns {
			r.Values[place] = batch.Spelt(column.Kinds[i], column.Texts[i])
		}
		err := convertRow(r, converters, &d.scratch.Space)
		if err == nil {
			err = emit(r)
		} else {
			file := d.tables.parsed.file
			err = reject(BadRecord{file.Name, r.Line, d.Text(), file.Sprintf("%s", err)})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// passBad hands on the bad records that come before a row.
func (d *RowDecoder) passBad(t *batch.Table, row int32, reject func(BadRecord) error) error {
	for ; len(t.Bad) > 0 && t.Bad[0].At <= row; t.Bad = t.Bad[1:] {
		bad := &t.Bad[0]
		d.record = Record{bad.Row.S, d.tables.parsed.badEnds[d.badSeen]}
		d.unspelt = -1
		d.badSeen++
		if err := reject(BadRecord{bad.File, bad.Line, bad.Row.S, bad.Reason}); err != nil {
			return err
		}
	}
	return nil
}

func convertRow(r *batch.Row, converters []converter, space *batch.Space) error {
	for i := range converters {
		c := &converters[i]
		v, err := c.convert(r.Values[c.place], space)
		if err != nil {
			return c.blame(err)
		}
		r.Values[c.place] = v
	}
	return nil
}
