package format

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format/sniff"
)

// mostSampled bounds the memory that replaying a pipe takes, and the time spent on huge rows.
const mostSampled = 32 << 20

var errSampled = errors.New("enough rows sampled")

// A survey gathers evidence about each column from the first rows.
type survey struct {
	in      *Input
	names   []string
	columns map[string]*tally // by folded name
	file    *fileEvidence     // of the one being read, which has yet to be added to columns
	rows    int
	auditor sniff.Auditor
	// wrapper is the key of a list of objects in the first row of JSON that is not an array.
	wrapper string
}

// sample reads the first rows to learn the columns and their types.
func (in *Input) sample(ctx context.Context) error {
	if in.format.OpenGrid != nil {
		return in.describeGrid(ctx)
	}
	wantsDates := in.wantsDates()
	s := &survey{in: in, columns: map[string]*tally{}, file: &fileEvidence{}}
	table, known := in.format.Table, in.format.Columns != nil
	if known {
		in.Sample = &batch.Shape{Names: in.format.Columns, File: in.pattern, Fixed: true}
	}
	if !table && !wantsDates && (in.pipe != nil || known) {
		in.types = map[string]columnType{} // rows need not wait for a sample that would settle nothing
		return nil
	}
	limit := sampleRows
	if !table && !wantsDates {
		limit = 1000 // only for the names
	}
	if err := s.read(ctx, limit); err != nil {
		return err
	}
	if s.names != nil {
		in.Sample = &batch.Shape{Names: s.names, File: in.files[0].Name, Fixed: table || known}
	}
	return s.conclude()
}

func (in *Input) wantsDates() bool {
	return in.opts.DateOrder == batch.EitherOrder &&
		(in.opts.AllTypes == Date || slices.Contains(slices.Collect(maps.Values(in.opts.Types)), Date))
}

