package json

import (
	"encoding/binary"
	"math/bits"

	"github.com/millrace/millrace/internal/data/batch"
)

// Most members have the key that is expected, and a plain string or number. They are read a word at a time.
const (
	wordSize    = 8
	ones, highs = 0x0101010101010101, 0x8080808080808080
)

func wordAt(data string, i int) uint64 {
	return binary.LittleEndian.Uint64([]byte(data[i : i+wordSize]))
}

// A lead is the text from one value to the next, and so holds a key.
type lead struct {
	text string
	// Its start, and which bits of that it has.
	words, masks [2]uint64
}

const leadBytes = 2 * wordSize

func newLead(text string) lead {
	l := lead{text: text}
	for i := range min(len(text), leadBytes) {
		shift := i % wordSize * 8
		l.words[i/wordSize] |= uint64(text[i]) << shift
		l.masks[i/wordSize] |= 0xFF << shift
	}
	return l
}

// readExpected reads members from i on while they are as expected, and returns how far it has come.
func (o *objectReader) readExpected(data string, i int, path *keyPath) (*keyPath, int) {
	for path.likely != nil {
		l := &path.likely.lead
		start := i + len(l.text)
		if start+leadBytes >= len(data) {
			break
		}
		differences := (wordAt(data, i)^l.words[0])&l.masks[0] | (wordAt(data, i+wordSize)^l.words[1])&l.masks[1]
		if differences != 0 || len(l.text) > leadBytes && data[i:start] != l.text {
			break
		}
		c, end := plainValue(data, start)
		if end == 0 {
			c, end = o.value(data, start)
		}
		if end < 0 {
			break
		}
		o.cells = append(o.cells, c)
		path, i = path.likely, end
	}
	return path, i
}

// plainValue returns a string with no escape, or a number with no sign or exponent,
// and the offset after it. The offset is 0 for any other value, and may be so near the end of data.
func plainValue(data string, start int) (cell, int) {
	if data[start] == '"' {
		for i := start + 1; i+wordSize <= len(data); i += wordSize {
			w := wordAt(data, i)
			found := ((w ^ ones*'"' - ones) | (w ^ ones*'\\' - ones) | (w - ones*' ')) &^ w & highs
			if found == 0 {
				continue
			}
			end := i + bits.TrailingZeros64(found)/8
			if data[end] != '"' {
				break
			}
			return cell{data[start+1 : end], batch.Text}, end + 1
		}
		return cell{}, 0
	}
	if start+2*wordSize+1 >= len(data) {
		return cell{}, 0
	}
	end := start + leadingDigits(wordAt(data, start))
	if end == start || data[start] == '0' && end > start+1 {
		return cell{}, 0
	}
	if data[end] == '.' && data[end+1]-'0' <= 9 {
		end += 1 + leadingDigits(wordAt(data, end+1))
	}
	if data[end] != ',' && data[end] != '}' {
		return cell{}, 0
	}
	return cell{data[start:end], batch.Numeral}, end
}

func leadingDigits(word uint64) int {
	return bits.TrailingZeros64((word^'0'*ones+ones*0x76|word)&highs) / 8
}
