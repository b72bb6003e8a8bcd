package tables_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
)

// A pipeline is drawn in both languages at once. Each query reads the one before it as t,
// and keeps the order of the rows in a column, place. There is always a column of exact numbers.
type pipeline struct {
	*rand.Rand
	files           map[string]string
	columns         []column
	stages, queries []string
	names           int
	needsMemory     bool // a stage holds whole groups, and would fail on a small budget
	pivoted         bool // a second pivot could meet both null and the heading "null"
}

const pipelineForm = `name: random
steps:
  - id: random
    type: stream
    config:
      from: %s
      stages:
        - %s
      to: { csv: ours.csv }
      on_bad_row: %s
%s`

func drawPipeline(random *rand.Rand) *pipeline {
	p := &pipeline{Rand: random, files: map[string]string{}}
	from := p.drawInput()
	for range 2 + p.IntN(5) {
		oneOf(p.Rand, p.filter, p.set, p.set, p.set, p.reshape, p.dedupe, p.aggregate, p.aggregate,
			p.lookup, p.sort, p.sort, p.limit, p.explode,
			p.join, p.join, p.join, p.top, p.over, p.over, p.pivot, p.unpivot)()
	}
	// With one column, a null would be a blank line.
	p.add("set: { one: '1' }", "SELECT *, 1 AS one FROM t", column{name: "one"})

	onBadRow := "fail"
	if slices.ContainsFunc(p.stages, func(stage string) bool { return strings.HasPrefix(stage, "check") }) {
		onBadRow = "skip"
	}
	budget := oneOf(p.Rand, "", "      memory: 64KB\n")
	if p.needsMemory {
		budget = ""
	}
	p.files["job.yaml"] = fmt.Sprintf(pipelineForm, from, strings.Join(p.stages, "\n        - "), onBadRow, budget)
	for _, query := range p.queries {
		p.files["job.sql"] += "CREATE OR REPLACE TABLE t AS " + query + ";\n"
	}
	p.files["job.sql"] += "COPY (SELECT " + listOf(p.columns) + " FROM t ORDER BY place) TO 'theirs.csv' (HEADER);\n"
	return p
}

func (p *pipeline) add(stage, query string, added ...column) {
	p.stages, p.queries, p.columns = append(p.stages, stage), append(p.queries, query), append(p.columns, added...)
}

func (p *pipeline) newName() string {
	p.names++
	return fmt.Sprint("c", p.names)
}

func listOf(columns []column) string { return strings.Join(namesOf(columns), ", ") }

func (p *pipeline) filter() {
	c := p.condition(2)
	p.add(fmt.Sprintf(oneOf(p.Rand, "filter: '%s'", "check: { wrong: '%s' }"), c.ours), "FROM t WHERE "+c.sql)
}

func (p *pipeline) set() {
	t := p.number(3)
	c := column{p.newName(), exactKind, t.shape}
	if p.IntN(6) == 0 {
		c.kind, t.ours, t.sql = floatKind, t.ours+" / 7", t.sql+"::DOUBLE / 7"
	}
	p.add(fmt.Sprintf("set: { %s: '%s' }", c.name, t.ours), fmt.Sprintf("SELECT *, %s AS %s FROM t", t.sql, c.name), c)
}

// reshape selects some columns, and renames the first.
func (p *pipeline) reshape() {
	p.columns = slices.Concat(p.some(4, exactKind), p.some(3, textKind, floatKind, statisticKind))
	p.add("select: ["+listOf(p.columns)+"]", "SELECT place, "+listOf(p.columns)+" FROM t")
	old, name := p.columns[0].name, p.newName()
	p.columns[0].name = name
	p.add(fmt.Sprintf("rename: { %s: %s }", old, name), fmt.Sprintf("SELECT * RENAME (%s AS %s) FROM t", old, name))
}

func (p *pipeline) dedupe() {
	by := listOf(p.some(3, exactKind, textKind))
	p.add("dedupe: ["+by+"]", "FROM t QUALIFY row_number() OVER (PARTITION BY "+by+" ORDER BY place) = 1")
}

