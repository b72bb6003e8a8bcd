package parquet

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/parquet-go/bitpack"
)

var errShort = errors.New("it has fewer values than its header says")

// decodeHybrid fills dst from runs of one number and stretches of packed ones, which levels and the indexes into a
// dictionary have. Unlike the library's, it takes no more memory for a damaged length.
func decodeHybrid(dst []int32, data []byte, width int) error {
	if width > 32 {
		return errors.New("its numbers have more than 32 bits")
	}
	for len(dst) > 0 {
		head, size := binary.Uvarint(data)
		if size <= 0 || head>>32 != 0 {
			return errShort
		}
		data = data[size:]
		count, isPacked, used := int(head>>1), head&1 == 1, (width+7)/8
		if isPacked {
			count, used = 8*count, count*width
		}
		run := dst[:min(count, len(dst))]
		switch {
		case isPacked && len(run)*width > 8*len(data), !isPacked && used > len(data):
			return errShort
		case isPacked:
			unpack(run, data, width)
		default:
			var word [4]byte
			copy(word[:], data[:used])
			fill(run, int32(binary.LittleEndian.Uint32(word[:])))
		}
		dst, data = dst[len(run):], data[min(used, len(data)):]
	}
	return nil
}

func unpack(dst []int32, data []byte, width int) {
	padded := (len(dst)*width+7)/8 + bitpack.PaddingInt32
	if width == 0 {
		clear(dst)
		return
	}
	bitpack.Unpack(dst, slices.Grow(data, max(padded-len(data), 0))[:padded], uint(width))
}

func fill[T any](items []T, item T) {
	if len(items) == 0 {
		return
	}
	items[0] = item
	for done := 1; done < len(items); done *= 2 {
		copy(items[done:], items[:done])
	}
}

// isOneRun reports whether data begins with a run of at least count levels that are all level.
func isOneRun(data []byte, count int, level uint8) bool {
	head, size := binary.Uvarint(data)
	return size > 0 && size < len(data) && head&1 == 0 && head>>1 >= uint64(count) && data[size] == level
}
