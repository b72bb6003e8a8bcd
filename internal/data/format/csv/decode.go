package csv

import (
	"slices"

	"github.com/millrace/millrace/internal/data/format"
)

// A parser makes a sheet of a chunk. Regular records are only cut. Each
// other is left to the scanner, which keeps the position for both.
type parser struct {
	layout  *layout
	sieve   sieve
	data    []byte
	suspect format.Suspect
	out     *format.Parsed

	scanner scanner
	stretch stretch
	sheet   sheet

	// Where the scanner's position is in the sheet's cuts, and in the stretch's ends and breaks.
	cut, recordEnd, innerBreak int
}

func (p *parser) Parse(c *format.Chunk, out *format.Parsed) error {
	p.begin(c, out)
	for p.scanner.escaped && p.scanner.pos < len(c.Data) {
		if err := p.takeOdd(); err != nil {
			return err
		}
	}
	// While stretches hold no record, as when each has a stray quote, ever more records go without one.
	for misses := 0; p.scanner.pos < len(c.Data); misses++ {
		if err := p.takeStretch(); err != nil {
			return err
		}
		if len(p.stretch.recordEnds) > 0 {
			misses = 0
		}
		for n := 0; n <= misses/2 && p.scanner.pos < len(c.Data); n++ {
			if err := p.takeOdd(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *parser) begin(c *format.Chunk, out *format.Parsed) {
	l, s := c.Layout.(*layout), &p.scanner
	if l != p.layout {
		p.layout, p.sieve, s.dialect = l, newSieve(l), l.dialect
	}
	p.data, p.suspect, p.out = c.Data, c.Suspect, out
	s.reset(c.Data, c.Line)
	p.sheet.reset(l, s.data)
	out.Sheet = &p.sheet
}

// takeStretch takes the records that end within the next stretch.
func (p *parser) takeStretch() error {
	s, st, sh := &p.scanner, &p.stretch, &p.sheet
	p.cut, p.recordEnd, p.innerBreak = len(sh.cuts), 0, 0
	sh.cuts = st.split(s, sh.cuts)
	sh.doubled = sh.doubled || st.doubled
	// Otherwise each record needs a closer look.
	mayBePlain := p.out.ValidUTF8 && p.suspect.Line == 0 && len(p.layout.fields) == p.layout.neededCells()
	for {
		if mayBePlain {
			p.takePlain()
		}
		if s.pos >= len(s.data) || p.recordEnd == len(st.recordEnds) {
			return nil
		}
		if err := p.takeOne(); err != nil {
			return err
		}
	}
}

// takePlain takes records as long as they have a cell for each column and pass the sieve.
func (p *parser) takePlain() {
	s, st, sh := &p.scanner, &p.stretch, &p.sheet
	ends := st.recordEnds[p.recordEnd:]
	firsts := slices.Grow(sh.firsts, len(ends))
	data, cuts, width := p.data, sh.cuts, len(p.layout.fields)
	k, n := p.cut, 0
	for n < len(ends) && k+width < len(cuts) {
		end := ends[n]
		if cuts[k+width] != end || int(end) >= len(data) || !p.sieve.passes(data[cuts[k]:]) {
			break
		}
		firsts = firsts[:len(firsts)+1]
		firsts[len(firsts)-1] = int32(k)
		k, n = k+width, n+1
		if data[end-1] == '\r' && data[end] == '\n' {
			k, n = k+1, n+1
		}
	}
	sh.firsts, s.pos = firsts, int(cuts[k])
	p.cut, p.recordEnd = k, p.recordEnd+n
	p.numberLines()
}

// numberLines gives a line to each row that lacks one. Those are regular, and end at the scanner's position.
func (p *parser) numberLines() {
	s, sh := &p.scanner, &p.sheet
	firsts := sh.firsts[len(sh.lines):]
	sh.lines = slices.Grow(sh.lines, len(firsts))[:len(sh.firsts)]
	lines, line := sh.lines[len(sh.lines)-len(firsts):], s.nextLine
	if int64(p.stretch.innerBreaks[p.innerBreak]) >= int64(s.pos) {
		for i := range lines {
			lines[i] = line + int64(i)
		}
	} else {
		for i, first := range firsts {
			lines[i] = line + int64(i)
			last := int(first) + len(p.layout.fields)
			inner := p.stretch.innerBreaks[p.innerBreak]
			if inner < sh.cuts[last] {
				passed := p.passInnerBreaks(sh.cuts[last])
				p.checkLongRow(int(first), last, inner, lines[i], lines[i]+passed)
				line += passed
			}
		}
	}
	s.nextLine = line + int64(len(lines))
}

// passInnerBreaks returns how many it has passed on the way to an offset.
func (p *parser) passInnerBreaks(until uint32) (passed int64) {
	for ; p.stretch.innerBreaks[p.innerBreak] < until; p.innerBreak++ {
		passed++
	}
	return passed
}

// takeOne takes the next record of the stretch, whatever it is.
func (p *parser) takeOne() error {
	s, st, sh := &p.scanner, &p.stretch, &p.sheet
	end, first, last := st.recordEnds[p.recordEnd], p.cut, p.cut
	for sh.cuts[last] != end {
		last++
	}
	inner := st.innerBreaks[p.innerBreak]
	lines := 1 + p.passInnerBreaks(end)
	p.cut, p.recordEnd = last, p.recordEnd+1
	if splitsCRLF(s.data, end) {
		p.cut, p.recordEnd = p.cut+1, p.recordEnd+1
	}
	if !p.isRegular(first, last) {
		return p.takeOdd()
	}
	if lines > 1 {
		p.checkLongRow(first, last, inner, s.nextLine, s.nextLine+lines-1)
	}
	sh.firsts, sh.lines = append(sh.firsts, int32(first)), append(sh.lines, s.nextLine)
	s.pos, s.nextLine = int(sh.cuts[p.cut]), s.nextLine+lines
	return nil
}
