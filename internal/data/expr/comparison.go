package expr

import (
	"fmt"

	"github.com/millrace/millrace/internal/data/batch"
)

// A comparison is one of the six operators, fitted to its place in an expression.
type comparison struct {
	// results are those for a left operand that is less, equal and greater.
	results [3]batch.Truth
	// refusesNumbers says that an operand is text in quotes.
	refusesNumbers bool
	nearMiss       nearMiss
}

const less, equal, greater = 0, 1, 2

var comparisons = map[string]comparison{
	"==": {results: [3]batch.Truth{equal: batch.True}},
	"!=": {results: [3]batch.Truth{less: batch.True, greater: batch.True}},
	"<":  {results: [3]batch.Truth{less: batch.True}},
	"<=": {results: [3]batch.Truth{less: batch.True, equal: batch.True}},
	">":  {results: [3]batch.Truth{greater: batch.True}},
	">=": {results: [3]batch.Truth{greater: batch.True, equal: batch.True}},
}

func (c *comparison) isEquality() bool { return c.results[less] == c.results[greater] }

// of takes -1, 0 or 1.
func (c *comparison) of(order int) batch.Truth { return c.results[equal+order] }

func (c *comparison) ofEquality(same bool) batch.Truth { return c.results[batch.TruthOf(same)] }

func (c *comparison) call(v []batch.Value) (batch.Value, error) {
	a, b := v[0], v[1]
	switch {
	case c.refusesNumbers && a.IsNumber():
		return batch.Value{}, &typeClash{a.Describe(), b.Describe()}
	case c.refusesNumbers && b.IsNumber():
		return batch.Value{}, &typeClash{b.Describe(), a.Describe()}
	case c.isEquality():
		same, err := batch.Equal(a, b)
		return ofTruth(c.ofEquality(same)), err
	case a.Kind == batch.Null || b.Kind == batch.Null:
		return batch.Value{}, nil
	}
	order, err := batch.Compare(a, b)
	return ofTruth(c.of(order)), err
}

// A typeClash is a mistake of the job if the row's columns are fixed, and otherwise a fault of the row.
type typeClash struct{ number, text string }

func (e *typeClash) Error() string {
	return fmt.Sprintf("the number %s is compared with the text %s; write a number without quotes, "+
		"test for an empty cell with == nil, or declare the column string under types", e.number, e.text)
}
