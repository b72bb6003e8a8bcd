// Package product builds the binary that whole-process benchmarks time.
package product

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// Build returns the path of the binary, which it brings up to date in bin/.
func Build(tb testing.TB) string {
	tb.Helper()
	binary, err := build()
	if err != nil {
		tb.Fatal(err)
	}
	return binary
}

// It builds in the product's module, so that the binary has the product's dependencies
// and not this module's. Packages may run at once, so each has a binary of its own.
var build = sync.OnceValues(func() (string, error) {
	pkg, err := filepath.Abs(".")
	if err != nil {
		return "", err
	}
	root := filepath.Join(pkg, "..", "..")
	binary := filepath.Join(root, "bin", "bench-"+filepath.Base(pkg), "millrace.exe") // Windows needs the suffix
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "./cmd/millrace")
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%v: %w\n%s", cmd, err, out)
	}
	return binary, nil
})
