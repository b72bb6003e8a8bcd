package spill

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"os"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
)

// EachV1 visits in order the values of a sort of the first release, which kept runs of bare records in one file.
func EachV1(path string, ends []int64, visit func(value string) error) error {
	if len(ends) == 0 {
		return nil
	}
	f, err := os.Open(path)
	if err != nil {
		return goneV1(path, err)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return goneV1(path, err)
	}
	var runs []Cursor
	start := int64(0)
	for _, end := range ends {
		if end < start || end > info.Size() {
			return goneV1(path, io.ErrUnexpectedEOF)
		}
		runs = append(runs, &cursorV1{path: path, left: end - start, in: bufio.NewReader(io.NewSectionReader(f, start, end-start))})
		start = end
	}
	return Each(Merge(runs), func(_, value string) error { return visit(value) })
}

func goneV1(path string, reason error) error {
	return fault.Stalef("", "the rows that sort kept in %s are gone or cut short (%v)", path, reason)
}

type cursorV1 struct {
	path   string
	in     *bufio.Reader
	left   int64
	record []byte
	err    error
}

func (c *cursorV1) Err() error { return c.err }

func (c *cursorV1) Next() (key, value string, ok bool) {
	if c.left == 0 {
		return "", "", false
	}
	keySize, keyErr := binary.ReadUvarint(c.in)
	valueSize, valueErr := binary.ReadUvarint(c.in)
	err := errors.Join(keyErr, valueErr)
	if max(keySize, valueSize) > uint64(c.left) {
		err = io.ErrUnexpectedEOF
	}
	if err == nil {
		c.record = binary.AppendUvarint(binary.AppendUvarint(c.record[:0], keySize), valueSize)
		c.left -= int64(len(c.record)) + int64(keySize+valueSize)
		c.record = batch.Resize(c.record, int(keySize+valueSize))
		_, err = io.ReadFull(c.in, c.record)
	}
	if err != nil {
		c.err = goneV1(c.path, err)
		return "", "", false
	}
	return batch.View(c.record[:keySize]), batch.View(c.record[keySize:]), true
}
