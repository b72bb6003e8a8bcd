package format

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
)

// A notation is how a column writes its numbers and dates. Each file has its own.
type notation struct {
	decimalComma bool
	order        batch.DateOrder
}

func (n notation) encode(e *codec.Encoder) {
	e.WriteBool(n.decimalComma)
	e.WriteUint8(uint8(n.order))
}

func decodeNotation(d *codec.Decoder) notation {
	return notation{decimalComma: d.ReadBool(), order: batch.DateOrder(d.ReadUint8())}
}

var firstOfDate = map[batch.DateOrder]string{batch.DayFirst: "day", batch.MonthFirst: "month"}

// fileEvidence is what the first rows of one file show.
type fileEvidence struct {
	*File
	columns []*evidence
	byKey   map[string]*evidence // by folded name
}

func (f *fileEvidence) column(name string) *evidence {
	key := batch.Fold(name)
	if f.byKey == nil {
		f.byKey = map[string]*evidence{}
	}
	if f.byKey[key] == nil {
		f.byKey[key] = &evidence{name: name, file: f.Name, declared: f.Options.Declared(name)}
		f.columns = append(f.columns, f.byKey[key])
	}
	return f.byKey[key]
}

// clearMarks reports which marks some column shows to be decimal ones.
func (f *fileEvidence) clearMarks() (commas, points bool) {
	for _, e := range f.columns {
		commas = commas || e.commaColumn() && e.clearCommas > 0
		points = points || e.numeric() && e.clearPoints > 0
	}
	return commas, points
}

// settle returns the notations by folded name. A column that shows none goes by the file's others.
func (f *fileEvidence) settle() map[string]notation {
	commas, points := f.clearMarks()
	order := batch.EitherOrder
	for _, e := range f.columns {
		order = cmp.Or(order, e.order)
	}
	notations := make(map[string]notation, len(f.byKey))
	for key, e := range f.byKey {
		notations[key] = notation{
			decimalComma: e.commaColumn() && (e.clearCommas > 0 || commas && !points),
			order:        cmp.Or(e.order, order),
		}
	}
	return notations
}

// report tells of the notations that settle gave, and refuses marks that contradict each other.
func (f *fileEvidence) report(notations map[string]notation) error {
	commas, points := f.clearMarks()
	commas = commas || slices.ContainsFunc(f.columns, func(e *evidence) bool { return e.grouped > 0 && !e.showsWords() })
	for _, e := range f.columns {
		hasOpenPoints := !points && e.numeric() && e.points > 0
		switch n := notations[batch.Fold(e.name)]; {
		case hasOpenPoints && commas:
			return f.Refusef(e.point.line,
				fmt.Sprintf("column %q holds %s, while other columns have decimal commas", e.name, e.point.cell),
				"set %s if the point groups digits, or %s", fault.Set("thousands", `"."`), batch.OrType(e.name, "string"))
		case hasOpenPoints && e.semicolons:
			f.warnOfEachf(e.point.line,
				"column %q holds %s, which is read with a decimal point; set %s if the point groups digits, or %s if it does not",
				e.name, e.point.cell, fault.Set("thousands", `"."`), fault.Set("decimal", `"."`))
		case n.decimalComma && e.commas > 0:
			f.Noticef(0, "numbers have decimal commas (%s overrides this)", fault.Key("decimal"))
		case n.order != batch.EitherOrder && e.openDates > 0 && f.Options.DateOrder == batch.EitherOrder:
			f.Noticef(0, "dates in column %q have the %s first (%s overrides this)",
				e.name, firstOfDate[n.order], fault.Key("date_order"))
		}
	}
	return nil
}
