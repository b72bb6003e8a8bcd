//go:build !race

package stream_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The time that a user's build takes follows the code that is generated for each
// type of item. The comment on slots says how to keep that small.
func TestEachItemTypeAddsLittleCode(t *testing.T) {
	const limit = 815_000 // a quarter above the size on amd64
	dir := t.TempDir()
	const format = "{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}"
	imports := filepath.Join(dir, "importcfg")
	writeFile(t, imports, goCommand(t, "list", "-export", "-deps", "-f", format, "."))

	objectSize := func(maps int) int64 {
		source, object := filepath.Join(dir, "user.go"), filepath.Join(dir, "user.o")
		writeFile(t, source, chainOfMaps(maps))
		goCommand(t, "tool", "compile", "-p=user", "-dwarf=false", "-importcfg="+imports, "-o="+object, source)
		info, err := os.Stat(object)
		if err != nil {
			t.Fatal(err)
		}
		return info.Size()
	}
	added := objectSize(2) - objectSize(1)
	t.Logf("a type adds %d bytes", added)
	if added > limit {
		t.Errorf("that is more than %d; move what does not touch an item out of generic code", limit)
	}
}

// chainOfMaps returns a package with n Map stages, each to a struct type of its own.
func chainOfMaps(n int) string {
	var source strings.Builder
	source.WriteString(`package user
import ("context"; "github.com/millrace/millrace/stream")
type T0 struct{ F0 int; S string }
var s0 = stream.FromSlice([]T0{})
`)
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&source, `type T%[1]d struct{ F%[1]d int; S string }
var s%[1]d = stream.Map(s%[2]d, func(context.Context, T%[2]d) (T%[1]d, error) { return T%[1]d{}, nil })
`, i, i-1)
	}
	return source.String()
}

func goCommand(t *testing.T, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}
