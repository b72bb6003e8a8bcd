package op

import (
	"context"
	"slices"
	"strings"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// AllColumns holds rows back until the end, and then gives each the columns that any has. It is for an output
// that needs them beforehand, after a [Flatten].
type AllColumns struct {
	Flatten
	// KeepsGaps leaves each row its own columns, for an output to which an absent one differs from null.
	// That asks a [Nesting] for what has been seen.
	KeepsGaps bool

	gates Gates
	store *spill.Store
	rows  rowLog
	// names are in order of first sight, and filled tells those that have had a value.
	names  []string
	filled map[string]bool
	shape  *batch.Shape
	given  int64
}

// mostColumns is what a sheet holds, and more than a table does.
const mostColumns = 16384

// Bind implements [Stage].
func (a *AllColumns) Bind(o Outlet) Emit {
	logger := a.rows.newLogger()
	return func(t *batch.Table) error {
		logger.pack(t)
		err := a.gates.InTurn(o.Worker, t.More, func() error {
			for run := range t.Spelt {
				a.note(run)
			}
			if len(a.names) > mostColumns {
				return batch.Mistakef("the rows have more than %d columns in all, as when keys are data; "+
					"drop that object before flatten, or name the columns to write with select", mostColumns)
			}
			return logger.flush()
		})
		if err != nil {
			return err
		}
		t.Rows = nil
		return o.Next(t)
	}
}

func (a *AllColumns) note(run batch.Run) {
	for slot, name := range run.Shape.Names {
		isFilled, isKnown := a.filled[name]
		if !isKnown {
			a.names = append(a.names, name)
		}
		if cells := run.Columns[slot]; !isFilled {
			a.filled[name] = slices.ContainsFunc(run.Rows, func(i int32) bool { return a.isValue(cells.Kinds[i], cells.Texts[i]) })
		}
	}
}

func (a *AllColumns) isValue(kind batch.Kind, text string) bool {
	clearsMembers := a.KeepsGaps && kind == batch.Nested && text == "{}"
	return kind != batch.Null && !clearsMembers
}

// Start implements [Stateful].
func (a *AllColumns) Start(store *spill.Store) {
	a.store, a.rows.log, a.filled = store, store.NewLog(), map[string]bool{}
}

// Save implements [Stateful].
func (a *AllColumns) Save(e *codec.Encoder) error {
	writeStrings(e, a.names)
	for _, name := range a.names {
		e.WriteBool(a.filled[name])
	}
	return a.rows.save(e)
}

// Restore implements [Stateful].
func (a *AllColumns) Restore(d *codec.Decoder) error {
	a.names = readStrings(d)
	for _, name := range a.names {
		a.filled[name] = d.ReadBool()
	}
	a.rows.restore(a.store, d)
	return nil
}

// RestoreV1 implements [Stateful].
func (*AllColumns) RestoreV1(*StateV1) error { return errNotInV1 }

// Free implements [Stateful].
func (*AllColumns) Free() {}

// Finish implements [Blocking]. It leaves out a column that is only an object that some rows lack.
func (a *AllColumns) Finish(context.Context) error {
	isOnlyObject := func(name string) bool {
		isMember := func(other string) bool { return strings.HasPrefix(other, name+a.Separator) }
		return !a.filled[name] && slices.ContainsFunc(a.names, isMember)
	}
	a.shape = &batch.Shape{Names: slices.DeleteFunc(slices.Clone(a.names), isOnlyObject), Fixed: true}
	return nil
}

// NewGiver implements [Blocking].
func (a *AllColumns) NewGiver(o Outlet) Giver {
	g := &allColumnsGiver{AllColumns: a, next: o.Next, unpacker: a.rows.shapes.newUnpacker()}
	g.targets.Make = g.targetOf
	return g
}

type allColumnsGiver struct {
	*AllColumns
	next     Emit
	taken    []string
	space    batch.Space
	unpacker *unpacker
	targets  batch.Cache[target]
	byFile   map[string]*batch.Shape
	builder  batch.Builder
	scratch  batch.Scratch
}

// A target has the slot that each column of a shape gets, or -1.
type target struct {
	shape *batch.Shape
	slots []int
}

func (g *allColumnsGiver) targetOf(in *batch.Shape) (target, error) {
	if g.KeepsGaps {
		own := target{shape: in}
		for slot := range in.Names {
			own.slots = append(own.slots, slot)
		}
		return own, nil
	}
	if g.byFile[in.File] == nil {
		g.byFile = map[string]*batch.Shape{in.File: {Names: g.shape.Names, File: in.File, Fixed: true}}
	}
	out := target{shape: g.byFile[in.File]}
	for _, name := range in.Names {
		slot := g.shape.Index(name)
		if slot >= 0 && g.shape.Names[slot] != name {
			slot = -1
		}
		out.slots = append(out.slots, slot)
	}
	return out, nil
}

func (g *allColumnsGiver) Take(most int) (int, error) {
	g.taken, g.space = g.taken[:0], g.space[:0]
	most = min(most, tableBytes/(len(g.names)+1)+1)
	for ; g.given < g.rows.count && len(g.taken) < most && len(g.space) < tableBytes; g.given++ {
		row, err := g.rows.skipTo(g.given)
		if err != nil {
			return 0, err
		}
		g.taken = append(g.taken, g.space.Keep(row))
	}
	return len(g.taken), nil
}

func (g *allColumnsGiver) Give() error {
	g.builder.Reset()
	for _, packed := range g.taken {
		shape, packed := g.unpacker.cutShape(packed)
		line, cells := batch.Uvarint(packed)
		to, _ := g.targets.Get(shape)
		columns, row := g.builder.Next(to.shape, int64(line))
		for _, slot := range to.slots {
			kind, text, rest := batch.Unpack(cells)
			if cells = rest; slot >= 0 {
				columns[slot].Kinds[row], columns[slot].Texts[row] = kind, text
			}
		}
	}
	return g.builder.Each(&g.scratch, false, g.next)
}
