package tables_test

import (
	"fmt"
	"slices"
	"strings"
)

// A question is one job on a generated table, in the language of each tool.
type question struct {
	name   string
	table  table
	stages []string
	budget string // Millrace also answers with this much memory
	// In sql the table is t, which is a view unless loaded is set. In polars it is the lazy frame t.
	sql, polars string
	loaded      bool

	header string
	answer answer
	// Lists of columns: those that a peer holds as floats, those that any tool may
	// get wrong in the last digits, and those whose order the question asks for.
	decimals, means, ordered string
}

const allIDs = "id1, id2, id3, id4, id5, id6"

// The numbered questions are those of db-benchmark.
var questions = []question{{
	name: "Q1", table: groupsTable, header: "id1,v1", answer: answerQ1,
	stages: []string{"aggregate: { by: [id1], values: { v1: sum(v1) } }"},
	sql:    "SELECT id1, sum(v1) AS v1 FROM t GROUP BY id1",
	polars: `t.group_by("id1").agg(pl.sum("v1"))`,
}, {
	name: "Q2", table: groupsTable, header: "id1,id2,v1", answer: answerQ2,
	stages: []string{"aggregate: { by: [id1, id2], values: { v1: sum(v1) } }"},
	sql:    "SELECT id1, id2, sum(v1) AS v1 FROM t GROUP BY id1, id2",
	polars: `t.group_by("id1", "id2").agg(pl.sum("v1"))`,
}, {
	name: "Q3", table: groupsTable, header: "id3,v1,v3", answer: answerQ3, means: "v3",
	stages: []string{"aggregate: { by: [id3], values: { v1: sum(v1), v3: mean(v3) } }"},
	sql:    "SELECT id3, sum(v1) AS v1, avg(v3) AS v3 FROM t GROUP BY id3",
	polars: `t.group_by("id3").agg(pl.sum("v1"), pl.mean("v3"))`,
}, {
	name: "Q4", table: groupsTable, header: "id4,v1,v2,v3", answer: answerQ4, means: "v1,v2,v3",
	stages: []string{"aggregate: { by: [id4], values: { v1: mean(v1), v2: mean(v2), v3: mean(v3) } }"},
	sql:    "SELECT id4, avg(v1) AS v1, avg(v2) AS v2, avg(v3) AS v3 FROM t GROUP BY id4",
	polars: `t.group_by("id4").agg(pl.mean("v1", "v2", "v3"))`,
}, {
	name: "Q5", table: groupsTable, header: "id6,v1,v2,v3", answer: answerQ5, decimals: "v3",
	stages: []string{"aggregate: { by: [id6], values: { v1: sum(v1), v2: sum(v2), v3: sum(v3) } }"},
	sql:    "SELECT id6, sum(v1) AS v1, sum(v2) AS v2, sum(v3) AS v3 FROM t GROUP BY id6",
	polars: `t.group_by("id6").agg(pl.sum("v1", "v2", "v3"))`,
}, {
	name: "Q7", table: groupsTable, header: "id3,range_v1_v2", answer: answerQ7,
	stages: []string{
		"aggregate: { by: [id3], values: { high: max(v1), low: min(v2) } }",
		"set: { range_v1_v2: high - low }",
		"select: [id3, range_v1_v2]",
	},
	sql:    "SELECT id3, max(v1) - min(v2) AS range_v1_v2 FROM t GROUP BY id3",
	polars: `t.group_by("id3").agg(range_v1_v2=pl.max("v1") - pl.min("v2"))`,
}, {
	name: "Q10", table: groupsTable, header: "id1,id2,id3,id4,id5,id6,v3,count", answer: answerQ10, decimals: "v3",
	stages: []string{"aggregate: { by: [" + allIDs + "], values: { v3: sum(v3), count: count() } }"},
	budget: "64MB",
	sql:    "SELECT " + allIDs + ", sum(v3) AS v3, count(*) AS count FROM t GROUP BY " + allIDs,
	polars: `t.group_by("id1", "id2", "id3", "id4", "id5", "id6").agg(pl.sum("v3"), count=pl.len())`,
}, {
	name: "Sort", table: groupsTable, header: groupsHeader, answer: answerSort, decimals: "v3", ordered: "id3,v3",
	stages: []string{"sort: [id3, -v3]"},
	sql:    "SELECT * FROM t ORDER BY id3, v3 DESC",
	polars: `t.sort("id3", "v3", descending=[False, True])`,
}, {
	name: "Dedupe", table: groupsTable, header: groupsHeader, answer: answerDedupe, decimals: "v3",
	stages: []string{"dedupe: [id3, id4]"},
	// DISTINCT ON keeps any row of a key, and only a loaded table has rowid to tell the first.
	sql: "SELECT * FROM t WHERE rowid IN (SELECT min(rowid) FROM t GROUP BY id3, id4)", loaded: true,
	polars: `t.unique(["id3", "id4"], keep="first")`,
}, {
	name: "Top", table: groupsTable, header: groupsHeader, answer: answerTop, decimals: "v3", ordered: "v3",
	stages: []string{"sort: [-v3]", "limit: 10"},
	sql:    "SELECT * FROM t ORDER BY v3 DESC LIMIT 10",
	polars: `t.sort("v3", descending=True).head(10)`,
}, {
	name: "Lookup", table: groupsTable, header: groupsHeader + ",name,weight", answer: answerLookup, decimals: "v3,weight",
	stages: []string{"lookup: { from: { csv: members.csv }, on: id6 }"},
	sql:    "SELECT * FROM t JOIN read_csv('members.csv') USING (id6)",
	polars: `t.join(pl.scan_csv("members.csv"), on="id6")`,
}, {
	name: "Text", table: visitsTable, header: "id,country,length,comment", answer: answerText,
	stages: []string{
		`filter: lower(comment) contains "refund"`,
		`set: { country: upper(country), length: len(comment), comment: 'replace(comment, ",", ";")' }`,
		"select: [id, country, length, comment]",
	},
	sql: "SELECT id, upper(country) AS country, length(comment) AS length, replace(comment, ',', ';') AS comment " +
		"FROM t WHERE contains(lower(t.comment), 'refund')",
	polars: `t.filter(pl.col("comment").str.to_lowercase().str.contains("refund", literal=True)).select(
		"id", pl.col("country").str.to_uppercase(), length=pl.col("comment").str.len_chars(),
		comment=pl.col("comment").str.replace_all(",", ";", literal=True))`,
}, {
	name: "Date", table: visitsTable, header: "id,visitor,amount", answer: answerDate, decimals: "amount",
	stages: []string{
		`filter: date(seen) >= date("2026-03-01") and date(seen) < date("2026-04-01")`,
		"select: [id, visitor, amount]",
	},
	sql: "SELECT id, visitor, amount FROM t WHERE seen >= '2026-03-01 00:00:00Z' AND seen < '2026-04-01 00:00:00Z'",
	polars: `t.filter(pl.col("seen").str.to_datetime("%Y-%m-%dT%H:%M:%SZ").is_between(
		pl.datetime(2026, 3, 1), pl.datetime(2026, 4, 1), closed="left")).select("id", "visitor", "amount")`,
}, {
	name: "Distinct", table: visitsTable, header: "country,visitors", answer: answerDistinct,
	stages: []string{"aggregate: { by: [country], values: { visitors: count_distinct(visitor) } }"},
	sql:    "SELECT country, count(DISTINCT visitor) AS visitors FROM t GROUP BY country",
	polars: `t.group_by("country").agg(visitors=pl.col("visitor").drop_nulls().n_unique())`,
}, {
	name: "Skewed", table: visitsTable, header: "visitor,amount,visits", answer: answerSkewed, decimals: "amount",
	stages: []string{"aggregate: { by: [visitor], values: { amount: sum(amount), visits: count() } }"},
	sql:    "SELECT visitor, sum(amount) AS amount, count(*) AS visits FROM t GROUP BY visitor",
	polars: `t.group_by("visitor").agg(pl.sum("amount"), visits=pl.len())`,
}}

