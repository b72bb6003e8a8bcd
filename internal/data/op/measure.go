package op

import "github.com/millrace/millrace/internal/data/batch"

// A Measure is a function of an aggregate or an over stage.
type Measure uint8

// Count alone may go with or without an argument.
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
	Median
	Quantile
	stddevOf
	corrOf
	listOf
	// The rest are for over alone.
	rowNumberOf
	rankOf
	lagOf
	leadingOf
)

// OverNames has the name of each measure at its index.
var OverNames = []string{
	"count", "sum", "mean", "min", "max", "first", "last", "count_distinct", "median", "quantile", "stddev", "corr", "list",
	"row_number", "rank", "lag", "lead",
}

// MeasureNames has those that an aggregate takes.
var MeasureNames = OverNames[:rowNumberOf]

// Example returns a call with as many arguments as the measure takes.
func (m Measure) Example() (call string, arguments int) {
	switch m {
	case rowNumberOf, rankOf:
		return OverNames[m] + "()", 0
	case Quantile:
		return "quantile(price, 0.9)", 2
	case corrOf:
		return "corr(price, quantity)", 2
	}
	return OverNames[m] + "(price)", 1
}

func (m Measure) counts() bool       { return m == Count || m == distinctOf }
func (m Measure) adds() bool         { return m == sumOf || m == meanOf }
func (m Measure) orders() bool       { return m == minOf || m == maxOf }
func (m Measure) keepsAll() bool     { return m == Median || m == Quantile || m == listOf }
func (m Measure) isPositional() bool { return m >= rowNumberOf }
func (m Measure) needsNumbers() bool {
	return m.adds() || m == Median || m == Quantile || m == stddevOf
}

// isPlainWords reports whether the state refers to nothing else, and so is saved as it is.
func (m Measure) isPlainWords() bool { return m == stddevOf || m == corrOf || m.keepsAll() }

// words returns how many a group needs for the measure.
func (m Measure) words() int {
	switch {
	case m.counts():
		return 1
	case m == stddevOf:
		return spreadWords
	case m == corrOf:
		return pairingWords
	}
	return 2
}

// An argument is what the rows of a table give to one measure.
type argument struct {
	values  batch.Vector   // nil for count()
	numbers *batch.Numbers // for a measure that needs numbers or orders
	counted *batch.Bools   // for one that counts, unless all rows do
}

// prepare converts values for the measure, and appends the rows at which it cannot.
// All of a row's values are prepared before any is added, so that a bad row counts nowhere.
func (m Measure) prepare(t *batch.Table, values batch.Vector, failures []batch.Failure) (argument, []batch.Failure) {
	switch {
	case m.counts():
		return argument{values: values, counted: t.Present(values, t.Rows)}, failures
	case m == listOf:
		for _, i := range t.Rows {
			if _, err := m.convert(values.At(i)); err != nil {
				failures = append(failures, batch.Failure{Row: i, Err: err})
			}
		}
		return argument{values: values}, failures
	case !m.needsNumbers() && !m.orders():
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
	if m.needsNumbers() {
		n, err := v.Number()
		return n, batch.UsedAs(batch.Calculated, err)
	}
	if m == listOf && v.Kind == batch.Numeral || m.orders() && (v.Kind == batch.Numeral || v.Kind == batch.Mixed) {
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
