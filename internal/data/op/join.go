package op

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// A Join pairs rows with those of a second input, which [Planner.Feed] gives it at the start. Rows keep their
// order, the matches of each have that of the second input, and its unmatched rows come last.
//
// If the second input fits in memory, rows pass as they come. Otherwise both sides are sorted by key, and no row passes before the end.
type Join struct {
	// Left and Right are the columns of the key, in the rows and in the second input.
	Left, Right []string
	Prefix      string
	How         How

	second secondInput
	// first is the shape that an unmatched row of the second input gets. It is nil until it is known.
	first      *batch.Shape
	firstGates Gates
	warn       func(string)

	sortedGroups
	rows rowLog
	// marks has, for checkpoints, which keys in memory have been matched.
	marks *spill.Log
	// hasMatch says that some row has found one in this attempt.
	hasMatch atomic.Bool
}

// How is a kind of join.
type How string

// The kinds.
const (
	Inner     How = "inner"
	LeftJoin  How = "left"
	RightJoin How = "right"
	FullJoin  How = "full"
	Semi      How = "semi"
	Anti      How = "anti"
)

func (h How) keepsFirst() bool  { return h == LeftJoin || h == FullJoin || h == Anti }
func (h How) keepsSecond() bool { return h == RightJoin || h == FullJoin }
func (h How) onlyFilters() bool { return h == Semi || h == Anti }

// NeedsEnd reports whether some rows come only at the end of the input, however small the second one is.
func (j *Join) NeedsEnd() bool { return j.How.keepsSecond() }

// Plan implements [Stage].
func (j *Join) Plan(p *Planner, in *batch.Shape) (*batch.Shape, error) {
	if err := p.need(in, j.Left...); err != nil {
		return nil, err
	}
	j.first, j.warn = in, p.Warn
	j.second.begin(j, p.Store)
	if err := p.Feed(&j.second); err != nil {
		return nil, err
	}
	j.second.end()
	if p.IsEndless && j.second.isSorted {
		return nil, batch.Mistakef("%s does not fit in memory, as it must for an input that has no end; "+
			"raise the step's memory, or keep fewer of its columns with stages", j.second.name)
	}
	if in == nil {
		return nil, nil
	}
	out, err := j.joined(in)
	return out.shape, err
}

func (j *Join) joined(in *batch.Shape) (projection, error) {
	out, err := j.second.after(in, j.Prefix)
	for n := 0; n < len(j.Left) && err == nil && j.How.keepsSecond(); n++ {
		// The key's column gets values of both inputs.
		slot := in.Index(j.Left[n])
		if own, other := in.TypeAt(slot), j.second.keyTypes[n]; own != nil && (other == nil || other.Name != own.Name) {
			out.shape.Types[slot] = nil
		}
	}
	return out, err
}

// MostMemory implements [Budgeted]. Once the second input has been read into memory, that is about what it takes.
func (j *Join) MostMemory() int {
	if !j.second.isRead || j.second.isSorted || j.How.keepsSecond() {
		return 0
	}
	return max(j.second.size(), 1)
}

// Bind implements [Stage].
func (j *Join) Bind(o Outlet) Emit {
	x := &prober{Join: j, Outlet: o, columns: newColumnList(j.Left), logger: j.rows.newLogger()}
	x.writer.keyer = j.second.newKeyer(j.Left, o.Warn)
	x.attacher = j.newAttacher(o)
	return x.take
}

// noteFirst keeps the shape of the first row, if planning could not tell one.
func (j *Join) noteFirst(w Worker, t *batch.Table) error {
	if !j.How.keepsSecond() {
		return nil
	}
	return j.firstGates.InTurn(w, t.More, func() error {
		if j.first == nil && len(t.Rows) > 0 {
			j.first = t.ShapeAt(t.Rows[0])
		}
		return nil
	})
}

// newAttacher returns what puts the added columns into a table, and passes it on.
func (j *Join) newAttacher(o Outlet) func(*batch.Table, []*batch.Cells) error {
	known := batch.Cache[projection]{Make: j.joined}
	return func(t *batch.Table, added []*batch.Cells) error {
		if len(t.Rows) == 0 || j.How.onlyFilters() {
			return o.Next(t)
		}
		out, err := projectionOf(t, &known)
		if err != nil {
			return err
		}
		for _, column := range added {
			t.Columns = append(t.Columns, column)
		}
		out.rename(t)
		return o.Next(t)
	}
}

