// Package proc runs a command together with all that it starts, as a group that
// can be limited, and that ends when asked or when this process dies.
package proc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/spec/secret"
)

// Command is what to run.
type Command struct {
	Name  string
	Args  []string
	Shell bool     // Name is a script, and Args are its $1, $2…
	Dir   string   // where it starts
	Env   []string // NAME=value, on top of [secret.ChildEnv]

	MaxMemory  int64 // bytes, if positive
	MaxCPUTime time.Duration
}

// Group is a running command and its descendants.
type Group struct {
	// The caller's ends of the command's standard streams. Close closes them.
	Stdin, Stdout, Stderr *os.File

	cmd    *exec.Cmd
	exited chan struct{}
	system
}

// Start starts c. The caller must call [Group.Close].
func Start(c Command) (*Group, error) {
	if c.Dir != "" {
		if info, err := os.Stat(c.Dir); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("there is no folder %s to run the command in; check cwd", c.Dir)
		}
	}
	cmd, err := c.command()
	if err != nil {
		return nil, err
	}
	g := &Group{cmd: cmd, exited: make(chan struct{})}
	cmd.Dir = c.Dir
	cmd.Env = append(append(secret.ChildEnv(), "PWD="+c.Dir), c.Env...)

	var stdin, stdout, stderr *os.File
	var errs [3]error
	stdin, g.Stdin, errs[0] = os.Pipe()
	g.Stdout, stdout, errs[1] = os.Pipe()
	g.Stderr, stderr, errs[2] = os.Pipe()
	defer closeAll(stdin, stdout, stderr)
	err = errors.Join(errs[:]...)
	if err == nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stderr
		err = g.start(c)
	}
	if err != nil {
		closeAll(g.Stdin, g.Stdout, g.Stderr)
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // ProcessState tells
		close(g.exited)
	}()
	return g, nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // pipes, and nil is allowed
	}
}

func (c Command) command() (*exec.Cmd, error) {
	if c.Shell {
		return shellCommand(c.Name, c.Args)
	}
	path, err := c.lookPath()
	if err != nil {
		return nil, err
	}
	return &exec.Cmd{Path: path, Args: append([]string{c.Name}, c.Args...)}, nil
}

// lookPath finds the program as the command itself would: from its own folder
// and with its own PATH.
func (c Command) lookPath() (string, error) {
	within := func(path string) (string, error) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(c.Dir, path)
		}
		path, err := filepath.Abs(path)
		if err != nil {
			return "", err
		}
		return exec.LookPath(path)
	}
	if filepath.Base(c.Name) != c.Name {
		return within(c.Name)
	}
	for _, entry := range c.Env {
		if dirs, ok := strings.CutPrefix(entry, "PATH="); ok {
			for _, dir := range filepath.SplitList(dirs) {
				if path, err := within(filepath.Join(dir, c.Name)); err == nil {
					return path, nil
				}
			}
			return "", &exec.Error{Name: c.Name, Err: exec.ErrNotFound}
		}
	}
	return exec.LookPath(c.Name)
}

// Exited is closed once the command itself has ended.
func (g *Group) Exited() <-chan struct{} { return g.exited }

// Exit is how a command ended.
type Exit struct {
	Code int // -1 if it was killed
	// Reason completes "the command …": "exited with status 3".
	Reason string
}

// Close kills what is left of the group, frees it, and says how the command ended.
func (g *Group) Close() Exit {
	g.kill()
	_ = g.cmd.Process.Kill() // it may have left the group
	<-g.exited
	exit := Exit{Code: g.cmd.ProcessState.ExitCode(), Reason: g.overLimit(g.cmd.ProcessState)}
	g.release()
	closeAll(g.Stdin, g.Stdout, g.Stderr)
	switch {
	case exit.Reason != "":
	case exit.Code < 0:
		exit.Reason = fmt.Sprintf("was ended (%v)", g.cmd.ProcessState)
	default:
		exit.Reason = fmt.Sprintf("exited with status %d", exit.Code)
	}
	return exit
}
