package step_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// plainName matches what a later stage can write as it is.
var plainName = regexp.MustCompile(`^(a|b|ab|cafz|[a-z_]+[0-9][a-z0-9_]*)$`)

func drawPivot(d *drawer, t twinTable) (string, twinTable) {
	before, t := d.perhapsEmptied(t)
	by, keys := d.by(t)
	head, m := d.some(t, 1, numberColumn, textColumn, textColumn, boolColumn), d.measure(t)
	if slices.Contains(by, head[0]) {
		panic(leftOpen{})
	}
	t = t.each(func(row *twinRow) []*twinRow {
		if m.argument.eval(row) == (failure{}) {
			return only(row.failed("pivot"))
		}
		return only(row)
	})
	out, heads := twinTable{columns: by, rows: t.bad(), isLoose: true}, groupsOf(t.good(), head)
	for _, rows := range heads {
		name, isText := rows[0].cell(head[0].name).(string)
		if !isText {
			name = jsonText(rows[0].cell(head[0].name))
		}
		if len(heads) > 30 || slices.Contains(namesOf(out.columns), name) {
			panic(leftOpen{})
		}
		out = out.withColumn(twinColumn{name, m.column.kind, m.column.declared})
		d.isClosed = d.isClosed || !plainName.MatchString(name)
	}
	d.isClosed = d.isClosed || len(heads) == 0
	for _, group := range groupsOf(t.good(), by) {
		row := &twinRow{}
		for _, c := range by {
			row = row.with(c.name, group[0].cell(c.name))
		}
		for i, rows := range heads {
			row = row.with(out.columns[len(by)+i].name, pivotedCell(m, group, head, rows[0].key(head)))
		}
		out.rows = append(out.rows, row)
	}
	return fmt.Sprintf("%s{pivot: {%scolumn: %s, value: %s}}", before, keys, head[0].name, m.yaml()), out
}

func pivotedCell(m twinMeasure, group []*twinRow, head []twinColumn, key string) any {
	var values []any
	for _, row := range group {
		if row.key(head) == key {
			values = append(values, m.argument.eval(row))
		}
	}
	if values == nil && !strings.HasPrefix(m.function, "count") {
		return nil
	}
	return m.of(withoutNulls(values))
}

func drawUnpivot(d *drawer, t twinTable) (string, twinTable) {
	before, t := d.perhapsEmptied(t)
	keep, name, value := d.some(t, 6), twinColumn{name: d.newName("u"), kind: textColumn}, twinColumn{name: d.newName("u")}
	for _, c := range t.columns {
		if slices.Contains(keep, c) {
			continue
		}
		if value.declared = value.declared || c.declared; c.kind != numberColumn {
			value.kind = carriedColumn
		}
	}
	out := t.each(func(row *twinRow) (rows []*twinRow) {
		kept := &twinRow{line: row.line}
		for _, c := range keep {
			kept = kept.with(c.name, row.cell(c.name))
		}
		for _, cell := range row.cells {
			if cell.value != nil && kept.place(cell.name) < 0 {
				rows = append(rows, kept.with(name.name, cell.name).with(value.name, cell.value))
			}
		}
		return rows
	})
	out.columns, out.isLoose = slices.Concat(keep, []twinColumn{name, value}), false
	return fmt.Sprintf("%s{unpivot: {keep: %s, name: %s, value: %s}}", before, listed(keep), name.name, value.name), out
}

// object draws one whose members may be absent, null or empty. Those named n are numbers, and those named t are texts.
func (d *drawer) object(number func() string, depth int) *twinRow {
	object := &twinRow{}
	for _, name := range []string{"n", "t", "o"} {
		switch {
		case d.chance(25):
		case d.chance(10):
			object = object.with(name, nil)
		case name == "n":
			object = object.with(name, numberCell(number(), ""))
		case name == "t":
			object = object.with(name, oneOf(d, twinTexts...))
		case depth > 0:
			object = object.with(name, d.object(number, depth-1))
		}
	}
	return object
}

func drawFlatten(d *drawer, t twinTable) (string, twinTable) {
	before, t := d.perhapsEmptied(t)
	text, separator := "{flatten: true}", "_"
	if d.chance(30) {
		text, separator = "{flatten: {separator: __}}", "__"
	}
	out := t.each(func(row *twinRow) []*twinRow {
		return only(&twinRow{cells: flattened(row, "", separator), line: row.line})
	})
	out.isLoose, out.separator = true, separator
	for _, c := range columnsIn(out.good()) {
		switch {
		case slices.Contains(namesOf(t.columns), c.name):
			continue
		case !slices.ContainsFunc(t.columns, func(outer twinColumn) bool {
			return outer.kind == objectColumn && strings.HasPrefix(c.name, outer.name+separator)
		}):
		case strings.HasSuffix(c.name, "_n"):
			c.kind = numberColumn
		case strings.HasSuffix(c.name, "_t"):
			c.kind = textColumn
		}
		out = out.withColumn(c)
	}
	return before + text, out
}

func flattened(object *twinRow, prefix, separator string) (cells []twinCell) {
	for _, cell := range object.cells {
		if inner, ok := cell.value.(*twinRow); ok && len(inner.cells) > 0 {
			cells = append(cells, flattened(inner, prefix+cell.name+separator, separator)...)
		} else {
			cells = append(cells, twinCell{prefix + cell.name, cell.value})
		}
	}
	return cells
}

// columnsIn returns those of all the rows, in order of first sight.
func columnsIn(rows []*twinRow) (columns []twinColumn) {
	for _, row := range rows {
		for _, cell := range row.cells {
			if c := (twinColumn{name: cell.name, kind: carriedColumn}); !slices.Contains(columns, c) {
				columns = append(columns, c)
			}
		}
	}
	return columns
}

// asWritten gives a table the columns that an output gets: after a flatten, none for an object that is only ever null.
func (t twinTable) asWritten() twinTable {
	if !t.isLoose {
		return t
	}
	rows := t.good()
	all := columnsIn(rows)
	t.columns = slices.DeleteFunc(slices.Clone(all), func(c twinColumn) bool {
		isMember := func(other twinColumn) bool { return strings.HasPrefix(other.name, c.name+t.separator) }
		hasValue := func(row *twinRow) bool { return row.cell(c.name) != nil }
		return t.separator != "" && slices.ContainsFunc(all, isMember) && !slices.ContainsFunc(rows, hasValue)
	})
	return t
}
