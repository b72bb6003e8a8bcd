package csv

import (
	"encoding/binary"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/base/charset"
)

// A sieve tells from the first bytes of most records that they are neither blank nor the header again.
type sieve struct {
	// doubtful marks the bytes after which the first cell may yet prove empty, or the first name.
	doubtful [256]bool
	// name has the first bytes of the header's first name, where mask has its bits.
	name, mask uint64
}

const sieveBytes = 8

func newSieve(l *layout) sieve {
	s := sieve{name: 1} // which nothing equals under no mask
	for c := range byte('"' + 1) {
		s.doubtful[c] = true
	}
	s.doubtful[l.dialect.delimiter], s.doubtful[charset.Mark[0]] = true, true
	s.doubtful['#'] = l.hasComments
	s.doubtful[l.dialect.quote] = true
	if len(l.header) > 0 {
		var start [sieveBytes]byte
		name, _, _ := strings.Cut(l.header[0], `"`)
		size := copy(start[:sieveBytes-1], name) // a quote may come first
		s.name, s.mask = binary.LittleEndian.Uint64(start[:]), 1<<(8*size)-1
	}
	return s
}

// passes takes the text from the start of a record on.
func (s *sieve) passes(text []byte) bool {
	if len(text) < sieveBytes {
		return false
	}
	word := binary.LittleEndian.Uint64(text)
	if byte(word) == '"' {
		word >>= 8
	}
	return !s.doubtful[byte(word)] && word&s.mask != s.name
}

// isRegular reports whether the record between two cuts is a row just as it stands.
func (p *parser) isRegular(first, last int) bool {
	l, sh, cells := p.layout, &p.sheet, last-first
	if cells < l.neededCells() || cells > l.mostCells() || p.scanner.nextLine == p.suspect.Line {
		return false
	}
	for _, field := range l.unnamed {
		if field < cells && sh.rawCell(first+field) != "" {
			return false
		}
	}
	if l.hasComments && sh.text[sh.cuts[first]] == '#' {
		return false
	}
	if !p.out.ValidUTF8 && !utf8.ValidString(sh.text[sh.cuts[first]:sh.cuts[last]-1]) {
		return false
	}
	return p.sieve.passes(p.data[sh.cuts[first]:]) || !p.mayBeHeader(first, cells) && !p.isBlank(first, last)
}

func (p *parser) mayBeHeader(first, cells int) bool {
	header := p.layout.header
	n := len(header)
	return n > 0 && cells >= n && p.sheet.cell(first+n-1, &p.scanner.space) == header[n-1]
}

func (p *parser) isBlank(first, last int) bool {
	for k := first; k < last; k++ {
		if p.sheet.cell(k, &p.scanner.space) != "" {
			return false
		}
	}
	return true
}
