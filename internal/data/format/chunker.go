package format

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/storage"
)

// A Chunk is whole records of one file.
type Chunk struct {
	Data    []byte
	Piece   Piece // in place of Data, if the format has grids
	Line    int64 // of the first byte
	File    *File
	Layout  Layout
	Suspect Suspect

	start  Position
	style  *style
	buffer []byte
	grid   *gridFile

	doneBefore, doneAfter int64 // the input's progress
}

// Start returns the position before the chunk.
func (c *Chunk) Start() Position { return c.start }

// Advance moves a position within the chunk on to an offset that [RowDecoder.End] gave.
func (c *Chunk) Advance(p *Position, offset int) {
	if c.grid != nil {
		p.current.size, p.current.sum = c.start.current.size+int64(offset), c.Piece.Sum
		return
	}
	p.current.add(c.Data[p.current.size-c.start.current.size : offset])
}

// Done returns the input's progress at an offset that [RowDecoder.End] gave.
// Only the chunk's end has all of its share.
func (c *Chunk) Done(offset int) int64 {
	return c.doneBefore + share(c.doneAfter-c.doneBefore, int64(offset), int64(c.End()))
}

// End returns the offset after the last record.
func (c *Chunk) End() int { return len(c.Data) + int(c.Piece.Rows) }

// Dropped returns the number of rows that the chunk stands for but does not give, as they fail the [Needs.Bounds].
func (c *Chunk) Dropped() int64 {
	if c.Piece.Part != nil {
		return 0
	}
	return c.Piece.Rows
}

var buffers sync.Pool

