package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/bits"
	"sync"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/internal/data/batch"
)

// A page is decoded once, and then only read.
type page struct {
	// first is the first row of the group that begins in the page, and rows is how many do.
	first, rows int
	slots       int
	// defs is empty if each slot has a value, and reps if each is a row.
	defs, reps []uint8
	// Either the page has values, or else their indexes in a dictionary.
	values     values
	dictionary *dictionary
	indexes    []int32

	room []byte
}

var pages = sync.Pool{New: func() any { return new(page) }}

// raw takes a place among the page's values.
func (p *page) raw(i int) string {
	if p.dictionary != nil {
		return p.dictionary.values.at(int(p.indexes[i]))
	}
	return p.values.at(i)
}

// valuesIn counts the slots of a stretch that have a value.
func (p *page) valuesIn(from, to int, l *leaf) int {
	if len(p.defs) == 0 {
		return to - from
	}
	return bytes.Count(p.defs[from:to], []byte{l.mostDef})
}

// slotOf returns where a row of the group begins: 0 for one that has begun earlier, and the end for a later one.
func (p *page) slotOf(row int) int {
	row -= p.first
	switch {
	case row < 0:
		return 0
	case row >= p.rows:
		return p.slots
	case len(p.reps) == 0:
		return row
	}
	const stride = 256
	slot := 0
	for ; row >= stride; slot += stride {
		row -= bytes.Count(p.reps[slot:slot+stride], []byte{0})
	}
	for ; row > 0 || p.reps[slot] != 0; slot++ {
		if p.reps[slot] == 0 {
			row--
		}
	}
	return slot
}

// A storedPage is a page as the file has it.
type storedPage struct {
	meta.PageHeader
	data  []byte
	codec meta.CompressionCodec
}

// slots returns 0 for a page that has none of a column's rows.
func (s *storedPage) slots() int {
	switch s.Type {
	case meta.DataPage:
		return int(s.DataPageHeader.V.NumValues)
	case meta.DataPageV2:
		return int(s.DataPageHeaderV2.V.NumValues)
	}
	return 0
}

// unpack decompresses what follows the first bytes of the page, which never are compressed.
func (s *storedPage) unpack(room *[]byte, skip int) ([]byte, error) {
	if s.CRC != 0 && uint32(s.CRC) != crc32.ChecksumIEEE(s.data) {
		return nil, errors.New("its checksum is wrong")
	}
	isCompressed := s.DataPageHeaderV2.V.IsCompressed
	if s.codec == meta.Uncompressed || isCompressed.Valid && !isCompressed.V || len(s.data) == skip {
		return s.data[skip:len(s.data):len(s.data)], nil
	}
	*room = batch.Resize(*room, int(s.UncompressedPageSize)-skip)
	return *room, decompress(s.codec, *room, s.data[skip:])
}

// olderDictionary is the number that older writers give to the same encoding.
const olderDictionary meta.Encoding = 2

func (p *page) decode(s *storedPage, l *leaf, d *dictionary) (err error) {
	defer survive(&err)
	p.slots, p.defs, p.reps, p.dictionary = s.slots(), p.defs[:0], p.reps[:0], nil
	decodeLevels, encoding := p.decodeLevels, s.DataPageHeader.V.Encoding
	if s.Type == meta.DataPageV2 {
		decodeLevels, encoding = p.decodeLevelsV2, s.DataPageHeaderV2.V.Encoding
	}
	data, err := decodeLevels(s, l)
	if err != nil {
		return err
	}
	p.rows = p.slots
	if l.mostRep > 0 {
		p.rows = bytes.Count(p.reps, []byte{0})
	}
	count := p.valuesIn(0, p.slots, l)
	if count > 0 && (encoding == meta.RLEDictionary || encoding == olderDictionary) {
		return p.decodeIndexes(data, count, d)
	}
	return p.decodeValues(l, encoding, data, count)
}

func (p *page) decodeValues(l *leaf, encoding meta.Encoding, data []byte, count int) error {
	err := p.values.decode(l.scalar, encoding, data, count)
	if err == nil && (l.Class == batch.TextClass || l.Class == batch.JSONClass) && !p.values.areUTF8() {
		return &notText{l.path[0]}
	}
	return err
}

