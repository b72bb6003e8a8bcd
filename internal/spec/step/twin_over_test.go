package step_test

import (
	"fmt"
	"slices"
	"strings"
)

// groupsOf returns them in order of first sight.
func groupsOf(rows []*twinRow, by []twinColumn) (groups [][]*twinRow) {
	places := map[string]int{}
	for _, row := range rows {
		key := row.key(by)
		if _, isKnown := places[key]; !isKnown {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], row)
	}
	return groups
}

func drawTop(d *drawer, t twinTable) (string, twinTable) {
	before, t := d.perhapsEmptied(t)
	by, keys := d.by(t)
	order, n, rows := d.order(t), oneOf(d, 1, 1, 2, 3, 20, 300), t.bad()
	for _, group := range groupsOf(t.good(), by) {
		slices.SortStableFunc(group, order.compare)
		rows = append(rows, group[:min(n, len(group))]...)
	}
	t.rows = rows
	return fmt.Sprintf("%s{top: {%sn: %d, order: %s}}", before, keys, n, order), t
}

type twinOver struct {
	order    twinOrder
	measures []twinMeasure
	// arguments has a row's value for each measure.
	arguments map[*twinRow][]any
}

func drawOver(d *drawer, t twinTable) (string, twinTable) {
	before, t := d.perhapsEmptied(t)
	by, keys := d.by(t)
	o := twinOver{arguments: map[*twinRow][]any{}}
	if d.chance(65) {
		o.order = d.order(t)
		keys += fmt.Sprintf("order: %s, ", o.order)
	}
	var texts []string
	for i := range 1 + d.IntN(4) {
		m := d.overMeasure(t)
		if i == 0 && d.chance(30) {
			m.column.name = d.some(t, 1)[0].name
		}
		o.measures, texts = append(o.measures, m), append(texts, m.column.name+": "+m.yaml())
	}
	t = t.each(func(row *twinRow) []*twinRow {
		if o.arguments[row] = argumentsOf(o.measures, row); slices.Contains(o.arguments[row], any(failure{})) {
			return only(row.failed("over"))
		}
		return only(row)
	})
	results := map[*twinRow]*twinRow{}
	for _, group := range groupsOf(t.good(), by) {
		slices.SortStableFunc(group, o.order.compare)
		for i, result := range o.of(group) {
			results[group[i]] = result
		}
	}
	t.rows = append(t.bad(), t.good()...)
	t = t.each(func(row *twinRow) []*twinRow { return only(results[row]) })
	for _, m := range o.measures {
		t = t.withColumn(m.column)
	}
	return before + "{over: {" + keys + "values: {" + strings.Join(texts, ", ") + "}}}", t
}

func (d *drawer) overMeasure(t twinTable) twinMeasure {
	if d.chance(60) {
		return d.measure(t)
	}
	m := twinMeasure{twinColumn{name: d.newName("m")}, oneOf(d, "row_number", "rank", "lag", "lead"), constantExpr("", true)}
	if m.function == "lag" || m.function == "lead" {
		m.column.kind = d.some(t, 1, numberColumn, textColumn, boolColumn)[0].kind
		m.argument = d.expr(t, m.column.kind, oneOf(d, 0, 0, 2))
		m.column.declared = m.argument.declared
	}
	return m
}

// of returns the rows of a group, which are in order, with their new cells.
func (o twinOver) of(group []*twinRow) []*twinRow {
	rows := slices.Clone(group)
	for n, m := range o.measures {
		var values []any
		for _, row := range group {
			values = append(values, o.arguments[row][n])
		}
		for i, result := range o.resultsOf(m, group, values) {
			rows[i] = rows[i].with(m.column.name, result)
		}
	}
	return rows
}

// mostRunning keeps the twin quick, as it works out the value of each row from the start of its group.
const mostRunning = 100

func (o twinOver) resultsOf(m twinMeasure, group []*twinRow, values []any) []any {
	switch m.function {
	case "lag":
		return slices.Concat([]any{nil}, values[:len(values)-1])
	case "lead":
		return append(values[1:], nil)
	}
	results := make([]any, len(group))
	for i := range group {
		switch {
		case m.function == "rank" && i > 0 && o.order.compare(group[i-1], group[i]) == 0:
			results[i] = results[i-1]
		case m.function == "rank" || m.function == "row_number":
			results[i] = integerOf(i + 1)
		case o.order == nil && i == 0:
			results[i] = m.of(withoutNulls(values))
		case o.order == nil:
			results[i] = results[0]
		case len(group) > mostRunning:
			panic(leftOpen{})
		default:
			results[i] = m.of(withoutNulls(values[:i+1]))
		}
	}
	return results
}

func withoutNulls(values []any) []any {
	return slices.DeleteFunc(slices.Clone(values), func(value any) bool { return value == nil })
}
