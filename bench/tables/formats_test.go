package tables_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/bench/internal/product"
	"github.com/millrace/millrace/internal/testutil/testserver"
)

// step returns Millrace with a workflow of one stream step, which it writes into dir.
func step(b *testing.B, dir, from, to string, stages ...string) tool {
	file, err := os.CreateTemp(dir, "*.yaml")
	must(b, err)
	defer file.Close()
	_, err = fmt.Fprintf(file, "name: job\nsteps: [{ id: job, type: stream, config: { from: { %s }, stages: [%s], to: { %s } } }]\n",
		from, strings.Join(stages, ", "), to)
	must(b, err)
	return tool{name: "millrace", program: product.Build(b), args: []string{"run", file.Name(), "--db", "journal.db"}, stdout: "stdout"}
}

// runIn is for work that is not timed.
func (t tool) runIn(dir string) (printed []byte, _ error) {
	cmd := exec.Command(t.program, t.args...)
	cmd.Dir = dir
	printed, err := cmd.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%v: %w\n%s", cmd, err, printed)
	}
	return printed, nil
}

func (t tool) need(b *testing.B) {
	if !t.installed() {
		b.Skipf("%s is not installed; bench/README.md says how to get it", t.name)
	}
}

// sameRowsAs returns a check that a CSV or Parquet file has the rows of the table of groups, in their order.
func sameRowsAs(b *testing.B, table string) func(output string) error {
	digest := func(path string) ([]byte, error) {
		return duckdb(fmt.Sprintf(`SELECT count(*), sum(hash(n, id1, id2, id3, id4::BIGINT, id5::BIGINT, id6::BIGINT, v1::BIGINT,
			v2::BIGINT, v3::DECIMAL(18, 9))) FROM (SELECT row_number() OVER () AS n, * FROM '%s')`, path)).runIn("")
	}
	want, err := digest(table)
	must(b, err)
	return func(output string) error {
		got, err := digest(output)
		if err == nil && !bytes.Equal(got, want) {
			return fmt.Errorf("%s has other rows than %s", output, table)
		}
		return err
	}
}

func questionNamed(name string) question {
	return questions[slices.IndexFunc(questions, func(q question) bool { return q.name == name })]
}

func BenchmarkParquet(b *testing.B) {
	duckdb("").need(b)
	dir, rows := b.TempDir(), questionRows()
	table, stored := filepath.Join(dir, groupsTable.file), filepath.Join(dir, "groups.parquet")
	must(b, groupsTable.write(table, rows))
	const toParquet = "COPY (FROM '%s') TO '%s' (COMPRESSION zstd)"
	_, err := duckdb(fmt.Sprintf(toParquet, table, stored)).runIn(dir)
	must(b, err)
	hasTheRows := sameRowsAs(b, table)

	b.Run("FromCSV", func(b *testing.B) {
		check := func(output string) error {
			ours, ourErr := os.Stat(output)
			theirs, theirErr := os.Stat(stored)
			if ourErr == nil && theirErr == nil && !testing.Short() && 10*ours.Size() > 12*theirs.Size() {
				return fmt.Errorf("the file has %d bytes, and DuckDB's %d", ours.Size(), theirs.Size())
			}
			return hasTheRows(output)
		}
		compare(b, dir, rows, "out.parquet", check,
			step(b, dir, "csv: "+table, "parquet: out.parquet"), duckdb(fmt.Sprintf(toParquet, table, "out.parquet")))
	})
	b.Run("ToCSV", func(b *testing.B) {
		compare(b, dir, rows, "out.csv", hasTheRows,
			step(b, dir, "parquet: "+stored, "csv: out.csv"), duckdb(fmt.Sprintf("COPY (FROM '%s') TO 'out.csv'", stored)))
	})
	for _, q := range []question{questionNamed("Q1"), questionNamed("Q5")} {
		b.Run(q.name, func(b *testing.B) {
			sql := fmt.Sprintf("CREATE VIEW t AS FROM '%s'; SET preserve_insertion_order = false; COPY (%s) TO 'out.csv'", stored, q.sql)
			compare(b, dir, rows, "out.csv", q.verifyApart(true), step(b, dir, "parquet: "+stored, "csv: out.csv", q.stages...), duckdb(sql))
		})
	}
}

const (
	openpyxlReads = `import csv, sys, openpyxl
with open("out.csv", "w", newline="") as out:
    csv.writer(out).writerows(openpyxl.load_workbook(sys.argv[1], read_only=True).active.values)`
	openpyxlWrites = `import csv, sys, openpyxl
book = openpyxl.Workbook(write_only=True)
sheet, rows = book.create_sheet(), csv.reader(open(sys.argv[1]))
sheet.append(next(rows))
for row in rows:
    sheet.append([*row[:3], *map(int, row[3:8]), float(row[8])])
book.save("out.xlsx")`
)

func openpyxl(script, input string) tool {
	return tool{
		name: "openpyxl", program: "python3", args: []string{"-c", script, input}, stdout: "stdout",
		probe: []string{"-c", "import openpyxl"},
	}
}

func BenchmarkExcel(b *testing.B) {
	duckdb("").need(b)
	openpyxl("", "").need(b)
	dir, rows := b.TempDir(), rowsOr(500_000)
	table, stored := filepath.Join(dir, groupsTable.file), filepath.Join(dir, "out.xlsx")
	must(b, groupsTable.write(table, rows))
	_, err := openpyxl(openpyxlWrites, table).runIn(dir)
	must(b, err)
	hasTheRows := sameRowsAs(b, table)

	b.Run("ToCSV", func(b *testing.B) {
		compare(b, dir, rows, "out.csv", hasTheRows, step(b, dir, "xlsx: "+stored, "csv: out.csv"), openpyxl(openpyxlReads, stored))
	})
	b.Run("FromCSV", func(b *testing.B) {
		readBy := func(reader tool) func(string) error {
			return remembering(hashBytes, func(output string) error {
				if _, err := reader.runIn(filepath.Dir(output)); err != nil {
					return err
				}
				return hasTheRows(filepath.Join(filepath.Dir(output), "out.csv"))
			})
		}
		// Each reads what the other has written.
		checks := map[string]func(string) error{
			"millrace": readBy(openpyxl(openpyxlReads, "out.xlsx")), "openpyxl": readBy(step(b, dir, "xlsx: out.xlsx", "csv: out.csv")),
		}
		tools := []tool{step(b, dir, "csv: "+table, "xlsx: out.xlsx"), openpyxl(openpyxlWrites, table)}
		compareBy(b, dir, rows, "out.xlsx", tools, func(t tool, output string) error { return checks[t.name](output) })
	})
}

func BenchmarkS3(b *testing.B) {
	bucket, dir, rows := testserver.S3(b), b.TempDir(), questionRows()
	table := filepath.Join(dir, groupsTable.file)
	must(b, groupsTable.write(table, rows))
	object := fmt.Sprintf("{ path: %q, s3: { endpoint: %q, access_key: %q, secret_key: %q } }",
		bucket.Path(groupsTable.file), bucket.Endpoint, bucket.AccessKey, bucket.SecretKey)
	_, err := step(b, dir, "csv: "+table, "csv: "+object).runIn(dir)
	must(b, err)
	for _, q := range []question{questionNamed("Q1"), questionNamed("Q5")} {
		b.Run(q.name, func(b *testing.B) {
			local := step(b, dir, "csv: "+table, "csv: out.csv", q.stages...)
			local.name = "local"
			compare(b, dir, rows, "out.csv", q.verifyApart(false), step(b, dir, "csv: "+object, "csv: out.csv", q.stages...), local)
		})
	}
}
