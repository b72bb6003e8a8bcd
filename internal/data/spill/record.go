package spill

import (
	"encoding/binary"

	"github.com/millrace/millrace/internal/data/batch"
)

// AppendRecord appends the lengths of a key and a value, and then both.
func AppendRecord(dst []byte, key, value string) []byte {
	if len(key)|len(value) < 0x80 {
		dst = append(dst, byte(len(key)), byte(len(value)))
	} else {
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(len(key))), uint64(len(value)))
	}
	return append(append(dst, key...), value...)
}

// mostRecordOverhead is the most that the two lengths take.
const mostRecordOverhead = 2 * binary.MaxVarintLen64

// CutRecord reads the record that starts data.
func CutRecord(data string) (key, value, rest string) {
	keySize, valueSize, rest := uint64(data[0]), uint64(data[1]), data[2:]
	if keySize|valueSize >= 0x80 {
		keySize, rest = batch.Uvarint(data)
		valueSize, rest = batch.Uvarint(rest)
	}
	return rest[:keySize], rest[keySize:][:valueSize], rest[keySize:][valueSize:]
}

// cutStored is [CutRecord] for data from outside this process. It reports whether a whole record starts it.
func cutStored(data string) (key, value, rest string, ok bool) {
	var keySize, valueSize uint64
	if len(data) >= 2 && data[0]|data[1] < 0x80 {
		keySize, valueSize, rest = uint64(data[0]), uint64(data[1]), data[2:]
	} else {
		var keyBytes, valueBytes int
		keySize, keyBytes = binary.Uvarint(bytesOf(data))
		valueSize, valueBytes = binary.Uvarint(bytesOf(data[max(keyBytes, 0):]))
		if keyBytes <= 0 || valueBytes <= 0 {
			return "", "", "", false
		}
		rest = data[keyBytes+valueBytes:]
	}
	if keySize > uint64(len(rest)) {
		return "", "", "", false
	}
	key, rest = rest[:keySize], rest[keySize:]
	if valueSize > uint64(len(rest)) {
		return "", "", "", false
	}
	return key, rest[:valueSize], rest[valueSize:], true
}

// A Cursor gives records one by one. Each is valid until the next call.
type Cursor interface {
	// Next reports false at the end, or after an error.
	Next() (key, value string, ok bool)
	Err() error
}

// Each visits what is left of a cursor's records, until it gets an error.
func Each(c Cursor, visit func(key, value string) error) error {
	for {
		key, value, ok := c.Next()
		if !ok {
			return c.Err()
		}
		if err := visit(key, value); err != nil {
			return err
		}
	}
}