func (p *pipeline) aggregate() {
	by, count := p.some(2, exactKind, textKind), column{p.newName(), exactKind, countShape}
	if p.IntN(8) == 0 {
		by = nil
	}
	columns := append(slices.Clone(by), count)
	ours, sql := []string{count.name + ": count()"}, append(namesOf(by), "count(*) AS "+count.name)
	for range 1 + p.IntN(4) {
		m := p.measure()
		columns = append(columns, m.column)
		ours = append(ours, fmt.Sprintf("%s: '%s'", m.name, m.ours))
		sql = append(sql, m.sql+" AS "+m.name)
	}
	stage := "values: { " + strings.Join(ours, ", ") + " }"
	if p.columns = columns; by != nil {
		stage = "by: [" + listOf(by) + "], " + stage
	}
	p.add("aggregate: { "+stage+" }", "SELECT "+strings.Join(sql, ", ")+", min(t.place) AS place FROM t GROUP BY ALL")
}

func (p *pipeline) lookup() {
	on, name := p.some(1, exactKind, textKind)[0], p.newName()
	key := column{on.name, on.kind, shape{min(on.before, 2), min(on.after, 1)}}
	columns := []column{key, {p.newName(), exactKind, shape{3, 4}}, {name: p.newName(), kind: textKind}}
	var rows [][]string
	for seen := map[string]bool{"": true}; len(rows) == 0 || p.IntN(300) > 0; {
		cells := drawCells(p.Rand, columns)
		value := cells[0]
		if number, ok := new(big.Rat).SetString(value); ok {
			value = number.String()
		}
		if !seen[value] {
			seen[value], rows = true, append(rows, cells)
		}
	}
	format, missing, join := oneOf(p.Rand, "csv", "jsonl"), "keep", "LEFT JOIN"
	if p.IntN(3) == 0 {
		missing, join = "drop", "JOIN"
	}
	p.add(fmt.Sprintf("lookup: { from: { %s: %s.%[1]s }, on: %[3]s, missing: %s }", format, name, on.name, missing),
		fmt.Sprintf("SELECT t.*, %s FROM t %s (%s) USING (%s)",
			listOf(columns[1:]), join, p.addFile(name, format, columns, rows), on.name), columns[1:]...)
}

func (p *pipeline) order() term {
	var ours, sql []string
	for _, c := range p.some(3, exactKind, textKind) {
		if p.IntN(2) == 0 {
			ours, sql = append(ours, c.name), append(sql, c.name+" NULLS LAST")
		} else {
			ours, sql = append(ours, "-"+c.name), append(sql, c.name+" DESC NULLS LAST")
		}
	}
	return term{ours: strings.Join(ours, ", "), sql: strings.Join(sql, ", ")}
}

func (p *pipeline) sort() {
	order := p.order()
	p.add("sort: ["+order.ours+"]", "SELECT * REPLACE (row_number() OVER (ORDER BY "+order.sql+", place) AS place) FROM t")
}

func (p *pipeline) limit() {
	limit := oneOf(p.Rand, "10", "200", "2500")
	p.add("limit: "+limit, "FROM t ORDER BY place LIMIT "+limit)
}

func (p *pipeline) explode() {
	for _, text := range p.some(1, textKind) {
		word := column{name: p.newName(), kind: textKind}
		p.add(fmt.Sprintf(`set: { %s: 'split(%s, " ")' }`, word.name, text.name),
			fmt.Sprintf("SELECT *, string_split(%s, ' ') AS words FROM t", text.name))
		p.add("explode: "+word.name, "SELECT * EXCLUDE (words, nth) "+
			"REPLACE (row_number() OVER (ORDER BY place, nth) AS place) "+
			"FROM (SELECT *, unnest(words) AS "+word.name+", generate_subscripts(words, 1) AS nth FROM t)", word)
	}
}
