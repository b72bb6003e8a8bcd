package step_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// A drawer makes the random parts of one case.
type drawer struct {
	*rand.Rand
	inputs files
	names  int
	// isClosed says that the rules do not fix what a further stage would give.
	isClosed bool
}

func oneOf[T any](d *drawer, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d *drawer) chance(percent int) bool { return d.IntN(100) < percent }

func (d *drawer) newName(prefix string) string {
	d.names++
	return fmt.Sprint(prefix, d.names)
}

// digits draws a number with up to that many digits before the point, and just that many after it.
func (d *drawer) digits(before, after int) string {
	text := oneOf(d, "", "", "-")
	if before -= d.IntN(min(before+1, 3)); before == 0 {
		text += "0"
	}
	for i := range before + after {
		if i == before {
			text += "."
		}
		if i == 0 && before > 0 {
			text += fmt.Sprint(1 + d.IntN(9))
		} else {
			text += oneOf(d, "0", "0", "1", "2", "3", "4", "5", "5", "6", "7", "8", "9", "9")
		}
	}
	if ratOf(text).Sign() == 0 {
		return strings.TrimPrefix(text, "-")
	}
	return text
}

// numberStyle returns a source of the cells of one column.
func (d *drawer) numberStyle(declared string) func() string {
	among := func(texts string) func() string { return func() string { return oneOf(d, strings.Fields(texts)...) } }
	small := func() string { return fmt.Sprint(d.IntN(9) - 2) }
	money := func() string { return d.digits(3, 2) }
	ragged := func() string { return d.digits(4, d.IntN(10)) }
	spellings := among("1.1 1.10 1.100 2 2.0 2.00 0 0.0 -0.0 0.5 0.50 -2.5 1.005 10 100")
	usual, rare := []func() string{small, small, money, ragged, spellings}, []func() string{
		func() string { return d.digits(19, 0) },
		func() string { return d.digits(20+d.IntN(19), 0) },
		func() string { return d.digits(9+d.IntN(21), d.IntN(10)) },
		func() string { return d.digits(2, 10+d.IntN(20)) },
		among("9223372036854775807 9223372036854775806 -9223372036854775808 9223372036854775808 3037000500 1 -1"),
		among("9007199254740992 9007199254740993 0.1 0.10000000000000000001 0.1000000000 " + strings.Repeat("9", 38)),
	}
	switch declared {
	case "":
		huge := "1" + strings.Repeat("0", 39)
		rare = append(rare, among("1e3 1000 2.5E-7 -1.5e20 11e-1 "+huge+"0 "+huge+"1"))
	case "float":
		return oneOf(d, usual...)
	case "decimal(12,2)":
		usual = []func() string{small, money}
		rare = []func() string{among("1.5 1.500 1.005 9999999999.99 10000000000")}
	}
	// A rare cell among usual ones makes a batch change its form midway.
	most, few, share := oneOf(d, usual...), oneOf(d, slices.Concat(usual, rare)...), oneOf(d, 0, 0, 2, 30, 100)
	return func() string {
		if d.chance(share) {
			return few()
		}
		return most()
	}
}

var twinTexts = []string{
	"a", "b", "ab", "B", "caf\u00e9", "cafe\u0301", "cafz", "x, y", `say "hi" now`, "two\nrows", "日本",
	"a long text that is the same up to here", "a long text that is the same up to there", `back\slash`,
}

// cellStyle returns a source of the cells of a column, which it is asked for row by row.
func (d *drawer) cellStyle(kind columnKind, declared string) func() any {
	number, texts, clock := d.numberStyle(declared), oneOf(d, 3, len(twinTexts), 500), int64(1_772_000_000)
	return func() any {
		switch kind {
		case numberColumn:
			text := number()
			return spelling{text, numberCell(text, declared)}
		case textColumn:
			i := d.IntN(texts)
			if i < len(twinTexts) {
				return twinTexts[i]
			}
			return fmt.Sprint("key", i)
		case boolColumn:
			return d.chance(50)
		case objectColumn:
			return d.object(number, 2)
		case listColumn:
			list := []any{}
			for range d.IntN(4) {
				list = append(list, numberCell(number(), ""))
			}
			return list
		}
		clock += d.Int64N(15)
		return time.Unix(clock-d.Int64N(40), 0).UTC().Format(time.RFC3339)
	}
}

// A spelling is a cell of an input that may be read as something else than it says.
type spelling struct {
	text string
	read any
}

// input draws a table, and returns the value of `from` that reads it.
func (d *drawer) input() (from string, table twinTable) {
	isJSON := d.chance(40)
	kinds := []columnKind{numberColumn, numberColumn, textColumn, timeColumn}
	for range d.IntN(4) {
		kinds = append(kinds, oneOf(d, numberColumn, textColumn))
	}
	if isJSON {
		kinds = append(kinds, oneOf(d, boolColumn, listColumn, listColumn), objectColumn)
	}
	table.columns = []twinColumn{{name: "id"}}
	for i := range 1 + d.IntN(oneOf(d, 5, 60, 60, 250, 250, 250, 250, 2500)) {
		table.rows = append(table.rows, &twinRow{cells: []twinCell{{"id", integerOf(i + 1)}}})
	}
	var types []string
	for _, kind := range kinds {
		name, declared := d.newName("c"), ""
		if kind == numberColumn && !isJSON && d.chance(30) {
			declared = oneOf(d, "decimal", "decimal(12,2)", "float")
			types = append(types, fmt.Sprintf("%s: %q", name, declared))
		}
		table.columns = append(table.columns, twinColumn{name, kind, strings.HasPrefix(declared, "decimal")})
		draw, nulls := d.cellStyle(kind, declared), oneOf(d, 0, 0, 5, 40)
		for i, row := range table.rows {
			// The first row has every key, and so gives the header of a CSV output.
			if !d.chance(nulls) {
				row.cells = append(row.cells, twinCell{name, draw()})
			} else if !isJSON || i == 0 || d.chance(50) {
				row.cells = append(row.cells, twinCell{name, nil})
			}
		}
	}
	if !isJSON {
		d.inputs["in.csv"] = table.asInput("csv")
		return "{csv: {path: in.csv, types: {" + strings.Join(types, ", ") + "}}}", table
	}
	shuffled := oneOf(d, 0, 5, 100)
	for _, row := range table.rows[1:] {
		if d.chance(shuffled) {
			d.Shuffle(len(row.cells), func(i, j int) { row.cells[i], row.cells[j] = row.cells[j], row.cells[i] })
		}
	}
	d.inputs["in.jsonl"] = table.asInput("jsonl")
	return "{jsonl: in.jsonl}", table
}

// asInput returns the table's file, and turns its rows into what is read from there.
func (t twinTable) asInput(format string) string {
	var file strings.Builder
	file.WriteString(t.header(format))
	line := 1 + strings.Count(file.String(), "\n")
	for _, row := range t.rows {
		text := t.line(format, row)
		file.WriteString(text)
		row.line, line = line, line+strings.Count(text, "\n")
		for i, cell := range row.cells {
			if s, ok := cell.value.(spelling); ok {
				if row.cells[i].value = s.read; s.read == (failure{}) {
					row.failedIn = "read"
				}
			}
		}
	}
	return file.String()
}
