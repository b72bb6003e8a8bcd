package xlsx

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/xuri/excelize/v2"
)

// An area is a rectangle of cells, edges included. Rows and columns count from 1.
type area struct {
	top, left, bottom, right int
	// hasTop says that the first row was stated.
	hasTop bool
}

// CheckRange reports whether text can choose the cells to read.
func CheckRange(text string) error {
	_, err := parseArea(text)
	return err
}

// parseArea takes an edge that is left out for that of the sheet.
func parseArea(text string) (area, error) {
	first, last, _ := strings.Cut(strings.ToUpper(strings.ReplaceAll(strings.TrimSpace(text), "$", "")), ":")
	left, top, firstOK := parseCellName(first)
	right, bottom, lastOK := parseCellName(last)
	a := area{max(top, 1), max(left, 1), cmp.Or(bottom, excelize.TotalRows), cmp.Or(right, excelize.MaxColumns), top > 0}
	switch isLoneEdge := text != "" && last == "" && (top == 0 || left == 0); {
	case strings.Contains(text, "!"):
		return a, fmt.Errorf("the range %q names a sheet; give the sheet apart, and the range as A3:F200", text)
	case !firstOK || !lastOK || isLoneEdge:
		return a, fmt.Errorf("%q is not a range of cells; write it like A3:F200, A3:F, A3, B:F or 3:200", text)
	case a.top > a.bottom || a.left > a.right:
		return a, fmt.Errorf("the range %q ends before it starts; give its top left cell first", text)
	}
	return a, nil
}

// parseCellName reads a name such as B7, and gives 0 for a part that is left out.
func parseCellName(name string) (column, row int, ok bool) {
	i := 0
	for ; i < len(name) && name[i]-'A' < 26 && column <= excelize.MaxColumns; i++ {
		column = column*26 + int(name[i]-'A') + 1
	}
	letters := i
	for ; i < len(name) && name[i]-'0' <= 9 && row <= excelize.TotalRows; i++ {
		row = row*10 + int(name[i]-'0')
	}
	isInSheet := column <= excelize.MaxColumns && row <= excelize.TotalRows && (row > 0 || i == letters)
	return column, row, i == len(name) && isInSheet
}

func columnName(column int) string {
	name, _ := excelize.ColumnNumberToName(column) // it is within the sheet
	return name
}

func cellName(column int, row int64) string { return fmt.Sprint(columnName(column), row) }

func (a area) contains(column, row int) bool {
	return column >= a.left && column <= a.right && row >= a.top && row <= a.bottom
}
