package tables_test

import (
	"fmt"
	"slices"
	"strings"
)

// Median, TopTwo and Correlation are the questions 6, 8 and 9 of db-benchmark. Polars takes no part.
var reports = slices.Concat([]question{{
	name: "Median", table: groupsTable, header: "id4,id5,median_v3,sd_v3", answer: answerMedian, means: "median_v3,sd_v3",
	stages: []string{"aggregate: { by: [id4, id5], values: { median_v3: median(v3), sd_v3: stddev(v3) } }"},
	sql:    "SELECT id4, id5, median(v3) AS median_v3, stddev(v3) AS sd_v3 FROM t GROUP BY id4, id5",
}, {
	name: "TopTwo", table: groupsTable, header: "id6,v3", answer: answerTopTwo, decimals: "v3",
	stages: []string{"select: [id6, v3]", "top: { n: 2, order: [-v3], by: [id6] }"},
	// This spares DuckDB the sort of a window.
	sql: "SELECT id6, unnest(max(v3, 2)) AS v3 FROM t GROUP BY id6",
}, {
	name: "Correlation", table: groupsTable, header: "id2,id4,r", answer: answerCorrelation, means: "r",
	stages: []string{"aggregate: { by: [id2, id4], values: { r: 'corr(v1, v2)' } }"},
	sql:    "SELECT id2, id4, corr(v1, v2) AS r FROM t GROUP BY id2, id4",
}, {
	name: "RunningTotal", table: groupsTable, header: "id3,id6,v3,total", answer: answerRunningTotal, decimals: "v3,total",
	// Rows that tie in this order are alike, so DuckDB need not keep the order of the file.
	stages: []string{"select: [id3, id6, v3]", "over: { by: [id6], order: [id3, v3], values: { total: sum(v3) } }"},
	sql:    "SELECT id3, id6, v3, sum(v3) OVER (PARTITION BY id6 ORDER BY id3, v3 ROWS UNBOUNDED PRECEDING) AS total FROM t",
}}, smallSide.questions(), mediumSide.questions(), bigSide.questions())

const joinedColumns = "id4, id5, id6, v3"

// questions returns the inner and the left join of the groups table with the side.
func (s side) questions() []question {
	stages, columns := []string{"select: [" + joinedColumns + "]"}, joinedColumns
	if s.formula != "" {
		stages = append(stages, fmt.Sprintf("set: { %s: %s }", s.on, s.formula))
		columns += ", " + s.formula + " AS " + s.on
	}
	const output = joinedColumns + ", name, weight"
	join := func(name, how string) question {
		stage := fmt.Sprintf("join: { from: { csv: %s }, on: [%s], how: %s }", s.file, s.on, how)
		return question{
			name: name + s.name, table: groupsTable, answer: s.answer(how == "left"),
			header: strings.ReplaceAll(output, " ", ""), decimals: "v3,weight",
			stages: slices.Concat(stages, []string{stage, "select: [" + output + "]"}),
			sql: fmt.Sprintf("SELECT %s FROM (SELECT %s FROM t) %s JOIN read_csv('%s') USING (%s)",
				output, columns, strings.ToUpper(how), s.file, s.on),
		}
	}
	return []question{join("InnerJoin", "inner"), join("LeftJoin", "left")}
}
