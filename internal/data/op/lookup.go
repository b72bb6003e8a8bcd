package op

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// A Lookup joins rows with [Planner.Table], which it reads whole at the start.
type Lookup struct {
	// Left and Right are the columns of the key, in the rows and in the table.
	Left, Right []string
	Prefix      string
	Missing     Missing

	table lookupTable
}

// Missing says what becomes of a row whose key the table lacks.
type Missing string

// It is a bad row, it gets nulls, or it is left out.
const (
	FailMissing Missing = "fail"
	KeepMissing Missing = "keep"
	DropMissing Missing = "drop"
)

// Plan implements [Stage].
func (l *Lookup) Plan(p *Planner, in *batch.Shape) (*batch.Shape, error) {
	if err := p.need(in, l.Left...); err != nil {
		return nil, err
	}
	if err := l.table.load(p, l.Right); err != nil || in == nil {
		return nil, err
	}
	out, err := l.joined(in)
	return out.shape, err
}

// MostMemory implements [Budgeted]. Once the table has been read, that is what it takes.
func (l *Lookup) MostMemory() int {
	if l.table.rows == nil {
		return 0
	}
	return max(l.table.rows.Size(), 1)
}

// FreeInput gives the table's memory back.
func (l *Lookup) FreeInput() {
	if l.table.rows != nil {
		l.table.rows.Free()
	}
}

func (l *Lookup) joined(in *batch.Shape) (projection, error) { return l.table.after(in, l.Prefix) }

// Bind implements [Stage].
func (l *Lookup) Bind(o Outlet) Emit {
	j := &joiner{Lookup: l, Outlet: o, columns: newColumnList(l.Left), keyer: newLookupKeyer(l.Left, l.table.seed, o.Warn)}
	return newProjector(l.joined, j.join).take
}

// A joiner looks rows up on one goroutine.
type joiner struct {
	*Lookup
	Outlet
	columns *columnList
	keyer   *keyer
	added   []*batch.Cells
	buf     []byte
}

func (j *joiner) join(t *batch.Table, out projection) error {
	vectors, err := j.columns.in(t)
	if err != nil {
		return err
	}
	j.keyer.read(t, withInstants(t, vectors, j.table.hasDates, true), t.Rows)
	isFound, err := j.find(t)
	if err != nil {
		return err
	}
	switch found, missing := t.Split(t.Rows, isFound, batch.True); j.Missing {
	case DropMissing:
		t.Rows = found
	case FailMissing:
		if err := j.Reject(t, j.failuresOf(missing, vectors)); err != nil {
			return err
		}
	}
	for _, column := range j.added {
		t.Columns = append(t.Columns, column)
	}
	out.rename(t)
	return j.Next(t)
}

// find fills in the columns to add.
func (j *joiner) find(t *batch.Table) (_ *batch.Bools, err error) {
	k, rows, isFound := j.keyer, j.table.rows, t.NewBools()
	j.added = j.added[:0]
	for range j.table.names {
		j.added = append(j.added, t.NewCells())
	}
	rows.FindAll(&k.Search, t.Rows)
	for _, i := range t.Rows {
		entry, found := "", k.Places[i] != spill.Nowhere
		if found {
			entry = rows.ValueAt(k.Places[i])
		} else if rows.HasSpilled() {
			entry, found, err = rows.Find(k.Hashes[i], k.Keys[i], &j.buf)
			if err != nil {
				return nil, err
			}
			entry = t.Scratch.Space.Keep(entry)
		}
		var label, cells string
		if found {
			_, label, cells = cutEntry(entry)
			k.compareSpellings(i, label)
		}
		batch.UnpackRow(keepNear(&t.Scratch.Space, cells), j.added, i)
		isFound.Truths[i] = batch.TruthOf(found)
	}
	return isFound, nil
}

func (j *joiner) failuresOf(missing []int32, key []batch.Vector) (failures []batch.Failure) {
	for _, i := range missing {
		cure := "add one at its end, or set missing: keep or missing: drop"
		if slices.ContainsFunc(key, func(part batch.Vector) bool { return batch.IsPadded(part.At(i).S) }) {
			cure = paddedKeyCure + "; if the row is missing, " + cure
		}
		err := fmt.Errorf("%s has no row for %s; %s", j.table.name, describeKey(j.Left, key, i), cure)
		failures = append(failures, batch.Failure{Row: i, Err: err})
	}
	return failures
}

func describeKey(names []string, key []batch.Vector, row int32) string {
	parts := make([]string, len(names))
	for n, name := range names {
		parts[n] = name + " " + key[n].At(row).Describe()
	}
	return strings.Join(parts, " and ")
}
