package op

import (
	"encoding/binary"
	"iter"
	"sync/atomic"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// A matchTable has the entries of each key in their order. The first is the value of the key's record, and any
// others lie in a ring in more. The record's word has where the last of those starts, and the bit matched.
type matchTable struct {
	seed  spill.Seed
	table spill.Table
	// more has, for each entry, where the next starts, its length and itself.
	more spill.Array[byte]
	// hasRepeats says that some key has several entries.
	hasRepeats bool
	// hasNewMarks says that keys have been matched since the last checkpoint.
	hasNewMarks atomic.Bool
}

const (
	matched  = 1 << 63
	linkSize = 4
)

func (m *matchTable) size() int { return m.table.Size() + m.more.Size() }

func (m *matchTable) free() {
	m.table.Free()
	m.more.Free()
}

// insert takes a row that has been looked for. With onlyFirst, a key gets no second entry.
func (m *matchTable) insert(k *keyer, row int32, entry string, onlyFirst bool) {
	at := k.Places[row]
	if at == spill.Nowhere {
		at = m.table.Find(k.Hashes[row], k.Keys[row])
	}
	switch {
	case at == spill.Nowhere:
		m.table.Add(k.Hashes[row], k.Keys[row], entry)
	case !onlyFirst:
		m.link(&m.table.Words()[at], entry)
	}
}

func (m *matchTable) link(last *uint64, entry string) {
	m.hasRepeats = true
	m.more.Grow(1 + linkSize + binary.MaxVarintLen64 + len(entry))
	more := append(m.more.Items, 0) // so that none starts at 0
	start := uint32(len(more))
	more = binary.LittleEndian.AppendUint32(more, start)
	if *last != 0 {
		copy(more[start:], more[*last:][:linkSize])
		binary.LittleEndian.PutUint32(more[*last:], start)
	}
	m.more.Items, *last = append(binary.AppendUvarint(more, uint64(len(entry))), entry...), uint64(start)
}

func (m *matchTable) entriesAt(at spill.Place) iter.Seq[string] {
	return func(yield func(string) bool) {
		_, entry, _ := m.table.At(at)
		if !yield(entry) || !m.hasRepeats {
			return
		}
		last := uint32(atomic.LoadUint64(&m.table.Words()[at]))
		for next, hasMore := last, last != 0; hasMore; hasMore = next != last {
			next = binary.LittleEndian.Uint32(m.more.Items[next:])
			size, rest := batch.Uvarint(batch.View(m.more.Items[next+linkSize:]))
			if !yield(rest[:size]) {
				return
			}
		}
	}
}

// mark notes that a key has been matched. Any goroutine may call it.
func (m *matchTable) mark(at spill.Place) {
	if word := &m.table.Words()[at]; atomic.LoadUint64(word)&matched == 0 {
		atomic.OrUint64(word, matched)
		if !m.hasNewMarks.Load() {
			m.hasNewMarks.Store(true)
		}
	}
}

// eachUnmatched visits the number of each such row, and what follows its label.
func (m *matchTable) eachUnmatched(visit func(number int64, rest string)) {
	for at := spill.Place(0); at < m.table.End(); _, _, at = m.table.At(at) {
		if m.table.Words()[at]&matched != 0 {
			continue
		}
		for entry := range m.entriesAt(at) {
			number, _, rest := cutEntry(entry)
			visit(int64(number), rest)
		}
	}
}

// saveMarks fills a log with a bit for each key, in their order.
func (m *matchTable) saveMarks(log *spill.Log) error {
	if !m.hasNewMarks.Swap(false) {
		return nil
	}
	bits := make([]byte, (m.table.Len()+7)/8)
	for n, at := 0, spill.Place(0); at < m.table.End(); n++ {
		bits[n/8] |= byte(m.table.Words()[at]/matched) << (n % 8)
		_, _, at = m.table.At(at)
	}
	log.Drop()
	return log.Add("", batch.View(bits))
}

func (m *matchTable) restoreMarks(log *spill.Log) error {
	return spill.Each(log.Cursor(), func(_, bits string) error {
		for n, at := 0, spill.Place(0); at < m.table.End(); n++ {
			m.table.Words()[at] |= uint64(bits[n/8]>>(n%8)&1) * matched
			_, _, at = m.table.At(at)
		}
		return nil
	})
}
