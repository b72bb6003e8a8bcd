// Package shell holds the action shell.exec.
package shell

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/action/internal/params"
	"github.com/millrace/millrace/internal/spec/action/internal/payload"
	"github.com/millrace/millrace/internal/spec/action/internal/proc"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// Actions returns shell.exec.
func Actions() []action.Action {
	return []action.Action{params.Decoded(action.Action{
		Name: "shell.exec", Description: "Runs a program, or with shell: true a script.",
		Params: []decl.Key{
			{
				Name: "command", Type: decl.String, Required: true,
				Description: "The program, or with shell: true the script.",
			},
			{Name: "args", Type: decl.List, Description: "Arguments, passed as they are. A script reads them as $1, $2…"},
			{Name: "env", Type: decl.Map, Description: "Variables added to the environment."},
			{Name: "cwd", Type: decl.String, Description: "The folder to start in."},
			{Name: "stdin", Description: "Standard input: text, or any other value as JSON."},
			{
				Name: "timeout", Type: decl.Duration,
				Description: "After this, the command and all that it started are ended.",
			},
			{Name: "shell", Type: decl.Bool, Description: "Run command with the system's shell."},
			{
				Name: "fail_on_error_exit", Type: decl.Bool,
				Description: "Whether a non-zero exit fails the step; true by default.",
			},
			{Name: "max_memory", Type: decl.String, Description: "A limit on memory, such as 512MB."},
			{Name: "max_cpu_time", Type: decl.Duration, Description: "A limit on processor time."},
			payload.MaxOutput,
		},
		Output: []string{"stdout", "stdout_raw", "encoding", "stderr", "exit_code", "duration_ms", "killed"},
	}, decode, run)}
}

// An invocation is the decoded parameters: the command, its input and its limits.
type invocation struct {
	command proc.Command
	stdin   []byte
	timeout time.Duration
	limit   int64
}

func decode(n *yamlnode.Node, problems *yamlnode.Problems) invocation {
	command, shell := n.Get("command"), n.Get("shell")
	c := proc.Command{
		Name:       problems.String(command, "command"),
		Args:       proc.Args(n.Get("args"), problems),
		Env:        proc.Env(n.Get("env"), problems),
		Shell:      problems.Bool(shell, "shell"),
		MaxMemory:  problems.Size(n.Get("max_memory"), "max_memory"),
		MaxCPUTime: problems.Duration(n.Get("max_cpu_time"), "max_cpu_time"),
	}
	switch {
	case command.IsTemplate() && (c.Shell || shell.IsTemplate()):
		problems.Add(command.Pos, `with shell: true, command may hold no template, `+
			`since the shell would run the value; pass it through env or args, and read it as "$NAME" or "$1"`)
	case command.Is(yamlnode.String) && strings.TrimSpace(c.Name) == "":
		problems.Add(command.Pos, "command is empty; name the program to run")
	}
	if script := inlineScript(c.Name, n.Get("args")); script.IsTemplate() {
		problems.Warn(script.Pos, `%s would run the value of this template as part of its script; `+
			`pass it through env, and read it as "$NAME"`, c.Name)
	}
	return invocation{
		command: c,
		stdin:   payload.Bytes(n.Get("stdin")),
		timeout: problems.Duration(n.Get("timeout"), "timeout"),
		limit:   payload.Limit(n, problems),
	}
}

// inlineScript returns the script in a call such as sh -c SCRIPT, or nil.
func inlineScript(program string, args *yamlnode.Node) *yamlnode.Node {
	if args == nil || !slices.Contains([]string{"sh", "bash", "dash", "ksh", "zsh"}, filepath.Base(program)) {
		return nil
	}
	for i, arg := range args.Items {
		flags, isFlag := strings.CutPrefix(arg.Text, "-")
		if isFlag && !strings.HasPrefix(flags, "-") && strings.Contains(flags, "c") && i+1 < len(args.Items) {
			return args.Items[i+1]
		}
	}
	return nil
}
