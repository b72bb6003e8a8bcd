package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
)

// writeSalesTable makes sales.db, in which seven rows at a time share a cursor.
func writeSalesTable(t *testing.T, dir string) {
	db := openDatabase(t, "sales.db", dir)
	execute(t, db, "PRAGMA page_size = 512", "CREATE TABLE sales (id integer PRIMARY KEY, changed integer)",
		"WITH RECURSIVE n(id) AS (SELECT 1 UNION SELECT id + 1 FROM n WHERE id < 300) "+
			"INSERT INTO sales SELECT id, id / 7 FROM n")
	check.OK(t, db.Close())
}

// halfDoneSinceFormat2 has the runs that the first release could not do. The fixtures depend on them.
func halfDoneSinceFormat2() map[string]halfDoneStream {
	const (
		csv, onlyID = `from: {csv: in.csv}, to: {csv: OUT}`, `{select: id}`
		spilling    = csv + `, memory: 4KB`
		numbered    = `, to: {lines: {path: OUT, numbered: true}}`
	)
	midInput := gate("id", 200)
	shops := groupBy(func(s sale) int { return s.shop }) // each has the five ids n, n+60 and so on
	wantAll := linesOf("id\n", sales(), saleID)
	wantLinesOnly := strings.TrimPrefix(wantAll, "id\n")
	join := halfDoneStream{
		with(csv, midInput, "{join: {from: {csv: shops.csv}, on: shop, how: full}}", "{select: [id, town]}"),
		linesOf("id,town\n", sales(), func(s sale) string { return fmt.Sprintf("%d,t%d", s.id, s.shop*2) }),
	}
	runs := map[string]halfDoneStream{
		"join":         join,
		"join-spilled": {strings.Replace(join.config, csv, spilling, 1), join.want},
		"top": {
			with(spilling, midInput, "{top: {n: 1, order: [-price], by: [shop]}}", onlyID),
			linesOf("id\n", shops, func(g []sale) string {
				return saleID(slices.MaxFunc(g, func(a, b sale) int { return cmp.Compare(a.cents, b.cents) }))
			}),
		},
		"over": {
			with(spilling, midInput, "{over: {by: [shop], order: [id], values: {n: row_number()}}}", "{select: [id, n]}"),
			linesOf("id,n\n", sales(), func(s sale) string { return fmt.Sprint(s.id, ",", (s.id-1)/60+1) }),
		},
		"pivot": {
			with(spilling, midInput, `{set: {half: "id <= 120 ? 'early' : 'late'"}}`,
				"{pivot: {by: [shop], column: half, value: max(id)}}"),
			linesOf("shop,early,late\n", shops, func(g []sale) string { return fmt.Sprint(g[0].shop, ",", g[1].id, ",", g[4].id) }),
		},
		"moments": {
			with(csv, midInput,
				`{aggregate: {by: shop, values: {mid: median(id), sd: stddev(id), r: "corr(id, -id)", all: list(id)}}}`,
				`{set: {sd: "round(sd, 2)", r: "round(r, 2)", all: "all[3]"}}`, "{select: [mid, sd, r, all]}"),
			linesOf("mid,sd,r,all\n", shops, func(g []sale) string { return fmt.Sprint(g[2].id, ",94.87,-1,", g[3].id) }),
		},
		"spooled-parquet":   {with(`from: {csv: in.csv}, to: {parquet: OUT}`, midInput, onlyID), wantAll},
		"spooled-xlsx":      {with(`from: {csv: in.csv}, to: {xlsx: OUT}`, midInput, onlyID), wantAll},
		"incremental-files": {with(`from: {csv: {path: "part-*", incremental: true}}`+numbered, midInput, onlyID), wantLinesOnly},
		"incremental-cursor": {
			with(`from: {sql: {database: sales.db, table: sales, incremental: {cursor: changed}}}`+numbered, midInput, onlyID),
			wantLinesOnly,
		},
	}
	for _, name := range []string{"aggregate", "dedupe"} {
		run := halfDone(gate)[name]
		runs[name+"-spilled"] = halfDoneStream{strings.Replace(run.config, csv, spilling, 1), run.want}
	}
	return runs
}
