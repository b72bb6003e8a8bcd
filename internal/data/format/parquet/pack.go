package parquet

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"sync"

	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"
)

// pageBytes is about how long a page is before it is compressed.
const pageBytes = 1 << 20

// A packedChunk is the pages of a chunk. Its offsets count from its own start.
type packedChunk struct {
	data []byte
	meta chunkInfo
}

// A packer makes chunks of strips. It is for one goroutine.
type packer struct {
	values  values
	indexer indexer

	body, encoded, compressed []byte
}

var packers = sync.Pool{New: func() any { return new(packer) }}

// pack uses the memory of out again.
func pack(out *packedChunk, s *strip, l *leaf, codec meta.CompressionCodec) error {
	p := packers.Get().(*packer)
	defer packers.Put(p)
	count := bytes.Count(s.defs, []byte{l.mostDef})
	if err := p.values.decode(&scalar{width: l.width, physical: meta.ByteArray}, meta.Plain, s.values, count); err != nil {
		return err
	}
	out.data, out.meta = out.data[:0], chunkInfo{
		Type: l.physical, PathInSchema: l.path, Codec: codec, NumValues: int64(len(s.defs)),
		Encoding: []meta.Encoding{meta.Plain, meta.RLE},
	}
	stats := &out.meta.Statistics
	stats.NullCount = int64(len(s.defs) - count)
	isIndexed := l.physical != meta.Boolean && p.indexer.index(&p.values)
	if isIndexed {
		entry := func(i int) string { return p.values.at(int(p.indexer.firsts[i])) }
		stats.MinValue, stats.MaxValue = l.extremes(len(p.indexer.firsts), entry)
		p.addDictionary(out, l)
	} else {
		stats.MinValue, stats.MaxValue = l.extremes(count, p.values.at)
	}
	out.meta.DataPageOffset = int64(len(out.data))
	slotsEach := max(len(s.defs)/(s.size()/pageBytes+1), 1) + 1
	for from, value := 0, 0; from < len(s.defs); {
		to := min(from+slotsEach, len(s.defs))
		for to < len(s.reps) && s.reps[to] > 0 { // some readers need a row to end with its page
			to++
		}
		end := value + bytes.Count(s.defs[from:to], []byte{l.mostDef})
		if err := p.addData(out, l, s, span{from: from, to: to, firstValue: value, count: end - value}, isIndexed); err != nil {
			return err
		}
		from, value = to, end
	}
	out.meta.TotalCompressedSize = int64(len(out.data))
	return nil
}

func (p *packer) addDictionary(out *packedChunk, l *leaf) {
	entries := strip{values: p.body[:0]}
	for _, first := range p.indexer.firsts {
		entries.addRaw(l, p.values.at(int(first)))
	}
	p.body = entries.values
	header := meta.DictionaryPageHeader{NumValues: int32(len(p.indexer.firsts)), Encoding: meta.Plain}
	p.addPage(out, meta.PageHeader{Type: meta.DictionaryPage, DictionaryPageHeader: thrift.New(header)})
	out.meta.Encoding = append(out.meta.Encoding, meta.RLEDictionary)
}

func (p *packer) addData(out *packedChunk, l *leaf, s *strip, part span, isIndexed bool) (err error) {
	header := meta.DataPageHeader{
		NumValues: int32(part.to - part.from), Encoding: meta.Plain,
		DefinitionLevelEncoding: meta.RLE, RepetitionLevelEncoding: meta.RLE,
		Statistics: meta.Statistics{NullCount: int64(part.to - part.from - part.count)},
	}
	p.body = p.body[:0]
	if l.mostRep > 0 {
		err = p.addLevels(s.reps[part.from:part.to], l.mostRep)
	}
	if err == nil && l.mostDef > 0 {
		err = p.addLevels(s.defs[part.from:part.to], l.mostDef)
	}
	switch from, to := part.firstValue, part.firstValue+part.count; {
	case err != nil:
		return err
	case from == to:
	case isIndexed:
		header.Encoding = meta.RLEDictionary
		p.encoded, err = new(rle.DictionaryEncoding).EncodeInt32(p.encoded, p.indexer.indexes[from:to])
		p.body = append(p.body, p.encoded...)
	case l.physical == meta.Boolean:
		p.body = appendBits(p.body, s.values[from:to])
	case l.width > 0:
		p.body = append(p.body, s.values[from*l.width:to*l.width]...)
	default:
		p.body = append(p.body, s.values[p.values.offsets[from]-lengthSize:p.values.offsets[to]-lengthSize]...)
	}
	p.addPage(out, meta.PageHeader{Type: meta.DataPage, DataPageHeader: thrift.New(header)})
	return err
}

func (p *packer) addLevels(levels []uint8, most uint8) (err error) {
	p.encoded, err = (&rle.Encoding{BitWidth: bits.Len8(most)}).EncodeLevels(p.encoded, levels)
	p.body = append(binary.LittleEndian.AppendUint32(p.body, uint32(len(p.encoded))), p.encoded...)
	return err
}

func appendBits(dst, bools []byte) []byte {
	start := len(dst)
	dst = append(dst, make([]byte, (len(bools)+7)/8)...)
	for i, b := range bools {
		dst[start+i/8] |= b << (i % 8)
	}
	return dst
}

// addPage adds the body.
func (p *packer) addPage(out *packedChunk, header meta.PageHeader) {
	p.compressed = compress(out.meta.Codec, p.compressed, p.body)
	header.UncompressedPageSize, header.CompressedPageSize = int32(len(p.body)), int32(len(p.compressed))
	header.CRC = int32(crc32.ChecksumIEEE(p.compressed))
	start := len(out.data)
	out.data = appendMarshalled(out.data, &header)
	out.meta.TotalUncompressedSize += int64(len(out.data) - start + len(p.body))
	out.data = append(out.data, p.compressed...)
}
