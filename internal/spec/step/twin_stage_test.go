package step_test

import (
	"fmt"
	"slices"
	"strings"
)

// A stageDrawer draws a stage for a table, and returns its YAML and the table that comes out of it.
type stageDrawer func(*drawer, twinTable) (string, twinTable)

// stages draws up to most stages, one after another.
func (d *drawer) stages(t twinTable, most int) (string, twinTable) {
	var texts []string
	for range d.IntN(most + 1) {
		for tries := 0; tries < 10 && !d.isClosed; tries++ {
			if text, out := d.tryStage(t); text != "" {
				texts, t = append(texts, text), out
				break
			}
		}
	}
	return "[" + strings.Join(texts, ",\n\t") + "]", t
}

func (d *drawer) tryStage(t twinTable) (text string, out twinTable) {
	defer func() {
		if reason := recover(); reason != nil && reason != (leftOpen{}) {
			panic(reason)
		}
		d.isClosed = d.isClosed && text != ""
	}()
	text, out = oneOf[stageDrawer](d,
		drawFilter, drawCheck, drawSet, drawSet, drawSet, drawSelect, drawDrop, drawRename, drawDedupe, drawDedupe,
		drawAggregate, drawAggregate, drawWindow, drawLookup, drawSort, drawSort, drawSortAndLimit, drawLimit, drawExplode,
		drawJoin, drawJoin, drawJoin, drawJoin, drawTop, drawOver, drawOver, drawOver, drawPivot, drawPivot, drawUnpivot, drawFlatten,
	)(d, t)
	if len(out.good()) == 0 && d.chance(75) {
		return "", t // the stages after it would have nothing to show
	}
	return text, out
}

const emptying = `{filter: "false"}, `

// perhapsEmptied returns what goes before a stage so that it now and then gets no rows.
func (d *drawer) perhapsEmptied(t twinTable) (string, twinTable) {
	if d.chance(90) {
		return "", t
	}
	t.rows = t.bad()
	return emptying, t
}

func (t twinTable) good() []*twinRow {
	return slices.DeleteFunc(slices.Clone(t.rows), func(r *twinRow) bool { return r.failedIn != "" })
}

func (t twinTable) bad() []*twinRow {
	return slices.DeleteFunc(slices.Clone(t.rows), func(r *twinRow) bool { return r.failedIn == "" })
}

// each replaces every good row by those that change gives for it. Bad rows stay in their places.
func (t twinTable) each(change func(*twinRow) []*twinRow) twinTable {
	out := t
	out.rows = nil
	for _, row := range t.rows {
		if row.failedIn == "" {
			out.rows = append(out.rows, change(row)...)
		} else {
			out.rows = append(out.rows, row)
		}
	}
	return out
}

func (t twinTable) withColumn(c twinColumn) twinTable {
	t.columns = slices.Clone(t.columns)
	if i := slices.Index(namesOf(t.columns), c.name); i >= 0 {
		t.columns[i] = c
	} else {
		t.columns = append(t.columns, c)
	}
	return t
}

func only(row *twinRow) []*twinRow { return []*twinRow{row} }

func listed(columns []twinColumn) string { return "[" + strings.Join(namesOf(columns), ", ") + "]" }

func drawFilter(d *drawer, t twinTable) (string, twinTable) {
	e := d.expr(t, boolColumn, 2)
	return "{filter: " + e.yaml() + "}", t.each(func(row *twinRow) []*twinRow {
		switch e.eval(row) {
		case true:
			return only(row)
		case failure{}:
			return only(row.failed("filter"))
		}
		return nil
	})
}

func drawCheck(d *drawer, t twinTable) (string, twinTable) {
	e := d.expr(t, boolColumn, 2)
	return "{check: {wrong: " + e.yaml() + "}}", t.each(func(row *twinRow) []*twinRow {
		if e.eval(row) != true {
			return only(row.failed("check"))
		}
		return only(row)
	})
}

func drawSet(d *drawer, t twinTable) (string, twinTable) {
	var texts, names []string
	for range 1 + d.IntN(3) {
		name, kind := d.newName("s"), oneOf(d, numberColumn, numberColumn, numberColumn, textColumn, boolColumn)
		if old := d.some(t, 1)[0].name; d.chance(20) && !slices.Contains(names, old) {
			name = old
		}
		e := d.expr(t, kind, 3)
		texts, names = append(texts, name+": "+e.yaml()), append(names, name)
		t = t.each(func(row *twinRow) []*twinRow {
			if value := e.eval(row); value != (failure{}) {
				return only(row.with(name, value))
			}
			return only(row.failed("set"))
		}).withColumn(twinColumn{name, kind, e.declared})
	}
	return "{set: {" + strings.Join(texts, ", ") + "}}", t
}

