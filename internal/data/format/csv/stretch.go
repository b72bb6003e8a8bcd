package csv

import (
	"math"
	"math/bits"
)

// quoting follows quotes through the blocks of a text. It expects each to start a cell, end one or be doubled.
type quoting struct {
	inside uint64 // all bits are set if the last block ended between quotes
	// Each of these is 1 if that holds for the first byte of the next block.
	afterMark, afterCloser uint64
	doubled                uint64 // not 0 once a doubled quote has been met
}

// next returns the bytes of a block that are between quotes, and those that are
// not as expected. From the first of the latter on, nothing is known.
func (q *quoting) next(m marks) (inside, faults uint64) {
	inside = m.quotes ^ m.quotes<<1
	inside ^= inside << 2
	inside ^= inside << 4
	inside ^= inside << 8
	inside ^= inside << 16
	inside ^= inside<<32 ^ q.inside
	all, openers, closers := m.all(), m.quotes&inside, m.quotes&^inside
	afterMark, afterCloser := all<<1|q.afterMark, closers<<1|q.afterCloser
	q.inside, q.afterMark, q.afterCloser = -(inside >> 63), all>>63, closers>>63
	q.doubled |= openers & afterCloser
	return inside, openers&^afterMark | afterCloser&^all
}

// A stretch is the text from the start of a record up to the next quote that [quoting]
// does not expect. There the marks alone tell where cells and records end.
type stretch struct {
	// recordEnds has the offset past each line break outside quotes. A CRLF counts as two.
	recordEnds []uint32
	// innerBreaks has the offset of each line break between quotes, and then one that is past any text.
	innerBreaks []uint32
	doubled     bool // some quotes are

	// A word for each block.
	cellEndBits, recordEndBits []uint64
}

// split finds the stretch at the scanner's position. To cuts it appends that
// position, and then the offset past each delimiter and line break outside quotes.
func (st *stretch) split(s *scanner, cuts []uint32) []uint32 {
	base := s.pos &^ (blockSize - 1)
	blocks := st.findEnds(s)
	st.recordEnds = appendBits(st.recordEnds[:0], st.recordEndBits[:blocks], base+1)
	return appendBits(append(cuts, uint32(s.pos)), st.cellEndBits[:blocks], base+1)
}

// findEnds fills in the bits of the stretch, and returns the number of its blocks.
func (st *stretch) findEnds(s *scanner) int {
	first := s.pos / blockSize
	blocks := s.marks[first:]
	if len(st.cellEndBits) < len(blocks) {
		st.cellEndBits, st.recordEndBits = make([]uint64, 2*len(blocks)), make([]uint64, 2*len(blocks))
	}
	cellEnds, recordEnds := st.cellEndBits[:len(blocks)], st.recordEndBits[:len(blocks)]
	st.innerBreaks = st.innerBreaks[:0]
	start := uint64(1) << (s.pos % blockSize)
	q, n := quoting{afterMark: start}, 0
	for ahead, faults := -start, uint64(0); n < len(blocks) && faults == 0; ahead = math.MaxUint64 {
		m := marks{blocks[n].delimiters & ahead, blocks[n].breaks & ahead, blocks[n].quotes & ahead}
		if m.quotes|q.inside|q.afterCloser == 0 {
			cellEnds[n], recordEnds[n], q.afterMark = m.delimiters|m.breaks, m.breaks, m.all()>>63
			n++
			continue
		}
		var inside uint64
		inside, faults = q.next(m)
		known := faults&-faults - 1
		cellEnds[n], recordEnds[n] = (m.delimiters|m.breaks)&^inside&known, m.breaks&^inside&known
		if inner := m.breaks & inside & known; inner != 0 {
			st.addInnerBreaks(s.data, (first+n)*blockSize, inner)
		}
		n++
	}
	st.innerBreaks, st.doubled = append(st.innerBreaks, math.MaxUint32), q.doubled != 0
	return n
}

func (st *stretch) addInnerBreaks(data string, base int, breaks uint64) {
	for ; breaks != 0; breaks &= breaks - 1 {
		if at := base + bits.TrailingZeros64(breaks); !splitsCRLF(data, uint32(at+1)) {
			st.innerBreaks = append(st.innerBreaks, uint32(at))
		}
	}
}

// splitsCRLF takes the offset past a line break.
func splitsCRLF(data string, at uint32) bool {
	return int(at) < len(data) && data[at-1] == '\r' && data[at] == '\n'
}
