// Package sql_test times whole processes that fill a table, beside the database's own client.
package sql_test

import (
	"flag"
	"fmt"
	"os/exec"
	"testing"
)

var rowsFlag = flag.Int("rows", 0, "rows of input (default 1,000,000, and 20,000 with bad ones; 2,000 with -short)")

func rowsOr(usual int) int {
	switch {
	case *rowsFlag != 0:
		return *rowsFlag
	case testing.Short():
		return 2_000
	}
	return usual
}

type opener = func(b *testing.B, dir string) database

func (d database) sink(mode string) string {
	return fmt.Sprintf("to: {sql: {database: %q, table: orders, mode: %s}}", d.address, mode)
}

func BenchmarkPostgresToPostgres(b *testing.B) {
	dir, rows := b.TempDir(), rowsOr(1_000_000)
	source, target := postgres(b, dir), postgres(b, dir)
	writeOrders(b, dir, rows, false)
	source.empty(b, "")
	source.run(b, source.load)
	source.run(b, "VACUUM (FREEZE, ANALYZE) orders") // or the first to read it would pay for that
	pipe := func(b *testing.B) []*exec.Cmd {
		return []*exec.Cmd{source.command(b, "COPY orders TO STDOUT"), target.command(b, "COPY orders FROM STDIN")}
	}
	config := fmt.Sprintf("from: {sql: {database: %q, table: orders}}, %s", source.address, target.sink("insert"))
	contest{target: target, rows: rows, peer: side{"psql", pipe}, ours: millrace(b, "millrace", dir, config)}.run(b)
}

func BenchmarkCSVIntoPostgres(b *testing.B) { loadCSV(b, postgres) }
func BenchmarkCSVIntoMySQL(b *testing.B)    { loadCSV(b, mysql) }
func BenchmarkCSVIntoSQLite(b *testing.B)   { loadCSV(b, sqlite) }

func loadCSV(b *testing.B, open opener) {
	dir, rows := b.TempDir(), rowsOr(1_000_000)
	target := open(b, dir)
	writeOrders(b, dir, rows, false)
	load := func(b *testing.B) []*exec.Cmd { return []*exec.Cmd{target.command(b, target.load)} }
	ours := millrace(b, "millrace", dir, "from: {csv: orders.csv}, "+target.sink("insert"))
	contest{target: target, rows: rows, peer: side{target.client[0], load}, ours: ours}.run(b)
}

func BenchmarkUpsertWithBadRows(b *testing.B) {
	b.Run("Postgres", func(b *testing.B) { upsertWithBadRows(b, postgres) })
	b.Run("MySQL", func(b *testing.B) { upsertWithBadRows(b, mysql) })
	b.Run("SQLite", func(b *testing.B) { upsertWithBadRows(b, sqlite) })
}

func upsertWithBadRows(b *testing.B, open opener) {
	dir, rows := b.TempDir(), rowsOr(20_000)
	target := open(b, dir)
	writeOrders(b, dir, rows, true)
	const source = "from: {csv: orders.csv}, on_bad_row: skip, max_bad_rows: 10%, "
	contest{
		target: target, constraint: " CHECK (amount >= 0)", rows: rows - rows/badEvery,
		peer: millrace(b, "insert", dir, source+target.sink("insert")),
		ours: millrace(b, "millrace", dir, source+target.sink("upsert")),
	}.run(b)
}
