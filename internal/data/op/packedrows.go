package op

import (
	"encoding/binary"
	"iter"
	"strings"
	"sync"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// mostListedBytes bounds a [shapeList], for input in which every row has other keys.
const mostListedBytes = 256 << 10

// A shapeList numbers shapes by their content, for rows that are kept whole. A packed row is the number of its
// shape, its line and its cells. Numbers start at 1: once the list is full, a 0 says that the content follows.
type shapeList struct {
	mu       sync.Mutex
	contents []string
	numbers  map[string]int
	size     int
}

func contentOf(shape *batch.Shape) string {
	e := codec.NewEncoder(codec.Borsh, nil)
	e.WriteBool(shape.Fixed)
	e.WriteString(shape.File)
	writeStrings(e, shape.Names)
	return batch.View(e.Bytes())
}

func readShape(d *codec.Decoder) *batch.Shape {
	return &batch.Shape{Fixed: d.ReadBool(), File: d.ReadString(), Names: readStrings(d)}
}

// head returns what the packed rows of a shape start with.
func (l *shapeList) head(shape *batch.Shape) ([]byte, error) {
	content := contentOf(shape)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.numbers[content] == 0 && l.size < mostListedBytes {
		l.add(content)
	}
	if number := l.numbers[content]; number > 0 {
		return binary.AppendUvarint(nil, uint64(number)), nil
	}
	return batch.Pack([]byte{0}, batch.Text, content), nil
}

func (l *shapeList) add(content string) {
	if l.numbers == nil {
		l.numbers = map[string]int{}
	}
	l.contents, l.size = append(l.contents, content), l.size+len(content)
	l.numbers[content] = len(l.contents)
}

func (l *shapeList) save(e *codec.Encoder) { writeStrings(e, l.contents) }

func (l *shapeList) restore(d *codec.Decoder) {
	for _, content := range readStrings(d) {
		l.add(content)
	}
}

// A packer makes records of whole rows. It is for one goroutine.
type packer struct {
	heads batch.Cache[[]byte]
	row   []byte
}

func (l *shapeList) newPacker() *packer { return &packer{heads: batch.Cache[[]byte]{Make: l.head}} }

// rows yields each selected row, which is valid until the next.
func (p *packer) rows(t *batch.Table) iter.Seq2[int32, string] {
	return func(yield func(int32, string) bool) {
		for run := range t.Spelt {
			head, _ := p.heads.Get(run.Shape)
			row := append(p.row[:0], head...)
			for _, i := range run.Rows {
				row = batch.PackRow(binary.AppendUvarint(row[:len(head)], uint64(t.Lines[i])), run.Columns, i)
				if !yield(i, batch.View(row)) {
					return
				}
			}
			p.row = row
		}
	}
}

// appendRecords appends each selected row, under the key at its place.
func (p *packer) appendRecords(dst []byte, t *batch.Table, keys []string) []byte {
	for i, row := range p.rows(t) {
		dst = spill.AppendRecord(dst, keys[i], row)
	}
	return dst
}

// An unpacker reads rows once all have been packed. It is for one goroutine.
type unpacker struct {
	list     *shapeList
	listed   []*batch.Shape
	unlisted map[string]*batch.Shape
}

func (l *shapeList) newUnpacker() *unpacker { return &unpacker{list: l} }

// unpack adds a row that shares the memory of packed.
func (u *unpacker) unpack(packed string, into *batch.Builder) {
	shape, packed := u.cutShape(packed)
	line, packed := batch.Uvarint(packed)
	columns, row := into.Next(shape, int64(line))
	batch.UnpackRow(packed, columns, row)
}

func (u *unpacker) cutShape(packed string) (_ *batch.Shape, rest string) {
	decode := func(content string) *batch.Shape { return readShape(codec.NewDecoder(codec.Borsh, []byte(content))) }
	number, rest := batch.Uvarint(packed)
	if number > 0 {
		for len(u.listed) < int(number) {
			u.listed = append(u.listed, decode(u.list.contents[len(u.listed)]))
		}
		return u.listed[number-1], rest
	}
	_, content, rest := batch.Unpack(rest)
	if u.unlisted[content] == nil {
		if u.unlisted == nil || len(u.unlisted) == batch.MaxShapes {
			u.unlisted = map[string]*batch.Shape{}
		}
		u.unlisted[strings.Clone(content)] = decode(content)
	}
	return u.unlisted[content], rest
}
