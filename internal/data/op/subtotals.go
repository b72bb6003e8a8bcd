package op

import (
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// subtotals are the counts and exact sums of one table, for each code of its key. Where a key has few codes, a
// group then takes one subtotal in place of many rows, with the same result. They are for one goroutine.
type subtotals struct {
	// isOff is set once a table has had terms that must be added one by one, since the next is likely to have too.
	isOff bool
	// byMeasure has a subtotal for each code, and forms the form of all its terms.
	byMeasure [][]subtotal
	forms     []batch.Form
	// codes has for each partition those that have a row.
	codes [partitions][]int32
}

type subtotal struct {
	units int64
	// terms counts the rows that add to the measure, and nulls the others.
	terms, nulls uint32
}

const (
	leastRowsPerCode = 8
	// A table's terms cannot overflow a sum that has fewer than sumBits.
	termBits, rowBits, sumBits = 42, 20, 62
)

// read reports whether the subtotals stand for the rows.
func (s *subtotals) read(f *feed, measures []Measure, rows []int32) bool {
	count := len(f.coded.partitions)
	if s.isOff || f.coded.codes == nil || len(measures) == 0 || len(rows) < leastRowsPerCode*count || len(rows) >= 1<<rowBits {
		return false
	}
	s.byMeasure, s.forms = batch.Resize(s.byMeasure, len(measures)), batch.Resize(s.forms, len(measures))
	for n, m := range measures {
		s.byMeasure[n] = batch.Resize(s.byMeasure[n], count)
		clear(s.byMeasure[n])
		switch a := &f.arguments[n]; {
		case m == Count:
			countByCode(s.byMeasure[n], f.coded.codes, rows, a.counted)
		case m.adds():
			s.forms[n] = firstForm(a.numbers, rows)
			s.isOff = !s.forms[n].IsExact() || !sumByCode(s.byMeasure[n], f.coded.codes, rows, a.numbers, s.forms[n])
		default:
			s.isOff = true
		}
		if s.isOff {
			return false
		}
	}
	s.listCodes(f.coded.partitions)
	return true
}

func countByCode(into []subtotal, codes, rows []int32, counted *batch.Bools) {
	for _, i := range rows {
		if counted == nil || counted.Truths[i] == batch.True {
			into[codes[i]].terms++
		} else {
			into[codes[i]].nulls++
		}
	}
}

// firstForm returns that of an Int if all numbers are null.
func firstForm(numbers *batch.Numbers, rows []int32) batch.Form {
	for _, i := range rows {
		if form := numbers.Forms[i]; form != batch.NullForm {
			return form
		}
	}
	return 0
}

// sumByCode reports whether all terms are short and of one form.
func sumByCode(into []subtotal, codes, rows []int32, terms *batch.Numbers, form batch.Form) bool {
	bits, forms := terms.Bits[:len(codes)], terms.Forms[:len(codes)]
	var magnitudes int64
	for _, i := range rows {
		total := &into[codes[i]]
		switch forms[i] {
		case form:
			total.units += bits[i]
			total.terms++
			magnitudes |= bits[i] ^ bits[i]>>63
		case batch.NullForm:
			total.nulls++
		default:
			return false
		}
	}
	return magnitudes>>termBits == 0
}

func (s *subtotals) listCodes(partitionOf []uint8) {
	for p := range s.codes {
		s.codes[p] = s.codes[p][:0]
	}
	for code, total := range s.byMeasure[0] {
		if total.terms+total.nulls > 0 {
			p := partitionOf[code]
			s.codes[p] = append(s.codes[p], int32(code))
		}
	}
}

// addSubtotals adds those of some codes, or else none and reports that their rows must be added instead.
func (g *groups) addSubtotals(s *subtotals, keys *codedKeys, codes []int32) bool {
	if g.hasLabels { // which are compared by the key of each row
		return false
	}
	for _, code := range codes {
		if at := keys.find(&g.table, code); at == spill.Nowhere || !g.hasRoomFor(s, code, at) {
			return false
		}
	}
	for n, m := range g.measures {
		for _, code := range codes {
			state, total := g.state(keys.places[code], n), s.byMeasure[n][code]
			if m == Count {
				state[0] += uint64(total.terms)
			} else if total.terms > 0 {
				state[0] += uint64(total.units)
				state[1] += uint64(total.terms) * oneTerm
			}
		}
	}
	return true
}

// hasRoomFor reports whether each sum of a group has the form of its subtotal, and cannot overflow.
func (g *groups) hasRoomFor(s *subtotals, code int32, at spill.Place) bool {
	for n, m := range g.measures {
		if !m.adds() || s.byMeasure[n][code].terms == 0 {
			continue
		}
		total := (*sum)(g.state(at, n))
		if units := int64(total[0]); total.form() != s.forms[n] || (units^units>>63)>>sumBits != 0 {
			return false
		}
	}
	return true
}
