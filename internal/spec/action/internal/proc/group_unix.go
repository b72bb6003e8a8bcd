//go:build unix

package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

const sh = "/bin/sh"

// The watchdog leads the group, and reads a pipe that only this process can
// write. However this process dies, the read ends and the group is killed.
// While it lives, the group's number cannot pass to strangers either.
const watchdogScript = `trap '' HUP INT QUIT TERM TSTP TTIN TTOU; echo; read -r line; kill -s KILL 0`

type system struct {
	pgid     int
	watchdog *exec.Cmd
	cgroup   *cgroup
	cpuTime  time.Duration
}

func shellCommand(script string, args []string) (*exec.Cmd, error) {
	return exec.Command(sh, append([]string{"-c", script, "sh"}, args...)...), nil
}

func (g *Group) start(c Command) error {
	if c.MaxMemory > 0 && runtime.GOOS == "darwin" {
		return errors.New("macOS cannot limit a command's memory; remove max_memory")
	}
	// An image with no shell runs without a watchdog.
	if err := g.startWatchdog(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot start a process group: %w", err)
	}
	g.limit(c)
	g.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.pgid}
	if err := g.cmd.Start(); err != nil {
		g.kill()
		g.release()
		return err
	}
	if g.pgid == 0 {
		g.pgid = g.cmd.Process.Pid
	}
	if g.cgroup != nil && c.MaxCPUTime > 0 {
		g.cgroup.watchCPU(c.MaxCPUTime, g.kill)
	}
	return nil
}

func (s *system) startWatchdog() error {
	cmd := exec.Command(sh, "-c", watchdogScript, "millrace-watchdog")
	cmd.Env, cmd.Dir, cmd.SysProcAttr = []string{}, "/", &syscall.SysProcAttr{Setpgid: true}
	if _, err := cmd.StdinPipe(); err != nil { // cmd keeps it open until Wait
		return err
	}
	ready, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	s.watchdog, s.pgid = cmd, cmd.Process.Pid
	_, _ = ready.Read(make([]byte, 1)) // its traps are set
	return nil
}

// limit puts a shell before the command that takes on the limits and then
// becomes the command, so that not one instruction runs without them.
func (g *Group) limit(c Command) {
	if c.MaxMemory <= 0 && c.MaxCPUTime <= 0 {
		return
	}
	g.cgroup = newCgroup(c.MaxMemory)
	g.cpuTime = c.MaxCPUTime
	script, members := "true", ""
	if c.MaxMemory > 0 {
		script = fmt.Sprintf("ulimit -d %d", (c.MaxMemory+1023)/1024)
	}
	if g.cgroup != nil {
		script = `{ echo $$ >"$0"; } 2>/dev/null || ` + script
		members = g.cgroup.file("cgroup.procs")
	}
	if c.MaxCPUTime > 0 {
		// The soft limit sends XCPU, which tells why; the hard one cannot be ignored.
		seconds := int64((c.MaxCPUTime + time.Second - 1) / time.Second)
		script += fmt.Sprintf(" && ulimit -t %d && ulimit -S -t %d", seconds+1, seconds)
	}
	g.cmd.Args = append([]string{sh, "-c", script + ` && exec "$@"`, members, g.cmd.Path}, g.cmd.Args[1:]...)
	g.cmd.Path = sh
}

// Terminate asks the whole group to end.
func (g *Group) Terminate() {
	g.signal(syscall.SIGTERM)
	g.signal(syscall.SIGCONT) // a stopped process could not act on it
}

func (s *system) kill() {
	s.signal(syscall.SIGKILL)
	if s.cgroup != nil {
		s.cgroup.kill()
	}
}

func (s *system) signal(signal syscall.Signal) {
	if s.pgid > 0 {
		_ = syscall.Kill(-s.pgid, signal) // fails only if none is left
	}
}

func (s *system) overLimit(state *os.ProcessState) string {
	status, _ := state.Sys().(syscall.WaitStatus)
	switch {
	case state.Success():
	case s.cpuTime > 0 && status.Signaled() && status.Signal() == syscall.SIGXCPU,
		s.cpuTime > 0 && state.UserTime()+state.SystemTime() >= s.cpuTime,
		s.cpuTime > 0 && s.cgroup != nil && s.cgroup.cpuTime() >= s.cpuTime:
		return fmt.Sprintf("used up its max_cpu_time of %v", s.cpuTime)
	case s.cgroup != nil && s.cgroup.counter("memory.events", "oom_kill") > 0:
		return "was killed for using more than its max_memory"
	}
	return ""
}

func (s *system) release() {
	if s.cgroup != nil {
		s.cgroup.remove()
	}
	if s.watchdog != nil {
		_ = s.watchdog.Wait() // it was killed with the group
	}
}
