package format

import (
	"maps"
	"slices"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
)

// A style is how one of several files writes its numbers and dates. Decoders share it, so it never changes.
type style struct {
	file         *File
	notations    map[string]notation // by folded name
	borrowsOrder map[string]bool
	departures   string
}

// styleOf lets a file borrow from the input's sample what its own first rows leave open.
func (in *Input) styleOf(f *fileEvidence, mayHaveCommas bool) (*style, error) {
	s := &style{file: f.File, notations: f.settle(), borrowsOrder: map[string]bool{}}
	if err := f.report(s.notations); err != nil {
		return nil, err
	}
	_, points := f.clearMarks()
	for _, e := range f.columns {
		key := batch.Fold(e.name)
		own, shared := s.notations[key], in.types[key]
		if own.order == batch.EitherOrder && shared.order != batch.EitherOrder {
			own.order, s.borrowsOrder[key] = shared.order, in.opts.DateOrder == batch.EitherOrder
		}
		switch {
		case own.decimalComma:
		case shared.decimalComma && mayHaveCommas && !points && e.points == 0:
			own.decimalComma = true
			if e.commas > 0 {
				f.warnOfEachf(e.odd.line, "column %q holds %s, which is read with a decimal comma, as other files have one; "+
					"set %s to confirm this, or read the file on its own with %s",
					e.name, e.odd.cell, fault.Set("decimal", `","`), fault.Set("thousands", `","`))
			}
		case e.commas > 0 && shared.kind == batch.Numeral:
			in.warnOfText(e.name, e.odd)
		}
		s.notations[key] = own
	}
	s.departures = in.departures(s.notations)
	return s, nil
}

func (f *File) warnOfBorrowedOrder(column string, order batch.DateOrder) {
	f.warnOfEachf(0, "the first rows do not show whether the day or the month comes first in column %q, so it is read "+
		"with the %s first, as in other files; settle this with %s, and read files of another order on their own",
		column, firstOfDate[order], fault.Key("date_order"))
}

// departures encodes the notations that differ from the input's, which a position holds already.
func (in *Input) departures(notations map[string]notation) string {
	e := codec.NewEncoder(codec.Borsh, nil)
	for _, key := range slices.Sorted(maps.Keys(notations)) {
		if n := notations[key]; n != in.types[key].notation {
			e.WriteString(key)
			n.encode(e)
		}
	}
	return string(e.Bytes())
}

// checkStyle refuses a half-read file whose first rows now give other notations than those of the rows read.
func (c *Chunker) checkStyle(stored string) error {
	in := c.in
	if c.Position().departures == stored {
		return nil
	}
	if !in.KeepTypes {
		return fault.Stalef("undo that change and retry", "%s has changed since the last checkpoint, "+
			"and its dates or numbers would now be read otherwise than in the rows before", c.file.Name)
	}
	kept := &style{file: c.file, notations: map[string]notation{}, departures: stored}
	for key, t := range in.types {
		kept.notations[key] = t.notation
	}
	d := codec.NewDecoder(codec.Borsh, []byte(stored))
	for d.Remaining() > 0 && d.Err() == nil {
		key := d.ReadString()
		kept.notations[key] = decodeNotation(d)
	}
	if err := d.Finish(); err != nil {
		return in.damaged(err)
	}
	c.style = kept
	c.file.Warnf(0, "dates and numbers are read as they were before the file was changed, like the rows that are loaded "+
		"already; a new run would read them otherwise (%s and %s settle this)", fault.Key("date_order"), fault.Key("decimal"))
	return nil
}
