package proc

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

var resumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

// system is a job object. Windows ends its processes when its last handle
// closes, which this process's death does.
type system struct{ job windows.Handle }

func shellCommand(script string, args []string) (*exec.Cmd, error) {
	if len(args) > 0 {
		return nil, errors.New("cmd.exe cannot take args safely; pass the values through env, and read them as !NAME!")
	}
	cmd := exec.Command(cmp.Or(os.Getenv("ComSpec"), "cmd.exe"))
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd /d /v:on /s /c "` + script + `"`}
	return cmd, nil
}

func (g *Group) start(c Command) (err error) {
	g.job, err = newJob(c)
	if err != nil {
		return fmt.Errorf("cannot make a job object: %w", err)
	}
	// It starts suspended, so that it can start nothing outside the job.
	g.cmd.SysProcAttr = cmp.Or(g.cmd.SysProcAttr, &syscall.SysProcAttr{})
	g.cmd.SysProcAttr.CreationFlags = windows.CREATE_SUSPENDED | windows.CREATE_NEW_PROCESS_GROUP
	err = g.cmd.Start()
	if err == nil {
		err = g.adopt(g.cmd.Process.Pid)
		if err != nil {
			_ = g.cmd.Process.Kill()
			_ = g.cmd.Wait()
		}
	}
	if err != nil {
		g.release()
	}
	return err
}

func newJob(c Command) (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	basic := &limits.BasicLimitInformation
	basic.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if c.MaxMemory > 0 {
		basic.LimitFlags |= windows.JOB_OBJECT_LIMIT_JOB_MEMORY
		limits.JobMemoryLimit = uintptr(c.MaxMemory)
	}
	if c.MaxCPUTime > 0 {
		basic.LimitFlags |= windows.JOB_OBJECT_LIMIT_JOB_TIME
		basic.PerJobUserTimeLimit = c.MaxCPUTime.Nanoseconds() / 100
	}
	_, err = windows.SetInformationJobObject(job,
		windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		_ = windows.CloseHandle(job)
	}
	return job, err
}

func (s *system) adopt(pid int) error {
	const access = windows.PROCESS_SET_QUOTA | windows.PROCESS_TERMINATE | windows.PROCESS_SUSPEND_RESUME
	process, err := windows.OpenProcess(access, false, uint32(pid))
	if err != nil {
		return err
	}
	defer windows.CloseHandle(process)
	if err := windows.AssignProcessToJobObject(s.job, process); err != nil {
		return err
	}
	if status, _, _ := resumeProcess.Call(uintptr(process)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

// Terminate ends the whole group: Windows has no gentler way that all programs heed.
func (g *Group) Terminate() { g.kill() }

func (s *system) kill() { _ = windows.TerminateJobObject(s.job, 1) }

func (s *system) overLimit(state *os.ProcessState) string {
	if state.ExitCode() == int(windows.ERROR_NOT_ENOUGH_QUOTA) {
		return "used up its max_cpu_time"
	}
	return ""
}

func (s *system) release() { _ = windows.CloseHandle(s.job) }
