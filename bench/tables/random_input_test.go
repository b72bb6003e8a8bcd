package tables_test

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

type kind int

const (
	exactKind kind = iota
	textKind
	floatKind     // no later stage uses one, as its last digit may differ
	statisticKind // a float whose error goes by the size of its inputs, which the column's shape gives
)

// A shape bounds the digits of a number before and after the point.
type shape struct{ before, after int }

func (s shape) sqlType() string { return fmt.Sprintf("DECIMAL(38, %d)", s.after) }

type column struct {
	name string
	kind kind
	shape
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

var someTexts = []string{"a", "b", "B", "ab", "café", "x, y", `say "hi" now`, "two\nrows", "日本", "one two three"}

// drawCell returns "" for null.
func (c column) drawCell(random *rand.Rand) string {
	if random.IntN(12) == 0 {
		return ""
	}
	if c.kind == textKind {
		return oneOf(random, someTexts...)
	}
	// A number may have fewer decimals than its column, or end in zeros, so that a key has several spellings.
	text := oneOf(random, "", "", "-") + whole(random.Int64N(powerOfTen(c.before)))
	if decimals := oneOf(random, c.after, c.after, random.IntN(c.after+1)); decimals > 0 {
		text += "." + whole(powerOfTen(decimals) + random.Int64N(powerOfTen(decimals)))[1:]
	}
	if float(text) == 0 {
		return strings.TrimPrefix(text, "-")
	}
	return text
}

func powerOfTen(n int) int64 {
	if n == 0 {
		return 1
	}
	return 10 * powerOfTen(n-1)
}

func drawCells(random *rand.Rand, columns []column) (cells []string) {
	for _, c := range columns {
		cells = append(cells, c.drawCell(random))
	}
	return cells
}

func namesOf(columns []column) (names []string) {
	for _, c := range columns {
		names = append(names, c.name)
	}
	return names
}

// addFile keeps rows as name.csv or name.jsonl, and returns the SQL that reads them.
func (p *pipeline) addFile(name, format string, columns []column, rows [][]string) string {
	var text strings.Builder
	var casts, types []string
	for _, c := range columns {
		// Read as text, so that no digit passes through a float.
		types = append(types, c.name+": 'VARCHAR'")
		if c.kind == exactKind {
			casts = append(casts, fmt.Sprintf("%s::%s AS %[1]s", c.name, c.sqlType()))
		} else {
			casts = append(casts, c.name)
		}
	}
	_ = csv.NewWriter(&text).WriteAll(append([][]string{namesOf(columns)}, rows...)) // a Builder does not fail
	p.files[name+".csv"] = text.String()
	if format == "jsonl" {
		p.files[name+".jsonl"] = jsonLines(columns, rows)
	}
	const dialect = `auto_detect = false, header = true, quote = '"', escape = '"'`
	return fmt.Sprintf("SELECT %s FROM read_csv('%s.csv', %s, columns = {%s})",
		strings.Join(casts, ", "), name, dialect, strings.Join(types, ", "))
}

// jsonLines leaves out the nulls of every other row.
func jsonLines(columns []column, rows [][]string) string {
	var text strings.Builder
	for row, cells := range rows {
		var members []string
		for i, cell := range cells {
			switch {
			case cell == "" && row%2 == 1:
				continue
			case cell == "":
				cell = "null"
			case columns[i].kind == textKind:
				cell = strconv.Quote(cell)
			}
			members = append(members, strconv.Quote(columns[i].name)+":"+cell)
		}
		text.WriteString("{" + strings.Join(members, ",") + "}\n")
	}
	return text.String()
}

func (p *pipeline) drawFormat(rows [][]string) string {
	if len(rows) < 8 { // a few JSON lines may not name every column
		return "csv"
	}
	return oneOf(p.Rand, "csv", "csv", "jsonl")
}

// drawInput returns the value of `from`.
func (p *pipeline) drawInput() string {
	p.columns = []column{
		{"id", exactKind, shape{5, 0}}, {"few", exactKind, shape{1, 0}}, {"tenths", exactKind, shape{1, 1}},
		{"money", exactKind, shape{4, 2}}, {"fine", exactKind, shape{1 + p.IntN(12), 3 + p.IntN(7)}},
		{name: "label", kind: textKind}, {name: "note", kind: textKind},
	}
	rows := make([][]string, oneOf(p.Rand, 0, 1, 20, 20, 500, 500, 500, 3000, 3000, 3000, 30_000, 30_000))
	for i := range rows {
		rows[i] = append([]string{whole(i + 1)}, drawCells(p.Rand, p.columns[1:])...)
	}
	format := p.drawFormat(rows)
	p.queries = []string{"SELECT *, id AS place FROM (" + p.addFile("in", format, p.columns, rows) + ")"}
	if format == "jsonl" {
		return "{ jsonl: in.jsonl }"
	}
	types := oneOf(p.Rand, "", "", "fine: decimal", `money: "decimal(12,2)"`)
	return "{ csv: { path: in.csv, types: { " + types + " } } }"
}
