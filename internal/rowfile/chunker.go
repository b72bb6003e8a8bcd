package rowfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/millrace/millrace/codec"
)

const positionVersion = 1

// A Chunk is whole records of one file.
type Chunk struct {
	data   []byte
	layout *layout
	line   int64 // of the first byte
	totals totalsRow
	buffer []byte
}

var buffers sync.Pool

// Release gives the chunk's memory back. Its rows must be out of use.
func (c *Chunk) Release() {
	if c.buffer != nil && cap(c.buffer) < 2*defaultChunkSize {
		*c = Chunk{buffer: c.buffer}
		buffers.Put(c)
	}
}

func newBuffer(size int) *Chunk {
	if c, ok := buffers.Get().(*Chunk); ok && cap(c.buffer) >= size {
		return c
	}
	return &Chunk{buffer: make([]byte, max(size, defaultChunkSize+peekSize))}
}

// A Chunker cuts an input into chunks. The cuts depend on the bytes alone, so
// they are the same after a resume.
type Chunker struct {
	in     *Input
	size   int
	done   atomic.Int64
	ahead  atomic.Int64 // the part of done that no chunk has yet, where that is known
	file   int          // index of the file being read
	text   *textFile
	layout *layout

	owner   *Chunk // whose buffer pending lies in
	pending []byte // read, and not yet handed out
	offset  int64  // of pending in the file's text
	line    int64
	atEnd   bool // pending is all that is left of the file
	trimmed bool // and its footer is gone
	totals  totalsRow
}

// Chunks starts reading at a position that [Chunker.AppendPosition] gave, or at the start for nil.
func (in *Input) Chunks(ctx context.Context, position []byte) (*Chunker, error) {
	c := &Chunker{in: in, size: in.opts.ChunkSize}
	if in.pipe != nil {
		in.pipe.rewind(false)
	}
	if position == nil {
		return c, nil
	}
	d := codec.NewDecoder(codec.Borsh, position)
	if version := d.ReadUint8(); version != positionVersion {
		return nil, fmt.Errorf("the checkpoint for %s has format %d, and this version of Millrace reads %d; upgrade it, or start afresh", in.pattern, version, positionVersion)
	}
	digest, file, offset, line, done := d.BorrowBytes(), int(d.ReadUvarint()), d.ReadVarint(), d.ReadVarint(), d.ReadVarint()
	if err := d.Finish(); err != nil {
		return nil, fmt.Errorf("the checkpoint for %s is damaged; start afresh: %w", in.pattern, err)
	}
	if !bytes.Equal(digest, in.Digest()) || file > len(in.files) {
		return nil, Changed(in.pattern)
	}
	if c.file = file; offset > 0 {
		if err := c.reopen(ctx, offset, line); err != nil {
			c.Close()
			return nil, err
		}
	}
	c.done.Store(done)
	return c, nil
}

// ErrChanged is wrapped by the error that refuses to resume over another input.
var ErrChanged = errors.New("has changed since the job's last checkpoint")

// Changed returns the error for an input that is not what a checkpoint was made from.
func Changed(name string) error {
	return fmt.Errorf("%s %w, so going on would mix old rows and new; put the original back, or start afresh (--fresh on the command line)", name, ErrChanged)
}

func (c *Chunker) reopen(ctx context.Context, offset, line int64) error {
	if err := c.open(ctx); err != nil {
		return err
	}
	end := c.offset + int64(len(c.pending))
	switch {
	case offset < c.offset:
		return Changed(c.in.pattern)
	case offset <= end:
		c.pending = c.pending[offset-c.offset:]
	default:
		if err := c.text.advance(end, offset); err != nil {
			return cannotRead(c.layout.name, "", err)
		}
		c.pending = c.pending[:0]
	}
	c.offset, c.line = offset, line
	return nil
}

// AppendPosition appends the position after the last chunk.
func (c *Chunker) AppendPosition(dst []byte) []byte {
	e := codec.NewEncoder(codec.Borsh, dst)
	e.WriteUint8(positionVersion)
	e.WriteBytes(c.in.Digest())
	e.WriteUvarint(uint64(c.file))
	e.WriteVarint(c.offset)
	e.WriteVarint(c.line)
	e.WriteVarint(c.done.Load())
	return e.Bytes()
}

