package spill

import (
	"encoding/binary"
	"hash/crc32"
	"path/filepath"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
)

// A block is whole records after a head: the length of its body, whose top bit says
// that the body is a sealed box, and the CRC-32C of that length and the body.
const (
	headSize  = 12
	sealedBit = 1 << 63
)

// mostInline is how much of a log a checkpoint holds itself, so that small state needs no file.
const mostInline = 4 << 10

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(block []byte) uint32 {
	return crc32.Update(crc32.Checksum(block[:8], castagnoli), castagnoli, block[headSize:])
}

// A Log is records in the order in which they were added. It is for one goroutine at a time.
type Log struct {
	store     *Store
	blockSize int
	files     []*file
	writing   *file  // the last of files, unless an earlier attempt has written that
	block     []byte // the one that is not yet written, with room for its head
}

// NewLog returns an empty log, which has no file until it has a block to write.
func (s *Store) NewLog() *Log {
	return &Log{store: s, blockSize: s.blockSize(), block: make([]byte, headSize)}
}

// Size returns the bytes that the log takes.
func (l *Log) Size() int64 {
	size := int64(len(l.block) - headSize)
	for _, f := range l.files {
		size += f.size
	}
	return size
}

// Add copies a record.
func (l *Log) Add(key, value string) error {
	l.block = AppendRecord(l.block, key, value)
	if len(l.block) < l.blockSize {
		return nil
	}
	return l.writeBlock()
}

// Finish writes what is left of a log that gets no more records, and lets go of its buffer.
func (l *Log) Finish() error {
	err := l.writeBlock()
	l.block = make([]byte, headSize)
	return err
}

func (l *Log) writeBlock() error {
	if len(l.block) == headSize {
		return nil
	}
	if l.writing == nil {
		created, err := l.store.create()
		if err != nil {
			return err
		}
		l.writing, l.files = created, append(l.files, created)
	}
	var flag uint64
	if l.store.Sealer != nil {
		if box := l.store.Sealer.Seal(l.block[headSize:]); box != nil {
			l.block, flag = append(l.block[:headSize], box...), sealedBit
		}
	}
	binary.LittleEndian.PutUint64(l.block, uint64(len(l.block)-headSize)|flag)
	binary.LittleEndian.PutUint32(l.block[8:], checksum(l.block))
	n, err := l.writing.WriteAt(l.block, l.writing.size)
	l.writing.size += int64(n)
	l.block = l.block[:headSize]
	l.store.NoteUnsaved(n)
	return l.store.cannotWrite(err)
}

// Drop empties the log.
func (l *Log) Drop() {
	for _, f := range l.files {
		l.store.drop(f)
	}
	l.files, l.writing, l.block = nil, nil, make([]byte, headSize)
}

// Save writes what [Store.RestoreLog] needs. [Store.Sync] must follow.
func (l *Log) Save(e *codec.Encoder) error {
	if len(l.block) > mostInline {
		if err := l.Finish(); err != nil {
			return err
		}
	}
	e.WriteLen(len(l.files))
	for _, f := range l.files {
		f.promised = true
		e.WriteString(filepath.Base(f.Name()))
		e.WriteVarint(f.size)
	}
	e.WriteBytes(l.block[headSize:])
	return nil
}

// RestoreLog returns a log as it was saved. An error goes to d.
func (s *Store) RestoreLog(d *codec.Decoder) *Log {
	l := s.NewLog()
	for range d.ReadLen(1) {
		f, err := s.reopen(filepath.Base(d.ReadString()), d.ReadVarint())
		if err != nil {
			d.Fail(err)
			return l
		}
		l.files = append(l.files, f)
	}
	l.block = append(l.block, d.BorrowBytes()...)
	return l
}

// readBlock returns the records of the block that is known to lie between two offsets. It may use buf.
func (s *Store) readBlock(f *file, start, end int64, buf *[]byte) (string, error) {
	*buf = batch.Resize(*buf, int(end-start))
	block := *buf
	if _, err := f.ReadAt(block, start); err != nil || checksum(block) != binary.LittleEndian.Uint32(block[8:]) {
		return "", f.damaged()
	}
	switch {
	case binary.LittleEndian.Uint64(block)&sealedBit == 0:
		return batch.View(block[headSize:]), nil
	case s.Sealer == nil:
		return "", f.damaged()
	}
	records, err := s.Sealer.Open(block[headSize:])
	return batch.View(records), err
}

// A logCursor reads a log block by block.
type logCursor struct {
	store      *Store
	files      []*file
	unwritten  string
	start, end int64 // of the present block in the first of files
	records    string
	buf        []byte
	err        error
}

// Cursor reads the log from its start. No record may be added meanwhile.
func (l *Log) Cursor() Cursor { return l.cursor() }

func (l *Log) cursor() *logCursor {
	return &logCursor{store: l.store, files: l.files, unwritten: string(l.block[headSize:])}
}

func (c *logCursor) Err() error { return c.err }

func (c *logCursor) Next() (key, value string, ok bool) {
	if c.records == "" {
		c.records, c.err = c.nextBlock()
		if c.records == "" {
			return "", "", false
		}
	}
	key, value, c.records, ok = cutStored(c.records)
	if !ok {
		c.err = c.damaged()
	}
	return key, value, ok
}

// damaged blames the place from which the last record came.
func (c *logCursor) damaged() error {
	if len(c.files) == 0 {
		return damagedCheckpoint()
	}
	return c.files[0].damaged()
}

func (c *logCursor) nextBlock() (string, error) {
	if c.err != nil {
		return "", c.err
	}
	if len(c.files) > 0 && c.end == c.files[0].size {
		c.files, c.end = c.files[1:], 0
	}
	if len(c.files) == 0 {
		records := c.unwritten
		c.unwritten = ""
		return records, nil
	}
	f := c.files[0]
	var head [8]byte
	_, err := f.ReadAt(head[:], c.end)
	size := int64(binary.LittleEndian.Uint64(head[:]) &^ sealedBit)
	if err != nil || size == 0 || size > f.size-c.end-headSize {
		return "", f.damaged()
	}
	c.start, c.end = c.end, c.end+headSize+size
	return c.store.readBlock(f, c.start, c.end, &c.buf)
}
