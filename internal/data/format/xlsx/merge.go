package xlsx

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/xuri/excelize/v2"
)

// mostMerges bounds the memory that they take.
const mostMerges = 4_000_000

// A merge is cells that show as one.
type merge struct {
	area
	value []byte // the spelling of its first cell, once that is read
}

// merges are those of a sheet.
type merges struct {
	waiting []area // by their first row
	active  []merge
}

// readMerges goes through a whole sheet, as they follow its rows. So damage is found before any row is given.
func (w *workbook) readMerges(part string) ([]area, error) {
	s, err := w.open(part, mostSheetBytes)
	if err != nil {
		return nil, err
	}
	var areas []area
	for s.skipUntilNear("mergeCell"); s.next(); {
		if !s.starts("mergeCell") {
			continue
		}
		name := s.attribute("ref")
		if column, row, ok := parseCellName(name); ok && column*row > 0 {
			continue // one cell
		}
		a, err := parseArea(name)
		if err != nil || name == "" {
			s.fail(fmt.Errorf("it merges the cells %q", name))
		}
		if areas = append(areas, a); len(areas) > mostMerges {
			s.fail(w.file.Refusef(0, fmt.Sprintf("the sheet has more than %d merged cells", mostMerges), "unmerge them"))
		}
	}
	slices.SortStableFunc(areas, func(a, b area) int { return cmp.Compare(a.top, b.top) })
	return areas, w.check(part, s)
}

// cover takes out of a row the values that merged cells hide. Rows must come in order.
func (m *merges) cover(r *row, mostBytes int) error {
	m.active = slices.DeleteFunc(m.active, func(g merge) bool { return g.bottom < r.number })
	for ; len(m.waiting) > 0 && m.waiting[0].top <= r.number; m.waiting = m.waiting[1:] {
		if a := m.waiting[0]; a.bottom >= r.number {
			m.active = append(m.active, merge{area: a})
		}
	}
	columns, size := 0, 0
	for i := range m.active {
		g := &m.active[i]
		if columns += g.right - g.left + 1; columns > excelize.MaxColumns {
			return errors.New("its merged cells overlap")
		}
		if g.top == r.number {
			g.value = slices.Clone(r.cell(g.left))
			clear(r.between(g.left+1, g.right))
		} else {
			clear(r.between(g.left, g.right))
		}
		if size += len(g.value); size > mostBytes {
			return fmt.Errorf("the merged cells of row %d hold more than %d bytes", r.number, mostBytes)
		}
	}
	return nil
}

// mark shows in a covered row where the values of merged cells reach.
func (m *merges) mark(r *row, within area) {
	for _, g := range m.active {
		if len(g.value) == 0 {
			continue
		}
		if start := len(r.spellings); g.top < r.number {
			r.spellings = append(append(r.spellings, mergedAbove), g.value...)
			r.place(g.left, start)
		}
		if start, second := len(r.spellings), max(g.left+1, within.left); second <= g.right {
			r.spellings = append(r.spellings, mergedLeft...)
			r.place(second, start)
		}
	}
}
