package spill

import (
	"slices"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
)

// A Ledger is a [Map] in which a key's value can be replaced, and can expire. It is for one goroutine at a time.
type Ledger struct {
	records   *Map
	isExpired func(value string) bool
	puts      int // since the last spill
	buf       []byte
}

// NewLedger returns a ledger that gets the store's whole budget. It treats a value that has expired as absent.
func NewLedger(store *Store, isExpired func(value string) bool) *Ledger {
	return &Ledger{records: NewMap(store, NewSeed(), 1), isExpired: isExpired}
}

// Get returns a key's latest value, which is valid until the next call of any method.
func (l *Ledger) Get(key string) (value string, found bool, err error) {
	value, found, err = l.records.find(l.records.seed.Hash(key), key, &l.buf, true)
	return value, found && !l.isExpired(value), err
}

// Put copies a record.
func (l *Ledger) Put(key, value string) error {
	m := l.records
	m.table.Put(m.seed.Hash(key), key, value)
	l.puts++
	if m.hasRoom() || l.puts < leastRun {
		return nil
	}
	l.puts = 0
	return m.spill(l.sift)
}

func (l *Ledger) sift(merged Cursor, areAll bool) Cursor {
	if areAll { // it is filled again, without the keys that have expired
		clear(l.records.filter.words.Items)
	}
	return &latestCursor{Cursor: merged, ledger: l, areAll: areAll}
}

// A latestCursor leaves out the records that were replaced. A merge gives those after their successors.
type latestCursor struct {
	Cursor
	ledger *Ledger
	// areAll lets it leave out expired records too, which would otherwise uncover older ones.
	areAll bool

	hash  uint32
	keys  []string // that have come with hash
	space batch.Space
}

func (c *latestCursor) Next() (hash, record string, ok bool) {
	for {
		hash, record, ok = c.Cursor.Next()
		if !ok || c.stays(hashOf(hash), record) {
			return hash, record, ok
		}
	}
}

func (c *latestCursor) stays(hash uint32, record string) bool {
	if hash != c.hash {
		c.hash, c.keys, c.space = hash, c.keys[:0], c.space[:0]
	}
	key, value, _ := CutRecord(record)
	if slices.Contains(c.keys, key) {
		return false
	}
	c.keys = append(c.keys, c.space.Keep(key))
	if !c.areAll {
		return true
	}
	if c.ledger.isExpired(value) {
		return false
	}
	c.ledger.records.filter.add(hash)
	return true
}

// Save is [Log.Save] for a ledger.
func (l *Ledger) Save(e *codec.Encoder) error {
	e.WriteUint64(uint64(l.records.seed))
	return l.records.Save(e)
}

// Restore fills an empty ledger with what has been saved, under any budget.
func (l *Ledger) Restore(d *codec.Decoder) error {
	m := l.records
	m.seed = Seed(d.ReadUint64())
	if err := m.restoreRuns(d); err != nil {
		return err
	}
	recent := m.store.RestoreLog(d)
	if d.Err() != nil {
		return d.Err()
	}
	defer recent.Drop()
	return Each(recent.Cursor(), l.Put)
}

// Clear forgets all keys.
func (l *Ledger) Clear() {
	l.records.Drop()
	*l = *NewLedger(l.records.store, l.isExpired)
}

// Free gives the memory back.
func (l *Ledger) Free() { l.records.Free() }
