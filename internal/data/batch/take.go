package batch

import (
	"math"
	"slices"
)

// A Taker makes tables of some rows of another. Each lives until the next is made. It is for one goroutine.
type Taker struct {
	scratch Scratch
	lines   []int64
}

// Take returns a table of selected rows, which are in order and may repeat. It gets the bad rows that come
// before the place until, which t then no longer has. Its columns are read only when they are needed.
func (k *Taker) Take(t *Table, rows []int32, until int32) *Table {
	s := &k.scratch
	s.Reset()
	k.lines = pick(k.lines, t.Lines, rows)
	out := s.NewTable(t.Shape, k.lines)
	out.Ranks = rows
	if t.Ranks != nil {
		out.Ranks = pick(s.NewRows(len(rows)), t.Ranks, rows)
	}
	if t.Shapes != nil {
		out.Shapes, out.ShapeOf = t.Shapes, pick(s.NewRows(len(rows)), t.ShapeOf, rows)
	}
	for _, column := range t.Columns {
		g := s.gathers.next()
		*g = gather{column, t.Len(), rows}
		out.Columns = append(out.Columns, g)
	}
	for ; len(t.Bad) > 0 && t.Bad[0].At < until; t.Bad = t.Bad[1:] {
		bad := t.Bad[0]
		place, _ := slices.BinarySearch(rows, bad.At)
		bad.At = int32(place)
		out.Bad = append(out.Bad, bad)
	}
	out.More = t.More || int(until) <= t.Len()
	return out
}

// TheEnd is the place that all bad rows come before.
const TheEnd = math.MaxInt32

func pick[T any](room, items []T, rows []int32) []T {
	room = Resize(room, len(rows))
	for n, i := range rows {
		room[n] = items[i]
	}
	return room
}

// A gather is a column of another table, at some of its rows.
type gather struct {
	column Column
	length int
	rows   []int32
}

func (g *gather) Load(s *Scratch, length int, rows []int32) Vector {
	sources := pick(s.NewRows(len(rows)), g.rows, rows)
	source, out := g.column.Load(s, g.length, sources), s.NewCells(length)
	if cells, ok := CellsOf(source); ok {
		for n, i := range rows {
			out.Texts[i], out.Kinds[i] = cells.Texts[sources[n]], cells.Kinds[sources[n]]
		}
		return out
	}
	for n, i := range rows {
		out.Set(i, source.At(sources[n]), &s.Space)
	}
	return out
}
