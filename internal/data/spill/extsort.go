// Package spill sorts more records than fit in memory, stably and across a crash.
//
// Sorted runs are appended to one file, so a checkpoint is just their ends.
package spill

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/storage"
)

// A Sorter orders values by the bytes of their keys.
type Sorter struct {
	path   string
	memory int
	sealer Sealer // or nil

	records []byte // each is two lengths, a key and a value
	entries []entry

	file     *os.File
	ends     []int64 // of the runs
	promised bool    // a checkpoint may refer to the file
}

// An entry has the start of its key at hand, which settles most comparisons.
type entry struct {
	high, low uint64
	offset    int
}

const entrySize = 24

// New returns a sorter that keeps about memory bytes, and the rest in a file at path.
func New(path string, memory int) *Sorter { return &Sorter{path: path, memory: memory} }

// Add copies a record.
func (s *Sorter) Add(key, value []byte) error {
	if len(s.entries) == cap(s.entries) && len(s.entries) >= 1<<10 {
		s.grow()
	}
	var start [16]byte
	copy(start[:], key)
	s.entries = append(s.entries, entry{binary.BigEndian.Uint64(start[:]), binary.BigEndian.Uint64(start[8:]), len(s.records)})
	s.records = binary.AppendUvarint(binary.AppendUvarint(s.records, uint64(len(key))), uint64(len(value)))
	s.records = append(append(s.records, key...), value...)
	if len(s.records)+entrySize*len(s.entries) < s.memory {
		return nil
	}
	return s.spill()
}

// grow takes a few large steps to the limit. The many small ones of append
// would leave several times the limit as garbage.
func (s *Sorter) grow() {
	const margin = 1.05
	factor := margin * min(8, float64(s.memory)/float64(len(s.records)+entrySize*len(s.entries)))
	s.entries = append(make([]entry, 0, int(factor*float64(len(s.entries)))), s.entries...)
	s.records = append(make([]byte, 0, int(factor*float64(len(s.records)))), s.records...)
}

func (s *Sorter) record(e entry) (key, value, whole []byte) {
	data := s.records[e.offset:]
	keySize, n := binary.Uvarint(data)
	valueSize, m := binary.Uvarint(data[n:])
	split := n + m + int(keySize)
	return data[n+m : split], data[split : split+int(valueSize)], data[:split+int(valueSize)]
}

func (s *Sorter) sort() {
	slices.SortFunc(s.entries, func(a, b entry) int {
		if a.high != b.high {
			return cmp.Compare(a.high, b.high)
		}
		if a.low != b.low {
			return cmp.Compare(a.low, b.low)
		}
		x, _, _ := s.record(a)
		y, _, _ := s.record(b)
		return cmp.Or(bytes.Compare(x, y), a.offset-b.offset)
	})
}

func (s *Sorter) size() int64 {
	if len(s.ends) == 0 {
		return 0
	}
	return s.ends[len(s.ends)-1]
}

func (s *Sorter) spill() (err error) {
	if len(s.entries) == 0 {
		return nil
	}
	if s.file == nil {
		os.Remove(s.path) // left by a crash before the first checkpoint
		s.file, err = os.OpenFile(s.path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return cannotSpill(err)
		}
	}
	s.sort()
	out, headSize, err := s.beginRun(io.NewOffsetWriter(s.file, s.size()))
	if err != nil {
		return cannotSpill(err)
	}
	w := bufio.NewWriterSize(out, 256<<10)
	for _, e := range s.entries {
		_, _, whole := s.record(e)
		_, _ = w.Write(whole) // Flush returns the error
	}
	s.ends = append(s.ends, s.size()+int64(headSize+len(s.records)))
	s.records, s.entries = s.records[:0], s.entries[:0]
	return cannotSpill(w.Flush())
}

func cannotSpill(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("sort cannot keep its rows on disk; make room there, then run the job again: %w", err)
}

// Save makes all records durable, and writes what Restore needs to find them.
func (s *Sorter) Save(e *codec.Encoder) error {
	if err := s.spill(); err != nil {
		return err
	}
	e.WriteLen(len(s.ends))
	for _, end := range s.ends {
		e.WriteVarint(end)
	}
	if s.file == nil {
		return nil
	}
	err := s.file.Sync()
	if err == nil && !s.promised {
		s.promised, err = true, storage.SyncName(s.file)
	}
	return cannotSpill(err)
}

// Restore goes back to a Save.
func (s *Sorter) Restore(d *codec.Decoder) (err error) {
	s.ends = s.ends[:0]
	for range d.ReadLen(1) {
		s.ends = append(s.ends, d.ReadVarint())
	}
	if len(s.ends) == 0 {
		return nil
	}
	s.promised = true
	if s.file == nil {
		s.file, err = os.OpenFile(s.path, os.O_RDWR, 0)
	}
	if err == nil {
		_, err = s.file.ReadAt(make([]byte, 1), s.size()-1)
	}
	if err != nil {
		return fault.Stalef("", "the rows that sort kept in %s are gone or cut short (%v)", s.path, err)
	}
	return nil
}

// Drain calls yield with each value in order. The value is valid only
// during the call, which may Save but not Add.
func (s *Sorter) Drain(yield func(value []byte) error) error {
	if s.file != nil {
		if err := s.spill(); err != nil {
			return err
		}
		s.records, s.entries = nil, nil
		return s.merge(yield)
	}
	s.sort()
	all := *s // a Save from within yield empties s, but overwrites nothing
	for _, e := range all.entries {
		_, value, _ := all.record(e)
		if err := yield(value); err != nil {
			return err
		}
	}
	s.records, s.entries = nil, nil
	return nil
}

// Close removes the file, unless a resume may need it.
func (s *Sorter) Close() error {
	if s.file == nil {
		return nil
	}
	err := s.file.Close()
	if !s.promised {
		err = errors.Join(err, os.Remove(s.path))
	}
	return err
}
