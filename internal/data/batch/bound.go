package batch

// A Bound is a comparison of a column with a constant. It holds if the column's
// value is on one of the sides that it admits.
type Bound struct {
	Column              string
	Value               Value
	Below, Equal, Above bool
}
