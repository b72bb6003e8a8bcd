package format

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format/sniff"
)

// IsHeaderless reports whether the options say that a table's first row is data.
func (o *ReadOptions) IsHeaderless() bool {
	return o.Header != nil && !*o.Header || o.Header == nil && o.Columns != nil
}

// JudgeFirstRow reports whether a table has no header. It warns, unless there plainly is one.
func (f *File) JudgeFirstRow(table []sniff.Record) (isData bool, err error) {
	first, hasHeader, noHeader := table[0], fault.Set("header", true), fault.Set("header", false)
	role, cell := sniff.FirstRow(table)
	switch {
	case first.Faulty && role != sniff.Data:
	case role == sniff.ValueNames:
		f.Warnf(first.Line, "the first row holds %s, but differs from the rows below it and is read as the header; "+
			"set %s to confirm this, or %s if it is data", batch.Quote(cell), hasHeader, noHeader)
	case role == sniff.DoubtfulNames:
		f.Warnf(first.Line, "the first row is read as the header, though its %s is like the cells below it; "+
			"set %s to confirm this, or %s if it is data", batch.Quote(cell), hasHeader, noHeader)
	case role == sniff.Data:
		f.Warnf(first.Line, "the first row holds %s and looks like data, so the columns are named column_1 and so on; "+
			"set %s or %s to confirm this, or %s if it is the header", batch.Quote(cell), noHeader, fault.Key("columns"), hasHeader)
	case role == sniff.Unsettled:
		return false, f.Refusef(first.Line, "the first row holds "+batch.Quote(cell)+", so it may not be a header",
			"set %s if it is, %s if there is none, or %s if it comes later", hasHeader, noHeader, fault.Key("skip_rows"))
	}
	return role == sniff.Data, nil
}

// CheckUnits refuses a row of units below the header, and warns of other words above numbers.
func (f *File) CheckUnits(header []string, rows []sniff.Record) error {
	opts, i := f.Options, sniff.UnitColumn(rows)
	if opts.SkipAfterHeader != nil || header == nil || len(rows) == 0 {
		return nil
	}
	const cure = "set %s to leave it out, or %s if it is data"
	const doubt = "this is read as a row, but may belong to the header: %s; " + cure
	skip, keep := fault.Set("skip_after_header", 1), fault.Set("skip_after_header", 0)
	if rows[0].IsRule() && !slices.Contains(opts.NullValues, cmp.Or(rows[0].Cells...)) {
		f.Warnf(rows[0].Line, doubt, "it holds only dashes", skip, keep)
	}
	if i < 0 || i >= len(header) {
		return nil
	}
	unit := rows[0].Cells[i]
	if opts.Declared(header[i]).IsText() || slices.Contains(opts.NullValues, unit) {
		return nil
	}
	sign := fmt.Sprintf("column %q holds %s above numbers", header[i], batch.Quote(unit))
	if rows[0].HasUnit() {
		return f.Refusef(rows[0].Line, "this looks like a row of units: "+sign, cure, skip, keep)
	}
	f.Warnf(rows[0].Line, doubt, sign, skip, keep)
	return nil
}

// ShapeOf makes the shape of a header, in which an empty name is no column and a repeated
// one gets a number. It also returns the place of each column among the names.
func (f *File) ShapeOf(names []string) (shape *batch.Shape, places []int) {
	shape = &batch.Shape{File: f.Name, Fixed: true}
	taken, inHeader, repeats := map[string]bool{}, map[string]bool{}, map[string]int{}
	for _, name := range names {
		inHeader[name] = true
	}
	for i, name := range names {
		if name == "" {
			continue
		}
		unique := name
		for taken[unique] || unique != name && inHeader[unique] {
			repeats[name]++
			unique = fmt.Sprintf("%s_%d", name, 1+repeats[name])
		}
		taken[unique] = true
		if unique != name {
			f.Warnf(0, "the header has %q more than once; column %d is read as %q (%s gives other names)",
				name, i+1, unique, fault.Key("columns"))
		}
		shape.Names, places = append(shape.Names, unique), append(places, i)
	}
	return shape, places
}
