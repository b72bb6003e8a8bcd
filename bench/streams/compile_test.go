package streams_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

// The time is the compiler's CPU time, user and system, for a user's package
// alone. Each of its Map stages makes items of a new struct type.
func BenchmarkCompile(b *testing.B) {
	counts := []int{1, 11}
	if testing.Short() {
		counts = counts[:1]
	}
	for _, types := range counts {
		for _, library := range []struct{ name, path string }{
			{"millrace", "github.com/millrace/millrace/stream"},
			{"kitsune", "github.com/zenbaku/go-kitsune"},
		} {
			b.Run(fmt.Sprintf("types=%d/impl=%s", types, library.name), func(b *testing.B) {
				timeCompiler(b, library.path, chainOfMaps(library.path, types))
			})
		}
	}
}

func timeCompiler(b *testing.B, library, source string) {
	const format = "{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}"
	compiler := strings.TrimSpace(output(b, exec.Command("go", "tool", "-n", "compile")))
	imports := output(b, exec.Command("go", "list", "-export", "-deps", "-f", format, library))
	dir := b.TempDir()
	for name, text := range map[string]string{"importcfg": imports, "user.go": source} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	threads := fmt.Sprintf("-c=%d", min(runtime.GOMAXPROCS(0), 4))
	var cpu time.Duration
	for b.Loop() {
		cmd := exec.Command(compiler, "-p=user", "-complete", "-pack", threads, "-importcfg=importcfg", "user.go")
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOGC=")
		output(b, cmd)
		cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	b.ReportMetric(float64(cpu)/float64(b.N), "ns/op")
}

// chainOfMaps returns a package that runs n Map stages. Both libraries spell it alike.
func chainOfMaps(library string, n int) string {
	var source strings.Builder
	fmt.Fprintf(&source, "package user\nimport (\"context\"; lib %q)\n", library)
	for i := range n + 1 {
		fmt.Fprintf(&source, "type T%[1]d struct{ F%[1]d int; S string }\n", i)
	}
	source.WriteString("func Run(ctx context.Context, items []T0) error {\ns0 := lib.FromSlice(items)\n")
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&source, `s%[1]d := lib.Map(s%[2]d, func(_ context.Context, v T%[2]d) (T%[1]d, error) {
return T%[1]d{v.F%[2]d + 1, v.S}, nil
})
`, i, i-1)
	}
	fmt.Fprintf(&source, "_, err := s%[1]d.ForEach(func(context.Context, T%[1]d) error { return nil }).Run(ctx)\n", n)
	source.WriteString("return err\n}\n")
	return source.String()
}

func output(b *testing.B, cmd *exec.Cmd) string {
	b.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		b.Fatalf("%v: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}
