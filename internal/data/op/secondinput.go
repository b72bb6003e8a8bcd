package op

import (
	"cmp"
	"context"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// A secondInput is the last stage of a job that reads that of a join. Each attempt reads it anew.
//
// An entry is the number of a row, its label, and its cells. If unmatched rows are wanted,
// the row's line and the cells of its key come before those.
type secondInput struct {
	smallState
	addedColumns
	join  *Join
	store *spill.Store
	file  string

	keyTypes []*batch.Type
	// hasDates tells for each part of the key whether any row has a date there.
	hasDates []bool
	count    int64
	sum      uint32 // of all rows, and of the names of the columns
	isRead   bool

	columnGates, rowGates Gates
	matchTable
	// isSorted says that the rows are in parts, as they did not fit in the table.
	isSorted bool
	parts    [partitions]*spill.Sorter
	writer   groupWriter
	entry    []byte
}

// sortedSeed parts the rows of both inputs alike in each attempt. No table is hashed with it.
const sortedSeed spill.Seed = 0x243F6A8885A308D3

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (s *secondInput) begin(j *Join, store *spill.Store) {
	s.join, s.store, s.name = j, store, "the second input"
	s.keyTypes, s.hasDates = make([]*batch.Type, len(j.Right)), make([]bool, len(j.Right))
	s.seed, s.table.Width, s.parts = spill.NewSeed(), 1, newSorters(store, store.Budget/2)
	s.writer.keyer = &keyer{keys: keys{labels: make([]string, 1)}}
	s.writer.Keys, s.writer.Hashes = make([]string, 1), make([]uint64, 1)
}

func (s *secondInput) end() {
	s.isRead = true
	for _, name := range s.names {
		s.sum = crc32.Update(s.sum, castagnoli, appendName(nil, []byte(name)))
	}
}

func (s *secondInput) newKeyer(names []string, warn func(string)) *keyer {
	k := newLookupKeyer(names, s.seed, warn)
	if s.isRead && s.isSorted {
		k.seed = sortedSeed
	}
	return k
}

// Plan implements [Stage].
func (s *secondInput) Plan(p *Planner, in *batch.Shape) (*batch.Shape, error) {
	if in == nil {
		return nil, p.need(nil, s.join.Right...)
	}
	s.file, s.name = in.File, cmp.Or(in.File, s.name)
	for n, name := range s.join.Right {
		s.keyTypes[n] = in.TypeAt(in.Index(name))
	}
	s.sourcesFor(in) // a header counts even with no row under it
	return in, p.need(in, s.join.Right...)
}

func (s *secondInput) sourcesFor(shape *batch.Shape) []int {
	if s.join.How.onlyFilters() {
		return nil
	}
	return s.sourcesOf(shape, s.join.Right)
}

// Bind implements [Stage].
func (s *secondInput) Bind(o Outlet) Emit {
	l := &secondLoader{secondInput: s, Outlet: o, columns: newColumnList(s.join.Right), keyer: s.newKeyer(s.join.Right, nil)}
	l.sources.Make = func(shape *batch.Shape) ([]int, error) { return s.sourcesFor(shape), nil }
	return l.take
}

// A secondLoader takes rows on one goroutine.
type secondLoader struct {
	*secondInput
	Outlet
	columns *columnList
	keyer   *keyer
	sources batch.Cache[[]int]
	ofRuns  [][]int
	// cells has those of each row at its place, and packed the keys and cells of all.
	cells    []string
	packed   []byte
	keyCells []*batch.Cells
}

func (l *secondLoader) take(t *batch.Table) error {
	key, err := l.columns.in(t)
	if err != nil {
		return err
	}
	isMatchable, dates := t.Rows, make([]bool, len(key))
	l.keyCells = l.keyCells[:0]
	for n, vector := range key {
		isMatchable, _ = t.Split(isMatchable, t.Present(vector, isMatchable), batch.True)
		cells := t.AsCells(vector, t.Rows)
		dates[n] = slices.ContainsFunc(t.Rows, func(i int32) bool { return cells.Kinds[i] == batch.Time })
		l.keyCells = append(l.keyCells, cells)
	}
	if !l.join.How.keepsSecond() {
		t.Rows = isMatchable
	}
	l.keyer.read(t, withInstants(t, key, dates, false), isMatchable)
	if err := l.columnGates.InTurn(l.Worker, t.More, func() error { return l.noteColumns(t, dates) }); err != nil {
		return err
	}
	l.pack(t, isMatchable)
	if err := l.rowGates.InTurn(l.Worker, t.More, func() error { return l.add(t) }); err != nil {
		return err
	}
	t.Rows = nil
	return l.Next(t)
}

func (l *secondLoader) noteColumns(t *batch.Table, dates []bool) error {
	for n, has := range dates {
		l.hasDates[n] = l.hasDates[n] || has
	}
	l.ofRuns = l.ofRuns[:0]
	for shape := range t.Runs {
		sources, _ := l.sources.Get(shape)
		l.ofRuns = append(l.ofRuns, sources)
	}
	return nil
}

// pack gives a row whose key has a null the empty key, which no row of the first input has.
func (l *secondLoader) pack(t *batch.Table, isMatchable []int32) {
	k, ofRuns := l.keyer, l.ofRuns
	l.cells, l.packed = batch.Resize(l.cells, t.Len()), l.packed[:0]
	if l.join.How.onlyFilters() {
		t.Columns, t.Shape, t.Shapes = nil, new(batch.Shape), nil // so that none is read
	}
	for run := range t.Spelt {
		for _, i := range run.Rows {
			label := ""
			if len(isMatchable) > 0 && isMatchable[0] == i {
				label, isMatchable = k.label(i), isMatchable[1:]
			} else {
				k.Keys[i], k.Hashes[i] = "", k.seed.Hash("")
			}
			l.packed = append(l.packed, k.Keys[i]...)
			start := len(l.packed)
			l.packed = batch.Pack(l.packed, batch.Text, label)
			if l.join.How.keepsSecond() {
				l.packed = batch.PackRow(binary.AppendUvarint(l.packed, uint64(t.Lines[i])), l.keyCells, i)
			}
			l.packed = appendCells(l.packed, run.Columns, ofRuns[0], i)
			l.cells[i] = batch.View(l.packed[start:])
		}
		ofRuns = ofRuns[1:]
	}
}

func (l *secondLoader) add(t *batch.Table) error {
	k := l.keyer
	l.sum = crc32.Update(l.sum, castagnoli, l.packed)
	for rows := t.Rows; len(rows) > 0; {
		const step = 256 // whose slots stay near the core
		some := rows[:min(step, len(rows))]
		l.table.FindAll(&k.Search, some, true)
		for _, i := range some {
			l.entry = append(binary.AppendUvarint(l.entry[:0], uint64(l.count)), l.cells[i]...)
			l.count++
			if l.isSorted {
				l.addSorted(k.Keys[i], batch.View(l.entry))
				continue
			}
			l.insert(k, i, batch.View(l.entry), l.join.How.onlyFilters())
			if l.size() > l.mostSize() {
				if err := l.turnToSorting(l.Worker.Context()); err != nil {
					return err
				}
			}
		}
		rows = rows[len(some):]
	}
	return l.flushSorted(l.Worker.Context())
}

func (s *secondInput) mostSize() int { return min(s.store.Budget, spill.MostBytes) }

func (s *secondInput) addSorted(key, entry string) {
	number, entry := batch.Uvarint(entry)
	_, label, cells := batch.Unpack(entry)
	w := &s.writer
	w.Keys[0], w.Hashes[0], w.labels[0] = key, sortedSeed.Hash(key), label
	w.add(0, "", int64(number), cells)
}

func (s *secondInput) flushSorted(ctx context.Context) error {
	defer s.writer.reset()
	for p, records := range s.writer.records {
		if err := s.parts[p].Add(ctx, records); err != nil {
			return err
		}
	}
	return nil
}

// turnToSorting empties the table. The rows of a key keep their order.
func (s *secondInput) turnToSorting(ctx context.Context) error {
	defer s.matchTable.free()
	s.isSorted = true
	size := 0
	for at := spill.Place(0); at < s.table.End(); _, _, at = s.table.At(at) {
		key, _, _ := s.table.At(at)
		for entry := range s.entriesAt(at) {
			s.addSorted(key, entry)
			if size += len(entry); size < tableBytes {
				continue
			}
			if err := s.flushSorted(ctx); err != nil {
				return err
			}
			size = 0
		}
	}
	return nil
}

// cellsOf returns those that are added to a match, of what follows the label of an entry.
func (s *secondInput) cellsOf(rest string) string {
	if !s.join.How.keepsSecond() {
		return rest
	}
	_, rest = batch.Uvarint(rest)
	for range s.join.Right {
		_, _, rest = batch.Unpack(rest)
	}
	return rest
}

func (s *secondInput) free() {
	s.matchTable.free()
	for _, part := range s.parts {
		if part != nil {
			part.Free()
		}
	}
}

// The job that reads a second input takes no checkpoints.
func (*secondInput) Save(*codec.Encoder) error    { return nil }
func (*secondInput) Restore(*codec.Decoder) error { return nil }
func (*secondInput) RestoreV1(*StateV1) error     { return errNotInV1 }