// Start implements [Stateful].
func (j *Join) Start(store *spill.Store) {
	j.start(store, store.Budget/2)
	j.rows.log, j.marks = store.NewLog(), store.NewLog()
}

// Save implements [Stateful].
func (j *Join) Save(e *codec.Encoder) error {
	e.WriteUint32(j.second.sum)
	e.WriteBool(j.second.isSorted)
	e.WriteBool(j.first != nil)
	if j.first != nil {
		e.WriteBytes([]byte(contentOf(j.first)))
	}
	return cmp.Or(j.second.saveMarks(j.marks), j.marks.Save(e), j.rows.save(e), j.save(e))
}

// Restore implements [Stateful].
func (j *Join) Restore(d *codec.Decoder) error {
	switch sum, wasSorted := d.ReadUint32(), d.ReadBool(); {
	case sum != j.second.sum:
		return fault.Stalef("put it back as it was and retry", "%s, the second input of a join, has changed since the "+
			"last checkpoint, so going on would mix old rows and new", j.second.name)
	case wasSorted != j.second.isSorted:
		return fault.Stalef("retry on a machine with as much memory as the last, or as little",
			"the step's budget of memory has changed since the last checkpoint, and with it the way in which it joins")
	}
	if d.ReadBool() {
		j.first = cmp.Or(j.first, readShape(codec.NewDecoder(codec.Borsh, d.BorrowBytes())))
	}
	j.marks = j.store.RestoreLog(d)
	j.rows.restore(j.store, d)
	return cmp.Or(j.restore(d), j.second.restoreMarks(j.marks))
}

// Mismatch is for the end of an attempt that has seen all rows, of which there were some. It returns a warning or "".
func (j *Join) Mismatch() string {
	if j.hasMatch.Load() || j.second.count == 0 || j.How.onlyFilters() {
		return ""
	}
	return fmt.Sprintf("no row has a match in %s; if some should, compare how the two inputs spell the key: %s", j.second.name, paddedKeyCure)
}

const paddedKeyCure = `the text "001" does not match the number 1, unless a set stage first takes int() of it`

// FreeInput gives back the memory of the second input.
func (j *Join) FreeInput() { j.second.free() }

// Finish implements [Blocking].
func (j *Join) Finish(ctx context.Context) error {
	return j.finish(ctx, func(p int, out *resultWriter) error {
		if j.second.isSorted {
			return j.merge(p, out)
		}
		if p == 0 && j.How.keepsSecond() {
			j.second.eachUnmatched(func(number int64, cells string) { addUnmatched(out, number, cells) })
		}
		return nil
	})
}

// NewGiver implements [Blocking].
func (j *Join) NewGiver(o Outlet) Giver {
	var shape *batch.Shape
	var slots []int
	invent := func(cells string, into *batch.Builder) string {
		if shape == nil {
			shape, slots = j.shapeOfUnmatched()
		}
		line, cells := batch.Uvarint(cells)
		columns, row := into.Next(shape, int64(line))
		for _, slot := range slots {
			columns[slot].Kinds[row], columns[slot].Texts[row], cells = batch.Unpack(cells)
		}
		return cells
	}
	return &annexGiver{
		Outlet: o, log: &j.rows, results: j.results, width: len(j.second.names), attach: j.newAttacher(o), invent: invent,
	}
}

// shapeOfUnmatched also returns the slots of the key.
func (j *Join) shapeOfUnmatched() (shape *batch.Shape, slots []int) {
	first := cmp.Or(j.first, new(batch.Shape))
	names := slices.Clone(first.Names)
	for _, name := range j.Left {
		slot := first.Index(name)
		if slot < 0 {
			slot, names = len(names), append(names, name)
		}
		slots = append(slots, slot)
	}
	return &batch.Shape{Names: names, File: j.second.file, Fixed: first.Fixed}, slots
}
