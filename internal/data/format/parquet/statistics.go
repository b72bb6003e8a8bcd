package parquet

import (
	"cmp"
	"math"
	"strings"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/internal/data/batch"
)

// extremes returns the least and the greatest of some raw values, by which readers skip row groups.
// It returns nil if they have no order, or are too long to keep.
func (s *scalar) extremes(count int, at func(int) string) (least, most []byte) {
	const longest = 128
	order := s.order()
	if order == nil || count == 0 {
		return nil, nil
	}
	low, high := at(0), at(0)
	for i := 1; i < count; i++ {
		if raw := at(i); order(raw, low) < 0 {
			low = raw
		} else if order(raw, high) > 0 {
			high = raw
		}
	}
	// NaN comes first in this order. Readers differ in where they put it, and in what they make of a zero's sign.
	isDoubtful := s.Class == batch.FloatClass && (math.IsNaN(floatOf(low)) || floatOf(low) == 0 || floatOf(high) == 0)
	if isDoubtful || max(len(low), len(high)) > longest {
		return nil, nil
	}
	return append([]byte{}, low...), append([]byte{}, high...)
}

func (s *scalar) order() func(a, b string) int {
	switch {
	case s.physical == meta.Int64 && s.Unsigned:
		return func(a, b string) int { return cmp.Compare(load64(a), load64(b)) }
	case s.physical == meta.Int64:
		return func(a, b string) int { return cmp.Compare(int64(load64(a)), int64(load64(b))) }
	case s.physical == meta.Int32:
		return func(a, b string) int { return cmp.Compare(s.integer(a), s.integer(b)) }
	case s.Class == batch.FloatClass:
		return func(a, b string) int { return cmp.Compare(floatOf(a), floatOf(b)) }
	case s.Class == batch.DecimalClass && s.width > 0:
		return func(a, b string) int { return cmp.Or(cmp.Compare(int8(a[0]), int8(b[0])), strings.Compare(a, b)) }
	case s.Class == batch.TextClass || s.Class == batch.UUIDClass || s.Class == batch.BoolClass:
		return strings.Compare
	}
	return nil
}
