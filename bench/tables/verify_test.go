package tables_test

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
)

// verifyOurs wants the answer's rows in their order, and every cell but a mean spelt as it is there.
func (q question) verifyOurs(output string, size int) error {
	next, stop := iter.Pull(q.answer(size))
	defer stop()
	isMean, row := q.among(q.means), 0
	err := eachRow(output, strings.Split(q.header, ","), func(got []string) error {
		row++
		want, due := next()
		if !due {
			return fmt.Errorf("row %d, %q, is one too many", row, got)
		}
		for i := range want {
			if got[i] != want[i] && (!isMean[i] || !near(float(got[i]), float(want[i]))) {
				return fmt.Errorf("row %d is %q, want %q", row, got, want)
			}
		}
		return nil
	})
	if want, due := next(); err == nil && due {
		return fmt.Errorf("row %d, %q, is missing", row+1, want)
	}
	return err
}

// verifyPeer wants the answer's values, within the error of floats, in any order that the question allows.
func (q question) verifyPeer(output string, size int) error {
	got, want := q.newDigest(), q.newDigest()
	if err := eachRow(output, strings.Split(q.header, ","), func(cells []string) error {
		got.add(cells)
		return nil
	}); err != nil {
		return err
	}
	for cells := range q.answer(size) {
		want.add(cells)
	}
	if err := got.rows.matches(want.rows); err != nil {
		return err
	}
	if got.order.Sum64() != want.order.Sum64() {
		return fmt.Errorf("the rows are not in order of %s", q.ordered)
	}
	for key, means := range want.means {
		if !slices.EqualFunc(got.means[key], means, near) {
			return fmt.Errorf("a group has the means %v, want %v", got.means[key], means)
		}
	}
	return nil
}

// A digest stands for the rows of an answer.
type digest struct {
	isDecimal, isMean, isOrdered []bool
	unit                         float64

	rows  fingerprint          // of all cells but the means
	order maphash.Hash         // of the ordered cells, row after row
	means map[uint64][]float64 // by the hash of their row
}

func (q question) newDigest() *digest {
	d := &digest{isDecimal: q.among(q.decimals), isMean: q.among(q.means), isOrdered: q.among(q.ordered)}
	d.unit, d.means = q.table.unit, map[uint64][]float64{}
	d.order.SetSeed(seed)
	return d
}

func (d *digest) add(cells []string) {
	var row maphash.Hash
	row.SetSeed(seed)
	var means []float64
	for i, cell := range cells {
		var value uint64
		switch {
		case d.isMean[i] && isUndefined(cell):
			value = uint64(i + 1)
		case d.isMean[i]:
			means = append(means, float(cell))
		case d.isDecimal[i]:
			// The sum of nothing but nulls is 0 in Polars. No table has amounts of 0.
			value = uint64(math.Round(float(cmp.Or(cell, "0")) * d.unit))
		default:
			value = maphash.String(seed, cell)
		}
		maphash.WriteComparable(&row, value)
		if d.isOrdered[i] {
			maphash.WriteComparable(&d.order, value)
		}
	}
	d.rows = fingerprint{d.rows.rows + 1, d.rows.sum + row.Sum64()}
	if means != nil {
		d.means[row.Sum64()] = means
	}
}

// among tells for each column whether it is in the list.
func (q question) among(list string) (found []bool) {
	for name := range strings.SplitSeq(q.header, ",") {
		found = append(found, slices.Contains(strings.Split(list, ","), name))
	}
	return found
}

// float returns NaN, which is near nothing, for what is not a number.
func float(cell string) float64 {
	value, err := strconv.ParseFloat(cell, 64)
	if err != nil {
		return math.NaN()
	}
	return value
}

// isUndefined knows DuckDB's correlation of numbers that never vary, too.
func isUndefined(cell string) bool { return cell == "" || cell == "nan" || cell == "-nan" }

// near has a fixed allowance too, for a correlation whose terms cancel.
func near(a, b float64) bool { return math.Abs(a-b) <= 1e-11*math.Abs(b)+1e-14 }
