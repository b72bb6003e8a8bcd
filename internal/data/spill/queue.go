package spill

import (
	"encoding/binary"
	"math/bits"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
)

// A Queue holds records until their time. It is a radix heap of logs: a record lies in the one for the
// highest bit in which its time differs from the last that was taken, and so moves only a few times.
type Queue struct {
	store *Store
	last  uint64
	used  uint64 // has a bit for each log
	logs  [64]*Log
	least [64]uint64
	key   []byte
}

// NewQueue returns an empty queue.
func NewQueue(store *Store) *Queue { return &Queue{store: store} }

const signBit = 1 << 63

// Add copies a record. Its time must be later than any that has been taken, and than the least int64.
func (q *Queue) Add(time int64, key, value string) error {
	q.key = append(binary.BigEndian.AppendUint64(q.key[:0], uint64(time)^signBit), key...)
	return q.add(batch.View(q.key), value)
}

func (q *Queue) add(timedKey, value string) error {
	time := prefixAt(timedKey, 0)
	bit := bits.Len64(time^q.last) - 1
	if q.logs[bit] == nil {
		q.logs[bit], q.least[bit], q.used = q.store.NewLog(), time, q.used|1<<bit
	}
	q.least[bit] = min(q.least[bit], time)
	return q.logs[bit].Add(timedKey, value)
}

// First returns the earliest time, if there is any record.
func (q *Queue) First() (time int64, ok bool) {
	if q.used == 0 {
		return 0, false
	}
	return int64(q.least[bits.TrailingZeros64(q.used)] ^ signBit), true
}

// TakeFirst returns the records of that time, in the order in which they were added.
func (q *Queue) TakeFirst() (*Log, error) {
	bit := bits.TrailingZeros64(q.used)
	mixed, first := q.logs[bit], q.store.NewLog()
	q.last, q.logs[bit], q.used = q.least[bit], nil, q.used&^(1<<bit)
	defer mixed.Drop()
	cursor := mixed.cursor()
	return first, Each(cursor, func(timedKey, value string) error {
		if len(timedKey) < 8 {
			return cursor.damaged()
		}
		if prefixAt(timedKey, 0) == q.last {
			return first.Add(timedKey[8:], value)
		}
		return q.add(timedKey, value)
	})
}

// Save is [Log.Save] for a queue.
func (q *Queue) Save(e *codec.Encoder) error {
	e.WriteUvarint(q.last)
	e.WriteUvarint(q.used)
	for bit, log := range q.logs {
		if log == nil {
			continue
		}
		e.WriteUint64(q.least[bit])
		if err := log.Save(e); err != nil {
			return err
		}
	}
	return nil
}

// Restore fills an empty queue with what has been saved. An error goes to d.
func (q *Queue) Restore(d *codec.Decoder) {
	q.last, q.used = d.ReadUvarint(), d.ReadUvarint()
	for bit := range q.logs {
		if q.used>>bit&1 != 0 {
			q.least[bit], q.logs[bit] = d.ReadUint64(), q.store.RestoreLog(d)
		}
	}
}
