package tables_test

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
)

// groupKeys draws the columns of `by`, and sometimes none. It returns them as the start of a stage and of a window.
func (p *pipeline) groupKeys() (ours, sql string) {
	if p.IntN(5) == 0 {
		return "", ""
	}
	by := listOf(p.some(2, exactKind, textKind))
	return "by: [" + by + "], ", "PARTITION BY " + by
}

func (p *pipeline) join() {
	on, name := p.some(oneOf(p.Rand, 1, 1, 2), exactKind, textKind), p.newName()
	var keys []column
	var pairs, equalities, merged []string
	for _, c := range on {
		key := column{p.newName(), c.kind, shape{min(c.before, 2), min(c.after, 1)}}
		left, right := "t."+c.name, "s."+key.name
		if c.kind == exactKind { // of two types, DuckDB may take the one with fewer decimals
			left, right = left+"::"+c.sqlType(), right+"::"+c.sqlType()
		}
		keys, pairs = append(keys, key), append(pairs, c.name+": "+key.name)
		equalities = append(equalities, left+" = "+right)
		merged = append(merged, fmt.Sprintf("coalesce(%s, %s) AS %s", left, right, c.name))
	}
	added := []column{{p.newName(), exactKind, shape{4, 0}}, {p.newName(), exactKind, shape{3, 4}}, {name: p.newName(), kind: textKind}}
	rows := p.drawSide(keys, added[1:])
	format, how := p.drawFormat(rows), oneOf(p.Rand, "inner", "left", "right", "full", "semi", "anti")
	stage := fmt.Sprintf("join: { from: { %s: %s.%[1]s }, on: { %[3]s }, how: %s }", format, name, strings.Join(pairs, ", "), how)
	from := fmt.Sprintf("FROM t %s JOIN (%s) s ON %s",
		how, p.addFile(name, format, slices.Concat(keys, added), rows), strings.Join(equalities, " AND "))
	if how == "semi" || how == "anti" {
		p.add(stage, from)
		return
	}
	place := "row_number() OVER (ORDER BY t.place NULLS LAST, s." + added[0].name + ") AS place"
	p.add(stage, fmt.Sprintf("SELECT t.* REPLACE (%s, %s), %s %s", strings.Join(merged, ", "), place, listOf(added), from), added...)
}

// drawSide returns rows of the keys, the row's number and the other columns.
// No key comes more than twice, so that several joins do not multiply the rows beyond bounds.
func (p *pipeline) drawSide(keys, others []column) (rows [][]string) {
	seen := map[string]int{}
	for range oneOf(p.Rand, 0, 8, 100, 100, 3000, 3000) {
		cells := drawCells(p.Rand, keys)
		var key string
		for _, cell := range cells {
			if number, ok := new(big.Rat).SetString(cell); ok {
				cell = number.String()
			}
			key += cell + "|"
		}
		if seen[key]++; seen[key] <= 2 {
			rows = append(rows, slices.Concat(cells, []string{whole(len(rows) + 1)}, drawCells(p.Rand, others)))
		}
	}
	return rows
}

func (p *pipeline) top() {
	by, partition := p.groupKeys()
	order, n := p.order(), oneOf(p.Rand, 1, 2, 5, 400)
	p.add(fmt.Sprintf("top: { %sn: %d, order: [%s] }", by, n, order.ours), fmt.Sprintf(
		"SELECT * EXCLUDE (sight, nth) REPLACE (row_number() OVER (ORDER BY sight, nth) AS place) "+
			"FROM (SELECT *, min(place) OVER (%s) AS sight, row_number() OVER (%[1]s ORDER BY %s, place) AS nth FROM t) "+
			"WHERE nth <= %d", partition, order.sql, n))
}

