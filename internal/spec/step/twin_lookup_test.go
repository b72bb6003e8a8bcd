package step_test

import (
	"fmt"
	"slices"
)

// drawLookup writes a second input that has most of the table's keys.
func drawLookup(d *drawer, t twinTable) (string, twinTable) {
	on, format := d.some(t, 2, numberColumn, textColumn), oneOf(d, "csv", "jsonl")
	added := []twinColumn{{name: d.newName("l")}, {name: d.newName("l"), kind: textColumn}}
	number, text := d.cellStyle(numberColumn, ""), d.cellStyle(textColumn, "")
	second, matches := twinTable{columns: slices.Concat(on, added)}, map[string]*twinRow{}
	for _, row := range t.good() {
		key := row.key(on)
		hasNull := slices.ContainsFunc(on, func(c twinColumn) bool { return row.cell(c.name) == nil })
		if hasNull || matches[key] != nil || d.chance(20) {
			continue
		}
		match := &twinRow{}
		for _, c := range on {
			value := row.cell(c.name)
			if n, ok := value.(twinNumber); ok && d.chance(50) {
				value = spelling{plainDigits(n.value), n}
			}
			match = match.with(c.name, value)
		}
		match = match.with(added[0].name, number()).with(added[1].name, oneOf(d, text(), text(), nil))
		second.rows, matches[key] = append(second.rows, match), match
	}
	if len(second.rows) == 0 {
		panic(leftOpen{})
	}
	d.Shuffle(len(second.rows), func(i, j int) { second.rows[i], second.rows[j] = second.rows[j], second.rows[i] })
	file, missing, prefix := d.newName("second")+"."+format, oneOf(d, "fail", "keep", "drop"), oneOf(d, "", "p_")
	d.inputs[file] = second.asInput(format)

	out := t.each(func(row *twinRow) []*twinRow {
		match := matches[row.key(on)]
		switch {
		case match != nil:
		case missing == "fail":
			return only(row.failed("lookup"))
		case missing == "drop":
			return nil
		default:
			match = &twinRow{}
		}
		for _, c := range added {
			row = row.with(prefix+c.name, match.cell(c.name))
		}
		return only(row)
	})
	for _, c := range added {
		out = out.withColumn(twinColumn{name: prefix + c.name, kind: c.kind})
	}
	keys := fmt.Sprintf("from: {%s: %s}, on: %s, missing: %s", format, file, listed(on), missing)
	if prefix != "" {
		keys += ", prefix: " + prefix
	}
	return "{lookup: {" + keys + "}}", out
}
