package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/action/internal/payload"
	"github.com/millrace/millrace/internal/spec/action/internal/proc"
	"github.com/millrace/millrace/policy"
)

// grace is the time between asking a group to end and killing it.
const grace = time.Second

type output struct {
	Stdout     any    `json:"stdout"`
	StdoutRaw  string `json:"stdout_raw"`
	Encoding   string `json:"encoding"` // of StdoutRaw
	Stderr     string `json:"stderr"`
	ExitCode   int    `json:"exit_code"`
	DurationMS int64  `json:"duration_ms"`
	Killed     bool   `json:"killed"`
}

func run(ctx context.Context, call *action.Call, inv invocation) (any, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	dir, err := call.Path(call.String("cwd", "."))
	if err != nil {
		return nil, err
	}
	inv.command.Dir = dir
	inv.command.Env = append([]string{"MILLRACE_IDEMPOTENCY_KEY=" + call.IdempotencyKey}, inv.command.Env...)
	began := time.Now()
	group, err := proc.Start(inv.command)
	if err != nil {
		return nil, cannotStart(inv.command.Name, err)
	}
	exit, stdout, stderr, err := inv.supervise(ctx, group)
	if err != nil {
		return nil, err
	}
	if exit.Code != 0 && call.Bool("fail_on_error_exit", true) {
		return nil, inv.failure(exit, stdout, stderr)
	}
	out := output{
		Stderr: string(stderr), ExitCode: exit.Code, Killed: exit.Code < 0, DurationMS: time.Since(began).Milliseconds(),
	}
	out.StdoutRaw, out.Encoding = payload.Text(stdout)
	var isJSON bool
	out.Stdout, isJSON = payload.JSON(stdout)
	if !isJSON {
		out.Stdout = out.StdoutRaw
	}
	return out, nil
}

// supervise waits, as a shell's $(…) does, until the command has exited and its
// output has been closed. It leaves no process and no goroutine behind.
func (inv invocation) supervise(
	ctx context.Context, group *proc.Group,
) (exit proc.Exit, stdout, stderr []byte, err error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	var readers, all sync.WaitGroup
	collect := func(into *[]byte, from io.Reader, name string) {
		readers.Go(func() {
			var err error
			*into, err = payload.Read(from, inv.limit, "the command's "+name, "have the command write to a file")
			if policy.IsPermanent(err) {
				abort(err)
				_, _ = io.Copy(io.Discard, from) // so that it is not stuck writing when asked to end
			}
		})
	}
	fromStdout, fromStderr, closeTranscript := transcribed(ctx, group.Stdout, group.Stderr)
	defer closeTranscript()
	collect(&stdout, fromStdout, "standard output")
	collect(&stderr, fromStderr, "standard error")
	all.Go(func() {
		_, _ = group.Stdin.Write(inv.stdin) // a command need not read it
		_ = group.Stdin.Close()
	})
	finished := make(chan struct{})
	all.Go(func() {
		readers.Wait()
		<-group.Exited()
		close(finished)
	})

	var expired <-chan time.Time
	if inv.timeout > 0 {
		expired = time.After(inv.timeout)
	}
	timedOut := false
	select {
	case <-finished:
	case <-expired:
		timedOut = true
	case <-ctx.Done():
	}
	if timedOut || ctx.Err() != nil {
		group.Terminate()
		select {
		case <-finished:
		case <-time.After(grace):
		}
	}
	exit = group.Close()
	all.Wait()
	if timedOut {
		exit = proc.Exit{Code: -1, Reason: fmt.Sprintf("was ended after its timeout of %v", inv.timeout)}
	}
	return exit, stdout, stderr, context.Cause(ctx)
}

func (inv invocation) failure(exit proc.Exit, stdout, stderr []byte) error {
	message := inv.command.Name + " " + exit.Reason
	if inv.command.Shell {
		message = "the script " + exit.Reason
	}
	excerpt := suggest.LastOf(stderr)
	if excerpt == "" {
		excerpt = suggest.LastOf(stdout)
	}
	if excerpt != "" {
		message += ": " + excerpt
	}
	return errors.New(message)
}

func cannotStart(name string, err error) error {
	missing := errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist)
	switch {
	case missing && strings.ContainsAny(name, " |;<>$"):
		err = fmt.Errorf("there is no program %q; put its arguments in args, or set shell: true", name)
	case missing:
		err = fmt.Errorf("there is no program %q; install it, or give its path", name)
	case errors.Is(err, fs.ErrPermission):
		err = fmt.Errorf("%q may not be run; make it executable with chmod +x", name)
	case errors.Is(err, syscall.ENOEXEC):
		err = fmt.Errorf("%q is not a program; start a script with a line such as #!/bin/sh", name)
	case errors.Is(err, syscall.E2BIG):
		err = errors.New("args and env are larger than the system allows; pass large values through stdin")
	default:
		return err
	}
	return policy.Permanent(err)
}
