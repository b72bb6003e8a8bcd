package step_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

var connectors = compile.Builtin()

type files = map[string]string

// A bench is a folder in which a step runs.
type bench struct {
	testing.TB
	env     step.Env
	stdout  bytes.Buffer
	notices []string
}

func newBench(t testing.TB, inputs files) *bench {
	b := &bench{TB: t}
	b.env.Connectors, b.env.Dir, b.env.Stdout = connectors, t.TempDir(), &b.stdout
	b.env.StateDir = filepath.Join(t.TempDir(), "state")
	b.env.Notify = func(n pipeline.Notice) { b.notices = append(b.notices, n.Text) }
	for name, content := range inputs {
		b.write(name, content)
	}
	return b
}

func (b *bench) write(name, content string) {
	if err := os.WriteFile(filepath.Join(b.env.Dir, name), []byte(content), 0o644); err != nil {
		b.Fatal(err)
	}
}

func (b *bench) read(name string) string {
	b.Helper()
	content, err := os.ReadFile(filepath.Join(b.env.Dir, name))
	if err != nil {
		b.Fatal(err)
	}
	return string(content)
}

// list names all files in the folder, hidden ones too.
func (b *bench) list() string {
	entries, _ := os.ReadDir(b.env.Dir)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return strings.Join(names, " ")
}

func config(t testing.TB, text string) *yamlnode.Node {
	t.Helper()
	var problems yamlnode.Problems
	n := yamlnode.Parse("job.yaml", []byte("{"+text+"}"), &problems)
	if err := problems.Err(); err != nil {
		t.Fatal(err)
	}
	return n
}

func (b *bench) run(text string) (pipeline.Result, error) {
	b.Helper()
	return step.Run(context.Background(), config(b, text), b.env)
}

func (b *bench) mustRun(text string) pipeline.Result {
	b.Helper()
	result, err := b.run(text)
	if err != nil {
		b.Fatal(err)
	}
	wantSchemaToAdmit(b, config(b, text))
	return result
}

func wantText(t testing.TB, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%.2000s\nwant:\n%.2000s", got, want)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	wantParts(t, err.Error(), parts...)
}

func wantParts(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

// lines makes a file of text in which | stands for a line break.
func lines(text string) string { return strings.ReplaceAll(text, "|", "\n") + "\n" }
