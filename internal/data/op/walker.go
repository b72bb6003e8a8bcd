package op

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// A walker works out the values of an [Over] for the groups of one partition.
type walker struct {
	*Over
	rows *groupCursor
	// ahead is set if measures cover the whole group.
	ahead   *groupCursor
	running *running
	// whole has the packed result of each measure for that group, and wholeFlaw why there is none.
	whole     [][]byte
	wholeFlaw error

	// These are copies, since the cursor has moved on by the time that a row's results are made.
	previous, present, order []byte
	result                   []byte
}

func (v *Over) newWalker(part *spill.Sorter) *walker {
	w := &walker{
		Over: v, rows: newGroupCursor(part.Cursor(), &keyer{names: v.By, warn: v.warn}),
		running: newRunning(v.Values, v.store), whole: make([][]byte, len(v.Values)),
	}
	if len(v.Columns) == 0 && slices.ContainsFunc(v.Values, func(v Value) bool { return !v.Measure.isPositional() }) {
		w.ahead = newGroupCursor(part.Cursor(), nil)
	}
	return w
}

func (w *walker) close() { w.running.close() }

func (w *walker) walkGroup(out *resultWriter) error {
	w.running.reset()
	if w.ahead != nil {
		if err := w.coverGroup(); err != nil {
			return err
		}
	}
	w.present = w.present[:0]
	for place, rank, hasMore := int64(1), int64(0), true; hasMore; place++ {
		if place == 1 || w.rows.order != string(w.order) {
			rank, w.order = place, append(w.order[:0], w.rows.order...)
		}
		w.previous, w.present = w.present, append(w.previous[:0], w.rows.payload...)
		number, next := w.rows.number, ""
		w.rows.advance()
		if hasMore = !w.rows.isFirst; hasMore {
			next = w.rows.payload
		}
		if w.ahead == nil {
			if err := w.running.add(batch.View(w.present)); err != nil {
				return err
			}
		}
		w.result = binary.AppendUvarint(w.result[:0], uint64(number))
		w.appendResults(place, rank, next)
		out.add(number, -1, batch.View(w.result))
	}
	return nil
}

func (w *walker) coverGroup() error {
	for range w.ahead.eachInGroup {
		if err := w.running.add(w.ahead.payload); err != nil {
			return err
		}
	}
	w.wholeFlaw = nil
	for n, v := range w.Values {
		if !v.Measure.isPositional() {
			w.whole[n] = w.appendMeasure(w.whole[n][:0], n, &w.wholeFlaw)
		}
	}
	return w.ahead.Err()
}

func (w *walker) appendMeasure(dst []byte, n int, flaw *error) []byte {
	result, err := w.running.result(n)
	if err != nil {
		*flaw = fmt.Errorf("%s: %w", w.Values[n].Name, err)
	}
	return result.Pack(dst)
}

// appendResults takes the arguments of the next row of the group, if there is one.
func (w *walker) appendResults(place, rank int64, next string) {
	flaw := w.wholeFlaw
	for n, v := range w.Values {
		switch {
		case v.Measure == rowNumberOf:
			w.result = batch.OfInt(place).Pack(w.result)
		case v.Measure == rankOf:
			w.result = batch.OfInt(rank).Pack(w.result)
		case v.Measure == lagOf:
			w.result = appendNthCell(w.result, batch.View(w.previous), n)
		case v.Measure == leadingOf:
			w.result = appendNthCell(w.result, next, n)
		case w.ahead != nil:
			w.result = append(w.result, w.whole[n]...)
		default:
			w.result = w.appendMeasure(w.result, n, &flaw)
		}
	}
	if flaw != nil {
		w.result = batch.Pack(w.result, batch.Text, flaw.Error())
	}
}

// appendNthCell appends null if there are no cells.
func appendNthCell(dst []byte, cells string, n int) []byte {
	kind, text := batch.Null, ""
	for ; n >= 0 && cells != ""; n-- {
		kind, text, cells = batch.Unpack(cells)
	}
	return batch.Pack(dst, kind, text)
}
