//go:build unix

package shell

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testutil/actiontest"
)

func TestOutputs(t *testing.T) {
	r := actiontest.New(t, Actions())
	for params, want := range map[string]string{
		`{command: echo, args: [a, 2, "*"]}`:            `{stdout: "a 2 *\n", exit_code: 0, killed: false}`,
		`{command: cat, stdin: {id: 9007199254740993}}`: `{stdout: {id: 9007199254740993}, stdout_raw: '{"id":9007199254740993}'}`,
		`{command: cat}`:                                  `{stdout: ""}`,
		`{command: printf, args: ['\377']}`:               `{stdout_raw: /w==, encoding: base64}`,
		`{command: printenv, args: [A], env: {A: 00501}}`: `{stdout_raw: "00501\n"}`,
		`{command: "echo $MILLRACE_IDEMPOTENCY_KEY >&2; exit 3", shell: true, fail_on_error_exit: false}`: `{stderr: "key-1\n", exit_code: 3}`,
	} {
		r.Want("shell.exec", params, want)
	}
	r.Fails("shell.exec", `{command: "echo why >&2; exit 3", shell: true}`, "the script exited with status 3: why")
}

func TestProgramsAreFoundFromTheCommandsFolder(t *testing.T) {
	r := actiontest.New(t, Actions())
	r.Want("shell.exec", `{shell: true, command: "mkdir bin; printf '#!/bin/sh\\necho hi >made' >bin/tool"}`, `{exit_code: 0}`)
	r.FailsForGood("shell.exec", `{command: bin/tool}`, "chmod +x")
	if err := os.Chmod(filepath.Join(r.Dir, "bin/tool"), 0o755); err != nil {
		t.Fatal(err)
	}
	r.Want("shell.exec", `{command: ./tool, cwd: bin}`, `{exit_code: 0}`)
	r.WantFile("bin/made", "hi\n")
	r.Want("shell.exec", `{command: tool, env: {PATH: bin}}`, `{exit_code: 0}`)
	r.WantFile("made", "hi\n")
	r.FailsForGood("shell.exec", `{command: echo hi}`, "put its arguments in args, or set shell: true")
	r.Fails("shell.exec", `{command: echo, cwd: nowhere}`, "there is no folder")
}

func TestAwkwardTextArrivesUnchanged(t *testing.T) {
	r := actiontest.New(t, Actions())
	r.Inputs["text"] = actiontest.Awkward
	for _, params := range []string{
		`{command: printf, args: ["%s", "${{ inputs.text }}"]}`,
		`{command: printf, args: ["%s", "${{ inputs.text }}"], max_cpu_time: 1m}`,
		`{shell: true, command: 'printf %s "$1"', args: ["${{ inputs.text }}"]}`,
		`{shell: true, command: 'printf %s "$TEXT"', env: {TEXT: "${{ inputs.text }}"}}`,
	} {
		if got := r.Want("shell.exec", params, `{}`).Get("stdout").Text; got != actiontest.Awkward {
			t.Errorf("%s printed %q", params, got)
		}
	}
	if made, _ := os.ReadDir(r.Dir); len(made) > 0 {
		t.Errorf("the text was run, and made %v", made)
	}
	r.Refused("shell.exec", `{shell: true, command: "echo ${{ inputs.text }}"}`, "may hold no template")
	r.Refused("shell.exec", `{shell: "${{ inputs.yes }}", command: "echo ${{ inputs.text }}"}`, "may hold no template")
	r.Refused("shell.exec", `{command: echo, env: {"A=B": c}}`, "cannot name an environment variable")
}

func TestLargeOutputOnBothStreams(t *testing.T) {
	r := actiontest.New(t, Actions())
	text := strings.Repeat("x", 65_537)
	r.Inputs["text"] = text
	const both = `shell: true, command: "cat >f; cat f >&2; cat f", stdin: "${{ inputs.text }}"`
	out := r.Want("shell.exec", "{"+both+", max_output: 65537}", `{}`)
	if out.Get("stdout").Text != text || out.Get("stderr").Text != text {
		t.Errorf("got %d and %d bytes", len(out.Get("stdout").Text), len(out.Get("stderr").Text))
	}
	r.FailsForGood("shell.exec", "{"+both+", max_output: 64KiB}", "larger than the limit of 64 KiB")
	r.FailsForGood("shell.exec", `{command: "yes", fail_on_error_exit: false}`, "standard output is larger than the limit of 16 MiB; have the command write")
	r.Want("shell.exec", `{command: "true", stdin: "${{ inputs.text }}${{ inputs.text }}"}`, `{exit_code: 0}`)
}

func TestTheVaultsVariablesStayBehind(t *testing.T) {
	t.Setenv("MILLRACE_PASSPHRASE", "hush")
	t.Setenv("MILLRACE_SECRET_TOKEN", "hush")
	t.Setenv("ORDINARY", "kept")
	env := actiontest.New(t, Actions()).Want("shell.exec", `{command: env}`, `{}`).Get("stdout").Text
	if strings.Contains(env, "=hush") || !strings.Contains(env, "ORDINARY=kept") {
		t.Error("the command's environment has a secret, or lacks an ordinary variable")
	}
}
