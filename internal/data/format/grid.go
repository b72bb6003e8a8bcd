package format

import (
	"context"
	"io"
	"sync"
	"sync/atomic"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/storage"
)

// A Grid is an open file of a format that is stored by column. Its positions count rows where
// those of text count bytes. Each has a checksum of all that the rows before it were read from.
type Grid interface {
	// Shape is nil for an empty file.
	Shape() *batch.Shape
	Rows() int64
	// Seek passes over the first rows, and returns the checksum after them. It comes before Next.
	Seek(ctx context.Context, rows int64) (sum uint32, err error)
	// Next returns the next rows, which amount to about so many bytes. It is not called at the end.
	Next(size int) (Piece, error)
	// Close ends any reading ahead. Pieces stay valid.
	Close()
}

// A Piece is some rows of a [Grid], which the format's [Parser] decodes.
type Piece struct {
	Rows int64
	Sum  uint32
	// Part is nil if the rows are known to fail the [Needs.Bounds].
	Part interface{ Release() }
}

// A gridFile stays open until the last of its chunks is released, or else until the input is closed.
type gridFile struct {
	Grid
	in     *Input
	stored storage.File
	users  atomic.Int32
	once   sync.Once
}

func (in *Input) openGrid(ctx context.Context, entry storage.Entry) (*gridFile, *File, error) {
	stored, err := in.openStored(ctx, entry)
	if err != nil {
		return nil, nil, err
	}
	file := in.newFile(entry.Name, true)
	grid, err := in.format.OpenGrid(stored, file)
	if err != nil {
		stored.Close()
		return nil, nil, err
	}
	g := &gridFile{Grid: grid, in: in, stored: stored}
	g.users.Store(1)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.grids[g] = true
	return g, file, nil
}

func (g *gridFile) close() {
	g.Close()
	g.release()
}

func (g *gridFile) release() {
	if g.users.Add(-1) > 0 {
		return
	}
	g.closeStored()
	g.in.mu.Lock()
	defer g.in.mu.Unlock()
	delete(g.in.grids, g)
}

func (g *gridFile) closeStored() { g.once.Do(func() { g.stored.Close() }) }

// openGridAt opens the next file, and passes over its rows up to a number or to its end.
func (c *Chunker) openGridAt(ctx context.Context, rows int64) (err error) {
	if c.grid, c.file, err = c.in.openGrid(ctx, c.unread[0]); err != nil {
		return err
	}
	c.read = prefix{name: c.file.Name, size: min(rows, c.grid.Rows())}
	c.read.sum, err = c.grid.Seek(ctx, c.read.size)
	return err
}

// nextOfGrid is [Chunker.Next] for a format that has grids.
func (c *Chunker) nextOfGrid(ctx context.Context) (*Chunk, error) {
	for len(c.unread) > 0 && ctx.Err() == nil {
		if c.grid == nil {
			if err := c.openNext(ctx); err != nil {
				return nil, err
			}
		}
		if c.read.size < c.grid.Rows() {
			return c.takePiece()
		}
		c.finishFile()
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c.ended = true
	return nil, io.EOF
}

func (c *Chunker) takePiece() (*Chunk, error) {
	piece, err := c.grid.Next(c.size)
	if err != nil {
		return nil, err
	}
	c.grid.users.Add(1)
	chunk := &Chunk{
		Piece: piece, Line: c.read.size + 1, File: c.file,
		grid: c.grid, start: c.Position(), doneBefore: c.done.Load(),
	}
	c.read.size, c.read.sum = c.read.size+piece.Rows, piece.Sum
	c.noteProgress()
	chunk.doneAfter = c.done.Load()
	return chunk, nil
}

// prefixOfGrid is prefixOf for a format that has grids.
func (in *Input) prefixOfGrid(ctx context.Context, file storage.Entry, rows int64) (prefix, sequel, error) {
	c := &Chunker{in: in, unread: []storage.Entry{file}}
	defer c.Close()
	if err := c.openGridAt(ctx, rows); err != nil {
		return prefix{}, nothingMore, err
	}
	if c.read.size < c.grid.Rows() {
		return c.read, moreLines, nil
	}
	return c.read, nothingMore, nil
}
