package op

import (
	"context"
	"encoding/binary"
	"errors"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// sortedGroups are for stages that go through the rows of each group in some order. Each partition sorts
// its records by group, so no group need fit in memory. What is made of them is sorted into the order of the output.
type sortedGroups struct {
	store *spill.Store
	seed  spill.Seed
	// numbered counts the rows so far.
	numbered    int64
	numberGates Gates
	parts       [partitions]*spill.Sorter
	partGates   Gates

	mu      sync.Mutex
	results *spill.Sorter
	// isFinished says that results stand for the parts.
	isFinished bool
}

// newSorters share two thirds of a budget.
func newSorters(store *spill.Store, budget int) (parts [partitions]*spill.Sorter) {
	for p := range parts {
		parts[p] = spill.NewSorter(store, budget/partitions*2/3, 0)
	}
	return parts
}

// start gives the results half of the budget, as they grow only while the parts go.
func (s *sortedGroups) start(store *spill.Store, budget int) {
	s.store, s.seed = store, spill.NewSeed()
	s.parts, s.results = newSorters(store, budget), spill.NewSorter(store, budget/2, 0)
}

func (s *sortedGroups) save(e *codec.Encoder) error {
	e.WriteUint64(uint64(s.seed))
	e.WriteVarint(s.numbered)
	e.WriteBool(s.isFinished)
	for _, sorter := range s.sorters() {
		if err := sorter.Save(e); err != nil {
			return err
		}
	}
	return nil
}

func (s *sortedGroups) restore(d *codec.Decoder) error {
	s.seed, s.numbered, s.isFinished = spill.Seed(d.ReadUint64()), d.ReadVarint(), d.ReadBool()
	for _, sorter := range s.sorters() {
		if err := sorter.Restore(d); err != nil {
			return err
		}
	}
	return nil
}

func (s *sortedGroups) sorters() []*spill.Sorter {
	if s.isFinished {
		return []*spill.Sorter{s.results}
	}
	return s.parts[:]
}

// Free implements [Stateful].
func (s *sortedGroups) Free() {
	s.results.Free()
	for _, part := range s.parts {
		part.Free()
	}
}

// MostMemory implements [Budgeted].
func (s *sortedGroups) MostMemory() int { return 0 }

// RestoreV1 implements [Stateful].
func (s *sortedGroups) RestoreV1(*StateV1) error { return errNotInV1 }

var errNotInV1 = errors.New("the checkpoint is of the first release, which had no such stage")

// number returns that of the table's first selected row. Any other work that must be done in turn is done by also.
func (s *sortedGroups) number(w Worker, t *batch.Table, also func() error) (first int64, err error) {
	err = s.numberGates.InTurn(w, t.More, func() error {
		first = s.numbered
		s.numbered += int64(len(t.Rows))
		return also()
	})
	return first, err
}

func nothing() error { return nil }

// A groupWriter makes the records of a table. It is for one goroutine.
type groupWriter struct {
	*keyer
	records    [partitions][]byte
	key, value []byte
}

func (w *groupWriter) reset() {
	for p := range w.records {
		w.records[p] = w.records[p][:0]
	}
}

// add takes a row whose key has been read. No order may start with another.
func (w *groupWriter) add(row int32, order string, number int64, payload string) {
	key := w.Keys[row]
	if order != "" {
		w.key = append(append(w.key[:0], key...), order...)
		key = batch.View(w.key)
	}
	w.value = binary.AppendUvarint(binary.AppendUvarint(w.value[:0], uint64(len(order))), uint64(number))
	w.value = append(batch.Pack(w.value, batch.Text, w.label(row)), payload...)
	p := partitionOf(w.Hashes[row])
	w.records[p] = spill.AppendRecord(w.records[p], key, batch.View(w.value))
}

func (s *sortedGroups) add(worker Worker, t *batch.Table, w *groupWriter) error {
	defer w.reset()
	return s.partGates.eachInTurn(worker, t.More, func(p int) error { return s.parts[p].Add(worker.Context(), w.records[p]) })
}

// A groupCursor stands at a record of a partition. Its texts are valid until it moves.
type groupCursor struct {
	spill.Cursor
	hasRecord bool
	// isFirst says that the record begins a group. It is true at the end too.
	isFirst                      bool
	group, order, label, payload string
	number                       int64

	firstGroup, firstLabel []byte
	// spellings, if set, is told of keys that are spelt in two ways.
	spellings *keyer
}

func newGroupCursor(records spill.Cursor, spellings *keyer) *groupCursor {
	c := &groupCursor{Cursor: records, spellings: spellings}
	c.advance()
	return c
}

func (c *groupCursor) advance() {
	key, value, ok := c.Next()
	hadRecord := c.hasRecord
	if c.hasRecord, c.isFirst = ok, true; !ok {
		return
	}
	orderSize, value := batch.Uvarint(value)
	number, value := batch.Uvarint(value)
	c.group, c.order, c.number = key[:len(key)-int(orderSize)], key[len(key)-int(orderSize):], int64(number)
	_, c.label, c.payload = batch.Unpack(value)
	c.isFirst = !hadRecord || c.group != string(c.firstGroup)
	switch {
	case c.isFirst:
		c.firstGroup, c.firstLabel = append(c.firstGroup[:0], c.group...), append(c.firstLabel[:0], c.label...)
	case c.spellings != nil && c.label != string(c.firstLabel):
		c.spellings.compareCells(spelling(c.group, string(c.firstLabel)), spelling(c.group, c.label))
	}
}

// eachInGroup stands at each record of the present group, and ends at the start of the next.
func (c *groupCursor) eachInGroup(yield func() bool) {
	for hasMore := c.hasRecord; hasMore && yield(); hasMore = !c.isFirst {
		c.advance()
	}
}

// A resultWriter adds to the results. It is for one goroutine.
type resultWriter struct {
	ctx     context.Context
	to      *sortedGroups
	records []byte
	key     []byte
	value   []byte // room for the caller
	err     error
}

// numberSize is the bytes of a number in the key of a result.
const numberSize = 6

// add takes the place of a result in the output: by one number, and then by another unless that is negative for all.
func (w *resultWriter) add(major, minor int64, value string) {
	w.key = binary.BigEndian.AppendUint64(w.key[:0], uint64(major)<<(64-8*numberSize))[:numberSize]
	if minor >= 0 {
		w.key = binary.BigEndian.AppendUint64(w.key, uint64(minor)<<(64-8*numberSize))[:2*numberSize]
	}
	w.records = spill.AppendRecord(w.records, batch.View(w.key), value)
	if len(w.records) >= min(tableBytes, w.to.store.Budget/8) {
		w.flush()
	}
}

func (w *resultWriter) flush() {
	w.to.mu.Lock()
	defer w.to.mu.Unlock()
	if w.err == nil {
		w.err = errors.Join(w.ctx.Err(), w.to.results.Add(w.ctx, w.records))
	}
	w.records = w.records[:0]
}

// finish has each partition made into results, on all cores, unless an earlier attempt has done that.
func (s *sortedGroups) finish(ctx context.Context, work func(partition int, out *resultWriter) error) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for p := 0; p < partitions && !s.isFinished; p++ {
		group.Go(func() error {
			defer s.parts[p].Drop()
			out := &resultWriter{ctx: ctx, to: s}
			err := work(p, out)
			out.flush()
			return errors.Join(err, out.err)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	s.isFinished = true
	s.results.Finish()
	return nil
}
