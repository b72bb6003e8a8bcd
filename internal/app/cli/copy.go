package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/internal/spec/copying"
	"github.com/millrace/millrace/internal/spec/location"
	"github.com/millrace/millrace/internal/spec/parse"
	"github.com/millrace/millrace/workflow"
)

// A copyCall is one use of the copy command.
type copyCall struct {
	*app
	job              *copying.Copy
	flags            copying.Flags
	printOnly, fresh bool
}

func (a *app) copyCommand() *cobra.Command {
	c := &copyCall{app: a}
	cmd := &cobra.Command{
		Use:   "copy FROM TO",
		Short: "Copy files and tables, with no workflow file",
		Long: `Copy files and tables. After a crash or Ctrl-C, repeat the command to go on.

FROM and TO are files (.csv, .tsv, .json, .jsonl, .parquet, .xlsx, and text with
.gz or .zst), s3:// paths, postgres:// or mysql:// URLs, SQLite files (.db), or -
for standard input or output. FROM may also be a glob in quotes, a .zip or an
https:// URL. A * in TO or in --into stands for the name of each table.`,
		Example: `  millrace copy orders.csv orders.parquet
  millrace copy 'drop/*.csv' shop.db --into orders --key id --incremental
  millrace copy postgres://app@localhost/shop 'backup/*.parquet' --table '*'`,
		Args: takesPlaces(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, name := range []string{"into", "mode", "key", "cursor", "where"} { // as from an unset variable
				if flag := cmd.Flag(name); flag.Changed && (flag.Value.String() == "" || name == "key" && len(c.flags.Key) == 0) {
					return fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
				}
			}
			return c.run(cmd.Context(), args[0], args[1])
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&c.flags.Tables, "table", nil, "a table or sheet to copy, or a `pattern` such as '*'; may be repeated")
	flags.StringVar(&c.flags.Into, "into", "", "the target's `table` or sheet (default the name of the source's table or file)")
	flags.StringVar(&c.flags.Mode, "mode", "", "the `mode`: insert, upsert or replace (default insert, or upsert with --key, or --cursor and a primary key)")
	flags.StringSliceVar(&c.flags.Key, "key", nil, "the `columns` that tell rows apart (default the primary key)")
	flags.StringVar(&c.flags.Cursor, "cursor", "", "copy only the rows that are new by this `column` of a table")
	flags.BoolVar(&c.flags.Incremental, "incremental", false, "copy only the files and lines that are new")
	flags.StringVar(&c.flags.Where, "where", "", `copy only the rows for which an `+"`expression`"+` is true, such as 'status == "paid"'`)
	flags.StringVar(&c.flags.Format, "format", "", "the `format` of TO, if that is - or has no known ending")
	flags.BoolVar(&c.printOnly, "print", false, "print the workflow file, and copy nothing")
	flags.BoolVar(&c.fresh, "fresh", false, "do not go on with an unfinished copy; --cursor and --incremental keep their state")
	// the flag exists
	_ = cmd.RegisterFlagCompletionFunc("mode", cobra.FixedCompletions(copying.Modes(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// takesPlaces is [takes] for arguments that may hold a password, or may have been a glob.
func takesPlaces(count int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > count {
			return fmt.Errorf("there are %d arguments: %s. Name a table with --table, and put a glob in quotes, so that the shell leaves it alone",
				len(args), cmd.UseLine())
		}
		return takes(count, count)(cmd, args)
	}
}

func (c *copyCall) run(ctx context.Context, from, to string) (err error) {
	if c.job, err = copying.New(from, to, c.flags); err != nil {
		return err
	}
	c.lent = map[string]string{}
	for _, s := range c.job.Secrets() {
		c.lent[s.Name] = s.Value
	}
	c.input()
	if c.job.To.Address == location.Stdio && c.json && !c.printOnly {
		return errors.New("the rows go to standard output, where --json would print too; for JSON rows, use --format jsonl")
	}
	c.openConsole().copy = newCopyReport(c.job)
	c.console.copy.isFresh = c.fresh
	if c.printOnly {
		return c.printFile(ctx)
	}
	c.rowsOnStdin, c.rowsOnStdout = c.job.From.IsPipe(), c.job.To.Address == location.Stdio
	run, err := c.begin(ctx)
	if err != nil {
		return err
	}
	return c.follow(ctx, run)
}

func (c *copyCall) plan(ctx context.Context) (text string, _ error) {
	plan, err := c.job.Plan(ctx, c.input(), c.printOnly)
	if err != nil {
		worded := errors.New(explainCopy(err.Error()))
		if _, isDown := errors.AsType[location.Unreachable](err); isDown {
			return "", failedUnlessInterrupted(ctx, worded)
		}
		return "", worded
	}
	for _, warning := range plan.Warnings {
		c.console.display.Printf("warning: %s", warning)
	}
	return plan.Text, nil
}

func (c *copyCall) printFile(ctx context.Context) error {
	text, err := c.plan(ctx)
	if err != nil {
		return err
	}
	if _, err := c.compile(ctx, text); err != nil {
		return err
	}
	for _, s := range c.job.Secrets() {
		c.console.note("the file reads the URL of %s from the secret %s; its first lines say how to set that", s.Shown, s.Name)
	}
	return c.answer(map[string]string{"workflow": c.job.Name(), "file": text}, text)
}

func (c *copyCall) compile(ctx context.Context, text string) (*compile.Workflow, error) {
	loader, err := c.openLoader(ctx)
	if err != nil {
		return nil, err
	}
	w, err := loader.Parse(copying.FileName, []byte(text))
	if err != nil {
		return nil, errors.New(copying.Reword(err.Error()))
	}
	return w, nil
}

// begin looks for an earlier run before it looks at the tables, which that run may have changed or locked.
// It makes no journal for a command that it refuses.
func (c *copyCall) begin(ctx context.Context) (*workflow.Run, error) {
	if c.backEnd().exists() && !c.fresh {
		if run, err := c.goOnOrStart(ctx, nil); run != nil || err != nil {
			return run, err
		}
	}
	text, err := c.plan(ctx)
	if err != nil {
		return nil, err
	}
	w, err := c.compile(ctx, text)
	if err != nil {
		return nil, err
	}
	return c.goOnOrStart(ctx, w)
}

// goOnOrStart returns nil if there is neither an earlier run to go on with nor a file.
func (c *copyCall) goOnOrStart(ctx context.Context, w *compile.Workflow) (run *workflow.Run, _ error) {
	if _, err := c.openEngine(ctx, true); err != nil {
		return nil, err
	}
	unlock, err := c.backEnd().lockStarts(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	old, err := c.earlier(ctx)
	switch {
	case err != nil:
		return nil, err
	case old == nil:
	case old.Live && !old.State.Finished():
		return nil, fmt.Errorf("the same copy is under way in another process, as run %s; wait for it, or stop it with `%s`",
			old.ID, c.command("cancel", old.ID))
	case !c.fresh:
		return c.engine.Run(old.ID), c.goOn(ctx, old)
	case old.State.Finished():
		c.unreported.takeOver(old.RunInfo)
	default:
		if err := c.service().Cancel(ctx, c.engine.Run(old.ID)); err != nil {
			return nil, err
		}
		c.console.note("cancelled the unfinished run %s", old.ID)
	}
	if w == nil {
		return nil, nil
	}
	c.console.reportAsCopy(w)
	var opts []workflow.StartOption
	if key := c.job.RunKey(); key != "" {
		opts = append(opts, workflow.Key(key))
	}
	err = despiteSignal(ctx, func(ctx context.Context) (err error) {
		run, err = c.service().StartFile(ctx, w, map[string]any{}, opts...)
		return err
	})
	return run, err
}

// earlier returns the run that this command line stands for, or nil.
func (c *copyCall) earlier(ctx context.Context) (*workflow.Status, error) {
	key := c.job.RunKey()
	if key == "" {
		return nil, nil
	}
	newest, err := c.engine.Runs(ctx, c.backEnd().newestByKey(c.job.Name(), key))
	if err != nil || len(newest) == 0 {
		return nil, err
	}
	if run := newest[0]; run.State.Finished() && !c.mustRetry(run) && !c.unreported.has(run) {
		return nil, nil
	}
	return c.engine.Run(newest[0].ID).Status(ctx)
}

// mustRetry reports whether a new run might insert the rows of a failed one again.
func (c *copyCall) mustRetry(run workflow.RunInfo) bool {
	return run.State == workflow.Failed && c.job.Inserts()
}

func (c *copyCall) goOn(ctx context.Context, old *workflow.Status) error {
	run := c.engine.Run(old.ID)
	if err := c.checkUnfinished(ctx, old); err != nil {
		return err
	}
	if !c.mustRetry(old.RunInfo) {
		return c.resume(ctx, run, old)
	}
	if err := c.backEnd().prepareToResume(ctx, old); err != nil {
		return err
	}
	c.console.note("going on with the failed run %s (--fresh starts anew)", old.ID)
	return despiteSignal(ctx, func(ctx context.Context) error {
		_, err := c.service().Retry(ctx, run, false)
		return err
	})
}

func (c *copyCall) checkUnfinished(ctx context.Context, old *workflow.Status) error {
	w, err := c.loader.Restore(old.Source)
	if err != nil {
		return err
	}
	isDone := func(s *parse.Step) bool { return old.Step(s.ID).State == workflow.Completed }
	return c.job.CheckUnfinished(ctx, slices.DeleteFunc(slices.Clone(w.File.Steps.Steps), isDone))
}
