package op

import "github.com/millrace/millrace/internal/data/batch"

// A Measure is a function of an aggregate stage.
type Measure uint8

// Count alone may go without an argument.
const (
	Count Measure = iota
	sumOf
	meanOf
	minOf
	maxOf
	firstOf
	lastOf
	// distinctOf counts the rows that are the first of their group with their value.
	distinctOf
)

// MeasureNames has the name of each measure at its index.
var MeasureNames = []string{"count", "sum", "mean", "min", "max", "first", "last", "count_distinct"}

func (m Measure) counts() bool { return m == Count || m == distinctOf }
func (m Measure) adds() bool   { return m == sumOf || m == meanOf }
func (m Measure) orders() bool { return m == minOf || m == maxOf }

// words returns how many a group needs for the measure.
func (m Measure) words() int {
	if m.counts() {
		return 1
	}
	return 2
}

// An argument is what the rows of a table give to one measure.
type argument struct {
	values  batch.Vector   // nil for count()
	numbers *batch.Numbers // for a measure that adds or orders
	counted *batch.Bools   // for one that counts, unless all rows do
}

// prepare converts values for the measure, and appends the rows at which it cannot.
// All of a row's values are prepared before any is added, so that a bad row counts nowhere.
func (m Measure) prepare(t *batch.Table, values batch.Vector, failures []batch.Failure) (argument, []batch.Failure) {
	switch {
	case m.counts():
		return argument{values: values, counted: t.Present(values, t.Rows)}, failures
	case !m.adds() && !m.orders():
		return argument{values: values}, failures
	}
	numbers := t.AsNumbers(values, t.Rows)
	if !numbers.MayHaveOthers() {
		return argument{values: values, numbers: numbers}, failures
	}
	for _, i := range t.Rows {
		if numbers.Forms[i] != batch.OtherForm {
			continue
		}
		if _, err := m.convert(values.At(i)); err != nil {
			failures = append(failures, batch.Failure{Row: i, Err: err})
		}
	}
	return argument{values: values, numbers: numbers}, failures
}

func (m Measure) convert(v batch.Value) (batch.Value, error) {
	if m.adds() || m.orders() && (v.Kind == batch.Numeral || v.Kind == batch.Mixed) {
		return v.Number()
	}
	return v, nil
}

// pack appends a row's part of a, as prepare would take it again.
func (a *argument) pack(dst []byte, row int32) []byte {
	if cells, ok := batch.CellsOf(a.values); ok && a.counted == nil {
		return batch.Pack(dst, cells.Kinds[row], cells.Texts[row])
	}
	switch {
	case a.counted != nil && a.counted.Truths[row] != batch.True:
		return batch.Pack(dst, batch.Null, "")
	case a.counted != nil || a.values == nil:
		return batch.Pack(dst, batch.Text, "")
	}
	return a.values.At(row).Pack(dst)
}
