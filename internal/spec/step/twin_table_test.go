package step_test

import (
	"cmp"
	"fmt"
	"slices"

	"golang.org/x/text/unicode/norm"
)

type columnKind int

const (
	numberColumn columnKind = iota
	textColumn
	boolColumn
	listColumn // of numbers
	timeColumn
	boundColumn   // the start or end of a window
	objectColumn  // of a *twinRow each
	carriedColumn // whose values no stage looks at
)

type twinColumn struct {
	name     string
	kind     columnKind
	declared bool // its numbers come from a column declared decimal
}

type twinCell struct {
	name  string
	value any
}

// A twinRow is a row, or a bad row in its place among the others.
type twinRow struct {
	cells    []twinCell
	line     int    // 0 for a group
	failedIn string // the stage, for a bad row
}

type twinTable struct {
	columns []twinColumn
	rows    []*twinRow
	// isLoose says that only the rows tell the columns, and separator is that of the last flatten.
	isLoose   bool
	separator string
}

func (r *twinRow) place(name string) int {
	return slices.IndexFunc(r.cells, func(c twinCell) bool { return c.name == name })
}

// cell returns nil for an absent key.
func (r *twinRow) cell(name string) any {
	if i := r.place(name); i >= 0 {
		return r.cells[i].value
	}
	return nil
}

// use is cell for a stage whose result depends on the value.
func (r *twinRow) use(name string) any {
	if n, ok := r.cell(name).(twinNumber); ok && n.slack > 0 {
		panic(leftOpen{})
	}
	return r.cell(name)
}

func (r *twinRow) with(name string, value any) *twinRow {
	changed := &twinRow{cells: slices.Clone(r.cells), line: r.line}
	if i := r.place(name); i >= 0 {
		changed.cells[i].value = value
	} else {
		changed.cells = append(changed.cells, twinCell{name, value})
	}
	return changed
}

func (r *twinRow) failed(stage string) *twinRow { return &twinRow{line: r.line, failedIn: stage} }

func (r *twinRow) key(columns []twinColumn) (key string) {
	for _, c := range columns {
		key += keyOf(r.use(c.name)) + "\x00"
	}
	return key
}

func keyOf(value any) string {
	switch v := value.(type) {
	case twinNumber:
		return v.value.String()
	case string:
		return "text " + norm.NFC.String(v)
	}
	return fmt.Sprint(value)
}

// orderOf compares two numbers or two texts, as sort does.
func orderOf(a, b any) int {
	if n, ok := a.(twinNumber); ok {
		return n.value.Cmp(b.(twinNumber).value)
	}
	return cmp.Compare(keyOf(a), keyOf(b))
}

func namesOf(columns []twinColumn) (names []string) {
	for _, c := range columns {
		names = append(names, c.name)
	}
	return names
}
