package xlsx

import "bytes"

// A row gathers the spellings of its cells, in any order.
type row struct {
	number int
	// isNumbered says that the XML has stated the number.
	isNumbered bool
	// isNull says that it has the mark of a row of nulls.
	isNull    bool
	spellings []byte
	spans     []span // by column, from the first on
}

type span struct{ start, end int }

func (r *row) cell(column int) []byte {
	if column > len(r.spans) {
		return nil
	}
	s := r.spans[column-1]
	return r.spellings[s.start:s.end]
}

// place gives a column what has been appended to the spellings since an offset.
func (r *row) place(column, start int) {
	for len(r.spans) < column {
		r.spans = append(r.spans, span{})
	}
	r.spans[column-1] = span{start, len(r.spellings)}
}

// between returns the spans of some columns, as far as the row has them.
func (r *row) between(left, right int) []span {
	return r.spans[min(left-1, len(r.spans)):min(right, len(r.spans))]
}

// width returns the number of the area's columns up to the last that has a cell.
func (r *row) width(a area) int {
	spans := r.between(a.left, a.right)
	n := len(spans)
	for n > 0 && spans[n-1].start == spans[n-1].end {
		n--
	}
	return n
}

// appendLine appends the cells that are in the area.
func (r *row) appendLine(dst []byte, a area) []byte {
	for _, s := range r.between(a.left, a.left+r.width(a)-1) {
		dst = append(append(dst, r.spellings[s.start:s.end]...), ',')
	}
	if r.width(a) == 0 {
		dst = append(dst, nullRow+","...)
	}
	return append(bytes.TrimSuffix(dst, []byte(",")), '\n')
}
