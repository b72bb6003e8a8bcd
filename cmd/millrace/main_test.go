package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
)

// binary is the program as users build it.
var binary string

// standIn, where it is set, may run the command in place of the tests, and exit.
var standIn func()

func TestMain(m *testing.M) {
	if standIn != nil {
		standIn()
	}
	dir, err := os.MkdirTemp("", "millrace")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "millrace.exe") // Windows needs the suffix; the others ignore it
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", fmt.Sprint("-race=", underRace), "-o", binary, ".")
	if out, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	m.Run()
}

// workspace returns a new directory with a file flow.yaml in it.
func workspace(t *testing.T, flow string) string {
	dir := t.TempDir()
	check.OK(t, os.WriteFile(filepath.Join(dir, "flow.yaml"), []byte(flow), 0o666))
	return dir
}

func command(t *testing.T, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "MILLRACE_DB=", "TERM=xterm")
	return cmd
}

func millrace(t *testing.T, dir string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := command(t, dir, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("millrace %v: %v\n%s", args, err, &stderr)
	}
	return out
}

func decode[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	check.OK(t, json.Unmarshal(data, &value))
	return value
}

func TestSeattleWeather(t *testing.T) {
	corpus := os.Getenv("MILLRACE_CORPUS")
	if corpus == "" {
		t.Skip("set MILLRACE_CORPUS to a folder with tables/seattle-weather.csv")
	}
	dir := workspace(t, `
inputs: { file: { type: string } }
steps:
  - id: weather
    type: stream
    config:
      from: { csv: "${{ inputs.file }}" }
      stages:
        - aggregate: { by: [weather], values: { days: count(), precipitation: sum(precipitation) } }
      to: { csv: "-" }`)
	got := millrace(t, dir, "run", "flow.yaml", "-i", "file="+filepath.Join(corpus, "tables", "seattle-weather.csv"))
	const want = "weather,days,precipitation\ndrizzle,53,0\nrain,641,4203.6\nsun,640,0\nsnow,26,222.4\nfog,101,0\n"
	if string(got) != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestOneOfManyEqualCommandsStartsTheRun(t *testing.T) {
	dir := workspace(t, `steps: [{id: ask, type: reasoning, config: {prompt_context: "?"}}]`)
	var commands []*exec.Cmd
	for range 4 {
		cmd := command(t, dir, "run", "flow.yaml")
		check.OK(t, cmd.Start())
		commands = append(commands, cmd)
	}
	for _, cmd := range commands {
		_ = cmd.Wait() // the status tells
		if status := cmd.ProcessState.ExitCode(); status != 2 && status != 3 {
			t.Errorf("exit status %d, want 2 (live elsewhere) or 3 (suspended)", status)
		}
	}
	if runs := decode[[]any](t, millrace(t, dir, "runs", "--json")); len(runs) != 1 {
		t.Errorf("got %d runs", len(runs))
	}
}
