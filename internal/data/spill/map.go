package spill

import (
	"encoding/binary"
	"slices"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
)

// A Map finds values by key, however many there are. The newest lie in a table, and the others on
// disk, behind a filter that spares most searches the reading. Many goroutines may search it while none adds.
type Map struct {
	store  *Store
	seed   Seed
	budget int

	table  Table
	runs   []*hashedRun // each more than twice as large as the next
	filter filter
	// recent has, for checkpoints, the records of the table before saved.
	recent *Log
	saved  Place
}

// leastRun is the fewest records that go to disk together, however small the budget.
const leastRun = 16

// NewMap returns a map for keys that are hashed with a seed. It gets one of so many shares of the store's budget.
func NewMap(store *Store, seed Seed, shares int) *Map {
	return &Map{store: store, seed: seed, budget: min(store.Budget/shares, MostBytes), recent: store.NewLog()}
}

// Size returns the bytes of memory that the map takes.
func (m *Map) Size() int {
	if len(m.runs) > 0 {
		return m.budget
	}
	return m.table.Size()
}

// FindAll is the quick part of Find for many keys, which finds those in memory. Its places hold until the next Add.
func (m *Map) FindAll(s *Search, rows []int32) { m.table.FindAll(s, rows, false) }

// ValueAt returns a value that lies in memory.
func (m *Map) ValueAt(at Place) string {
	_, value, _ := m.table.At(at)
	return value
}

// Find returns a key's value, which is valid until the next Add. One that lay on disk is in buf.
func (m *Map) Find(hash uint64, key string, buf *[]byte) (value string, found bool, err error) {
	return m.find(hash, key, buf, false)
}

// find may begin with the oldest run, which is the largest, if no key is in two.
func (m *Map) find(hash uint64, key string, buf *[]byte, newestFirst bool) (value string, found bool, err error) {
	if at := m.table.Find(hash, key); at != Nowhere {
		return m.ValueAt(at), true, nil
	}
	if len(m.runs) == 0 || !m.filter.mayHave(uint32(hash)) {
		return "", false, nil
	}
	for i, run := range m.runs {
		if newestFirst {
			run = m.runs[len(m.runs)-1-i]
		}
		value, found, err = run.find(uint32(hash), key, buf)
		if found || err != nil {
			break
		}
	}
	return value, found, err
}

// HasSpilled reports whether a value may lie on disk.
func (m *Map) HasSpilled() bool { return len(m.runs) > 0 }

// Add copies a record whose key the map lacks.
func (m *Map) Add(hash uint64, key, value string) error {
	m.table.Add(hash, key, value)
	const notedAtOnce = 1024 // since all cores share the count
	if m.table.Len()%notedAtOnce == 0 {
		m.store.NoteUnsaved(notedAtOnce * (len(key) + len(value)))
	}
	if m.hasRoom() || m.table.Len() < leastRun {
		return nil
	}
	return m.spill(nil)
}

func (m *Map) hasRoom() bool { return m.table.Size() <= m.budget-m.filterSize() }

func (m *Map) filterSize() int { return m.budget / 4 }

// spill merges the table with the runs that are not much larger, so that each record is written only a few times.
// Sift, if set, chooses among the merged records, and is told whether those are all that the map has.
func (m *Map) spill(sift func(merged Cursor, areAll bool) Cursor) error {
	slots := slices.DeleteFunc(m.table.slots.Items, func(slot uint64) bool { return slot == 0 })
	slices.Sort(slots)
	m.filter.prepare(m.filterSize())
	for _, slot := range slots {
		m.filter.add(uint32(slot >> 32))
	}
	all := []Cursor{&slotCursor{table: &m.table, slots: slots}}
	first, count := len(m.runs), len(slots)
	for ; first > 0 && m.runs[first-1].count <= 2*count; first-- {
		all = append(all, m.runs[first-1].log.Cursor())
		count += m.runs[first-1].count
	}
	records := Merge(all)
	if sift != nil {
		records = sift(records, first == 0)
	}
	run, err := writeHashedRun(m.store, records)
	if err != nil {
		return err
	}
	for _, merged := range m.runs[first:] {
		merged.log.Drop()
	}
	m.runs, m.saved = append(m.runs[:first], run), 0
	m.recent.Drop()
	m.table.Reset()
	if m.table.Size() > m.budget/2 { // its slots would leave too little room for records
		m.table.Free()
	}
	return nil
}

// A slotCursor gives the records of a table as a [hashedRun] has them.
type slotCursor struct {
	table  *Table
	slots  []uint64
	record []byte
}

func (c *slotCursor) Err() error { return nil }

func (c *slotCursor) Next() (hash, record string, ok bool) {
	if len(c.slots) == 0 {
		return "", "", false
	}
	key, value, _ := c.table.At(Place(c.slots[0]) - 1)
	c.record = AppendRecord(binary.BigEndian.AppendUint32(c.record[:0], uint32(c.slots[0]>>32)), key, value)
	c.slots = c.slots[1:]
	return batch.View(c.record[:4]), batch.View(c.record[4:]), true
}

// Save is [Log.Save] for a map.
func (m *Map) Save(e *codec.Encoder) error {
	for m.saved < m.table.End() {
		key, value, next := m.table.At(m.saved)
		if err := m.recent.Add(key, value); err != nil {
			return err
		}
		m.saved = next
	}
	e.WriteLen(len(m.runs))
	for _, run := range m.runs {
		if err := run.log.Save(e); err != nil {
			return err
		}
	}
	return m.recent.Save(e)
}

// Restore fills an empty map with what has been saved under the same seed.
func (m *Map) Restore(d *codec.Decoder) error {
	if err := m.restoreRuns(d); err != nil {
		return err
	}
	m.recent = m.store.RestoreLog(d)
	err := Each(m.recent.Cursor(), func(key, value string) error {
		m.table.Add(m.seed.Hash(key), key, value)
		return nil
	})
	m.saved = m.table.End()
	return err
}

func (m *Map) restoreRuns(d *codec.Decoder) error {
	for range d.ReadLen(1) {
		m.filter.prepare(m.filterSize())
		run, err := readHashedRun(m.store.RestoreLog(d), m.filter.add)
		if err != nil {
			return err
		}
		m.runs = append(m.runs, run)
	}
	return nil
}

// Free gives the memory back, which ends the life of all values.
func (m *Map) Free() {
	m.table.Free()
	m.filter.words.Free()
}

// Drop is Free for a map that no later checkpoint needs.
func (m *Map) Drop() {
	m.Free()
	m.recent.Drop()
	for _, run := range m.runs {
		run.log.Drop()
	}
}
