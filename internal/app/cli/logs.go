package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/internal/app/cli/live"
	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/workflow"
)

// A follower looks less and less often at a log that is silent, since each look reads the run's state too.
const (
	shortestLogPause = 50 * time.Millisecond
	longestLogPause  = 500 * time.Millisecond
)

func (a *app) logsCommand() *cobra.Command {
	call := logsCall{app: a}
	cmd := &cobra.Command{
		Use: "logs RUN [STEP]", Short: "Show what a run's commands printed and its steps logged",
		Long: `Show what a run's commands printed and its steps logged, in every attempt and in
its child runs. STEP takes in the turns of its loop and the steps nested in it;
outer~inner names a step of the child run that outer started.

--json prints a list of lines, or with --follow one object for each as it comes.`,
		Example: "  millrace logs nightly-1\n  millrace logs nightly-1 backup --follow",
		Args:    takes(1, 2), ValidArgsFunction: a.completeRunAndStep,
		RunE: func(cmd *cobra.Command, args []string) error {
			if a.cluster.checkpoints != "" && a.cluster.address == "" {
				return errors.New("--checkpoints has no effect without --temporal ADDRESS")
			}
			call.query = service.LogQuery{Run: args[0], Limit: service.MostLogLines}
			if len(args) > 1 {
				call.query.Step = args[1]
			}
			return call.run(cmd.Context())
		},
	}
	cmd.Flags().BoolVarP(&call.follow, "follow", "f", false, "go on until the run ends, is suspended or is interrupted")
	cmd.Flags().StringVar(&a.cluster.checkpoints, "checkpoints", "", "with --temporal, the workers' `folder`, which has the logs")
	return cmd
}

// A logsCall is one use of the command logs.
type logsCall struct {
	*app
	query  service.LogQuery
	follow bool
	shown  int // lines
}

func (c *logsCall) run(ctx context.Context) error {
	run, _, err := c.findRun(ctx, c.query.Run)
	if err != nil {
		return err
	}
	if err := c.printPages(ctx); err != nil {
		return err
	}
	if c.shown == 0 {
		c.noteSilence()
	}
	if c.follow {
		return c.noteEnd(ctx, run)
	}
	switch {
	case !c.json:
		return nil
	case c.shown == 0:
		return c.print("[]\n")
	}
	return c.print("\n]\n")
}

func (c *logsCall) printPages(ctx context.Context) error {
	pause := shortestLogPause
	for {
		page, err := c.service().Logs(ctx, c.query)
		if err != nil {
			return err
		}
		if err := c.printLines(page.Lines); err != nil {
			return err
		}
		c.query.Cursor = page.Next
		switch {
		case page.More:
			continue
		case !c.follow || !page.Live:
			return nil
		case len(page.Lines) > 0:
			pause = shortestLogPause
		}
		select {
		case <-time.After(pause):
			pause = min(2*pause, longestLogPause)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *logsCall) printLines(lines []service.LogLine) error {
	if len(lines) == 0 {
		return nil
	}
	var out strings.Builder
	for _, line := range lines {
		out.WriteString(c.format(line))
		c.shown++
	}
	return c.print(out.String())
}

func (c *logsCall) format(line service.LogLine) string {
	if !c.json {
		return describeLogLine(line)
	}
	data, _ := yamlnode.EncodeJSON(line) // numbers and text
	switch {
	case c.follow:
		return string(data) + "\n"
	case c.shown == 0:
		return "[\n" + string(data)
	}
	return ",\n" + string(data)
}

func describeLogLine(line service.LogLine) string {
	origin := cmp.Or(line.Level, line.Stream)
	if line.Round > 0 {
		line.Step += fmt.Sprint("@", line.Round)
	}
	if line.Step != "" {
		origin = fmt.Sprintf("%s #%d %s", line.Step, line.Attempt, origin)
	}
	return live.Printable(fmt.Sprintf("%s %s: %s\n", line.Time.Local().Format("2006-01-02 15:04:05.000"), origin, line.Text))
}

func (c *logsCall) noteSilence() {
	subject := "run " + c.query.Run
	if c.query.Step != "" {
		subject = fmt.Sprintf("step %q of %s", c.query.Step, subject)
	}
	if dir := c.cluster.checkpoints; dir != "" {
		c.console.note("%s has no lines of %s; its workers keep them only in the folder of their own --checkpoints", dir, subject)
		return
	}
	c.console.note("%s has printed and logged nothing", subject)
}

// noteEnd says why there is no more to follow.
func (c *logsCall) noteEnd(ctx context.Context, run *workflow.Run) error {
	status, err := run.Status(ctx)
	if err != nil {
		return err
	}
	c.console.note("run %s: %s", status.ID, stateOf(status.RunInfo))
	return nil
}

func (a *app) completeRunAndStep(cmd *cobra.Command, args []string, typed string) (words []string, _ cobra.ShellCompDirective) {
	if len(args) != 1 {
		return a.completeRuns(cmd, args, typed)
	}
	if _, status, err := a.findRun(cmd.Context(), args[0]); err == nil {
		for _, step := range status.Steps {
			words = append(words, step.ID)
		}
	}
	return words, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
