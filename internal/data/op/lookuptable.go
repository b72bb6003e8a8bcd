package op

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/spill"
)

// A lookupTable is the second input of a lookup.
type lookupTable struct {
	addedColumns
	// hasDates tells for each part of the key whether the table has dates there.
	hasDates []bool
	seed     spill.Seed
	// rows has for each key an entry: its line, its label and its cells, of which there may be fewer than names.
	rows *spill.Map
}

func cutEntry(entry string) (line uint64, label, cells string) {
	line, entry = batch.Uvarint(entry)
	_, label, cells = batch.Unpack(entry)
	return line, label, cells
}

func newLookupKeyer(names []string, seed spill.Seed, warn func(string)) *keyer {
	return &keyer{names: names, rule: batch.SameText, seed: seed, labelled: batch.Respelt, warn: warn, where: ", for both inputs"}
}

// withInstants gives each date one spelling, in the parts of a key where a second input has dates.
// With textToo, text meets those as the date that it spells.
func withInstants(t *batch.Table, key []batch.Vector, hasDates []bool, textToo bool) []batch.Vector {
	if !slices.Contains(hasDates, true) {
		return key
	}
	key = slices.Clone(key)
	for n, values := range key {
		if !hasDates[n] {
			continue
		}
		instants := t.NewCells()
		for _, i := range t.Rows {
			v := values.At(i)
			if at, err := v.AsTime(); err == nil && (textToo || v.Kind == batch.Time) {
				v = batch.OfTime(time.Unix(at.Seconds()).UTC())
			}
			instants.Set(i, v, &t.Scratch.Space)
		}
		key[n] = instants
	}
	return key
}

func (l *lookupTable) load(p *Planner, key []string) error {
	l.name, l.seed = "the lookup table", spill.NewSeed()
	l.rows, l.hasDates = spill.NewMap(p.Store, l.seed, 1), make([]bool, len(key))
	loader := &lookupLoader{
		lookupTable: l, key: key, columns: newColumnList(key), keyer: newLookupKeyer(key, l.seed, nil),
	}
	loader.sources.Make = func(shape *batch.Shape) ([]int, error) { return l.sourcesOf(shape, key), nil }
	if sample := p.Table.Sample(); sample != nil {
		if err := p.need(sample, key...); err != nil {
			return err
		}
		l.name = sample.File
		_, _ = loader.sources.Get(sample) // a header counts even with no row under it
	}
	return p.Table.Each(loader.add)
}

type lookupLoader struct {
	*lookupTable
	key        []string
	columns    *columnList
	keyer      *keyer
	sources    batch.Cache[[]int]
	entry, buf []byte
}

func (l *lookupLoader) add(t *batch.Table) error {
	vectors, err := l.columns.in(t)
	if err != nil {
		return err
	}
	for _, vector := range vectors { // null matches nothing
		t.Rows, _ = t.Split(t.Rows, t.Present(vector, t.Rows), batch.True)
	}
	for n, vector := range vectors {
		l.hasDates[n] = l.hasDates[n] || len(t.Rows) > 0 && vector.At(t.Rows[0]).Kind == batch.Time
	}
	l.keyer.read(t, withInstants(t, vectors, l.hasDates, true), t.Rows)
	for run := range t.Spelt {
		sources, _ := l.sources.Get(run.Shape)
		for _, i := range run.Rows {
			hash, key := l.keyer.Hashes[i], l.keyer.Keys[i]
			earlier, isRepeat, err := l.rows.Find(hash, key, &l.buf)
			if isRepeat {
				line, _, _ := cutEntry(earlier)
				return batch.Mistakef("%s repeats %s, first seen on line %d; "+
					"a lookup table must have each key once, so dedupe it or add a column to on",
					format.Place(run.Shape.File, t.Lines[i]), describeKey(l.key, vectors, i), line)
			}
			l.entry = binary.AppendUvarint(l.entry[:0], uint64(t.Lines[i]))
			l.entry = appendCells(batch.Pack(l.entry, batch.Text, l.keyer.label(i)), run.Columns, sources, i)
			if err := cmp.Or(err, l.rows.Add(hash, key, batch.View(l.entry))); err != nil {
				return err
			}
		}
	}
	return nil
}
