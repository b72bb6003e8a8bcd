package format

import (
	"bufio"
	"cmp"
	"io"
	"math/bits"
	"slices"
)

// mostMarks spans far more text than is ever read ahead.
const mostMarks = 4096

// A layer is a file's bytes, or what unpacking or decoding makes of the layer below.
// It remembers enough of its reads to tell which part of the file some of its bytes came from.
type layer struct {
	source io.Reader
	below  *layer        // nil if the file lies directly below, or this is the file
	took   func() int64  // how much it has taken from below, or from a file that it unpacks; nil for the file itself
	buffer *bufio.Reader // through which it is read
	given  int64         // to the buffer
	marks  []mark
}

// A mark says how much a layer had taken from the one below when it had given so much.
type mark struct{ given, taken int64 }

func newLayer(source io.Reader, below *layer, bufferSize int) *layer {
	l := &layer{source: source, below: below, marks: []mark{{}}}
	if below != nil {
		l.took = below.taken
	}
	l.buffer = bufio.NewReaderSize(l, bufferSize)
	return l
}

func (l *layer) Read(p []byte) (int, error) {
	n, err := l.source.Read(p)
	l.given += int64(n)
	if n > 0 && l.took != nil {
		if len(l.marks) == mostMarks {
			l.marks = slices.Delete(l.marks, 1, mostMarks/2)
		}
		l.marks = append(l.marks, mark{l.given, l.took()})
	}
	return n, err
}

// taken returns how much has been read from the buffer.
func (l *layer) taken() int64 { return l.given - int64(l.buffer.Buffered()) }

// inFile returns the offset in the file that stands for one among the bytes given.
func (l *layer) inFile(offset int64) int64 {
	if l == nil || l.took == nil || offset == 0 {
		return offset
	}
	next, _ := slices.BinarySearchFunc(l.marks, offset, func(m mark, offset int64) int {
		return cmp.Compare(m.given, offset)
	})
	from, to := l.marks[next-1], l.marks[next]
	return l.below.inFile(from.taken + share(to.taken-from.taken, offset-from.given, to.given-from.given))
}

// share returns amount × part / whole, rounded down, for a part that is at most the whole.
func share(amount, part, whole int64) int64 {
	high, low := bits.Mul64(uint64(amount), uint64(part))
	quotient, _ := bits.Div64(high, low, uint64(whole))
	return int64(quotient)
}
