package expr

import (
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
)

type folder func(total, v batch.Value) (batch.Value, error)

// fold takes each value into a total, and of a list each item, until it gets an error.
func fold(total batch.Value, take folder, values ...batch.Value) (_ batch.Value, err error) {
	for _, v := range values {
		if v.IsList() {
			total, err = foldItems(total, take, v)
		} else {
			total, err = take(total, v)
		}
		if err != nil {
			break
		}
	}
	return total, err
}

func foldItems(total batch.Value, take folder, list batch.Value) (_ batch.Value, err error) {
	for _, member := range list.Members {
		total, err = fold(total, take, member)
		if err != nil {
			break
		}
	}
	return total, err
}

func isNull(v batch.Value) bool { return v.Kind == batch.Null }

// An extreme is min or max, of numbers, of dates, or of lists of them. It is the order of a better value.
type extreme int

const least, greatest extreme = -1, 1

func (e extreme) of(values []batch.Value) (batch.Value, error) {
	if slices.ContainsFunc(values, isNull) {
		return batch.Value{}, nil
	}
	return fold(batch.Value{}, e.choose, values...)
}

func (e extreme) choose(best, v batch.Value) (_ batch.Value, err error) {
	if !isTemporal(v.Kind) {
		v, err = v.Number()
	}
	switch {
	case isNull(v):
		return best, err
	case isNull(best):
		return v, nil
	}
	order, err := batch.Compare(v, best)
	if extreme(order) == e {
		return v, err
	}
	return best, err
}

// addTerm skips a null, as the aggregates do.
func addTerm(total, term batch.Value) (batch.Value, error) {
	if isNull(term) {
		return total, nil
	}
	return addition.apply(total, term)
}

func sum(list batch.Value) (batch.Value, error) {
	switch {
	case isNull(list):
		return list, nil
	case !list.IsList():
		return list, &batch.Misfit{Value: list, Want: "a list", Cure: "to add up a column, use an aggregate stage"}
	}
	return fold(batch.OfInt(0), addTerm, list)
}

func mean(values []batch.Value) (batch.Value, error) {
	if slices.ContainsFunc(values, isNull) {
		return batch.Value{}, nil
	}
	var count int64
	addAndCount := func(total, term batch.Value) (batch.Value, error) {
		if !isNull(term) {
			count++
		}
		return addTerm(total, term)
	}
	decimalZero := batch.OfBits(0, 1) // a sum of integers could overflow
	total, err := fold(decimalZero, addAndCount, values...)
	switch {
	case err != nil || count == 0:
		return batch.Value{}, err
	case total.Kind == batch.Float:
		return batch.Finite(total.Float() / float64(count))
	}
	return batch.Finite(total.Wide().Over(count))
}
