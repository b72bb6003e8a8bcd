// Package tables_test times whole processes that work on a generated file:
// millrace, with its journal and checkpoints on, beside Miller, DuckDB and Polars.
package tables_test

import (
	"bufio"
	"bytes"
	"flag"
	"hash/maphash"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/millrace/millrace/bench/internal/product"
	"github.com/millrace/millrace/bench/internal/rounds"
	"github.com/millrace/millrace/internal/testutil/orders"
)

var rowsFlag = flag.Int("rows", 0, "rows of input (default 3,000,000 orders and 5,000,000 for a question; 2,000 with -short)")

func rows() int { return rowsOr(3_000_000) }

func rowsOr(usual int) int {
	switch {
	case *rowsFlag != 0:
		return *rowsFlag
	case testing.Short():
		return 2_000
	}
	return usual
}

// A tool is a program with its arguments for one job.
type tool struct {
	name, program string
	args          []string
	stdout        string // the file that takes its standard output
	// probe, if set, are arguments with which the program fails if it lacks a part that the job needs.
	probe []string
	// printsSetup says that standard output has the nanoseconds to take off the time.
	printsSetup bool
}

func (t tool) installed() bool {
	_, err := exec.LookPath(t.program)
	return err == nil && (t.probe == nil || exec.Command(t.program, t.probe...).Run() == nil)
}

func BenchmarkTables(b *testing.B) {
	dir := b.TempDir()
	input := filepath.Join(dir, "orders.csv")
	must(b, orders.WriteFile(input, rows(), 1))

	for _, job := range jobs {
		b.Run(job.name, func(b *testing.B) {
			if job.fromJSONL {
				must(b, writeJSONL(input, filepath.Join(dir, "orders.jsonl")))
			}
			check, err := job.expect(input)
			must(b, err)
			tools := []tool{millrace(b, job.workflow), duckdb(job.duckdb)}
			if job.miller != nil {
				tools = append(tools, miller(job.output, job.miller...))
			}
			compare(b, dir, rows(), job.output, check, tools...)
		})
	}
}

// millrace runs a file in testdata with inputs of the form name=value.
func millrace(b *testing.B, workflow string, inputs ...string) tool {
	path, err := filepath.Abs(filepath.Join("testdata", workflow))
	must(b, err)
	args := []string{"run", path, "--db", "journal.db"}
	for _, input := range inputs {
		args = append(args, "-i", input)
	}
	return tool{name: "millrace", program: product.Build(b), args: args, stdout: "stdout"}
}

func miller(output string, args ...string) tool {
	return tool{name: "miller", program: "mlr", args: args, stdout: output}
}

func duckdb(sql string) tool {
	return tool{name: "duckdb", program: "duckdb", args: []string{"-c", sql}, stdout: "stdout"}
}

func polars(script string) tool {
	return tool{
		name: "polars", program: "python3", args: []string{script}, stdout: "stdout",
		probe: []string{"-c", "import polars"}, printsSetup: true,
	}
}

// compare has each tool work on an input of that many rows in dir, and checks its output.
func compare(b *testing.B, dir string, rows int, output string, check func(output string) error, tools ...tool) {
	check = remembering(hashBytes, check)
	compareBy(b, dir, rows, output, tools, func(_ tool, output string) error { return check(output) })
}

// compareBy is compare with a check that depends on the tool.
func compareBy(b *testing.B, dir string, rows int, output string, tools []tool, check func(tool, string) error) {
	for tool := range rounds.Of(tools...) {
		b.Run("impl="+tool.name, func(b *testing.B) {
			if !tool.installed() {
				b.Skipf("%s is not installed; bench/README.md says how to get it", tool.name)
			}
			work := filepath.Join(dir, "work")
			took := measure(b, tool, work, func() error { return check(tool, filepath.Join(work, output)) })
			b.ReportMetric(float64(took)/float64(b.N), "ns/op")
			b.ReportMetric(float64(rows)*float64(b.N)/took.Seconds(), "rows/s")
		})
	}
}

// remembering passes an output whose hash has passed before, as parsing it can take longer than making it.
func remembering(hash func(io.Reader) (uint64, error), check func(output string) error) func(string) error {
	passed := map[uint64]bool{}
	return func(output string) error {
		file, err := os.Open(output)
		if err != nil {
			return err
		}
		defer file.Close()
		sum, err := hash(file)
		if err != nil || passed[sum] {
			return err
		}
		err = check(output)
		passed[sum] = err == nil
		return err
	}
}

func hashBytes(r io.Reader) (uint64, error) {
	var hash maphash.Hash
	hash.SetSeed(seed)
	_, err := io.Copy(&hash, r)
	return hash.Sum64(), err
}

// hashLines is the same for any order of the lines after the header.
func hashLines(r io.Reader) (uint64, error) {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 1<<20), 1<<20)
	lines.Scan()
	sum := maphash.String(seed, "header "+lines.Text())
	for lines.Scan() {
		sum += maphash.Bytes(seed, lines.Bytes())
	}
	return sum, lines.Err()
}

// measure times the tool from start to exit, each time in a new directory, and returns the total.
func measure(b *testing.B, tool tool, dir string, check func() error) time.Duration {
	var peak int64
	var setup time.Duration
	for b.Loop() {
		b.StopTimer()
		must(b, os.RemoveAll(dir))
		must(b, os.Mkdir(dir, 0o755))
		stdout, err := os.Create(filepath.Join(dir, tool.stdout))
		must(b, err)
		var stderr bytes.Buffer
		cmd := exec.CommandContext(b.Context(), tool.program, tool.args...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = dir, stdout, &stderr

		b.StartTimer()
		err = cmd.Run()
		b.StopTimer()

		must(b, stdout.Close())
		if err != nil {
			b.Fatalf("%v: %v\n%s", cmd, err, &stderr)
		}
		must(b, check())
		if tool.printsSetup {
			printed, err := os.ReadFile(stdout.Name())
			must(b, err)
			took, err := time.ParseDuration(string(bytes.TrimSpace(printed)) + "ns")
			must(b, err)
			setup += took
		}
		peak = max(peak, product.PeakRSS(cmd.ProcessState))
		b.StartTimer()
	}
	if peak > 0 {
		b.ReportMetric(float64(peak)/1e6, "peak-RSS-MB")
	}
	return b.Elapsed() - setup
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
