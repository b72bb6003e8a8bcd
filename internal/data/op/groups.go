package op

import (
	"cmp"
	"context"
	"slices"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// groups holds the state of each group, in order of first sight. A group is a record of its key
// and its label. Its first word is the rank of its first row, and those of the measures follow.
type groups struct {
	measures []Measure
	offsets  []int // of the measures' words
	table    spill.Table
	sums     sums
	choices  choices
	// bags and unbaggers have one at each measure that keeps all values, and someBags lists them.
	bags, someBags []*bag
	unbaggers      []*unbagger
	// hasLabels says that some group has one.
	hasLabels bool

	encoder codec.Encoder
	decoder codec.Decoder
}

func newGroups(values []Value) *groups {
	g := &groups{table: spill.Table{Width: 1}}
	g.encoder, g.decoder = *codec.NewEncoder(codec.Borsh, nil), *codec.NewDecoder(codec.Borsh, nil)
	for _, v := range values {
		g.measures, g.offsets = append(g.measures, v.Measure), append(g.offsets, g.table.Width)
		g.table.Width += v.Measure.words()
	}
	return g
}

// addBags is for groups whose results are read with eachFinished. Those share a budget.
func (g *groups) addBags(values []Value, store *spill.Store, budget int) {
	g.bags, g.unbaggers = make([]*bag, len(values)), make([]*unbagger, len(values))
	for n, v := range values {
		if v.Measure.keepsAll() {
			g.bags[n] = &bag{Value: v, store: store, budget: budget, log: store.NewLog()}
			g.someBags = append(g.someBags, g.bags[n])
		}
	}
	for _, b := range g.someBags {
		b.budget /= len(g.someBags)
	}
}

// bagError returns why a bag has failed to keep a value, or to give it back.
func (g *groups) bagError() (err error) {
	for _, b := range g.someBags {
		err = cmp.Or(err, b.err)
	}
	return err
}

// eachFinished visits the groups in their order, each of whose results must then be read once. No row may follow.
func (g *groups) eachFinished(ctx context.Context, visit func(spill.Place) error) error {
	for n, b := range g.bags {
		if b != nil && g.table.Len() > 0 {
			g.unbaggers[n] = b.open(ctx, &g.table, g.table.Words()[g.offsets[n]:])
			defer g.unbaggers[n].close()
		}
	}
	for at := spill.Place(0); at < g.table.End() && g.bagError() == nil; _, _, at = g.table.At(at) {
		if err := visit(at); err != nil {
			return err
		}
	}
	return g.bagError()
}

func (g *groups) size() int {
	return g.table.Size() + g.choices.packed.Size() + longSumSize*cap(g.sums.long)
}

func (g *groups) rank(at spill.Place) int64 { return int64(g.table.Words()[at]) }

// A feed is the rows of a table as groups take them, each at its place.
type feed struct {
	*keyer
	coded     codedKeys
	ranks     []int64
	arguments []argument

	found, missed []int32
}

// add returns the rows for which there is no group. It makes none once it has more than a size.
func (g *groups) add(f *feed, rows []int32, mostSize int) (missed []int32) {
	rows, missed = g.findGroups(f, rows, mostSize)
	if len(rows) == 0 {
		return missed
	}
	for n, m := range g.measures {
		words, a := g.table.Words()[g.offsets[n]:], &f.arguments[n]
		switch {
		case m.counts():
			addCounts(words, f.Places, rows, a.counted)
		case m.adds():
			g.sums.add(words, f.Places, rows, a)
		case m == stddevOf:
			addSpreads(words, f.Places, rows, a)
		case m == corrOf:
			addPairings(words, f.Places, rows, a.values.(*batch.Cells))
		case m.keepsAll():
			g.bags[n].add(words, f.Places, rows, a)
		default:
			g.choices.add(m, words, f.Places, rows, a)
		}
	}
	return missed
}

func (g *groups) findGroups(f *feed, rows []int32, mostSize int) (found, missed []int32) {
	f.Places, f.missed = batch.Resize(f.Places, len(f.Keys)), f.missed[:0]
	if f.coded.codes != nil {
		g.findCoded(f, rows, mostSize)
	} else {
		g.table.FindAll(&f.Search, rows, true)
		for _, i := range rows {
			if f.Places[i] == spill.Nowhere {
				g.findNew(f, i, mostSize)
			}
		}
	}
	if len(f.missed) > 0 {
		f.found = slices.DeleteFunc(append(f.found[:0], rows...), func(i int32) bool { return f.Places[i] == spill.Nowhere })
		rows = f.found
	}
	if f.coded.codes != nil {
		g.table.Prefetch(f.Places, rows)
	}
	if g.hasLabels || len(f.labels) > 0 {
		for _, i := range rows {
			_, label, _ := g.table.At(f.Places[i])
			f.compareSpellings(i, label)
		}
	}
	return rows, f.missed
}

func (g *groups) findCoded(f *feed, rows []int32, mostSize int) {
	for {
		if !g.hasLabels { // which are compared by the key of each row
			rows = rows[f.coded.findKnown(f.Places, rows):]
		}
		if len(rows) == 0 {
			return
		}
		i := rows[0]
		f.coded.spell(&f.keys, i)
		g.findNew(f, i, mostSize)
		f.coded.places[f.coded.codes[i]], rows = f.Places[i], rows[1:]
	}
}

// findNew is for a key that no earlier table has had.
func (g *groups) findNew(f *feed, row int32, mostSize int) {
	f.Places[row] = g.table.Find(f.Hashes[row], f.Keys[row])
	switch {
	case f.Places[row] != spill.Nowhere:
	case g.size() > mostSize:
		f.missed = append(f.missed, row)
	default:
		f.Places[row] = g.create(f.Hashes[row], f.Keys[row], f.label(row), f.ranks[row])
	}
}

func (g *groups) create(hash uint64, key, label string, rank int64) spill.Place {
	at := g.table.Add(hash, key, label)
	g.table.Words()[at] = uint64(rank)
	g.hasLabels = g.hasLabels || label != ""
	return at
}

func addCounts(words []uint64, places []spill.Place, rows []int32, counted *batch.Bools) {
	if counted == nil {
		for _, i := range rows {
			words[places[i]]++
		}
		return
	}
	for _, i := range rows {
		words[places[i]] += uint64(counted.Truths[i] & batch.True)
	}
}

func (g *groups) state(at spill.Place, measure int) []uint64 {
	return g.table.Words()[int(at)+g.offsets[measure]:]
}

// result returns the value of a measure, or null and why there is none.
func (g *groups) result(at spill.Place, measure int) (batch.Value, error) {
	switch m, state := g.measures[measure], g.state(at, measure); {
	case m.counts():
		return batch.OfInt(int64(state[0])), nil
	case m.adds():
		return g.sums.result((*sum)(state), m)
	case m == stddevOf:
		return spreadAt(state).deviation()
	case m == corrOf:
		return pairingAt(state).correlation()
	case m.keepsAll():
		return g.unbaggers[measure].next(state)
	default:
		return g.choices.value((*choice)(state)), nil
	}
}

// export visits the groups as records that load takes.
func (g *groups) export(visit func(key, state string) error) error {
	e := &g.encoder
	for at := spill.Place(0); at < g.table.End(); {
		key, label, next := g.table.At(at)
		e.Reset()
		e.WriteVarint(g.rank(at))
		e.WriteString(label)
		g.writeStates(e, at)
		if err := visit(key, batch.View(e.Bytes())); err != nil {
			return err
		}
		at = next
	}
	return nil
}

func (g *groups) writeStates(e *codec.Encoder, at spill.Place) {
	for n, m := range g.measures {
		switch state := g.state(at, n); {
		case m.counts():
			e.WriteUvarint(state[0])
		case m.adds():
			g.sums.write(e, (*sum)(state))
		case m.isPlainWords():
			for _, word := range state[:m.words()] {
				e.WriteUint64(word)
			}
		default:
			g.choices.buf = g.choices.value((*choice)(state)).Pack(g.choices.buf[:0])
			e.WriteBytes(g.choices.buf)
		}
	}
}

// load adds a group that has been exported.
func (g *groups) load(seed spill.Seed, key, exported string) error {
	d := &g.decoder
	d.Reset([]byte(exported))
	rank := d.ReadVarint()
	at := g.create(seed.Hash(key), key, batch.View(d.BorrowBytes()), rank)
	for n, m := range g.measures {
		switch state := g.state(at, n); {
		case m.counts():
			state[0] = d.ReadUvarint()
		case m.adds():
			g.sums.read(d, (*sum)(state))
		case m.isPlainWords():
			for word := range m.words() {
				state[word] = d.ReadUint64()
			}
		default:
			if v, _ := batch.UnpackValue(batch.View(d.BorrowBytes())); v.Kind != batch.Null {
				g.choices.keep((*choice)(state), v)
			}
		}
	}
	return d.Finish()
}

func (g *groups) free() {
	g.table.Free()
	g.choices.packed.Free()
	g.sums.long = nil
	for _, b := range g.someBags {
		b.numbers.Free()
	}
}
