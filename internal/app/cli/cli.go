// Package cli is the millrace command.
package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/millrace/millrace/internal/app/cli/live"
	"github.com/millrace/millrace/internal/base/headroom"
	"github.com/millrace/millrace/internal/base/killpoint"
	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// The exit statuses.
const (
	exitFailed      = 1
	exitWrongCall   = 2
	exitSuspended   = 3
	exitInterrupted = 130
)

// exit is an error with a status other than exitWrongCall. With no cause, all has been said.
type exit struct {
	status int
	cause  error
}

func (e exit) Error() string { return fmt.Sprint(e.cause) }
func (e exit) Unwrap() error { return e.cause }

// Main runs one command line and returns the status, with which the process is to
// exit at once. It goes on catching signals, so that none takes that status's place.
func Main(args []string) int {
	headroom.Release()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once

	a := &app{}
	status := a.execute(ctx, args)
	if a.reported {
		killpoint.Reach(killpoint.Printed)
		a.unreported.clear()
	}
	return status
}

func (a *app) execute(ctx context.Context, args []string) int {
	root := a.commands()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if closing := a.close(); err == nil && closing != nil {
		err = exit{exitFailed, closing}
	}
	if err == nil {
		return 0
	}
	e, stated := errors.AsType[exit](err)
	switch {
	case stated:
	case ctx.Err() != nil:
		e = exit{exitInterrupted, errors.New("interrupted")}
	case !a.began:
		e = exit{exitWrongCall, fmt.Errorf("%w\nRun `%s --help` to see how it is used", err, cmd.CommandPath())}
	default:
		e = exit{exitWrongCall, err}
	}
	if e.cause != nil {
		a.report(e.cause)
	}
	return e.status
}

func (a *app) report(err error) {
	problems, inFile := errors.AsType[yamlnode.Error](err)
	if inFile && problems.Error() == err.Error() {
		fmt.Fprintln(os.Stderr, live.Printable(err.Error()))
	} else {
		fmt.Fprintln(os.Stderr, "millrace:", live.Printable(err.Error()))
	}
	if a.json && !a.printed {
		type failure struct {
			Message  string         `json:"message"`
			Problems yamlnode.Error `json:"problems,omitempty"`
		}
		_ = a.printJSON(map[string]failure{"error": {err.Error(), problems}}) // the status says it too
	}
}

func (a *app) commands() *cobra.Command {
	root := &cobra.Command{
		Use:     "millrace",
		Short:   "Millrace runs data jobs and finishes them after a crash",
		Version: versionText(),
		Long: `Millrace runs data jobs and finishes them after a crash.

Exit status: 0 completed, 1 failed or cancelled, 2 wrong call or invalid file,
3 suspended for a decision or a signal, 130 interrupted and resumable.`,
		Example:       "  millrace peek orders.csv\n  millrace copy orders.csv shop.db\n  millrace run orders.yaml -i file=orders.csv",
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			a.began = true
			if slices.Contains([]string{"help", "version"}, cmd.Name()) {
				return nil
			}
			return a.checkPaths()
		},
	}
	root.SetFlagErrorFunc(suggestFlag)
	flags := root.PersistentFlags()
	flags.StringVar(&a.db, "db", "", "the database's `path` (default $MILLRACE_DB, or "+defaultDB+")")
	flags.StringVar(&a.settings, "settings", "", "the settings file's `path` (default settings.yaml beside the database)")
	flags.BoolVar(&a.json, "json", false, "print one JSON value")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "show no progress, only warnings and errors")
	flags.BoolVar(&a.verbose, "verbose", false, "also show debug lines and the steps inside loops")

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, c := range commands {
			c.GroupID = title
			root.AddCommand(c)
		}
	}
	group("Data:", a.copyCommand(), a.peekCommand())
	group("Files:", a.runCommand(), a.backfillCommand(), a.validateCommand(), a.graphCommand(), a.defineCommand(), a.schemaCommand())
	group("Runs:", a.runsCommand(), a.showCommand(), a.logsCommand(), a.resumeCommand(), a.retryCommand(),
		a.decideCommand(), a.signalCommand(), a.skipCommand(), a.cancelCommand())
	group("Services:", a.serveCommand(), a.mcpCommand(), a.scheduleCommand(), a.workerCommand())
	group("Upkeep:", a.secretCommand(), a.stateCommand(), a.pruneCommand(), a.versionCommand())
	for _, c := range root.Commands() {
		if c.GroupID == "Runs:" || slices.Contains([]string{"run", "graph", "define", "prune"}, c.Name()) {
			a.clusterFlags(c)
		}
	}
	return root
}

func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	if near := suggest.Nearest(unknown.GetSpecifiedName(), names); near != "" {
		return fmt.Errorf("%w; did you mean --%s?", err, near)
	}
	return err
}

// takesSubcommand is for a command that only groups others.
func takesSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	return fmt.Errorf("unknown command %q for %q%s", args[0], cmd.CommandPath(), suggest.Tail(args[0], names))
}

// takes checks the number of arguments, and shows the usage line if it is wrong.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing: %s", cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("the argument %q is one too many: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}

// answer prints a command's result: value under --json, or else the text.
func (a *app) answer(value any, text string) error {
	if a.json {
		return a.printJSON(value)
	}
	return a.print(live.Printable(text))
}

func (a *app) printJSON(value any) error {
	data, err := yamlnode.EncodeJSON(value)
	if err != nil {
		return err
	}
	var indented bytes.Buffer
	if isTerminal(os.Stdout) && json.Indent(&indented, data, "", "  ") == nil {
		data = indented.Bytes()
	}
	return a.print(string(data) + "\n")
}

func (a *app) print(text string) error {
	a.printed = true
	if text == "" {
		return nil
	}
	if _, err := os.Stdout.WriteString(text); err != nil {
		return exit{exitFailed, fmt.Errorf("cannot print the result: %w", err)}
	}
	return nil
}
