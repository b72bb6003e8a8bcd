package xlsx

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/xuri/excelize/v2"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/storage"
)

// An unpacker gives the lines of one sheet.
type unpacker struct {
	*workbook
	sheet   sheetEntry
	area    area
	scanner *scanner
	merges  merges

	row  row
	cell storedCell

	lines   []byte
	given   int // of those bytes
	written int // the number of the last line
	// err follows the lines. It is io.EOF after the last.
	err error

	warnedOfFormula, warnedOfTotals, warnedOfStyle bool
}

func unpack(stored storage.File, file *format.File) (format.Unpacked, error) {
	area, err := parseArea(file.Options.Range)
	if err != nil {
		return nil, fault.Invalid.Mark(err)
	}
	u := &unpacker{area: area}
	if stored.Version().Size == 0 {
		u.err = io.EOF
		return u, file.RefuseEmpty()
	}
	archive, err := openArchive(stored, file)
	if err != nil {
		return nil, err
	}
	if u.workbook, err = readWorkbook(archive); err != nil {
		return nil, err
	}
	if err := u.openSheet(); err != nil {
		return nil, err
	}
	u.makeLines(1)
	switch {
	case len(u.lines) > 0:
	case !errors.Is(u.err, io.EOF):
		return nil, u.err
	case !file.Options.AllowEmpty:
		return nil, u.refuseEmpty()
	}
	return u, nil
}

func (u *unpacker) openSheet() (err error) {
	if u.sheet, err = u.chooseSheet(); err != nil {
		return err
	}
	found := u.file.Found()
	found.Sheet, found.Sheets = u.sheet.name, u.sheetNames()
	if err := u.readMeanings(); err != nil {
		return err
	}
	if err := u.readTexts(); err != nil {
		return err
	}
	if u.merges.waiting, err = u.readMerges(u.sheet.part); err != nil {
		return err
	}
	if u.scanner, err = u.open(u.sheet.part, mostSheetBytes); err != nil {
		return err
	}
	for !u.scanner.starts("sheetData") {
		if !u.scanner.next() {
			u.scanner.fail(errors.New("it is not a sheet in UTF-8"))
			break
		}
	}
	return u.check(u.sheet.part, u.scanner)
}

func (u *unpacker) refuseEmpty() error {
	cause, cure := fmt.Sprintf("the sheet %q is empty", u.sheet.name), fault.Messagef("fetch the file again")
	if given := u.file.Options.Range; given != "" {
		cause, cure = cause+" in "+given, fault.Messagef("check %s", rangeOption)
	} else if len(u.sheets) > 1 {
		cure = fault.Messagef("set %s to another of %s", sheetOption, listSheets(u.sheets))
	}
	return u.file.Refusef(0, cause, "%s, or set %s to read it as no rows", cure, fault.Set("allow_empty", true))
}

func (u *unpacker) Read(p []byte) (int, error) {
	if u.given == len(u.lines) {
		u.lines, u.given = u.lines[:0], 0
		u.makeLines(len(p))
	}
	if u.given == len(u.lines) {
		return 0, u.err
	}
	n := copy(p, u.lines[u.given:])
	u.given += n
	return n, nil
}

// makeLines goes on until there are so many bytes, or no more rows.
func (u *unpacker) makeLines(size int) {
	for s := u.scanner; u.err == nil && len(u.lines) < size; {
		switch {
		case u.row.number >= u.area.bottom && u.area.bottom < excelize.TotalRows:
			u.err = cmp.Or(u.check(u.sheet.part, s), io.EOF)
		case !s.nextWithin("sheetData"):
			s.drain() // the checksum tells whether the file was rewritten meanwhile
			u.err = cmp.Or(u.check(u.sheet.part, s), io.EOF)
		case s.starts("row"):
			u.readRow()
			u.addLine()
		}
	}
}

func (u *unpacker) readRow() {
	s, r, previous := u.scanner, &u.row, u.row.number
	*r = row{number: previous + 1, spellings: r.spellings[:0], spans: r.spans[:0]}
	for _, a := range s.attributes {
		if a.name == "r" {
			_, r.number, r.isNumbered = parseCellName(a.value)
		}
	}
	if r.number <= previous || r.number > excelize.TotalRows {
		s.fail(fmt.Errorf("the row after row %d is out of order, or past the last of a sheet", previous))
		r.number = previous
	}
	u.cell.column = 0
	for s.nextWithin("row") {
		if s.starts("c") {
			u.readCell()
			u.placeCell()
		} else if s.starts("row") {
			s.fail(errMalformed)
		}
	}
}

func (u *unpacker) placeCell() {
	c, r := &u.cell, &u.row
	if c.column > excelize.MaxColumns || c.hasValue && len(r.cell(c.column)) > 0 {
		u.scanner.fail(fmt.Errorf("row %d has a cell twice, or too many", r.number))
		return
	}
	if c.hasFormula {
		u.checkFormula()
	}
	if !c.hasValue {
		r.isNull = r.isNull || c.kind == boolCell
		return
	}
	start := len(r.spellings)
	r.spellings = u.appendCell(r.spellings)
	r.place(c.column, start)
	if most := u.file.Options.MaxRowBytes; len(r.spellings) > most {
		u.scanner.fail(u.file.Refusef(int64(r.number), fmt.Sprintf("the row is longer than %d bytes", most),
			"if it is meant to be, raise %s", fault.Key("max_row_bytes")))
	}
}

// addLine leaves a blank row for later, so that those at the end of the sheet make no lines.
func (u *unpacker) addLine() {
	r := &u.row
	if err := u.merges.cover(r, u.file.Options.MaxRowBytes); err != nil {
		u.scanner.fail(err)
	}
	if u.scanner.failure() != nil || !u.area.contains(u.area.left, r.number) || r.width(u.area) == 0 && !r.isNull {
		return
	}
	u.merges.mark(r, u.area)
	for u.written++; u.written < r.number; u.written++ {
		u.lines = append(u.lines, '\n')
	}
	u.lines = r.appendLine(u.lines, u.area)
}

// Done implements [format.Unpacked].
func (u *unpacker) Done() int64 {
	read := float64(u.scanner.taken - int64(len(u.scanner.unread)))
	return int64(read / float64(u.parts[partKey(u.sheet.part)].UncompressedSize64) * float64(u.stored.Version().Size))
}

func (u *unpacker) Close() error { return nil }
