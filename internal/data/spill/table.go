package spill

import "unsafe"

// A Table finds records by key. It holds no pointer, and keeps them in the order in which they were added.
// Many goroutines may search it while none adds. The zero value is empty.
type Table struct {
	// Width is the number of words that the caller may keep before each record.
	Width int

	words Array[uint64]
	// slots has the low half of a hash, and below it one more than the place of its record.
	slots Array[uint64]
	count int
}

// A Place is where the words of a record start. That of the first is 0.
type Place uint32

// Nowhere is the place of a key that the table lacks.
const Nowhere = ^Place(0)

// MostBytes is well within what places can reach.
const MostBytes = 1<<31 - 1

// Len returns the number of records.
func (t *Table) Len() int { return t.count }

// Size returns the bytes that the table takes.
func (t *Table) Size() int { return t.words.Size() + t.slots.Size() }

// Words returns those of all records, until the next Add.
func (t *Table) Words() []uint64 { return t.words.Items }

// End returns the place that the next record will have.
func (t *Table) End() Place { return Place(len(t.words.Items)) }

func (t *Table) bytesFrom(at Place) string {
	words := t.words.Items[int(at)+t.Width:]
	return unsafe.String((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 8*len(words))
}

// At returns a record, which is valid until the next Add, and the place of the one after it.
func (t *Table) At(at Place) (key, value string, next Place) {
	key, value, rest := CutRecord(t.bytesFrom(at))
	return key, value, t.End() - Place(len(rest)/8)
}

// home goes by the top bits, so that the slots are nearly in the order of their hashes.
func home(hash uint32, slots int) int { return int(uint64(hash) * uint64(slots) >> 32) }

// Find returns the place of a key.
func (t *Table) Find(hash uint64, key string) Place {
	slots := t.slots.Items
	if len(slots) == 0 {
		return Nowhere
	}
	for i := home(uint32(hash), len(slots)); slots[i] != 0; i = (i + 1) & (len(slots) - 1) {
		if at := Place(slots[i]) - 1; slots[i]>>32 == hash&0xFFFFFFFF && t.hasKey(at, key) {
			return at
		}
	}
	return Nowhere
}

// Add copies a record, whose words are zero.
func (t *Table) Add(hash uint64, key, value string) Place {
	if t.isCrowded() {
		t.growSlots()
	}
	at := t.appendRecord(key, value)
	t.count++
	insert(t.slots.Items, hash<<32|uint64(at+1))
	return at
}

// Put is Add for a key that the table may have. The old record is no longer found, but keeps its room.
func (t *Table) Put(hash uint64, key, value string) {
	old := t.Find(hash, key)
	if old == Nowhere {
		t.Add(hash, key, value)
		return
	}
	slots := t.slots.Items
	i := home(uint32(hash), len(slots))
	for Place(slots[i]) != old+1 {
		i = (i + 1) & (len(slots) - 1)
	}
	slots[i] = hash<<32 | uint64(t.appendRecord(key, value)+1)
}

func (t *Table) appendRecord(key, value string) Place {
	at := t.End()
	t.words.Grow(t.Width + (len(key)+len(value)+mostRecordOverhead+7)/8)
	free := t.words.Items[at:cap(t.words.Items)]
	clear(free[:t.Width])
	room := unsafe.Slice((*byte)(unsafe.Pointer(&free[t.Width])), 8*(len(free)-t.Width))
	record := AppendRecord(room[:0], key, value)
	t.words.Items = t.words.Items[:int(at)+t.Width+(len(record)+7)/8]
	return at
}

// isCrowded leaves a small table more room, since there a second probe costs more than the memory.
func (t *Table) isCrowded() bool {
	switch slots := len(t.slots.Items); {
	case slots < 1<<7:
		return 8*t.count >= slots
	case slots < 1<<15:
		return 2*t.count >= slots
	default:
		return 4*t.count >= 3*slots
	}
}

func insert(slots []uint64, slot uint64) {
	i := home(uint32(slot>>32), len(slots))
	for slots[i] != 0 {
		i = (i + 1) & (len(slots) - 1)
	}
	slots[i] = slot
}

func (t *Table) growSlots() {
	var grown Array[uint64]
	size := max(2*len(t.slots.Items), 8)
	grown.Grow(size)
	grown.Items = grown.Items[:size]
	for _, slot := range t.slots.Items {
		if slot != 0 {
			insert(grown.Items, slot)
		}
	}
	t.slots.Free()
	t.slots = grown
}

// Reset empties the table, and keeps its memory.
func (t *Table) Reset() {
	clear(t.slots.Items)
	t.words.Items, t.count = t.words.Items[:0], 0
}

// Free empties the table, and gives its memory back.
func (t *Table) Free() {
	t.words.Free()
	t.slots.Free()
	t.count = 0
}
