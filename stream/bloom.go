package stream

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// Bloom makes [Dedupe] keep a few bits for each key, however long it is. A repeat
// never passes, but the first item of a key is taken for a repeat and left out
// with a probability of at most rate. Which ones are depends only on the items.
//
// The filter is made for the expected number of keys. Past that it keeps its
// rate by growing, and tells hooks with an [EventOutgrown] each time.
//
// With checkpoints it is saved in files; see [StateDir]. It cannot be combined
// with [MaxKeys], [TTL] or [MemoryBudget], nor changed for a resume.
func Bloom(keys int, rate float64) Option {
	return Option{"Bloom", optBloom, func(s *settings) error {
		s.bloom = bloomSize{uint64(max(keys, 0)), rate}
		if keys <= 0 || s.bloom.keys > 1e10 {
			return fmt.Errorf("the option Bloom needs from 1 to ten billion expected keys, not %d", keys)
		}
		if rate >= 1e-15 && rate < 1 {
			return nil
		}
		return fmt.Errorf("the option Bloom needs a rate from 1e-15 to below 1, such as 0.001 for one key in a thousand, not %v", rate)
	}}
}

type bloomSize struct {
	keys uint64
	rate float64
}

// bloomKeys are those of a [Dedupe] with [Bloom]. Their log has an image of the filter,
// and the hashes that have come since, so that a checkpoint seldom writes the whole.
type bloomKeys[K comparable] struct {
	stage  *stage
	form   *keyForm[K]
	filter bloomFilter
	store  *spill.Store
	log    *spill.Log
	imaged uint64 // the number of keys in the image
	record []byte
}

// The keys of the log's records.
const imageRecord, hashRecord = "image", ""

func newBloomKeys[K comparable](s *stage) *bloomKeys[K] {
	b := &bloomKeys[K]{stage: s, filter: bloomFilter{size: s.bloom}}
	s.mayKeepFiles(true, func() (_ filed, err error) {
		b.form, err = newKeyForm[K](s)
		return b, err
	})
	return b
}

func (b *bloomKeys[K]) start(store *spill.Store) {
	store.Budget = 32 << 20 // which only sets the size of the log's blocks
	b.store, b.log = store, store.NewLog()
}

func (b *bloomKeys[K]) admit(key K) bool {
	if isUnique(key) {
		return true
	}
	form, err := b.form.of(key)
	if err != nil {
		b.stage.abort(err)
		return false
	}
	hash, room := hashForBloom(form), b.filter.room
	if b.filter.has(hash) {
		return false
	}
	b.filter.add(hash)
	if room > 0 && b.filter.room > room {
		b.tellOfGrowth(room)
	}
	if b.stage.run.durable() {
		b.record = binary.LittleEndian.AppendUint64(b.record[:0], hash[0])
		b.record = binary.LittleEndian.AppendUint64(b.record, hash[1])
		if err := b.log.Add(hashRecord, batch.View(b.record)); err != nil {
			b.stage.abort(err)
		}
	}
	return true
}

func (b *bloomKeys[K]) tellOfGrowth(outgrown uint64) {
	err := fmt.Errorf("the Bloom filter expected %d keys and has more than %d, so it has grown to %d bytes to keep its rate; "+
		"give Bloom more keys in the next job, which takes less memory and time", b.filter.size.keys, outgrown, b.filter.bytes())
	b.stage.run.notice(Event{Kind: EventOutgrown, Stage: b.stage.name, Err: err})
}

func (b *bloomKeys[K]) save(e *codec.Encoder) error {
	if b.log.Size() > 3*b.filter.bytes() {
		if err := b.writeImage(); err != nil {
			return err
		}
	}
	e.WriteUvarint(b.filter.size.keys)
	e.WriteFloat64(b.filter.size.rate)
	e.WriteUvarint(b.imaged)
	return b.log.Save(e)
}

func (b *bloomKeys[K]) writeImage() error {
	b.log.Drop()
	b.imaged = b.filter.count
	for _, layer := range b.filter.layers {
		for piece := range slices.Chunk(layer.bits, 32<<10) {
			if err := b.log.Add(imageRecord, batch.View(piece)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bloomKeys[K]) restore(d *codec.Decoder) error {
	f := &b.filter
	if saved := (bloomSize{d.ReadUvarint(), d.ReadFloat64()}); saved != f.size {
		return fault.Stalef("give the stage that again", "the filter was made by Bloom(%d, %v)", saved.keys, saved.rate)
	}
	b.imaged = d.ReadUvarint()
	for f.count = b.imaged; f.room < f.count; {
		f.grow()
	}
	b.log = b.store.RestoreLog(d)
	layer, filled := 0, 0
	return spill.Each(b.log.Cursor(), func(kind, value string) error {
		if kind == hashRecord {
			b.record = append(b.record[:0], value...)
			f.add(bloomHash{binary.LittleEndian.Uint64(b.record), binary.LittleEndian.Uint64(b.record[8:])})
			return nil
		}
		filled += copy(f.layers[layer].bits[filled:], value)
		if filled == len(f.layers[layer].bits) {
			layer, filled = layer+1, 0
		}
		return nil
	})
}

func (b *bloomKeys[K]) replay(d *codec.Decoder) {
	d.Fail(fault.Stalef("", "it has no Bloom filter for this stage"))
}

func (b *bloomKeys[K]) free() { b.filter.layers = nil }
