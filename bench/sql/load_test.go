// Package sql_test times whole processes that load a CSV file into PostgreSQL.
package sql_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/millrace/millrace/bench/internal/product"
	"github.com/millrace/millrace/bench/internal/rounds"
	"github.com/millrace/millrace/internal/testutil/orders"
	"github.com/millrace/millrace/internal/testutil/testserver"
)

const (
	workflow = `
inputs: { database: { type: string } }
steps:
  - id: load
    type: stream
    config:
      from: { csv: orders.csv }
      to: { sql: { database: "${{ inputs.database }}", table: orders } }`

	emptyTable = `DROP TABLE IF EXISTS orders;
		CREATE TABLE orders (id bigint, placed timestamptz, customer text, region text, status text, price numeric, quantity int, note text);
		CHECKPOINT`
	digest = `SELECT count(*), sum(hashtext(orders::text)) FROM orders`
)

func BenchmarkCSVIntoPostgres(b *testing.B) {
	rows := 3_000_000
	if testing.Short() {
		rows = 2_000
	}
	database, dir := testserver.Postgres(b), b.TempDir()
	must(b, orders.WriteFile(filepath.Join(dir, "orders.csv"), rows, 1))
	must(b, os.WriteFile(filepath.Join(dir, "load.yaml"), []byte(workflow), 0o666))
	conn, err := pgx.Connect(b.Context(), database)
	must(b, err)
	defer conn.Close(b.Context())

	var firstSum int64
	for tool := range rounds.Of([][]string{
		{"psql", "psql", "-X", database, "-c", `\copy orders FROM 'orders.csv' CSV HEADER`},
		{"millrace", product.Build(b), "run", "load.yaml", "--db", "journal.db", "-i", "database=" + database},
	}...) {
		b.Run("impl="+tool[0], func(b *testing.B) {
			if _, err := exec.LookPath(tool[1]); err != nil {
				b.Skip(err)
			}
			for b.Loop() {
				b.StopTimer()
				_, err := conn.Exec(b.Context(), emptyTable)
				must(b, err)
				cmd := exec.CommandContext(b.Context(), tool[1], tool[2:]...)
				cmd.Dir = dir
				b.StartTimer()
				out, err := cmd.CombinedOutput()
				b.StopTimer()
				if err != nil {
					b.Fatalf("%v\n%s", err, out)
				}
				var count, sum int64
				must(b, conn.QueryRow(b.Context(), digest).Scan(&count, &sum))
				if firstSum == 0 {
					firstSum = sum
				}
				if count != int64(rows) || sum != firstSum {
					b.Fatalf("the table has %d rows with the checksum %d; want %d with %d", count, sum, rows, firstSum)
				}
				b.StartTimer()
			}
		})
	}
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