func (p *pipeline) over() {
	settings, partition := p.groupKeys()
	// Within the query, place follows the stage's order, and arrival that of the input.
	ordered, frame := "SELECT *, place AS arrival FROM t", partition
	inTurn, calls := partition+" ORDER BY place", []string{"row_number", "lag", "lead", "measure", "measure", "measure"}
	var ranking string
	if p.IntN(3) > 0 {
		order := p.order()
		settings += "order: [" + order.ours + "], "
		ordered = "SELECT * REPLACE (row_number() OVER (ORDER BY " + order.sql + ", place) AS place), place AS arrival FROM t"
		frame, ranking = inTurn+" ROWS UNBOUNDED PRECEDING", partition+" ORDER BY "+order.sql
		calls = append(calls, "rank")
	}
	var added []column
	var ours, sql []string
	for range 1 + p.IntN(4) {
		m, window := call{column: column{p.newName(), exactKind, countShape}}, inTurn
		switch name := oneOf(p.Rand, calls...); name {
		case "row_number":
			m.ours, m.sql = "row_number()", "row_number()"
		case "rank":
			m.ours, m.sql, window = "rank()", "rank()", ranking
		case "lag", "lead":
			of := p.some(1, exactKind, textKind)[0]
			m.kind, m.shape = of.kind, of.shape
			m.ours, m.sql = name+"("+of.name+")", name+"("+of.name+")"
		default:
			m, window = p.measure(), frame
			p.needsMemory = p.needsMemory || strings.HasPrefix(m.ours, "median") || strings.HasPrefix(m.ours, "quantile")
		}
		added = append(added, m.column)
		ours = append(ours, fmt.Sprintf("%s: '%s'", m.name, m.ours))
		sql = append(sql, fmt.Sprintf("%s OVER (%s) AS %s", m.sql, window, m.name))
	}
	p.add("over: { "+settings+"values: { "+strings.Join(ours, ", ")+" } }",
		fmt.Sprintf("SELECT * EXCLUDE (arrival) REPLACE (arrival AS place), %s FROM (%s)", strings.Join(sql, ", "), ordered), added...)
}

// pivot is followed by an unpivot, as later stages must know their columns. The cells,
// the names of the columns and the order of both still show in the rows.
func (p *pipeline) pivot() {
	texts := p.some(1, textKind)
	if len(texts) == 0 || p.pivoted {
		return
	}
	p.pivoted = true
	by, heading, m := p.some(1, exactKind)[0], column{name: p.newName(), kind: textKind}, p.measure()
	cell := "cell"
	if strings.HasPrefix(m.ours, "count") {
		cell = "coalesce(cell, 0)"
	} else if m.kind == statisticKind {
		cell = "nullif(cell, 'nan')"
	}
	p.add(fmt.Sprintf("pivot: { by: [%s], column: %s, value: '%s' }", by.name, texts[0].name, m.ours), fmt.Sprintf(
		"SELECT %s AS label, coalesce(%s, 'null') AS heading, %s AS cell, min(t.place) AS place FROM t GROUP BY 1, 2",
		"t."+by.name, "t."+texts[0].name, m.sql))
	p.columns = []column{by, heading, m.column}
	p.add(fmt.Sprintf("unpivot: { keep: [%s], name: %s, value: %s }", by.name, heading.name, m.name), fmt.Sprintf(
		"SELECT r.label AS %s, c.heading AS %s, %s AS %s, row_number() OVER (ORDER BY r.sight, c.sight) AS place "+
			"FROM (SELECT label, min(place) AS sight FROM t GROUP BY 1) r "+
			"CROSS JOIN (SELECT heading, min(place) AS sight FROM t GROUP BY 1) c "+
			"LEFT JOIN t ON t.label IS NOT DISTINCT FROM r.label AND t.heading = c.heading WHERE %[3]s IS NOT NULL",
		by.name, heading.name, cell, m.name))
}

// unpivot takes only exact numbers, as a column has one type in SQL.
func (p *pipeline) unpivot() {
	keep, melted := p.some(2, textKind), p.some(3, exactKind)
	name, value := column{name: p.newName(), kind: textKind}, column{name: p.newName()}
	for _, c := range melted {
		value.shape = shape{max(value.before, c.before), max(value.after, c.after)}
	}
	if len(keep) == 0 || !value.fits() {
		return
	}
	var casts []string
	for _, c := range melted {
		casts = append(casts, fmt.Sprintf("%s::%s AS %[1]s", c.name, value.sqlType()))
	}
	p.add("select: ["+listOf(slices.Concat(keep, melted))+"]", "SELECT place, "+listOf(keep)+", "+strings.Join(casts, ", ")+" FROM t")
	p.columns = keep
	p.add(fmt.Sprintf("unpivot: { keep: [%s], name: %s, value: %s }", listOf(keep), name.name, value.name), fmt.Sprintf(
		"SELECT * REPLACE (row_number() OVER (ORDER BY place, list_position(['%s'], %s)) AS place) "+
			"FROM (UNPIVOT t ON %s INTO NAME %[2]s VALUE %[4]s)",
		strings.Join(namesOf(melted), "', '"), name.name, listOf(melted), value.name), name, value)
}
