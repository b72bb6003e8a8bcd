package format

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
)

// A scout reads ahead of a [Chunker] through a file's first rows, to find its style. It looks
// only at the columns that leave a question open, and keeps the text so that none is fetched twice.
type scout struct {
	text  []byte // from the first record on
	ahead []byte // the part of it that the chunker has yet to get
	ended bool   // the file ends with it

	decoder Decoder
	scratch batch.Scratch

	file          *fileEvidence
	delimiter     byte
	mayHaveCommas bool
	rowsLeft      int
}

// read gives what has been read ahead, and then the rest.
func (s *scout) read(rest io.Reader, p []byte) (int, error) {
	switch {
	case len(s.ahead) > 0:
		n := copy(p, s.ahead)
		s.ahead = s.ahead[n:]
		return n, nil
	case s.ended:
		s.ended = false
		return 0, io.EOF
	}
	return rest.Read(p)
}

// findStyle is called when the chunker has passed a file's header.
func (s *scout) findStyle(c *Chunker) (*style, error) {
	in, hints := c.in, c.layout.Hints()
	if !in.format.Table && !in.wantsDates() {
		return nil, nil
	}
	s.file, s.delimiter, s.rowsLeft = &fileEvidence{File: c.file}, hints.Delimiter, sampleRows
	s.mayHaveCommas = in.format.Table && in.opts.Decimal == 0 && s.delimiter != ','
	s.text, s.ended = append(s.text[:0], c.pending...), c.atEnd
	if err := s.explore(c, hints.Shape); err != nil {
		return nil, err
	}
	s.ahead, s.ended = s.text[len(c.pending):], s.ended && !c.atEnd
	return in.styleOf(s.file, s.mayHaveCommas)
}

// explore stops at a record that cannot be read, which is reported when its turn comes.
func (s *scout) explore(c *Chunker, shape *batch.Shape) error {
	isOpen := func(name string) bool { return s.isOpen(s.file.column(name)) }
	if shape != nil {
		for _, name := range shape.Names {
			s.file.column(name)
		}
	}
	line := c.line
	for at := 0; s.rowsLeft > 0 && at < mostSampled && (shape == nil || slices.ContainsFunc(shape.Names, isOpen)); {
		chunk, isLast, err := s.cut(c, at, line)
		if err != nil {
			return err
		}
		if len(chunk.Data) == 0 || s.decoder.untypedTables(chunk, &s.scratch, s.note) != nil || isLast {
			break
		}
		at, line = at+len(chunk.Data), line+CountLines(chunk.Data)
	}
	return nil
}

// cut returns the records from an offset in the text on, whatever the size of the chunker's own chunks.
func (s *scout) cut(c *Chunker, at int, line int64) (chunk *Chunk, isLast bool, err error) {
	chunk = &Chunk{Line: line, File: c.file, Layout: c.layout}
	for want := peekSize / 2; want <= 2*max(c.in.opts.MaxRowBytes, peekSize); want *= 2 {
		if err := s.fill(c, at+want+c.footerRoom()); err != nil {
			return nil, false, err
		}
		rest := s.text[at:]
		clearOfFooter := max(len(rest)-c.footerRoom(), 0)
		if size := c.layout.Cut(rest[:min(want, clearOfFooter)]); size > 0 {
			chunk.Data = rest[:size]
			return chunk, false, nil
		}
		if s.ended && clearOfFooter <= want {
			footer, err := c.layout.FindFooter(Tail{Data: rest, Line: line})
			chunk.Data, chunk.Suspect = rest[:len(rest)-footer.Size], footer.Suspect
			return chunk, true, err
		}
	}
	return chunk, true, nil
}

func (s *scout) fill(c *Chunker, size int) error {
	s.text = slices.Grow(s.text, max(size-len(s.text), 0))
	for len(s.text) < size && !s.ended {
		n, err := c.text.reader.Read(s.text[len(s.text):size])
		s.text, s.ended = s.text[:len(s.text)+n], errors.Is(err, io.EOF)
		if err != nil && !s.ended {
			return c.unread[0].Explain(explainRead(err))
		}
	}
	return nil
}

func (s *scout) kindOf(e *evidence) batch.Kind { return s.file.in.types[batch.Fold(e.name)].kind }

// isOpen reports whether more cells could change how a column is read.
func (s *scout) isOpen(e *evidence) bool {
	switch {
	case e.declared == Date:
		return e.order == batch.EitherOrder && s.file.Options.DateOrder == batch.EitherOrder
	case !s.mayHaveCommas:
		return false
	case e.declared.isNumber() || s.kindOf(e) == batch.Numeral:
		return !e.hasSettledMark()
	}
	return s.kindOf(e) == batch.Mixed && e.numeric()
}

// hasSettledMark reports whether a cell with the other mark would from now on be the odd one out.
func (e *evidence) hasSettledMark() bool { return e.cells >= 100 && e.clearCommas+e.clearPoints > 0 }

func (s *scout) note(t *batch.Table) error {
	rows := t.Rows[:min(len(t.Rows), max(s.rowsLeft, 0))]
	s.rowsLeft -= len(rows) + len(t.Bad)
	if len(rows) == 0 {
		return nil
	}
	for slot, name := range t.Shape.Names {
		if e := s.file.column(name); s.isOpen(e) {
			s.noteColumn(e, t.AsCells(t.Column(slot), t.Rows), rows, t.Lines)
		}
	}
	return nil
}

func (s *scout) noteColumn(e *evidence, cells *batch.Cells, rows []int32, lines []int64) {
	isMixed, last := s.kindOf(e) == batch.Mixed, ""
	for _, i := range rows {
		cell := cells.Texts[i]
		switch {
		case cells.Kinds[i] == batch.Null || cell == last:
			continue
		case e.declared == Date:
			if _, isISO := batch.ParseISO(cell); isISO || cells.Kinds[i] != batch.Text {
				continue
			}
		case !isMixed && strings.IndexByte(cell, ',') < 0 && strings.IndexByte(cell, '.') < 0:
			continue
		}
		e.add(cell, lines[i], s.file.Options, s.delimiter)
		if last = cell; e.order != batch.EitherOrder || !isMixed && e.hasSettledMark() {
			return
		}
	}
}