func (s *survey) read(ctx context.Context, limit int) error {
	c := &Chunker{in: s.in, size: defaultChunkSize, unread: s.in.files}
	defer c.Close()
	if s.in.pipe != nil {
		s.in.pipe.Rewind(true)
	}
	columns := batch.Cache[[]*evidence]{Make: s.columnsOf}
	var hints Hints
	note := func(r *batch.Row) error {
		all, _ := columns.Get(r.Shape)
		for i, v := range r.Values {
			switch {
			case v.Kind == batch.Text && (s.in.format.Table || all[i].declared == Date):
				all[i].add(v.S, r.Line, &s.in.opts, hints.Delimiter)
			case v.Kind == batch.Text:
				all[i].addQuoted(v.S)
			case s.rows == 0 && hints.MayWrapRows && v.IsList() && strings.HasPrefix(strings.TrimSpace(v.S[1:]), "{"):
				s.wrapper = r.Shape.Names[i]
			}
		}
		s.audit(r)
		s.rows++
		if s.rows == limit {
			return errSampled
		}
		return nil
	}
	var decoder RowDecoder
	for size := 0; s.in.pipe == nil || size < mostSampled; {
		chunk, err := c.Next(ctx)
		if c.file != nil && c.file != s.file.File {
			s.finishFile()
			s.file, columns = &fileEvidence{File: c.file}, batch.Cache[[]*evidence]{Make: s.columnsOf}
		}
		if c.layout != nil {
			hints = c.layout.Hints()
		}
		if hints.Shape != nil {
			_, _ = columns.Get(hints.Shape) // a header counts even with no row under it
		}
		if err == nil {
			size += len(chunk.Data)
			err = decoder.Decode(chunk, note, func(BadRecord) error { return note(&batch.Row{Shape: noColumns}) })
			chunk.Release()
		}
		if errors.Is(err, io.EOF) || errors.Is(err, errSampled) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// finishFile adds what one file has shown to what is known of the input, and returns its notations.
func (s *survey) finishFile() map[string]notation {
	own := s.file.settle()
	for key, e := range s.file.byKey {
		s.columns[key].add(e, own[key])
	}
	return own
}

// noColumns stands in the sample for a record that is no row.
var noColumns = new(batch.Shape)

func (s *survey) audit(r *batch.Row) {
	if skip := s.in.opts.SkipFooter; !s.in.format.Table || r.Shape == noColumns || skip != nil && *skip == 0 {
		return
	}
	if i := s.auditor.Check(r); i >= 0 {
		s.in.warnf(Place(r.Shape.File, r.Line),
			"this looks like a row of totals, which is counted like any other: column %q holds the sum of the rows above; "+
				"leave it out with a filter or, at the end of the table, with %s (%s says that it is data)",
			r.Shape.Names[i], fault.Set("skip_footer", 1), fault.Set("skip_footer", 0))
	}
}

func (s *survey) columnsOf(shape *batch.Shape) ([]*evidence, error) {
	all := make([]*evidence, len(shape.Names))
	keys := make(map[string]bool, len(shape.Names))
	for i, name := range shape.Names {
		key := batch.Fold(name)
		if s.columns[key] == nil {
			s.columns[key] = &tally{evidence: evidence{name: name, declared: s.in.opts.Declared(name)}}
			s.names = append(s.names, name)
		} else if keys[key] && !slices.Contains(s.names, name) {
			s.names = append(s.names, name)
		}
		all[i], keys[key] = s.file.column(name), true
		all[i].isWords = s.columns[key].showsWords()
	}
	return all, nil
}

func (in *Input) checkTypedNames() error {
	for _, name := range slices.Sorted(maps.Keys(in.opts.Types)) {
		if in.Sample != nil && in.Sample.Index(name) < 0 {
			if in.Sample.Fixed {
				return errors.New("types: " + in.Sample.Lacks(name))
			}
			in.warnf("types", "%s", in.Sample.Lacks(name))
		}
	}
	return nil
}

func (s *survey) conclude() error {
	in := s.in
	if err := in.checkTypedNames(); err != nil {
		return err
	}
	if s.rows == 1 && s.wrapper != "" {
		in.warnf(in.Sample.File,
			"the file is one object, and so one row; "+
				"if the rows are its list %q, start with the stage jq: '.[%[1]q][]'", s.wrapper)
	}
	if own := s.finishFile(); len(in.files) == 1 { // each of several is reported when it is opened
		if err := s.file.report(own); err != nil {
			return err
		}
	}
	types := map[string]columnType{}
	for _, name := range s.names {
		column := s.columns[batch.Fold(name)]
		t := columnType{notation: column.shared()}
		if in.format.Table {
			t.kind = column.kind(t.decimalComma)
		}
		t.quotedNumbers = column.declared == "" && column.quoted > 0 && column.quoted == column.quotedNumbers
		s.report(&column.evidence, t)
		types[batch.Fold(name)] = t
	}
	in.types = types
	return nil
}

func (s *survey) report(e *evidence, t columnType) {
	in := s.in
	if e.declared == "" && e.dates > 0 && e.dates == e.cells && e.unsortable.cell != "" {
		in.warnf(e.unsortable.place(), "column %q holds dates such as %s, which are compared as text; %s to read them as dates",
			e.name, batch.Quote(e.unsortable.cell), batch.SetType(e.name, "date"))
	}
	if e.shortYear.cell != "" && in.opts.EarliestYear == 0 {
		in.noticef(e.shortYear.place(),
			"dates such as %s in column %q are read as ending in a year from %d to %d (%s overrides this)",
			batch.Quote(e.shortYear.cell), e.name, defaultEarliestYear, defaultEarliestYear+99, fault.Key("earliest_year"))
	}
	if odd := cmp.Or(e.odder, e.odd); t.kind == batch.Mixed && e.declared == "" && odd.cell != "" && !batch.IsPadded(odd.cell) {
		in.warnOfText(e.name, odd)
	}
}

func (in *Input) warnOfText(column string, odd sighting) {
	in.warnf(odd.place(), "column %q is read as text because of %s; %s", column, batch.Quote(odd.cell),
		batch.Advice(column, odd.cell))
}

// HasQuotedNumbers reports whether the text in a column of JSON is all numbers, as far as it was sampled.
func (in *Input) HasQuotedNumbers(column string) bool {
	return in.types[batch.Fold(column)].quotedNumbers
}

type sighting struct {
	file string
	line int64
	cell string
}

func (s *sighting) note(cell, file string, line int64) {
	if s.cell == "" {
		*s = sighting{file, line, strings.Clone(cell)}
	}
}

func (s sighting) place() string { return Place(s.file, s.line) }