func drawSelect(d *drawer, t twinTable) (string, twinTable) {
	t.columns, t.isLoose = d.some(t, 6), false
	return "{select: " + listed(t.columns) + "}", t.each(func(row *twinRow) []*twinRow {
		out := &twinRow{line: row.line}
		for _, c := range t.columns {
			out = out.with(c.name, row.cell(c.name))
		}
		return only(out)
	})
}

func drawDrop(d *drawer, t twinTable) (string, twinTable) {
	gone := d.some(t, 1)[0]
	if len(t.columns) == 1 {
		panic(leftOpen{})
	}
	t.columns = slices.DeleteFunc(slices.Clone(t.columns), func(c twinColumn) bool { return c == gone })
	return "{drop: [" + gone.name + "]}", t.each(func(row *twinRow) []*twinRow {
		cells := slices.DeleteFunc(slices.Clone(row.cells), func(c twinCell) bool { return c.name == gone.name })
		return only(&twinRow{cells: cells, line: row.line})
	})
}

func drawRename(d *drawer, t twinTable) (string, twinTable) {
	place, name := d.IntN(len(t.columns)), d.newName("r")
	old := t.columns[place].name
	t.columns = slices.Clone(t.columns)
	t.columns[place].name = name
	return "{rename: {" + old + ": " + name + "}}", t.each(func(row *twinRow) []*twinRow {
		out := &twinRow{cells: slices.Clone(row.cells), line: row.line}
		if i := row.place(old); i >= 0 {
			out.cells[i].name = name
		}
		return only(out)
	})
}

func drawDedupe(d *drawer, t twinTable) (string, twinTable) {
	by, seen := d.some(t, 3, numberColumn, textColumn, boolColumn), map[string]bool{}
	return "{dedupe: " + listed(by) + "}", t.each(func(row *twinRow) []*twinRow {
		if key := row.key(by); !seen[key] {
			seen[key] = true
			return only(row)
		}
		return nil
	})
}

// A twinOrder has columns, of which those that sort downwards begin with a minus.
type twinOrder []string

func (d *drawer) order(t twinTable) (order twinOrder) {
	for _, c := range d.some(t, 3, numberColumn, textColumn) {
		order = append(order, oneOf(d, "", "-")+c.name)
	}
	return order
}

func (o twinOrder) String() string { return "[" + strings.Join(o, ", ") + "]" }

func (o twinOrder) compare(a, b *twinRow) int {
	for _, key := range o {
		name, descending := strings.CutPrefix(key, "-")
		switch x, y := a.use(name), b.use(name); {
		case keyOf(x) == keyOf(y):
		case x == nil:
			return 1
		case y == nil:
			return -1
		case descending:
			return orderOf(y, x)
		default:
			return orderOf(x, y)
		}
	}
	return 0
}

func drawSort(d *drawer, t twinTable) (string, twinTable) {
	order, rows := d.order(t), t.good()
	slices.SortStableFunc(rows, order.compare)
	t.rows = append(t.bad(), rows...)
	return fmt.Sprintf("{sort: %s}", order), t
}

func drawLimit(d *drawer, t twinTable) (string, twinTable) {
	good := t.good()
	limit := 1 + d.IntN(oneOf(d, 10, len(good)+2))
	if limit <= len(good) {
		t.rows = t.rows[:slices.Index(t.rows, good[limit-1])+1]
	}
	return fmt.Sprintf("{limit: %d}", limit), t
}

func drawSortAndLimit(d *drawer, t twinTable) (string, twinTable) {
	sort, t := drawSort(d, t)
	limit, t := drawLimit(d, t)
	return sort + ", " + limit, t
}

// drawExplode takes a column of lists, or splits a text into one.
func drawExplode(d *drawer, t twinTable) (string, twinTable) {
	c, text := d.some(t, 1, listColumn, textColumn)[0], ""
	if i := slices.IndexFunc(t.columns, func(c twinColumn) bool { return c.kind == listColumn }); i >= 0 {
		c = twinColumn{name: t.columns[i].name, kind: numberColumn}
	} else {
		text = fmt.Sprintf(`{set: {%s: 'split(%[1]s, " ")'}}, `, c.name)
	}
	return text + "{explode: " + c.name + "}", t.each(func(row *twinRow) (rows []*twinRow) {
		switch value := row.cell(c.name).(type) {
		case string:
			for word := range strings.SplitSeq(value, " ") {
				rows = append(rows, row.with(c.name, word))
			}
		case []any:
			for _, item := range value {
				rows = append(rows, row.with(c.name, item))
			}
		}
		return rows
	}).withColumn(c)
}
