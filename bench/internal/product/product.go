// Package product builds the binary that whole-process benchmarks time.
package product

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// Build returns the path of a new binary. It is built in the product's module,
// two folders up, so that it has the product's dependencies and not this module's.
func Build(tb testing.TB) string {
	tb.Helper()
	binary := filepath.Join(tb.TempDir(), "millrace.exe") // Windows needs the suffix; the others ignore it
	cmd := exec.CommandContext(tb.Context(), "go", "build", "-buildvcs=false", "-o", binary, "./cmd/millrace")
	cmd.Dir = filepath.Join("..", "..")
	if out, err := cmd.CombinedOutput(); err != nil {
		tb.Fatalf("%v: %v\n%s", cmd, err, out)
	}
	return binary
}
