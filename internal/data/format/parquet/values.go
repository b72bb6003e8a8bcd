package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/delta"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/internal/data/batch"
)

// values are those of a page, raw.
type values struct {
	count int
	data  string
	width int
	// If the width is 0, a value starts at an offset and ends gap bytes before the next.
	offsets []uint32
	gap     uint32

	room    []byte
	numbers []int32
}

func (v *values) at(i int) string {
	if v.width > 0 {
		return v.data[i*v.width : (i+1)*v.width]
	}
	return v.data[v.offsets[i] : v.offsets[i+1]-v.gap]
}

const lengthSize = 4

// decode may keep data.
func (v *values) decode(s *scalar, encoding meta.Encoding, data []byte, count int) (err error) {
	v.count, v.width, v.gap = count, s.width, 0
	switch {
	case count == 0:
		data = nil
	case s.physical == meta.Boolean:
		data, err = v.decodeBools(encoding, data)
	case encoding == meta.Plain && s.width == 0:
		data, err = v.findLengths(data)
	case encoding == meta.Plain:
	case encoding == meta.ByteStreamSplit && s.width > 0:
		data, err = v.joinStreams(data)
	case encoding >= meta.DeltaBinaryPacked && encoding <= meta.DeltaByteArray:
		data, err = v.decodeDeltas(s, encoding, data)
	default:
		err = unknownEncoding(encoding)
	}
	if err == nil && len(data) < count*s.width {
		return errShort
	}
	v.data = batch.View(data)
	return err
}

func unknownEncoding(encoding meta.Encoding) error {
	return &flaw{
		fmt.Sprintf("the file has pages in an encoding that cannot be read here (number %d)", encoding),
		"have it written with the writer's usual encodings",
	}
}

func (v *values) decodeBools(encoding meta.Encoding, data []byte) ([]byte, error) {
	v.room, v.numbers = batch.Resize(v.room, v.count), batch.Resize(v.numbers, v.count)
	switch {
	case encoding == meta.Plain && v.count <= 8*len(data):
		unpack(v.numbers, data, 1)
	case encoding == meta.RLE && len(data) >= lengthSize:
		if err := decodeHybrid(v.numbers, data[lengthSize:], 1); err != nil {
			return nil, err
		}
	default:
		return nil, errShort
	}
	for i, n := range v.numbers {
		v.room[i] = byte(n)
	}
	return v.room, nil
}

// findLengths takes values that each follow their length, and returns as much of data as they fill.
func (v *values) findLengths(data []byte) ([]byte, error) {
	if v.count > len(data)/lengthSize {
		return nil, errShort
	}
	v.offsets, v.gap = batch.Resize(v.offsets, v.count+1), lengthSize
	at, offsets := 0, v.offsets[:v.count]
	for i := range offsets {
		if at+lengthSize > len(data) {
			return nil, errShort
		}
		offsets[i] = uint32(at + lengthSize)
		at += lengthSize + int(binary.LittleEndian.Uint32(data[at:]))
	}
	if at > len(data) {
		return nil, errShort
	}
	v.offsets[v.count] = uint32(at + lengthSize)
	return data[:at], nil
}

// joinStreams takes the first bytes of all values, then the second, and so on.
func (v *values) joinStreams(data []byte) ([]byte, error) {
	if len(data) != v.count*v.width {
		return nil, errShort
	}
	v.room = batch.Resize(v.room, len(data))
	for place := range v.width {
		for i, b := range data[place*v.count : (place+1)*v.count] {
			v.room[i*v.width+place] = b
		}
	}
	return v.room, nil
}

func (v *values) decodeDeltas(s *scalar, encoding meta.Encoding, data []byte) (_ []byte, err error) {
	if countOfDeltas(data) != uint64(v.count) { // by which the library would take memory
		return nil, errShort
	}
	switch isNumbers := encoding == meta.DeltaBinaryPacked; {
	case isNumbers && s.isInteger():
		// Some writers take an unsigned number of 32 bits for a longer one. Its low bits are the same either way.
		numbers, err := new(delta.BinaryPackedEncoding).DecodeInt64(unsafecast.Slice[int64](v.room), data)
		v.room = unsafecast.Slice[byte](numbers)
		for i := 0; i < len(numbers) && s.width == 4; i++ {
			binary.LittleEndian.PutUint32(v.room[4*i:], uint32(numbers[i]))
		}
		return v.room[:len(numbers)*s.width], err
	case encoding == meta.DeltaLengthByteArray && s.physical == meta.ByteArray:
		v.room, v.offsets, err = new(delta.LengthByteArrayEncoding).DecodeByteArray(v.room, data, v.offsets)
	case encoding == meta.DeltaByteArray && s.physical == meta.ByteArray:
		v.room, v.offsets, err = new(delta.ByteArrayEncoding).DecodeByteArray(v.room, data, v.offsets)
	case encoding == meta.DeltaByteArray && s.physical == meta.FixedLenByteArray:
		v.room, err = new(delta.ByteArrayEncoding).DecodeFixedLenByteArray(v.room, data, s.width)
		return v.room, err
	default:
		return nil, errors.New("its encoding does not suit its type")
	}
	if err == nil && (len(v.offsets) != v.count+1 || int(v.offsets[v.count]) > len(v.room)) {
		err = errShort
	}
	return v.room, err
}

// countOfDeltas returns the third number of their header.
func countOfDeltas(data []byte) (count uint64) {
	for range 3 {
		var size int
		if count, size = binary.Uvarint(data); size <= 0 {
			return math.MaxUint64
		}
		data = data[size:]
	}
	return count
}

// areUTF8 looks at each value only if it must. The length before a short value is ASCII too.
func (v *values) areUTF8() bool {
	if batch.IsASCII(v.data) {
		return true
	}
	for i := range v.count {
		if !utf8.ValidString(v.at(i)) {
			return false
		}
	}
	return true
}
