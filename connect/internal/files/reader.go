package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/stream"
)

const (
	// A position of format 1 is a number of items and the position of their chunk. Later ones are the chunker's own.
	positionV1  = 1
	mostParsers = 8 // more would only wait for the stream
)

// A piece is one chunk of the input, and once it is ready, its items.
type piece[T any] struct {
	chunk *format.Chunk
	ready chan struct{}

	items []T
	ends  []int // the offset in the chunk after each item
	bad   []placedBadRow
	err   error // what follows the items, if anything
}

type placedBadRow struct {
	*BadRow
	before int // the index of the next item
}

// A reader has one goroutine that cuts chunks, and several that parse them. Its
// position is just after the last item handed out, so that the next row may still be mended.
type reader[T any] struct {
	*source[T]
	in      *format.Input
	chunker *format.Chunker
	stop    context.CancelFunc
	running sync.WaitGroup

	ordered, unparsed chan *piece[T]
	spare             sync.Pool

	current  *piece[T]
	next     int
	at       format.Position
	position []byte       // at, encoded
	done     atomic.Int64 // the progress there; the chunker's own is ahead
}

func newReader[T any](ctx context.Context, s *source[T], in *format.Input, saved []byte) (_ *reader[T], err error) {
	parsers := min(runtime.GOMAXPROCS(0), mostParsers)
	r := &reader[T]{
		source: s, in: in,
		ordered: make(chan *piece[T], parsers+1), unparsed: make(chan *piece[T], parsers+1),
	}
	if len(saved) > 0 && saved[0] == positionV1 {
		d := codec.NewDecoder(codec.Borsh, saved[1:])
		r.next, saved = int(d.ReadUvarint()), d.BorrowBytes()
		if err := d.Finish(); err != nil {
			return nil, fmt.Errorf("the checkpoint for %s is damaged; start afresh: %w", s.path, err)
		}
	}
	r.chunker, err = in.Chunks(ctx, saved)
	if err != nil {
		return nil, err
	}
	r.catchUpWithChunker()
	ctx, r.stop = context.WithCancel(ctx)
	r.running.Go(func() { r.cut(ctx) })
	for range parsers {
		r.running.Go(r.parse)
	}
	return r, nil
}

func (r *reader[T]) cut(ctx context.Context) {
	defer close(r.unparsed)
	for {
		p, ok := r.spare.Get().(*piece[T])
		if !ok {
			p = &piece[T]{}
		}
		p.ready = make(chan struct{})
		p.chunk, p.err = r.chunker.Next(ctx)
		last := p.err != nil
		select {
		case r.ordered <- p:
		case <-ctx.Done():
			return
		}
		if last {
			close(p.ready)
			return
		}
		r.unparsed <- p
	}
}

func (r *reader[T]) parse() {
	var decoder format.RowDecoder
	parse := r.parser.bind(&decoder)
	for p := range r.unparsed {
		p.fill(&decoder, parse, r.parser.asItem)
	}
}

func (p *piece[T]) fill(decoder *format.RowDecoder, parse parseFunc[T], asItem func(*BadRow) T) {
	defer close(p.ready)
	defer func() {
		if value := recover(); value != nil { // in a method of the user's type
			p.items = p.items[:len(p.ends)]
			p.err = &stream.PanicError{Value: value, Stack: debug.Stack()}
		}
	}()
	reject := func(record format.BadRecord) error {
		bad := &BadRow{record.File, record.Line, strings.Clone(record.Text), record.Reason}
		if asItem != nil {
			p.items, p.ends = append(p.items, asItem(bad)), append(p.ends, decoder.End())
		} else {
			p.bad = append(p.bad, placedBadRow{bad, len(p.items)})
		}
		return nil
	}
	p.err = decoder.Decode(p.chunk, func(r *batch.Row) error {
		var zero T
		n := len(p.items)
		p.items = append(p.items, zero)
		err := parse(r, &p.items[n])
		if err == nil {
			p.ends = append(p.ends, decoder.End())
			return nil
		}
		p.items = p.items[:n]
		if _, ok := errors.AsType[*batch.Mistake](err); ok {
			return err
		}
		return reject(format.BadRecord{File: r.Shape.File, Line: r.Line, Text: decoder.Text(), Reason: err.Error()})
	}, reject)
}

func (r *reader[T]) Read(ctx context.Context, buf []T) (int, []byte, error) {
	for {
		if err := r.await(ctx); err != nil {
			return 0, nil, err
		}
		p := r.current
		end, err := r.passBadRows(p)
		if err != nil {
			return 0, nil, err
		}
		if r.next < end {
			n := copy(buf, p.items[r.next:end])
			r.next += n
			p.chunk.Advance(&r.at, p.ends[r.next-1])
			r.position = r.at.Append(r.position[:0])
			r.done.Store(p.doneAfter(r.next))
			return n, r.position, nil
		}
		if errors.Is(p.err, io.EOF) {
			r.catchUpWithChunker()
		}
		if errors.Is(p.err, io.EOF) && r.settings.IsIncremental { // the next run must know that the last file was read whole
			return 0, r.chunker.Position().Append(nil), p.err
		}
		if p.err != nil {
			return 0, nil, p.err
		}
		p.chunk.Release()
		clear(p.items)
		p.items, p.ends, p.bad = p.items[:0], p.ends[:0], nil
		r.spare.Put(p)
		r.current, r.next = nil, 0
	}
}

func (r *reader[T]) await(ctx context.Context) error {
	if r.current == nil {
		select {
		case r.current = <-r.ordered:
			if r.current.chunk != nil {
				r.at = r.current.chunk.Start()
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	<-r.current.ready // parsing never blocks
	return nil
}

// passBadRows deals with the bad rows before the next item, and returns how far items go without another.
func (r *reader[T]) passBadRows(p *piece[T]) (int, error) {
	for ; len(p.bad) > 0; p.bad = p.bad[1:] {
		switch bad := p.bad[0]; {
		case bad.before > r.next:
			return bad.before, nil
		case bad.before < r.next: // it came before the checkpoint
		case r.settings.OnBadRow == nil:
			return 0, bad.BadRow
		default:
			if err := r.settings.OnBadRow(bad.BadRow); err != nil {
				return 0, err
			}
		}
	}
	return len(p.items), nil
}

func (r *reader[T]) WholePosition(position []byte) []byte { return r.chunker.WholePosition(position) }

func (r *reader[T]) Progress() (done, total int64) {
	_, total = r.chunker.Progress()
	return r.done.Load(), total
}

// catchUpWithChunker is for when nothing has been read ahead: at the start and at the end.
func (r *reader[T]) catchUpWithChunker() {
	done, _ := r.chunker.Progress()
	r.done.Store(done)
}

// doneAfter returns the progress once so many of the items have been handed out.
func (p *piece[T]) doneAfter(items int) int64 {
	if items == len(p.items) && p.err == nil {
		return p.chunk.Done(p.chunk.End())
	}
	return p.chunk.Done(p.ends[items-1])
}

func (r *reader[T]) Ack(context.Context, []byte) error { return nil }

func (r *reader[T]) Close() error {
	r.stop()
	r.running.Wait()
	r.chunker.Close()
	r.in.Close()
	return nil
}
