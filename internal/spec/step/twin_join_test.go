package step_test

import (
	"fmt"
	"slices"
	"strings"
)

// mostJoined keeps the twin quick where both inputs repeat a key.
const mostJoined = 2500

type twinJoin struct {
	how, prefix        string
	left, right, added []twinColumn
}

func drawJoin(d *drawer, t twinTable) (string, twinTable) {
	j := twinJoin{how: oneOf(d, "inner", "left", "right", "full", "semi", "anti"), prefix: oneOf(d, "", "p_")}
	j.left = d.some(t, oneOf(d, 1, 2), numberColumn, textColumn)
	var pairs []string
	for _, c := range j.left {
		right := twinColumn{name: oneOf(d, c.name, d.newName("k")), kind: c.kind}
		j.right, pairs = append(j.right, right), append(pairs, c.name+": "+right.name)
	}
	keys, second := d.secondInput(j, t.good())
	keys += fmt.Sprintf(", on: {%s}, how: %s, prefix: %q", strings.Join(pairs, ", "), j.how, j.prefix)
	if !j.onlyFilters() {
		j.added = slices.DeleteFunc(slices.Clone(second.columns), func(c twinColumn) bool { return slices.Contains(j.right, c) })
	}
	before, t := d.perhapsEmptied(t)
	out := j.of(t, second)
	// Where earlier bad rows come among later ones depends on whether the second input fits in memory.
	d.isClosed = d.isClosed || len(t.bad()) > 0
	return before + "{join: {" + keys + "}}", out
}

// secondInput writes one that has some of the rows' keys, and returns the keys `from` and `stages` that read it.
func (d *drawer) secondInput(j twinJoin, rows []*twinRow) (string, twinTable) {
	t := twinTable{columns: slices.Concat(j.right, []twinColumn{{name: d.newName("j")}, {name: d.newName("j"), kind: textColumn}})}
	var styles []func() any
	for _, c := range t.columns {
		styles = append(styles, d.cellStyle(c.kind, ""))
	}
	strangers, repeats := oneOf(d, 5, 40), oneOf(d, 0, 0, 80)
	for range oneOf(d, 0, 3, 3, 20, 20, 90, 90, 300) {
		row, model := &twinRow{}, &twinRow{}
		if len(rows) > 0 {
			if model = oneOf(d, rows...); d.chance(repeats) {
				model = rows[0]
			}
		}
		for i, c := range t.columns {
			value := styles[i]()
			if i < len(j.left) && !d.chance(strangers) {
				value = d.respelt(model.use(j.left[i].name))
			} else if c.kind == textColumn && d.chance(10) {
				value = nil
			}
			row = row.with(c.name, value)
		}
		t.rows = append(t.rows, row)
	}
	format := oneOf(d, "csv", "jsonl")
	if len(t.rows) == 0 {
		format = "csv" // whose header tells the columns
	}
	file := d.newName("second") + "." + format
	d.inputs[file] = t.asInput(format)
	stages, t := d.stages(t, oneOf(d, 0, 0, 2))
	lacks := func(c twinColumn) bool { return !slices.Contains(t.columns, c) }
	if d.isClosed || t.isLoose || len(t.bad()) > 0 || slices.ContainsFunc(j.right, lacks) {
		panic(leftOpen{})
	}
	return fmt.Sprintf("from: {%s: %s}, stages: %s", format, file, stages), t
}

// respelt returns a cell of an input that is the same key as a value.
func (d *drawer) respelt(value any) any {
	if n, ok := value.(twinNumber); ok {
		text := oneOf(d, n.text, plainDigits(n.value))
		return spelling{text, numberCell(text, "")}
	}
	return value
}

func (j twinJoin) onlyFilters() bool { return j.how == "semi" || j.how == "anti" }

func (j twinJoin) of(first, second twinTable) twinTable {
	byKey, isMatched, pairs := map[string][]*twinRow{}, map[*twinRow]bool{}, 0
	for _, row := range second.rows {
		key := row.key(j.right)
		if !slices.ContainsFunc(j.right, func(c twinColumn) bool { return row.cell(c.name) == nil }) {
			byKey[key] = append(byKey[key], row)
		}
	}
	out := first.each(func(row *twinRow) (rows []*twinRow) {
		matches := byKey[row.key(j.left)]
		switch {
		case j.onlyFilters() && (len(matches) > 0) == (j.how == "semi"):
			return only(row)
		case j.onlyFilters():
			return nil
		case len(matches) == 0 && (j.how == "left" || j.how == "full"):
			return only(j.pair(row, &twinRow{}))
		}
		if pairs += len(matches); pairs > mostJoined {
			panic(leftOpen{})
		}
		for _, match := range matches {
			rows, isMatched[match] = append(rows, j.pair(row, match)), true
		}
		return rows
	})
	for _, row := range second.rows {
		if !isMatched[row] && (j.how == "right" || j.how == "full") {
			out.rows = append(out.rows, j.pair(j.standIn(first, row), row))
		}
	}
	for _, c := range j.added {
		if c.name = j.prefix + c.name; slices.Contains(namesOf(out.columns), c.name) {
			panic(leftOpen{})
		}
		out = out.withColumn(c)
	}
	return out
}

func (j twinJoin) pair(row, match *twinRow) *twinRow {
	for _, c := range j.added {
		row = row.with(j.prefix+c.name, match.cell(c.name))
	}
	return row
}

// standIn returns what an unmatched row of the second input has in place of one of the first.
func (j twinJoin) standIn(first twinTable, unmatched *twinRow) *twinRow {
	row, columns := &twinRow{line: unmatched.line}, first.columns
	if good := first.good(); first.isLoose {
		columns = columnsIn(good[:min(1, len(good))])
	}
	for _, c := range columns {
		row = row.with(c.name, nil)
	}
	for i, c := range j.left {
		row = row.with(c.name, unmatched.cell(j.right[i].name))
	}
	return row
}
