package parquet

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
)

// A spooledGroup is a row group in the spool.
type spooledGroup struct {
	rows, size int
	columns    []spooledColumn
}

type spooledColumn struct {
	*column
	chunks []spooledChunk
}

type spooledChunk struct {
	meta  chunkInfo // whose offsets count from start
	start int64
}

// A book is the file that is being bound.
type book struct {
	*binder
	file    io.Writer
	offset  int64
	columns []*column
	footer  footer
	buffer  []byte
}

// Bind implements [format.Binder]. It copies the chunks, but for those whose type
// has since been widened, and those of the small groups that checkpoints leave.
func (b *binder) Bind(ctx context.Context, file io.Writer) error {
	groups, err := b.readGroups()
	if err != nil {
		return err
	}
	k := &book{binder: b, file: file}
	k.defineColumns()
	if err := k.put([]byte(magic)); err != nil {
		return err
	}
	for len(groups) > 0 && ctx.Err() == nil {
		n, rows, size := 1, groups[0].rows, groups[0].size
		for ; n < len(groups) && size+groups[n].size <= groupBytes && rows+groups[n].rows <= groupRows; n++ {
			rows, size = rows+groups[n].rows, size+groups[n].size
		}
		if err := k.addGroup(groups[:n], rows); err != nil {
			return err
		}
		groups = groups[n:]
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	end := appendMarshalled(nil, &k.footer)
	return k.put(append(binary.LittleEndian.AppendUint32(end, uint32(len(end))), magic...))
}

func (b *binder) readGroups() (groups []spooledGroup, err error) {
	if err := b.reopen(); err != nil {
		return nil, err
	}
	_, offset, err := b.readNote(0)
	for err == nil && offset < b.spool.Size() {
		var g spooledGroup
		g, offset, err = b.readGroup(offset)
		groups = append(groups, g)
	}
	return groups, err
}

func (b *binder) readGroup(offset int64) (g spooledGroup, next int64, _ error) {
	note, next, err := b.readNote(offset)
	if err != nil {
		return g, 0, err
	}
	d := codec.NewDecoder(codec.Borsh, note)
	g.rows, g.size = int(d.ReadUvarint()), int(d.ReadUvarint())
	for i, o := range b.outlines {
		seen := decodeTraits(d)
		if err := b.see(i, seen); err != nil {
			return g, 0, err
		}
		c := spooledColumn{column: o.columnFor(seen)}
		for range c.leaves {
			chunk := spooledChunk{start: next}
			if _, err := unmarshal(d.BorrowBytes(), &chunk.meta); err != nil {
				return g, 0, errSpool
			}
			c.chunks, next = append(c.chunks, chunk), next+chunk.meta.TotalCompressedSize
		}
		g.columns = append(g.columns, c)
	}
	if d.Finish() != nil || next > b.spool.Size() {
		return g, 0, errSpool
	}
	return g, next, nil
}

func (k *book) defineColumns() {
	root := meta.SchemaElement{Name: "schema", NumChildren: thrift.New(int32(len(k.outlines)))}
	k.footer = footer{Version: 1, CreatedBy: "millrace", Schema: []meta.SchemaElement{root}, RowGroups: []groupInfo{}}
	for i, o := range k.outlines {
		c := o.columnFor(k.seen[i])
		k.columns, k.footer.Schema = append(k.columns, c), append(k.footer.Schema, c.elements...)
		for range c.leaves {
			k.footer.ColumnOrders = append(k.footer.ColumnOrders, meta.ColumnOrder{Value: &meta.TypeDefinedOrder{}})
		}
		if o.declared == nil && c.leaves[0].Class == batch.JSONClass && k.seen[i].has&hasJSON == 0 && k.warn != nil {
			k.warn(fmt.Sprintf("no one type of Parquet holds all the values of column %q, so it is written as JSON; "+
				"%s writes it as text instead", o.name, batch.SetToText(o.name)))
		}
	}
}

func (k *book) put(data []byte) error {
	k.offset += int64(len(data))
	_, err := k.file.Write(data)
	return err
}

// addGroup makes one row group of some.
func (k *book) addGroup(parts []spooledGroup, rows int) error {
	group := groupInfo{NumRows: int64(rows), FileOffset: k.offset}
	group.Columns = []chunkEntry{}
	for i, c := range k.columns {
		chunks, err := k.chunksOf(parts, i, c)
		if err != nil {
			return blameSpool(err)
		}
		for _, chunk := range chunks {
			m := chunk.meta
			if m.DataPageOffset > 0 {
				m.DictionaryPageOffset = k.offset
			}
			m.DataPageOffset += k.offset
			group.Columns = append(group.Columns, chunkEntry{MetaData: m})
			group.TotalByteSize += m.TotalUncompressedSize
			if err := k.put(chunk.data); err != nil {
				return err
			}
		}
	}
	group.TotalCompressedSize = k.offset - group.FileOffset
	k.footer.RowGroups, k.footer.NumRows = append(k.footer.RowGroups, group), k.footer.NumRows+group.NumRows
	return nil
}

// chunksOf returns those of a column in some groups as one. They are valid until the next call.
func (k *book) chunksOf(parts []spooledGroup, slot int, to *column) ([]packedChunk, error) {
	if first := parts[0].columns[slot]; len(parts) == 1 && first.column == to {
		return k.copyChunks(first.chunks)
	}
	var joined piledColumn
	if err := joined.retype(to); err != nil {
		return nil, err
	}
	for _, part := range parts {
		from := part.columns[slot]
		for i, chunk := range from.chunks {
			s, err := k.unpackChunk(chunk, from.leaves[i], part.rows)
			if err == nil {
				err = joined.add(i, s, from.column)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return joined.packed, packAll([]piledColumn{joined}, k.codec)
}

func (k *book) copyChunks(spooled []spooledChunk) (chunks []packedChunk, _ error) {
	last := spooled[len(spooled)-1]
	k.buffer = batch.Resize(k.buffer, int(last.start+last.meta.TotalCompressedSize-spooled[0].start))
	for _, c := range spooled {
		chunks = append(chunks, packedChunk{k.buffer[c.start-spooled[0].start:][:c.meta.TotalCompressedSize], c.meta})
	}
	return chunks, readAt(k.spool, k.buffer, spooled[0].start)
}

func (k *book) unpackChunk(spooled spooledChunk, l *leaf, rows int) (s strip, _ error) {
	m := spooled.meta
	m.DataPageOffset = spooled.start
	var c chunk
	c.open(l, k.spool, &m, rows)
	defer c.close()
	spans, err := c.appendSpans(nil, 0, rows, 0)
	for _, p := range spans {
		s.reps = append(s.reps, p.reps...)
		if len(p.defs) > 0 {
			s.defs = append(s.defs, p.defs...)
		} else {
			s.defs = append(s.defs, make([]uint8, p.slots)...)
			fill(s.defs[len(s.defs)-p.slots:], l.mostDef)
		}
		for i := range p.count {
			s.addRaw(l, p.raw(i))
		}
	}
	return s, err
}
