package tables_test

import (
	"encoding/csv"
	"flag"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/bench/internal/product"
)

var (
	seedsFlag     = flag.Uint64("seeds", 48, "number of random pipelines that are held against DuckDB")
	firstSeedFlag = flag.Uint64("first-seed", 1, "seed of the first of them")
)

// TestAgreesWithDuckDB wants the same values in the same order from a random
// pipeline as from its translation to SQL on DECIMAL columns.
func TestAgreesWithDuckDB(t *testing.T) {
	if _, err := exec.LookPath("duckdb"); err != nil {
		t.Skip("duckdb is not installed; bench/README.md says how to get it")
	}
	binary := product.Build(t)
	for i := range *seedsFlag {
		seed := *firstSeedFlag + i
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			p, dir := drawPipeline(rand.New(rand.NewPCG(seed, 0))), t.ArtifactDir()
			defer func() {
				if t.Failed() {
					t.Logf("%s\n%s\nTo run it again and keep its files:\n"+
						"go -C bench test ./tables -run DuckDB -v -artifacts -first-seed %d -seeds 1",
						p.files["job.yaml"], p.files["job.sql"], seed)
				}
			}()
			for name, text := range p.files {
				if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			cores := fmt.Sprint("GOMAXPROCS=", 1+p.IntN(7))
			ours := rowsFrom(t, dir, "ours.csv", cores, binary, "run", "job.yaml", "--db", "journal.db")
			theirs := rowsFrom(t, dir, "theirs.csv", cores, "duckdb", "-bail", "-f", "job.sql")
			wantSameRows(t, p.columns, ours, theirs)
		})
	}
}

func wantSameRows(t *testing.T, columns []column, ours, theirs [][]string) {
	if !slices.Equal(ours[0], theirs[0]) {
		t.Fatalf("the header differs:\n  ours %q\nDuckDB %q", ours[0], theirs[0])
	}
	shared := min(len(ours), len(theirs))
	for row := 1; row < shared; row++ {
		for i, c := range columns {
			if !c.same(ours[row][i], theirs[row][i]) {
				t.Fatalf("%s differs in row %d:\n  ours %q\nDuckDB %q", c.name, row, ours[row], theirs[row])
			}
		}
	}
	if len(ours) > shared {
		t.Fatalf("row %d, %q, is one too many", shared, ours[shared])
	} else if len(theirs) > shared {
		t.Fatalf("row %d, %q, is missing", shared, theirs[shared])
	}
}

// rowsFrom runs a program in dir, and returns its output with the header.
func rowsFrom(t *testing.T, dir, output, setting, program string, args ...string) [][]string {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), setting)
	if printed, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, printed)
	}
	text, err := os.ReadFile(filepath.Join(dir, output))
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	if err != nil || len(rows) == 0 {
		t.Fatalf("%s has %d lines: %v", output, len(rows), err)
	}
	return rows
}

func (c column) same(ours, theirs string) bool {
	switch {
	case c.kind == statisticKind && isUndefined(theirs):
		return ours == ""
	case ours == "" || theirs == "" || c.kind == textKind:
		return ours == theirs
	case c.kind == floatKind:
		return math.Abs(float(ours)-float(theirs)) <= 1e-13*math.Abs(float(theirs))
	case c.kind == statisticKind:
		return math.Abs(float(ours)-float(theirs)) <= 1e-11*math.Abs(float(theirs))+1e-14*math.Pow10(c.before)
	}
	a, aOK := new(big.Rat).SetString(ours)
	b, bOK := new(big.Rat).SetString(theirs)
	return aOK && bOK && a.Cmp(b) == 0
}
