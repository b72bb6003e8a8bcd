package xlsx

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
)

// A cellType is how a cell stores its value.
type cellType uint8

const (
	numberCell cellType = iota
	sharedCell
	textCell
	boolCell
	errorCell
	isoCell
)

func cellTypeOf(attribute string) cellType {
	switch attribute {
	case "s":
		return sharedCell
	case "str", "inlineStr":
		return textCell
	case "b":
		return boolCell
	case "e":
		return errorCell
	case "d":
		return isoCell
	}
	return numberCell
}

// A storedCell is a cell as the XML has it.
type storedCell struct {
	column     int
	kind       cellType
	meaning    meaning
	hasFormula bool
	hasValue   bool
	value      []byte
	formula    []byte
}

// readCell reads the cell that has been started into u.cell, which was the one before it.
func (u *unpacker) readCell() {
	s, c := u.scanner, &u.cell
	*c = storedCell{column: c.column + 1, value: c.value[:0], formula: c.formula[:0]}
	style := ""
	for _, a := range s.attributes {
		switch a.name {
		case "r":
			c.column = u.locate(a.value)
		case "s":
			style = a.value
		case "t":
			c.kind = cellTypeOf(a.value)
		}
	}
	if c.kind == numberCell || c.kind == isoCell {
		c.meaning = u.meaningOfStyle(style)
	}
	for s.nextWithin("c") {
		switch {
		case s.starts("v") && !c.hasValue:
			c.value, c.hasValue = decodeEscapes(s.appendContent(c.value), 0), true
		case s.starts("is"):
			c.value, c.hasValue, c.kind = s.appendRichText(c.value[:0], "is"), true, textCell
		case s.starts("f"):
			c.formula, c.hasFormula = s.appendContent(c.formula[:0]), true
		case s.starts("c"):
			s.fail(errMalformed)
		}
	}
	if c.kind != textCell {
		c.value = bytes.TrimSpace(c.value)
		c.hasValue = len(c.value) > 0
	}
}

// locate returns the column of a named cell. A row that has no number takes that of its cells.
func (u *unpacker) locate(name string) int {
	column, row, ok := parseCellName(name)
	if !ok || column == 0 || row != u.row.number && (row < u.row.number || u.row.isNumbered) {
		u.scanner.fail(fmt.Errorf("row %d has a cell named %s", u.row.number, batch.Quote(name)))
		return 1
	}
	u.row.number, u.row.isNumbered = row, true
	return column
}

// appendCell appends u.cell as a line spells it.
func (u *unpacker) appendCell(dst []byte) []byte {
	c := &u.cell
	value := batch.View(c.value)
	switch c.kind {
	case sharedCell:
		text, ok := u.sharedText(value)
		if !ok {
			u.scanner.fail(fmt.Errorf("the text of cell %s is missing", u.cellName()))
		}
		return appendText(dst, text)
	case boolCell:
		if truth, ok := batch.ParseBool(value); ok {
			return batch.OfBool(truth).AppendText(dst)
		}
	case errorCell:
		if value[0] != errorMark || strings.ContainsAny(value, ",\"\\\r\n") {
			value = "#ERROR"
		}
		return append(dst, value...)
	case isoCell:
		if longer, ok := appendISO(dst, value, c.meaning); ok {
			return longer
		}
	case numberCell:
		if longer, ok := u.appendNumberCell(dst, value); ok {
			return longer
		}
	}
	return appendText(dst, c.value) // so nothing is lost of a value that is not of its type
}

func (u *unpacker) appendNumberCell(dst []byte, value string) ([]byte, bool) {
	switch u.cell.meaning {
	case unknown:
		u.warnOnce(&u.warnedOfStyle, "the style of cell %s is missing from the workbook, so a date in such a cell "+
			"is read as a number; open the workbook in a spreadsheet, check it and save it anew")
		return appendNumber(dst, value)
	case plainNumber:
		return appendNumber(dst, value)
	}
	days, ok := parseStored(value)
	if !ok {
		return dst, false
	}
	if longer, ok := appendDays(dst, days, u.cell.meaning, u.from1904); ok {
		return longer, true
	}
	return appendNumber(append(dst, noDate...), value)
}

// warnOnce takes a text whose first verb is for the name of the cell.
func (u *unpacker) warnOnce(warned *bool, text string, args ...any) {
	if !*warned && u.area.contains(u.cell.column, u.row.number) {
		*warned = true
		u.file.Warnf(int64(u.row.number), text, append([]any{u.cellName()}, args...)...)
	}
}

func (u *unpacker) cellName() string { return cellName(u.cell.column, int64(u.row.number)) }