// notText is the error for a column that was to be read as text.
type notText struct{ column string }

func (e *notText) Error() string {
	return "column " + batch.Quote(e.column) + " has bytes that are not UTF-8 text"
}

func (p *page) decodeIndexes(data []byte, count int, d *dictionary) error {
	if d == nil || len(data) == 0 {
		return errors.New("it has no dictionary")
	}
	p.dictionary, p.indexes = d, batch.Resize(p.indexes, count)
	if err := decodeHybrid(p.indexes, data[1:], int(data[0])); err != nil {
		return err
	}
	if !areBelow(p.indexes, d.values.count) {
		return errors.New("it has a value that its dictionary lacks")
	}
	return nil
}

// areBelow takes no branch for each number, and looks at two at a time. The end is at most 1<<31.
func areBelow(numbers []int32, end int) bool {
	const signs = 1<<63 | 1<<31
	room := uint64(1<<31-end) * (1<<32 + 1)
	var seen uint64
	for ; len(numbers) >= 2; numbers = numbers[2:] {
		pair := uint64(uint32(numbers[0])) | uint64(uint32(numbers[1]))<<32
		seen |= pair | (pair + room)
	}
	return seen&signs == 0 && (len(numbers) == 0 || uint32(numbers[0]) < uint32(end))
}

// decodeLevels returns the page's values, still encoded.
func (p *page) decodeLevels(s *storedPage, l *leaf) (data []byte, err error) {
	data, err = s.unpack(&p.room, 0)
	header := &s.DataPageHeader.V
	var reps, defs []byte
	if err == nil && l.mostRep > 0 {
		reps, data, err = cutLevels(data, header.RepetitionLevelEncoding)
	}
	if err == nil && l.mostDef > 0 {
		defs, data, err = cutLevels(data, header.DefinitionLevelEncoding)
	}
	if err != nil {
		return nil, err
	}
	return data, p.setLevels(reps, defs, l)
}

func cutLevels(data []byte, encoding meta.Encoding) (levels, rest []byte, _ error) {
	if encoding != meta.RLE {
		return nil, nil, unknownEncoding(encoding)
	}
	if len(data) < lengthSize || int(binary.LittleEndian.Uint32(data)) > len(data)-lengthSize {
		return nil, nil, errShort
	}
	end := lengthSize + binary.LittleEndian.Uint32(data)
	return data[lengthSize:end:end], data[end:], nil
}

func (p *page) decodeLevelsV2(s *storedPage, l *leaf) ([]byte, error) {
	header := &s.DataPageHeaderV2.V
	middle := int(header.RepetitionLevelsByteLength)
	end := middle + int(header.DefinitionLevelsByteLength)
	if middle < 0 || end < middle || end > len(s.data) || end > int(s.UncompressedPageSize) {
		return nil, errShort
	}
	data, err := s.unpack(&p.room, end)
	if err != nil {
		return nil, err
	}
	return data, p.setLevels(s.data[:middle:middle], s.data[middle:end:end], l)
}

func (p *page) setLevels(reps, defs []byte, l *leaf) (err error) {
	if l.mostRep > 0 {
		p.reps, err = p.levels(p.reps, reps, l.mostRep)
	}
	if err == nil && l.mostDef > 0 && !isOneRun(defs, p.slots, l.mostDef) {
		p.defs, err = p.levels(p.defs, defs, l.mostDef)
	}
	return err
}

func (p *page) levels(room []uint8, data []byte, most uint8) ([]uint8, error) {
	p.indexes, room = batch.Resize(p.indexes, p.slots), batch.Resize(room, p.slots)
	if err := decodeHybrid(p.indexes, data, bits.Len8(most)); err != nil {
		return nil, err
	}
	if !areBelow(p.indexes, int(most)+1) {
		return nil, errors.New("it has a level that its column cannot have")
	}
	for i, level := range p.indexes {
		room[i] = uint8(level)
	}
	return room, nil
}