// Progress returns the bytes handed out, and those in all. It may be called from any goroutine.
func (c *Chunker) Progress() (done, total int64) {
	if done = max(c.done.Load()-c.ahead.Load(), 0); c.in.size == 0 {
		return done, 0
	}
	return min(done, c.in.size), c.in.size
}

// Next returns the next chunk, or io.EOF.
func (c *Chunker) Next(ctx context.Context) (*Chunk, error) {
	if c.in.pipe != nil {
		c.in.pipe.ctx = ctx
	}
	for c.file < len(c.in.files) {
		if c.text == nil {
			if err := c.open(ctx); err != nil {
				return nil, err
			}
		}
		size, err := c.findCut()
		if err != nil {
			return nil, err
		}
		if size > 0 {
			return c.take(size), nil
		}
		c.Close()
		c.file, c.offset = c.file+1, 0
	}
	return nil, io.EOF
}

func (c *Chunker) open(ctx context.Context) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	file := c.in.files[c.file]
	if c.text, err = c.in.openText(file, &c.done); err != nil {
		return err
	}
	c.pending, c.offset, c.line, c.atEnd, c.trimmed, c.totals = c.pending[:0], 0, 1, false, false, totalsRow{}
	c.layout = &layout{in: c.in, name: file.name, surelyUTF8: c.text.surelyUTF8}
	return c.readPreamble()
}

// findCut returns the length of the next chunk, or 0 at the end of the file.
func (c *Chunker) findCut() (int, error) {
	l, limit := c.layout, c.in.opts.MaxRowBytes
	for want := min(c.size, limit); ; {
		if c.text.eager {
			if size := l.cut(c.pending[:min(want, len(c.pending))]); size > 0 {
				return size, nil
			}
		}
		if err := c.fill(want + l.footerRoom()); err != nil {
			return 0, err
		}
		if c.atEnd && !c.trimmed {
			c.trimmed = true
			if err := c.trimFooter(); err != nil {
				return 0, err
			}
		}
		if c.atEnd && len(c.pending) <= want {
			return len(c.pending), nil
		}
		if len(c.pending) < want {
			continue // only when eager
		}
		if size := l.cut(c.pending[:want]); size > 0 {
			return size, nil
		}
		if want >= limit {
			return 0, c.tooLong()
		}
		want = min(2*want, limit)
	}
}

func (c *Chunker) tooLong() error {
	cure := "if it is meant to be, raise max_row_bytes"
	if c.in.format == CSV {
		cure = "look for a quote that is never closed (quotes: false reads quotes as text), or raise max_row_bytes"
	}
	return c.in.errorf(c.layout.name, c.line, "the row that starts here is longer than %d bytes; %s", c.in.opts.MaxRowBytes, cure)
}

// fill reads until size bytes are pending or the file ends. If the file is eager, one read is enough.
func (c *Chunker) fill(size int) error {
	if len(c.pending) < size && cap(c.pending) < size && !c.atEnd {
		c.move(c.pending, size)
	}
	for len(c.pending) < size && !c.atEnd {
		n, err := c.text.reader.Read(c.pending[len(c.pending):size])
		c.pending = c.pending[:len(c.pending)+n]
		if c.atEnd = errors.Is(err, io.EOF); err != nil && !c.atEnd {
			return cannotRead(c.layout.name, "", explainRead(err))
		}
		if c.text.eager {
			break
		}
	}
	return nil
}

func (c *Chunker) move(data []byte, room int) {
	c.owner = newBuffer(room)
	c.pending = append(c.owner.buffer[:0], data...)
}

// take hands out the start of pending, and copies whichever part is smaller.
func (c *Chunker) take(size int) *Chunk {
	data, line := c.pending[:size], c.line
	if c.skip(size); c.text.direct {
		c.ahead.Store(int64(len(c.pending) + c.text.reader.Buffered()))
	} else {
		c.ahead.Store(0)
	}
	chunk := c.owner
	if size < max(len(c.pending), peekSize/4) {
		chunk, data = &Chunk{}, bytes.Clone(data)
	} else {
		c.move(c.pending, len(c.pending))
	}
	chunk.data, chunk.layout, chunk.line, chunk.totals = data, c.layout, line, c.totals
	return chunk
}

func (c *Chunker) skip(size int) {
	c.line += countLines(c.pending[:size])
	c.offset += int64(size)
	c.pending = c.pending[size:]
}

// Close closes the file being read.
func (c *Chunker) Close() {
	if c.text != nil {
		c.text.close()
		c.text = nil
	}
}
