package spill

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
)

// A Sorter orders records by the bytes of their keys, of which none may start with
// another. Equal keys keep their order. But for Bound, it is for one goroutine at a time.
type Sorter struct {
	store  *Store
	budget int
	// keep is how many of the first records are wanted, or 0 for all.
	keep  int
	bound atomic.Pointer[string]

	records Array[byte]
	entries Array[entry]
	runs    Runs
	// unsorted has, for checkpoints, the first saved bytes of records.
	unsorted *Log
	saved    int

	merged   Cursor // after Finish, if there are runs
	taken    int
	isSorted bool // since Cursor
}

// NewSorter returns a sorter with some of the store's budget. It may forget all but the first keep records, unless that is 0.
func NewSorter(store *Store, budget, keep int) *Sorter {
	return &Sorter{store: store, budget: budget, keep: keep, unsorted: store.NewLog()}
}

// Bound returns a key from which on no further record is wanted, or "".
func (s *Sorter) Bound() string {
	if bound := s.bound.Load(); bound != nil {
		return *bound
	}
	return ""
}

// Add copies what [AppendRecord] has appended. With no records it does nothing, and may overlap any call.
func (s *Sorter) Add(ctx context.Context, records []byte) error {
	if len(records) == 0 {
		return nil
	}
	s.add(records)
	const leastSurplus = 1024
	if s.keep > 0 && len(s.entries.Items)-s.keep > max(s.keep, leastSurplus) {
		s.forgetSurplus()
	}
	if s.records.Size()+s.entries.Size() <= s.budget {
		return nil
	}
	return s.spill(ctx)
}

func (s *Sorter) add(records []byte) {
	end := len(s.records.Items) + len(records)
	s.records.Grow(len(records))
	s.records.Items = append(s.records.Items, records...)
	s.store.NoteUnsaved(len(records))
	for data := batch.View(records); data != ""; {
		key, _, rest := CutRecord(data)
		place := uint64(end-len(data))<<sizeBits | uint64(min(len(data)-len(rest), sizeMask))
		s.entries.Grow(1)
		s.entries.Items = append(s.entries.Items, entry{prefixAt(key, 0), place})
		data = rest
	}
}

// sort leaves only the entries that are wanted.
func (s *Sorter) sort() *memoryCursor {
	sortEntries(s.entries.Items, batch.View(s.records.Items))
	if s.keep > 0 && len(s.entries.Items) >= s.keep {
		s.entries.Items = s.entries.Items[:s.keep]
		key, _ := s.entries.Items[s.keep-1].record(batch.View(s.records.Items))
		if bound := s.Bound(); bound == "" || key < bound {
			s.bound.Store(new(strings.Clone(key)))
		}
	}
	return &memoryCursor{entries: s.entries.Items, records: batch.View(s.records.Items)}
}

func (s *Sorter) empty() {
	s.store.NoteUnsaved(s.saved - len(s.records.Items))
	s.records.Items, s.entries.Items, s.saved = s.records.Items[:0], s.entries.Items[:0], 0
	s.unsorted.Drop()
}

func (s *Sorter) forgetSurplus() {
	var kept Array[byte]
	defer kept.Free()
	for _, e := range s.sort().entries {
		key, value := e.record(batch.View(s.records.Items))
		kept.Grow(len(key) + len(value) + mostRecordOverhead)
		kept.Items = AppendRecord(kept.Items, key, value)
	}
	s.empty()
	s.add(kept.Items)
}

func (s *Sorter) spill(ctx context.Context) error {
	run := s.store.NewLog()
	if err := Each(s.sort(), run.Add); err != nil {
		return err
	}
	s.empty()
	return s.runs.Add(ctx, run)
}

// Finish comes between the last Add and the first Take.
func (s *Sorter) Finish() {
	inMemory := s.sort()
	if s.runs.Len() > 0 {
		s.merged = s.runs.Cursor(inMemory)
	}
}

// Cursor takes the place of Finish and Take. There may be several.
func (s *Sorter) Cursor() Cursor {
	if !s.isSorted {
		s.sort()
		s.isSorted = true
	}
	inMemory := &memoryCursor{entries: s.entries.Items, records: batch.View(s.records.Items)}
	if s.runs.Len() == 0 {
		return inMemory
	}
	return s.runs.Cursor(inMemory)
}

// Take moves the next records into a piece: no more than so many, and none at the end.
func (s *Sorter) Take(p *Piece, most int) error {
	if s.merged != nil {
		return p.Fill(s.merged, most)
	}
	entries, n := s.entries.Items[s.taken:], 0
	for size := 0; n < min(most, len(entries)) && size < pieceBytes; n++ {
		size += int(entries[n].place & sizeMask)
	}
	s.taken += n
	p.refer(entries[:n], batch.View(s.records.Items))
	return nil
}

// Save is [Log.Save] for all records, those that have been taken too.
func (s *Sorter) Save(e *codec.Encoder) error {
	for rest := batch.View(s.records.Items[s.saved:]); rest != ""; {
		var key, value string
		key, value, rest = CutRecord(rest)
		if err := s.unsorted.Add(key, value); err != nil {
			return err
		}
	}
	s.saved = len(s.records.Items)
	if err := s.runs.Save(e); err != nil {
		return err
	}
	return s.unsorted.Save(e)
}

// Restore fills an empty sorter with what has been saved.
func (s *Sorter) Restore(d *codec.Decoder) error {
	s.runs, s.unsorted = s.store.RestoreRuns(d), s.store.RestoreLog(d)
	var record []byte
	err := Each(s.unsorted.Cursor(), func(key, value string) error {
		record = AppendRecord(record[:0], key, value)
		s.add(record)
		return nil
	})
	s.saved = len(s.records.Items)
	s.store.NoteUnsaved(-s.saved)
	return err
}

// Free gives the memory back, which ends the life of all pieces.
func (s *Sorter) Free() {
	s.records.Free()
	s.entries.Free()
}

// Drop is Free for a sorter that no later checkpoint needs.
func (s *Sorter) Drop() {
	s.empty()
	s.Free()
	s.runs.Drop()
}

// A memoryCursor reads records in the order of their entries.
type memoryCursor struct {
	entries []entry
	records string
}

func (c *memoryCursor) Err() error { return nil }

func (c *memoryCursor) Next() (key, value string, ok bool) {
	if len(c.entries) == 0 {
		return "", "", false
	}
	// A few records are always on their way from memory while the caller works.
	const lead, step = 16, 4
	if len(c.entries)%step == 0 && len(c.entries) >= lead+step {
		prefetchRecords(c.entries[lead:lead+step], c.records)
	}
	key, value = c.entries[0].record(c.records)
	c.entries = c.entries[1:]
	return key, value, true
}
