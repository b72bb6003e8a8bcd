package step_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

type twinMeasure struct {
	column   twinColumn
	function string
	argument twinExpr
}

// of takes the values that are not null.
func (m twinMeasure) of(values []any) any {
	switch {
	case m.function == "count":
		return integerOf(len(values))
	case m.function == "count_distinct":
		keys := map[string]bool{}
		for _, value := range values {
			keys[keyOf(value)] = true
		}
		return integerOf(len(keys))
	case m.function == "list":
		return listOf(values)
	case len(values) == 0:
		return nil
	case m.function == "median":
		return quantileOf(values, ratOf("0.5"))
	case m.function == "quantile":
		return quantileOf(values, ratOf(m.argument.text[strings.LastIndex(m.argument.text, " ")+1:]))
	case m.function == "stddev":
		return stddevOf(values)
	case m.function == "corr":
		return corrOf(values)
	case m.function == "min":
		return slices.MinFunc(values, orderOf)
	case m.function == "max":
		return slices.MaxFunc(values, orderOf)
	case m.function == "first":
		return values[0]
	case m.function == "last":
		return values[len(values)-1]
	}
	return sumOrMean(m.function, values)
}

type twinGroup struct {
	keys   *twinRow
	start  int64   // of its window
	values [][]any // for each measure
}

type twinAggregate struct {
	by       []twinColumn
	measures []twinMeasure
	byKey    map[string]*twinGroup
	open     []*twinGroup // in order of first sight
}

// by returns the stage's key `by` too, if it has one.
func (d *drawer) by(t twinTable) ([]twinColumn, string) {
	if d.chance(15) {
		return nil, ""
	}
	by := d.some(t, oneOf(d, 1, 3), numberColumn, textColumn, boolColumn)
	return by, "by: " + listed(by) + ", "
}

func (d *drawer) measure(t twinTable) twinMeasure {
	m := twinMeasure{column: twinColumn{name: d.newName("m")}}
	m.function = oneOf(d, "count", "count_distinct", "sum", "sum", "sum", "mean", "min", "max", "first", "last",
		"median", "quantile", "stddev", "corr", "list")
	kind := numberColumn
	if slices.Contains([]string{"count", "count_distinct", "min", "max", "first", "last", "list"}, m.function) {
		kind = d.some(t, 1, numberColumn, textColumn)[0].kind
	}
	m.argument = d.expr(t, kind, oneOf(d, 0, 0, 2))
	switch m.function {
	case "count":
		m.argument = oneOf(d, m.argument, constantExpr("", true))
	case "count_distinct", "stddev":
	case "corr":
		m.argument = strictly("%s, %s", func(pair []any) any { return pair }, m.argument, d.expr(t, kind, oneOf(d, 0, 0, 2)))
	case "median":
		m.column.kind = carriedColumn
	case "quantile":
		m.column.kind = carriedColumn
		m.argument.text += ", " + oneOf(d, "0", "1", "0.25", "0.9", "0.333333333")
	case "list":
		if m.column.kind = carriedColumn; kind == numberColumn {
			m.column.kind = listColumn
		}
	default:
		m.column.kind, m.column.declared = kind, m.argument.declared
	}
	return m
}

func (m twinMeasure) yaml() string { return fmt.Sprintf("'%s(%s)'", m.function, m.argument.text) }

func argumentsOf(measures []twinMeasure, row *twinRow) (values []any) {
	for _, m := range measures {
		values = append(values, m.argument.eval(row))
	}
	return values
}

// aggregate returns the stage's keys `by` and `values` too.
func (d *drawer) aggregate(t twinTable) (*twinAggregate, string) {
	by, keys := d.by(t)
	a := &twinAggregate{by: by, byKey: map[string]*twinGroup{}}
	var texts []string
	for range 1 + d.IntN(5) {
		m := d.measure(t)
		a.measures, texts = append(a.measures, m), append(texts, m.column.name+": "+m.yaml())
	}
	return a, keys + "values: {" + strings.Join(texts, ", ") + "}"
}

func (a *twinAggregate) columns(first ...twinColumn) []twinColumn {
	columns := slices.Concat(first, a.by)
	for _, m := range a.measures {
		columns = append(columns, m.column)
	}
	return columns
}

// group finds or makes the group of a row. A new one's cells begin with those of window.
func (a *twinAggregate) group(row *twinRow, start int64, window *twinRow) *twinGroup {
	key := fmt.Sprint(start, " ", row.key(a.by))
	if a.byKey[key] == nil {
		g := &twinGroup{window, start, make([][]any, len(a.measures))}
		for _, c := range a.by {
			g.keys = g.keys.with(c.name, row.cell(c.name))
		}
		a.byKey[key], a.open = g, append(a.open, g)
	}
	return a.byKey[key]
}

// add leaves no trace of a row for which a measure fails.
func (a *twinAggregate) add(row *twinRow, start int64, window *twinRow) (ok bool) {
	values := argumentsOf(a.measures, row)
	if slices.Contains(values, any(failure{})) {
		return false
	}
	g := a.group(row, start, window)
	for i, value := range values {
		if value != nil {
			g.values[i] = append(g.values[i], value)
		}
	}
	return true
}

// finish returns the rows of the groups whose window starts no later than last.
func (a *twinAggregate) finish(last int64) (rows []*twinRow) {
	slices.SortStableFunc(a.open, func(x, y *twinGroup) int { return cmp.Compare(x.start, y.start) })
	for ; len(a.open) > 0 && a.open[0].start <= last; a.open = a.open[1:] {
		row := a.open[0].keys
		for i, m := range a.measures {
			row = row.with(m.column.name, m.of(a.open[0].values[i]))
		}
		rows = append(rows, row)
	}
	return rows
}

func drawAggregate(d *drawer, t twinTable) (string, twinTable) {
	a, text := d.aggregate(t)
	if a.by == nil {
		a.group(&twinRow{}, 0, &twinRow{})
	}
	t = t.each(func(row *twinRow) []*twinRow {
		if !a.add(row, 0, &twinRow{}) {
			return only(row.failed("aggregate"))
		}
		return nil
	})
	return "{aggregate: {" + text + "}}", twinTable{columns: a.columns(), rows: append(t.rows, a.finish(0)...)}
}

func drawWindow(d *drawer, t twinTable) (string, twinTable) {
	a, text := d.aggregate(t)
	clock := d.some(t, 1, timeColumn)[0].name
	size, lateness := oneOf[int64](d, 7, 60, 600), oneOf[int64](d, 0, 20, 3600)
	stamp := func(seconds int64) string { return time.Unix(seconds, 0).UTC().Format(time.RFC3339) }
	var latest int64
	t = t.each(func(row *twinRow) []*twinRow {
		at, err := time.Parse(time.RFC3339, fmt.Sprint(row.cell(clock)))
		start := at.Unix() / size * size
		if err != nil || start+size+lateness <= latest {
			return only(row.failed("aggregate"))
		}
		bounds := new(twinRow).with("window_start", stamp(start)).with("window_end", stamp(start+size))
		if !a.add(row, start, bounds) {
			panic(leftOpen{}) // whether a bad row moves the clock
		}
		latest = max(latest, at.Unix())
		return a.finish(latest - size - lateness)
	})
	columns := a.columns(
		twinColumn{name: "window_start", kind: boundColumn}, twinColumn{name: "window_end", kind: boundColumn})
	text += fmt.Sprintf(", window: {size: %ds, time: %s, lateness: %ds}", size, clock, lateness)
	return "{aggregate: {" + text + "}}", twinTable{columns: columns, rows: append(t.rows, a.finish(latest)...)}
}