// Release gives the chunk's memory back. Its rows must be out of use.
func (c *Chunk) Release() {
	if c.Piece.Part != nil {
		c.Piece.Part.Release()
	}
	if c.grid != nil {
		c.grid.release()
	}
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
// they are the same after a resume from the end of a chunk.
type Chunker struct {
	in   *Input
	size int

	done         atomic.Int64 // the stored bytes that the chunks so far stand for
	finishedSize int64        // those of the finished files

	mu       sync.Mutex      // lets WholePosition read finished
	finished []prefix        // only ever appended to
	unread   []storage.Entry // the first is the one being read
	ended    bool
	// skipsLoaded begins each file after the part that the input's ledger has.
	skipsLoaded bool

	grid     *gridFile // in place of text, if the format has grids
	text     *textFile // nil between files
	file     *File
	layout   Layout
	style    *style // nil if the file has that of the input
	scout    scout
	read     prefix // the text before pending
	lastRead byte
	owner    *Chunk // whose buffer pending lies in
	pending  []byte // read, and not yet handed out
	line     int64
	atEnd    bool   // pending is all that is left of the file
	trimmed  bool   // and its footer is gone
	footer   []byte // which is this
	suspect  Suspect
	// isUntouched says that no record of the text has been handed out, in this run or an earlier one.
	isUntouched bool
}

// Chunks starts reading at a position that [Chunker.WholePosition] gave, or at the start for nil.
func (in *Input) Chunks(ctx context.Context, position []byte) (*Chunker, error) {
	c := &Chunker{in: in, size: in.opts.ChunkSize, unread: in.files}
	if in.pipe != nil {
		in.pipe.Rewind(false)
	}
	if in.ledger != nil { // which has the position already
		c.leaveOutLoaded()
		return c, nil
	}
	if position == nil {
		return c, nil
	}
	if err := c.resume(ctx, position); err != nil {
		c.Close()
		return nil, err
	}
	c.noteProgress()
	return c, nil
}

// Position returns the position after the last chunk.
func (c *Chunker) Position() Position {
	p := Position{finished: len(c.finished), current: c.read, ended: c.ended, isOfLedger: c.in.ledger != nil}
	if c.style != nil {
		p.departures = c.style.departures
	}
	return p
}

// Progress returns the stored bytes that the chunks handed out stand for, and those in all.
// It may be called from any goroutine.
func (c *Chunker) Progress() (done, total int64) { return c.done.Load(), c.in.size }

func (c *Chunker) noteProgress() {
	done := c.finishedSize
	if c.text != nil {
		done += c.doneOfFile()
	} else if c.grid != nil {
		done += share(c.unread[0].Size, c.read.size, max(c.grid.Rows(), 1))
	}
	if c.in.size > 0 {
		done = min(done, c.in.size)
	}
	c.done.Store(max(done, c.done.Load()))
}

// doneOfFile reaches the file's size only with the last of its text.
func (c *Chunker) doneOfFile() int64 {
	done := c.text.top.inFile(c.text.top.taken() - int64(len(c.pending)+len(c.scout.ahead)))
	switch size := c.unread[0].Size; {
	case size == 0: // as for a pipe
		return done
	case c.atEnd && len(c.pending) == 0:
		return size
	default:
		return min(done, size-1)
	}
}

// Next returns the next chunk, or io.EOF.
func (c *Chunker) Next(ctx context.Context) (*Chunk, error) {
	if c.in.format.OpenGrid != nil {
		return c.nextOfGrid(ctx)
	}
	if c.in.pipe != nil {
		c.in.pipe.SetContext(ctx)
	}
	for len(c.unread) > 0 {
		if c.text == nil {
			if err := c.openNext(ctx); err != nil {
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
		c.finishFile()
	}
	c.ended = true
	return nil, io.EOF
}

func (c *Chunker) finishFile() {
	c.Close()
	// A ledger does not count what was left out as loaded, since it may prove to be something else if the file goes on.
	switch {
	case c.in.ledger != nil && c.isUntouched:
		c.read = prefix{name: c.read.name, isCut: c.read.isCut}
	case c.in.ledger == nil || !c.in.format.Table || len(bytes.TrimSpace(c.footer)) == 0:
		c.read.add(c.footer)
	}
	c.mu.Lock()
	c.finished = append(c.finished, c.read)
	c.mu.Unlock()
	c.finishedSize += c.unread[0].Size
	c.unread, c.read, c.style = c.unread[1:], prefix{}, nil
	c.noteProgress()
}

func (c *Chunker) open(ctx context.Context) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	file := c.unread[0]
	c.text, err = c.in.openText(ctx, file)
	if err != nil {
		return err
	}
	c.read, c.lastRead, c.line = c.in.newPrefix(file.Name), '\n', 1
	c.pending, c.atEnd, c.trimmed = c.pending[:0], false, false
	c.footer, c.suspect, c.layout, c.isUntouched = nil, Suspect{}, nil, true
	c.file = c.in.newFile(file.Name, c.text.surelyUTF8)
	head := &Head{c.file, c}
	if err := head.skipRows(); err != nil {
		return err
	}
	if c.layout, err = c.in.format.ReadHeader(head); err != nil {
		return err
	}
	if c.in.types != nil && len(c.in.files) > 1 { // the sample of a lone file is its own
		c.style, err = c.scout.findStyle(c)
	}
	return err
}

// findCut returns the length of the next chunk, or 0 at the end of the file.
func (c *Chunker) findCut() (int, error) {
	l, limit := c.layout, c.in.opts.MaxRowBytes
	for want := min(c.size, limit); ; {
		if c.text.eager {
			if size := l.Cut(c.pending[:min(want, len(c.pending))]); size > 0 {
				return size, nil
			}
		}
		if err := c.fill(want + c.footerRoom()); err != nil {
			return 0, err
		}
		if c.atEnd && !c.trimmed {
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
		if size := l.Cut(c.pending[:want]); size > 0 {
			return size, nil
		}
		if want >= limit {
			return 0, c.tooLong()
		}
		want = min(2*want, limit)
	}
}

// footerRoom is how far reading stays ahead of cutting, so that the end of the
// file is seen before its last rows are handed out.
func (c *Chunker) footerRoom() int {
	if rows := c.in.opts.SkipFooter; rows != nil && *rows > 0 {
		return peekSize + *rows<<10
	}
	return 4 << 10
}

// trimFooter deals with the end of a file, all of which is pending.
func (c *Chunker) trimFooter() error {
	c.trimmed = true
	if c.in.format.Table && c.mayBeGrowing() { // a quoted cell may have line breaks
		c.holdBack(c.layout.Cut(c.pending))
	}
	footer, err := c.layout.FindFooter(Tail{Data: c.pending, Line: c.line, Partial: c.read.size > int64(c.size)})
	if err != nil {
		return err
	}
	end := len(c.pending) - footer.Size
	c.pending, c.footer, c.suspect = c.pending[:end], bytes.Clone(c.pending[end:]), footer.Suspect
	return nil
}

func (c *Chunker) tooLong() error {
	cure := c.in.format.LongRowCure
	if cure.IsZero() {
		cure = fault.Messagef("if it is meant to be, raise %s", fault.Key("max_row_bytes"))
	}
	cause := fmt.Sprintf("the row that starts here is longer than %d bytes", c.in.opts.MaxRowBytes)
	return c.file.Refusef(c.line, cause, "%s", cure)
}

// fill reads until size bytes are pending or the file ends. If the file is eager, one read is enough.
func (c *Chunker) fill(size int) error {
	if len(c.pending) < size && cap(c.pending) < size && !c.atEnd {
		c.move(c.pending, size)
	}
	for len(c.pending) < size && !c.atEnd {
		n, err := c.scout.read(c.text.reader, c.pending[len(c.pending):size])
		c.pending = c.pending[:len(c.pending)+n]
		c.atEnd = errors.Is(err, io.EOF)
		if err != nil && !c.atEnd {
			return c.unread[0].Explain(explainRead(err))
		}
		if c.atEnd && c.mayBeGrowing() {
			c.holdBack(c.in.endOfWholeLines(c.pending))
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
	data, start, line := c.pending[:size], c.Position(), c.line
	c.skip(size)
	c.isUntouched = false
	doneBefore := c.done.Load()
	c.noteProgress()
	chunk := c.owner
	if size < max(len(c.pending), peekSize/4) {
		chunk, data = &Chunk{}, bytes.Clone(data)
	} else {
		c.move(c.pending, len(c.pending))
	}
	chunk.Data, chunk.start, chunk.Line = data, start, line
	chunk.File, chunk.Layout, chunk.Suspect, chunk.style = c.file, c.layout, c.suspect, c.style
	chunk.doneBefore, chunk.doneAfter = doneBefore, c.done.Load()
	return chunk
}

func (c *Chunker) skip(size int) {
	if size == 0 {
		return
	}
	c.line += CountLines(c.pending[:size])
	c.read.add(c.pending[:size])
	c.lastRead = c.pending[size-1]
	c.pending = c.pending[size:]
}

// Close closes the file being read.
func (c *Chunker) Close() {
	if c.text != nil {
		c.text.close()
		c.text = nil
	}
	if c.grid != nil {
		c.grid.close()
		c.grid = nil
	}
}
