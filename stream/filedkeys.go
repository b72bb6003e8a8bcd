package stream

import (
	"encoding/binary"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// filedKeys are those of a [Dedupe] under a budget. Each has the number and the
// time of its admission, which tell whether [MaxKeys] or [TTL] has made it void.
type filedKeys[K comparable] struct {
	filedMap[K]
	admitted uint64
	now      int64 // stays 0 without a TTL
	record   []byte
}

func newFiledKeys[K comparable](s *stage, keys encoding[K]) (*filedKeys[K], error) {
	m, err := newFiledMap(s, keys)
	return &filedKeys[K]{filedMap: m}, err
}

func (k *filedKeys[K]) start(store *spill.Store) { k.ledger = spill.NewLedger(store, k.isForgotten) }

func (k *filedKeys[K]) isForgotten(record string) bool {
	number, rest := batch.Uvarint(record)
	at, _ := batch.Uvarint(rest)
	limit, ttl := uint64(k.stage.maxKeys), int64(k.stage.ttl)
	return limit > 0 && k.admitted-number >= limit || ttl > 0 && k.now-int64(at) >= ttl
}

func (k *filedKeys[K]) admit(key K) bool {
	s := k.stage
	if s.run.halted() { // a key may have been lost
		return false
	}
	if s.ttl > 0 {
		k.now = s.run.wall()
	}
	isNew, err := k.add(key)
	if err != nil {
		s.abort(err)
		return false
	}
	return isNew
}

func (k *filedKeys[K]) add(key K) (isNew bool, _ error) {
	if isUnique(key) {
		k.admitted++
		return true, nil
	}
	form, err := k.form.of(key)
	if err != nil {
		return false, err
	}
	if _, found, err := k.ledger.Get(form); found || err != nil {
		return false, err
	}
	k.admitted++
	k.record = binary.AppendUvarint(k.record[:0], k.admitted)
	k.record = binary.AppendUvarint(k.record, uint64(k.now))
	return true, k.ledger.Put(form, batch.View(k.record))
}

func (k *filedKeys[K]) save(e *codec.Encoder) error {
	e.WriteUvarint(k.admitted)
	return k.ledger.Save(e)
}

func (k *filedKeys[K]) restore(d *codec.Decoder) error {
	k.admitted = d.ReadUvarint()
	return k.ledger.Restore(d)
}

func (k *filedKeys[K]) replay(d *codec.Decoder) {
	readAdmissions(d, k.keys, k.ledger.Clear, func(key K, at int64) {
		k.now = at
		_, err := k.add(key)
		d.Fail(err)
	})
}