const workflowForm = `name: %s
steps:
  - id: answer
    type: stream
    config:
      from: { csv: %s }
      stages:
        - %s
      to: { csv: out.csv }
`

// The script prints the nanoseconds that its import took, which are taken off its time.
const polarsForm = `import time
began = time.perf_counter_ns()
import polars as pl
print(time.perf_counter_ns() - began)
t = pl.scan_csv(%q)
%s.sink_csv("out.csv", maintain_order=%s)
`

// scripts returns a file for each tool, by name. They read the tables in the
// folder inputs, which is empty or ends in a slash, and write out.csv.
func (q question) scripts(inputs string) map[string]string {
	name, relation, keepOrder := q.script(""), "VIEW", "False"
	if q.loaded {
		relation = "TABLE"
	}
	sql := fmt.Sprintf("CREATE %s t AS FROM read_csv('%s');\n", relation, q.table.file)
	if q.ordered == "" {
		sql += "SET preserve_insertion_order = false;\n"
	} else {
		keepOrder = "True"
	}
	workflow := fmt.Sprintf(workflowForm, name, q.table.file, strings.Join(q.stages, "\n        - "))
	scripts := map[string]string{
		name + ".yaml": workflow,
		name + ".sql":  sql + "COPY (" + q.sql + ") TO 'out.csv' (HEADER);\n",
	}
	if q.polars != "" {
		scripts[name+".py"] = fmt.Sprintf(polarsForm, q.table.file, q.polars, keepOrder)
	}
	if q.budget != "" {
		scripts[q.script("-"+q.budget+".yaml")] = workflow + "      memory: " + q.budget + "\n"
	}
	var moves []string
	for _, t := range slices.Concat(questionSet.tables, reportSet.tables) {
		moves = append(moves, t.file, inputs+t.file)
	}
	paths := strings.NewReplacer(moves...)
	for name, text := range scripts {
		scripts[name] = paths.Replace(text)
	}
	return scripts
}

func (q question) script(suffix string) string { return strings.ToLower(q.name + suffix) }
