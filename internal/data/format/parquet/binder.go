package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"

	meta "github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/policy"
)

// A binder keeps finished row groups in the spool, each with the types that suit the values up to then.
// The spool has notes, each after its length: first the header, and then one before the chunks of each group.
type binder struct {
	spool *storage.Spool
	codec meta.CompressionCodec
	warn  func(string)

	outlines []*outline
	isOpen   bool // the header is known
	seen     []traits
	// One pile fills while the other is written.
	filling, written *pile
	writing          errgroup.Group
}

func newBinder(spool *storage.Spool, opts format.WriteOptions) format.Binder {
	return &binder{spool: spool, codec: codecs[opts.Compression], warn: opts.Warn}
}

// Add implements [format.Binder].
func (b *binder) Add(data []byte) error {
	if data[0] == headerRecord {
		if err := b.open(data); err != nil {
			return err
		}
		return b.writeNote(data)
	}
	if err := b.reopen(); err != nil {
		return err
	}
	for d := codec.NewDecoder(codec.Borsh, data); d.Remaining() > 0; {
		if err := b.addRows(d); err != nil {
			return err
		}
		if b.filling.isFull() {
			if err := b.startWriting(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *binder) open(header []byte) error {
	d := codec.NewDecoder(codec.Borsh, header[1:])
	b.outlines = make([]*outline, d.ReadLen(1))
	for i := range b.outlines {
		var err error
		if b.outlines[i], err = decodeOutline(d); err != nil {
			return err
		}
	}
	b.isOpen, b.seen, b.filling, b.written = true, make([]traits, len(b.outlines)), b.newPile(), b.newPile()
	return d.Finish()
}

func (b *binder) newPile() *pile { return &pile{columns: make([]piledColumn, len(b.outlines))} }

// reopen takes the header from the spool, after a resume.
func (b *binder) reopen() error {
	if b.isOpen {
		return nil
	}
	header, _, err := b.readNote(0)
	if err == nil && b.open(header) != nil {
		return errSpool
	}
	return err
}

func (b *binder) addRows(d *codec.Decoder) error {
	d.ReadUint8()
	b.filling.rows += int(d.ReadUvarint())
	for i, o := range b.outlines {
		given, c := decodeTraits(d), &b.filling.columns[i]
		if err := b.see(i, given); err != nil {
			return err
		}
		c.seen = b.seen[i]
		if err := c.retype(o.columnFor(c.seen)); err != nil {
			return err
		}
		for leaf := range c.leaves {
			s := strip{defs: d.BorrowBytes(), reps: d.BorrowBytes(), values: d.BorrowBytes()}
			b.filling.size += s.size()
			if err := c.add(leaf, s, o.columnFor(given)); err != nil {
				return err
			}
		}
	}
	return d.Err()
}

// see adds to the traits of a column.
func (b *binder) see(column int, more traits) error {
	b.seen[column] = b.seen[column].join(more)
	if err := b.seen[column].conflict(); err != nil {
		return policy.Permanent(fmt.Errorf("cannot write Parquet: column %q %w", b.outlines[column].name, err))
	}
	return nil
}

func (b *binder) startWriting() error {
	if err := b.writing.Wait(); err != nil {
		return err
	}
	full := b.filling
	b.filling, b.written = b.written, full
	b.writing.Go(func() error { return b.write(full) })
	return nil
}

func (b *binder) write(p *pile) error {
	defer p.empty()
	if err := packAll(p.columns, b.codec); err != nil {
		return err
	}
	note := codec.NewEncoder(codec.Borsh, nil)
	note.WriteUvarint(uint64(p.rows))
	note.WriteUvarint(uint64(p.size))
	for _, c := range p.columns {
		c.seen.encode(note)
		for i := range c.packed {
			note.WriteBytes(appendMarshalled(nil, &c.packed[i].meta))
		}
	}
	if err := b.writeNote(note.Bytes()); err != nil {
		return err
	}
	for _, c := range p.columns {
		for _, chunk := range c.packed {
			if _, err := b.spool.Write(chunk.data); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *binder) writeNote(note []byte) error {
	_, err := b.spool.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(len(note))), note...))
	return err
}

var errSpool = fault.Stalef("", "the hidden file that has the Parquet output up to the last checkpoint is damaged")

// readNote also returns the offset after it.
func (b *binder) readNote(offset int64) (note []byte, next int64, _ error) {
	var length [lengthSize]byte
	err := readAt(b.spool, length[:], offset)
	next = offset + lengthSize + int64(binary.LittleEndian.Uint32(length[:]))
	if err == nil && (next > b.spool.Size() || next == offset+lengthSize) {
		return nil, 0, errSpool
	}
	if err == nil {
		note = make([]byte, next-offset-lengthSize)
		err = readAt(b.spool, note, offset+lengthSize)
	}
	return note, next, blameSpool(err)
}

func blameSpool(err error) error {
	if _, isFlaw := errors.AsType[*flaw](err); isFlaw {
		return errSpool
	}
	return err
}

// Flush implements [format.Binder].
func (b *binder) Flush() error {
	if b.isOpen && b.filling.rows > 0 {
		if err := b.startWriting(); err != nil {
			return err
		}
	}
	return b.writing.Wait()
}

// Close implements [format.Binder].
func (b *binder) Close() { _ = b.writing.Wait() }
