package op

import (
	"fmt"
	"sync/atomic"

	"github.com/millrace/millrace/internal/data/batch"
)

// An offsetWatch warns of ISO times that are ordered as text, once it has met two offsets among them.
type offsetWatch struct {
	column string
	first  atomic.Pointer[int]
	warned atomic.Bool
}

// watchOffsets returns nil for a column whose type has been declared.
func (p *Planner) watchOffsets(column string) *offsetWatch {
	if p.Hints != nil && p.Hints.Declares(column) {
		return nil
	}
	return &offsetWatch{column: column}
}

func (w *offsetWatch) look(values batch.Vector, rows []int32, warn func(string)) {
	cells, ok := values.(*batch.Cells)
	if w == nil || !ok || w.warned.Load() {
		return
	}
	const shortest = len("2026-03-04T05:06Z")
	known := ""
	for _, i := range rows {
		text := cells.Texts[i]
		if len(text) < shortest || text[4] != '-' || cells.Kinds[i] != batch.Text || offsetText(text) == known {
			continue
		}
		offset, isTime := batch.OffsetOf(text)
		if !isTime {
			continue
		}
		known = offsetText(text)
		w.first.CompareAndSwap(nil, new(offset))
		if *w.first.Load() != offset {
			w.warned.Store(true)
			warn(fmt.Sprintf("%q holds times with different offsets, and is ordered as text, which is not the order in time; "+
				"set types: {%[1]s: date}, or types: {%[1]s: string} if they are text", w.column))
			return
		}
	}
}

// offsetText returns an end of a time that has all of its offset, if it has one.
func offsetText(text string) string {
	if text[len(text)-1] == 'Z' {
		return "Z"
	}
	return text[len(text)-len("+01:00"):]
}
