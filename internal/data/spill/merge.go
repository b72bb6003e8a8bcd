package spill

import (
	"bufio"
	"bytes"
	"cmp"
	"container/heap"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// A run reads one sorted stretch of the file.
type run struct {
	*bufio.Reader
	start, size int64
	record      []byte
	keySize     int
}

// next reads a record, or returns io.EOF.
func (r *run) next() error {
	keySize, err := binary.ReadUvarint(r)
	if err != nil {
		return err
	}
	valueSize, err := binary.ReadUvarint(r)
	if err == nil && max(keySize, valueSize) <= uint64(r.size) {
		size := int(keySize + valueSize)
		r.record, r.keySize = slices.Grow(r.record[:0], size)[:size], int(keySize)
		_, err = io.ReadFull(r, r.record)
		if err == nil {
			return nil
		}
	}
	reason := cmp.Or(err, errors.New("damaged")).Error() // not wrapped, as an EOF must not pass for the end of the run
	return fmt.Errorf("the rows that sort kept on disk cannot be read back (%s); start afresh", reason)
}

// runs is a heap. Of equal keys, the earlier run's comes first.
type runs []*run

func (h runs) Len() int      { return len(h) }
func (h runs) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *runs) Push(r any)   { *h = append(*h, r.(*run)) }

func (h runs) Less(i, j int) bool {
	order := bytes.Compare(h[i].record[:h[i].keySize], h[j].record[:h[j].keySize])
	return order < 0 || order == 0 && h[i].start < h[j].start
}

func (h *runs) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

func (s *Sorter) merge(yield func(value []byte) error) error {
	var h runs
	buffer, start := min(max(s.memory/len(s.ends), 1<<10), 256<<10), int64(0)
	for _, end := range s.ends {
		r := &run{Reader: bufio.NewReaderSize(io.NewSectionReader(s.file, start, end-start), buffer), start: start,
			size: end - start}
		if err := s.unseal(r); err != nil {
			return err
		}
		if err := r.next(); err != nil {
			return err
		}
		heap.Push(&h, r)
		start = end
	}
	for len(h) > 0 {
		first := h[0]
		if err := yield(first.record[first.keySize:]); err != nil {
			return err
		}
		switch err := first.next(); {
		case err == nil:
			heap.Fix(&h, 0)
		case errors.Is(err, io.EOF):
			heap.Pop(&h)
		default:
			return err
		}
	}
	return nil
}
