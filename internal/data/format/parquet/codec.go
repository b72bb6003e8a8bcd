package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	meta "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// Compressions are those that can be written. The first is the default.
var Compressions = []string{"zstd", "snappy", "none"}

var codecs = map[string]meta.CompressionCodec{"": meta.Zstd, "zstd": meta.Zstd, "snappy": meta.Snappy, "none": meta.Uncompressed}

// Their options are valid, and nothing else can fail.
var (
	zstdWriter = sync.OnceValue(func() *zstd.Encoder {
		w, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
			zstd.WithZeroFrames(true), zstd.WithWindowSize(pageBytes), zstd.WithAllLitEntropyCompression(true))
		return w
	})
	zstdReader = sync.OnceValue(func() *zstd.Decoder {
		r, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
		return r
	})
)

// compress may use the memory of room, or return data itself.
func compress(codec meta.CompressionCodec, room, data []byte) []byte {
	switch codec {
	case meta.Zstd:
		return zstdWriter().EncodeAll(data, room[:0])
	case meta.Snappy:
		return s2.EncodeSnappy(room[:cap(room)], data)
	}
	return append(room[:0], data...)
}

var errSize = errors.New("it has another size than its header says")

// decompress fills dst, and nothing past its capacity.
func decompress(codec meta.CompressionCodec, dst, data []byte) (err error) {
	var out []byte
	switch codec {
	case meta.Snappy:
		if size, err := s2.DecodedLen(data); err != nil || size != len(dst) {
			return errSize
		}
		out, err = s2.Decode(dst, data)
	case meta.Zstd:
		out, err = zstdReader().DecodeAll(data, dst[:0])
	case meta.Gzip:
		r, err := gzip.NewReader(bytes.NewReader(data))
		if err != nil {
			return err
		}
		return readExactly(r, dst)
	case meta.Brotli:
		return readExactly(brotli.NewReader(bytes.NewReader(data)), dst)
	case meta.Lz4:
		if fillFromHadoop(dst, data) {
			return nil
		}
		fallthrough // some writers mean a bare block by this name
	case meta.Lz4Raw:
		var size int
		size, err = lz4.UncompressBlock(data, dst)
		out = dst[:max(size, 0)]
	default:
		return &flaw{fmt.Sprintf("the file is compressed with %v, which cannot be read", codec), "have it written with zstd or snappy"}
	}
	if err == nil && len(out) != len(dst) {
		return errSize
	}
	return err
}

// readExactly reads on to the end, where a checksum may be.
func readExactly(r io.Reader, dst []byte) error {
	if _, err := io.ReadFull(r, dst); err != nil {
		return err
	}
	if _, err := io.ReadFull(r, make([]byte, 1)); !errors.Is(err, io.EOF) {
		return errors.Join(errSize, err)
	}
	return nil
}

// fillFromHadoop reads blocks of LZ4, each after its two sizes.
func fillFromHadoop(dst, data []byte) bool {
	for len(data) >= 8 {
		size, packed := int(binary.BigEndian.Uint32(data)), int(binary.BigEndian.Uint32(data[4:]))
		if size > len(dst) || packed > len(data)-8 {
			return false
		}
		if n, err := lz4.UncompressBlock(data[8:8+packed], dst[:size]); err != nil || n != size {
			return false
		}
		dst, data = dst[size:], data[8+packed:]
	}
	return len(dst) == 0 && len(data) == 0
}
