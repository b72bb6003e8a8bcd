//go:build unix

package shell

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/actiontest"
)

// stubborn starts a grandchild that ignores TERM, keeps standard output open,
// and holds the pipe named alive for as long as it lives.
const stubborn = `shell: true, command: "(trap '' TERM; exec 3>alive; echo started; exec sleep 60) & wait"`

// watch makes the pipe. Its result waits until the grandchild has started, calls
// act, and waits until the grandchild has gone.
func watch(t *testing.T, dir string) func(act func()) {
	path := filepath.Join(dir, "alive")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return func(act func()) {
		pipe, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer pipe.Close()
		act()
		_ = pipe.SetReadDeadline(time.Now().Add(20 * time.Second))
		if _, err := io.ReadAll(pipe); err != nil {
			t.Errorf("the grandchild lives on: %v", err)
		}
	}
}

func inBackground(ctx context.Context, t *testing.T, r *actiontest.Runner, params string) <-chan error {
	step, err := r.Load("shell.exec", params)
	if err != nil {
		t.Fatal(err)
	}
	result := make(chan error, 1)
	go func() {
		_, err := step(ctx)
		result <- err
	}()
	return result
}

func TestATimeoutEndsTheWholeGroup(t *testing.T) {
	t.Parallel()
	r := actiontest.New(t, Actions())
	await := watch(t, r.Dir)
	result := inBackground(t.Context(), t, r, "{"+stubborn+", timeout: 1s}")
	await(func() {})
	if err := <-result; err == nil || !strings.Contains(err.Error(), "timeout of 1s: started") {
		t.Errorf("got %v", err)
	}
	r.Want("shell.exec", `{command: sleep, args: [60], timeout: 10ms, fail_on_error_exit: false}`, `{killed: true, exit_code: -1}`)
}

func TestCancellingEndsTheWholeGroup(t *testing.T) {
	t.Parallel()
	r := actiontest.New(t, Actions())
	await := watch(t, r.Dir)
	ctx, cancel := context.WithCancel(t.Context())
	result := inBackground(ctx, t, r, "{"+stubborn+", fail_on_error_exit: false}")
	await(cancel)
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestNothingOutlivesASuccessfulStep(t *testing.T) {
	r := actiontest.New(t, Actions())
	await := watch(t, r.Dir)
	result := inBackground(t.Context(), t, r, `{shell: true, command: "exec 3>alive; sleep 60 >/dev/null 2>&1 &"}`)
	await(func() {})
	if err := <-result; err != nil {
		t.Error(err)
	}
}

func TestTheOwnersDeathEndsTheWholeGroup(t *testing.T) {
	if dir := os.Getenv("OWNER_DIR"); dir != "" {
		r := actiontest.New(t, Actions())
		r.Dir = dir
		r.Want("shell.exec", "{"+stubborn+"}", `{}`)
		return
	}
	dir := t.TempDir()
	await := watch(t, dir)
	owner := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	owner.Env = append(os.Environ(), "OWNER_DIR="+dir, "TMPDIR="+dir)
	if err := owner.Start(); err != nil {
		t.Fatal(err)
	}
	await(func() {
		_ = owner.Process.Kill()
		_ = owner.Wait()
	})
}

func TestCPULimit(t *testing.T) {
	t.Parallel()
	actiontest.New(t, Actions()).Fails("shell.exec", `{shell: true, command: "while :; do :; done", max_cpu_time: 1s, timeout: 1m}`, "used up its max_cpu_time of 1s")
}

func TestMemoryLimit(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	r := actiontest.New(t, Actions())
	const buffer = `command: dd, args: [if=/dev/zero, of=/dev/null, bs=32M, count=1]`
	r.Want("shell.exec", "{"+buffer+", max_memory: 256MiB}", `{exit_code: 0}`)
	r.Fails("shell.exec", "{"+buffer+", max_memory: 8MiB}", "memory")
}

// A folder stands in for the kernel's, and the script plays the kernel's part.
func TestACgroupIsUsedWhereOneIsDelegated(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	r := actiontest.New(t, Actions())
	t.Setenv("MILLRACE_CGROUP", r.Dir)
	if err := os.WriteFile(filepath.Join(r.Dir, "cgroup.subtree_control"), []byte("cpu memory\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	const member = `cd $(dirname $(grep -lx $$ millrace-*/cgroup.procs)) && `
	r.Want("shell.exec", `{shell: true, max_memory: 8MiB, command: '`+member+`cat memory.max'}`, `{stdout: 8388608}`)
	r.Fails("shell.exec", `{shell: true, max_memory: 8MiB, command: '`+member+`echo oom_kill 1 >memory.events; exit 1'}`, "more than its max_memory")
	r.Fails("shell.exec", `{shell: true, max_cpu_time: 5s, command: '`+member+`echo usage_usec 6000000 >cpu.stat; sleep 60'}`, "used up its max_cpu_time")
}
