package incremental

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

// A mark stands for a row that has been given: a digest of its identity, and a shorter one of its content.
const (
	identitySize = 16
	markSize     = identitySize + 8
)

// mostMarks bounds the marks where rows may be given again. A run repeats the rows that have none.
const mostMarks = 250_000

type (
	identity = [identitySize]byte
	content  = [markSize - identitySize]byte
)

// A Mark stands for one row.
type Mark [markSize]byte

// Marks are only ever appended to, so a copy of the slice is a snapshot.
type Marks []byte

// Len returns the number of rows.
func (m Marks) Len() int { return len(m) / markSize }

// A Sieve tells the rows of one pass over a source from those that were given before.
type Sieve struct {
	// Given has the marks that it began with, and those that were added.
	Given Marks
	// byContent counts a row as new if anything in it has changed.
	byContent, repeatable bool
	known                 map[identity]content
	copies                map[identity]uint32 // of each row without a key, in this pass
}

// NewSieve is for rows that are upserted if they are repeatable, and so worth giving again when they have changed.
func NewSieve(given Marks, repeatable bool) *Sieve {
	s := &Sieve{Given: slices.Clip(given), byContent: repeatable, repeatable: repeatable, known: make(map[identity]content, given.Len())}
	for mark := range slices.Chunk(given, markSize) {
		s.known[identity(mark)] = content(mark[identitySize:])
	}
	return s
}

// NewSieveOfBadRows lets a row through again once it has changed.
func NewSieveOfBadRows(given Marks) *Sieve {
	s := NewSieve(given, false)
	s.byContent = true
	return s
}

// MarkOf returns that of the next row. Without a key, equal rows are told apart by how many came before.
func (s *Sieve) MarkOf(key, row []byte) (mark Mark) {
	ofRow := sha256.Sum256(row)
	if key == nil {
		if s.copies == nil {
			s.copies = map[identity]uint32{}
		}
		s.copies[identity(ofRow[:])]++
		key = binary.LittleEndian.AppendUint32(ofRow[:], s.copies[identity(ofRow[:])])
	}
	ofKey := sha256.Sum256(key)
	copy(mark[:identitySize], ofKey[:])
	copy(mark[identitySize:], ofRow[:])
	return mark
}

// Has reports whether a row has been given.
func (s *Sieve) Has(mark Mark) bool {
	was, found := s.known[identity(mark[:])]
	return found && (!s.byContent || was == content(mark[identitySize:]))
}

// IsFull reports whether Add does nothing.
func (s *Sieve) IsFull() bool { return s.repeatable && s.Given.Len() >= mostMarks }

// Add notes a row for later passes.
func (s *Sieve) Add(mark Mark) {
	if !s.IsFull() {
		s.Given = append(s.Given, mark[:]...)
	}
}

// Learn is Add for a source that may give a row twice in one pass.
func (s *Sieve) Learn(mark Mark) {
	if !s.IsFull() {
		s.known[identity(mark[:])] = content(mark[identitySize:])
	}
	s.Add(mark)
}
