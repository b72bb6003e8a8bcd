package main

import (
	"archive/zip"
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
)

var fixture = flag.String("fixture", "", "write a working directory in the present formats to this zip file")

// The fixtures depend on these files, and on the input that pinnedInput writes.
const (
	pinnedRows = 400_000

	pinnedWaiting = `
steps:
  - { id: first, action: fs.append, params: { path: log.txt, content: "first;" } }
  - { id: ask, type: reasoning, depends_on: [first], config: { prompt_context: "Ship it?", options: [ship, hold] } }
  - { id: last, action: fs.append, params: { path: log.txt, content: "${{ steps.ask.choice }} with ${{ secrets.TOKEN }};" } }`

	pinnedFiles = `
steps:
  - id: load
    type: stream
    config:
      from: { csv: in.csv }
      to:
        - csv: some.csv
          stages: [filter: id % 1000 == 0, select: [id]]
        - csv: keys.csv
          stages: [dedupe: [key], select: [key]]
        - csv: sorted.csv
          stages: [filter: id % 1000 == 0, select: [id], sort: [-id]]
        - csv: sum.csv
          stages: [aggregate: { values: { rows: count(), sum: sum(id) } }]
      checkpoint_every: 1ms`

	pinnedTable = `
steps:
  - id: load
    type: stream
    config:
      from: { csv: in.csv }
      stages: [filter: id % 1000 == 0, select: [id]]
      to: [sql: { database: shop.db, table: ids }, csv: loaded.csv]
      checkpoint_every: 1ms
  - id: export
    type: stream
    depends_on: [load]
    config: { from: { sql: { database: shop.db, table: ids, key: id } }, to: { csv: table.csv } }`
)

// pinnedInput is too large to keep. A resume checks its time of change as well.
func pinnedInput(t *testing.T, dir string) {
	data := []byte("id,key,note\n")
	for id := 1; id <= pinnedRows; id++ {
		data = fmt.Appendf(data, "%d,%d,the same note in every row of the file\n", id, id%3)
	}
	path, changed := filepath.Join(dir, "in.csv"), time.Unix(1_700_000_000, 0)
	check.OK(t, os.WriteFile(path, data, 0o666))
	check.OK(t, os.Chtimes(path, changed, changed))
}

// A movable directory goes by Linux's name for the current one. Runs keep the
// path that they began in, and with that one they can go on anywhere.
type movable string

func (dir movable) command(t *testing.T, args ...string) *exec.Cmd {
	cmd := command(t, string(dir), args...)
	cmd.Env = append(cmd.Env, "PWD=/proc/self/cwd", "MILLRACE_PASSPHRASE=fixture", "TZ=UTC")
	return cmd
}

func (dir movable) exits(t *testing.T, status int, args ...string) string {
	t.Helper()
	cmd := dir.command(t, args...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		t.Fatalf("millrace %v: %v, want status %d\n%s", args, err, status, out)
	}
	return string(out)
}

// killMidway ends a run once an output has about half of its 2,700 bytes.
func (dir movable) killMidway(t *testing.T, id, output string) {
	cmd := dir.command(t, "run", id+".yaml", "--id", id)
	cmd.Env = append(cmd.Env, "GOMAXPROCS=1")
	check.OK(t, cmd.Start())
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	for size := int64(0); size < 1300 && len(done) == 0; time.Sleep(100 * time.Microsecond) {
		hidden, _ := filepath.Glob(filepath.Join(string(dir), "."+output+"*.partial"))
		for _, path := range hidden {
			if info, err := os.Stat(path); err == nil {
				size = max(size, info.Size())
			}
		}
	}
	_ = cmd.Process.Kill() // the status tells
	if err := <-done; cmd.ProcessState.Exited() {
		t.Fatalf("run %s ended before it was killed (error: %v); try again", id, err)
	}
}

func writeFixture(t *testing.T) []byte {
	dir := t.TempDir()
	pinnedInput(t, dir)
	for name, text := range map[string]string{"waiting.yaml": pinnedWaiting, "files.yaml": pinnedFiles, "table.yaml": pinnedTable} {
		check.OK(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	in := movable(dir)
	in.exits(t, 0, "secret", "set", "TOKEN", "an old secret")
	in.exits(t, 0, "define", "waiting.yaml")
	in.exits(t, 3, "run", "waiting.yaml", "--id", "waiting")
	in.killMidway(t, "table", "loaded.csv")
	in.killMidway(t, "files", "some.csv")
	check.OK(t, os.Remove(filepath.Join(dir, "in.csv")))
	return archiveOf(t, dir)
}

func archiveOf(t *testing.T, dir string) []byte {
	check.OK(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(filepath.Dir(dir))) {
			return fmt.Errorf("%s holds a path of this machine", path)
		}
		return err
	}))
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	check.OK(t, w.AddFS(os.DirFS(dir)))
	check.OK(t, w.Close())
	return archive.Bytes()
}

func TestStoredFormatsResume(t *testing.T) {
	if *fixture != "" {
		if _, err := os.Stat(*fixture); err == nil {
			t.Fatalf("%s exists, and is never rewritten; take the next number", *fixture)
		}
		archive := writeFixture(t)
		if finishFixture(t, archive); !t.Failed() {
			check.OK(t, os.WriteFile(*fixture, archive, 0o666))
		}
	}
	paths, _ := filepath.Glob("testdata/format-*.zip")
	if len(paths) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := os.ReadFile(path)
			check.OK(t, err)
			finishFixture(t, archive)
		})
	}
}

func finishFixture(t *testing.T, archive []byte) {
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	check.OK(t, err)
	dir := t.TempDir()
	check.OK(t, os.CopyFS(dir, files))
	pinnedInput(t, dir)

	in := movable(dir)
	if stored := in.exits(t, 0, "define", "--list"); !strings.Contains(stored, "waiting") {
		t.Errorf("the stored workflow is gone:\n%s", stored)
	}
	in.exits(t, 0, "decide", "waiting", "ask", "ship")
	in.exits(t, 0, "resume", "waiting")
	for _, id := range []string{"files", "table"} {
		said, row := in.exits(t, 0, "resume", id), 0
		if match := resumedAfter.FindStringSubmatch(said); match != nil {
			row, _ = strconv.Atoi(strings.ReplaceAll(match[1], ",", ""))
		}
		if row < 1000 || row >= pinnedRows {
			t.Errorf("run %s did not go on from the middle:\n%s", id, said)
		}
	}

	up, down := "id\n", "id\n"
	for id := 1000; id <= pinnedRows; id += 1000 {
		up, down = up+fmt.Sprintln(id), down+fmt.Sprintln(pinnedRows+1000-id)
	}
	for name, want := range map[string]string{
		"log.txt": "first;ship with an old secret;", "some.csv": up, "loaded.csv": up, "table.csv": up, "sorted.csv": down,
		"keys.csv": "key\n1\n2\n0\n", "sum.csv": "rows,sum\n400000,80000200000\n",
	} {
		if got, err := os.ReadFile(filepath.Join(dir, name)); string(got) != want {
			t.Errorf("%s has %d bytes, want %d (error: %v): %.200q", name, len(got), len(want), err, got)
		}
	}
}
