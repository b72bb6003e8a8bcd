package format

import (
	"fmt"
	"hash/crc32"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
)

const positionVersion = 2

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A prefix identifies the start of a file's text, after unpacking and decoding, by its content.
type prefix struct {
	name string
	size int64
	sum  uint32

	// A wide prefix is for a [ledger], in which it must differ from those of all other files.
	isWide bool
	check  uint32 // a second checksum
	head   uint32 // sum as it was at headSize, or is before that
	// isCut says that the file goes on with a row that may be incomplete.
	isCut bool
}

const headSize = 4 << 10

func (in *Input) newPrefix(name string) prefix { return prefix{name: name, isWide: in.ledger != nil} }

func (p *prefix) add(text []byte) {
	if p.isWide {
		p.check = crc32.Update(p.check, crc32.IEEETable, text)
		p.head = crc32.Update(p.head, castagnoli, text[:min(max(headSize-p.size, 0), int64(len(text)))])
	}
	p.size += int64(len(text))
	p.sum = crc32.Update(p.sum, castagnoli, text)
}

func (p prefix) encode(e *codec.Encoder) {
	e.WriteString(p.name)
	e.WriteVarint(p.size)
	e.WriteUint32(p.sum)
}

func decodePrefix(d *codec.Decoder) prefix {
	return prefix{name: d.ReadString(), size: d.ReadVarint(), sum: d.ReadUint32()}
}

// A Position is a place between two records of an input.
type Position struct {
	finished int    // how many files have been read to their end
	current  prefix // of the next one; empty if it has not been begun
	// departures are those of that file, as [Input.departures] gives them.
	departures string
	// ended says that the end of the input has been reported. No row may follow that, even if more have come.
	ended bool
	// isOfLedger says that the input is incremental.
	isOfLedger bool
}

// Append appends the position in a short form, which [Chunker.WholePosition] makes fit for storing.
func (p Position) Append(dst []byte) []byte {
	e := codec.NewEncoder(codec.Borsh, dst)
	if p.isOfLedger {
		p.encodeForLedger(e)
	} else {
		p.encode(e, false)
	}
	return e.Bytes()
}

func (p Position) encode(e *codec.Encoder, whole bool) {
	e.WriteUint8(positionVersion)
	e.WriteBool(whole)
	e.WriteUvarint(uint64(p.finished))
	p.current.encode(e)
	e.WriteString(p.departures)
	e.WriteBool(p.ended)
}

// decodePosition reads what follows the version.
func decodePosition(d *codec.Decoder) (p Position, whole bool) {
	whole = d.ReadBool()
	p = Position{finished: int(d.ReadUvarint()), current: decodePrefix(d), departures: d.ReadString(), ended: d.ReadBool()}
	return p, whole
}

// A storedPosition has all that a resume checks.
type storedPosition struct {
	Position
	files   []prefix // those that are finished
	columns []sampledColumn
}

type sampledColumn struct {
	name string
	columnType
}

func (in *Input) sampledColumns() []sampledColumn {
	if in.Sample == nil {
		return nil
	}
	columns := make([]sampledColumn, len(in.Sample.Names))
	for i, name := range in.Sample.Names {
		columns[i] = sampledColumn{name, in.types[batch.Fold(name)]}
	}
	return columns
}

// WholePosition adds the finished files and the columns' types to a short
// position. It may be called from any goroutine.
func (c *Chunker) WholePosition(short []byte) []byte {
	if c.in.ledger != nil {
		return c.changesAt(short)
	}
	d := codec.NewDecoder(codec.Borsh, short)
	if d.ReadUint8() != positionVersion {
		return short
	}
	p, whole := decodePosition(d)
	if whole {
		return short
	}
	e := codec.NewEncoder(codec.Borsh, nil)
	p.encode(e, true)
	c.mu.Lock()
	files := c.finished[:p.finished]
	c.mu.Unlock()
	e.WriteLen(len(files))
	for _, file := range files {
		file.encode(e)
	}
	columns := c.in.sampledColumns()
	e.WriteLen(len(columns))
	for _, column := range columns {
		e.WriteString(column.name)
		e.WriteUint8(uint8(column.kind))
		column.encode(e)
		e.WriteBool(column.quotedNumbers)
	}
	return e.Bytes()
}

func (in *Input) decodeStored(saved []byte) (p storedPosition, err error) {
	d := codec.NewDecoder(codec.Borsh, saved)
	if version := d.ReadUint8(); version != positionVersion {
		return p, fmt.Errorf("the checkpoint for %s has format %d, and this version of Millrace reads up to %d; "+
			"upgrade it, or start afresh",
			in.pattern, version, positionVersion)
	}
	p.Position, _ = decodePosition(d)
	for range d.ReadLen(1) {
		p.files = append(p.files, decodePrefix(d))
	}
	for range d.ReadLen(1) {
		p.columns = append(p.columns, sampledColumn{d.ReadString(), columnType{
			kind: batch.Kind(d.ReadUint8()), notation: decodeNotation(d), quotedNumbers: d.ReadBool(),
		}})
	}
	if err := d.Finish(); err != nil {
		return p, in.damaged(err)
	}
	return p, nil
}

func (in *Input) damaged(err error) error {
	return fault.Stalef("", "the checkpoint for %s is damaged (%v)", in.pattern, err)
}
