package spill

import (
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
)

// hashedBlockSize is small, since a search reads a whole block.
const hashedBlockSize = 2 << 10

// A hashedRun is a log that can be searched. Its keys are half a hash, in order, and each value is a record.
type hashedRun struct {
	log   *Log
	count int
	// For each block, its first hash and where it starts.
	hashes []uint32
	starts []int64
}

func hashOf(key string) uint32 {
	return uint32(key[3]) | uint32(key[2])<<8 | uint32(key[1])<<16 | uint32(key[0])<<24
}

func (r *hashedRun) note(hash uint32, blockStart int64) {
	if len(r.starts) == 0 || r.starts[len(r.starts)-1] != blockStart {
		r.hashes, r.starts = append(r.hashes, hash), append(r.starts, blockStart)
	}
	r.count++
}

func writeHashedRun(store *Store, records Cursor) (*hashedRun, error) {
	r := &hashedRun{log: store.NewLog()}
	r.log.blockSize = min(r.log.blockSize, hashedBlockSize)
	err := Each(records, func(hash, record string) error {
		written := r.log.Size() - int64(len(r.log.block)-headSize)
		r.note(hashOf(hash), written)
		return r.log.Add(hash, record)
	})
	if err != nil {
		return nil, err
	}
	return r, r.log.Finish()
}

// readHashedRun tells of each hash.
func readHashedRun(log *Log, tell func(hash uint32)) (*hashedRun, error) {
	if len(log.files) > 1 || len(log.block) > headSize { // a run is written at once
		return nil, damagedCheckpoint()
	}
	r, cursor := &hashedRun{log: log}, log.cursor()
	return r, Each(cursor, func(hash, record string) error {
		if _, _, _, ok := cutStored(record); !ok || len(hash) != 4 {
			return cursor.damaged()
		}
		r.note(hashOf(hash), cursor.start)
		tell(hashOf(hash))
		return nil
	})
}

func (r *hashedRun) find(hash uint32, key string, buf *[]byte) (value string, found bool, err error) {
	block, _ := slices.BinarySearch(r.hashes, hash)
	for block = max(block-1, 0); block < len(r.hashes) && r.hashes[block] <= hash; block++ {
		records, err := r.read(block, buf)
		if err != nil {
			return "", false, err
		}
		for records != "" {
			var stored, record string
			stored, record, records = CutRecord(records)
			if hashOf(stored) > hash {
				return "", false, nil
			}
			if hashOf(stored) < hash {
				continue
			}
			if candidate, value, _ := CutRecord(record); candidate == key {
				return value, true, nil
			}
		}
	}
	return "", false, nil
}

func (r *hashedRun) read(block int, buf *[]byte) (string, error) {
	f := r.log.files[0]
	end := f.size
	if block+1 < len(r.starts) {
		end = r.starts[block+1]
	}
	return r.log.store.readBlock(f, r.starts[block], end, buf)
}

// A filter is a Bloom filter of a fixed size, with the bits of a hash all in one word.
type filter struct{ words Array[uint64] }

func (f *filter) prepare(size int) {
	if f.words.Items == nil {
		f.words.Grow(size/8 + 1)
		f.words.Items = batch.Resize(f.words.Items, size/8+1)
	}
}

func (f *filter) bits(hash uint32) (word *uint64, mask uint64) {
	mixed := uint64(hash) * oddA
	return &f.words.Items[home(hash, len(f.words.Items))], 1<<(mixed>>58) | 1<<(mixed>>52&63) | 1<<(mixed>>46&63)
}

func (f *filter) add(hash uint32) {
	word, mask := f.bits(hash)
	*word |= mask
}

func (f *filter) mayHave(hash uint32) bool {
	word, mask := f.bits(hash)
	return *word&mask == mask
}
