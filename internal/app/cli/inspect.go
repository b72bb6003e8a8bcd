package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/internal/app/cli/live"
	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/workflow"
)

var runStates = []string{"running", "suspended", "completed", "failed", "cancelled"}

func (a *app) runsCommand() *cobra.Command {
	var (
		filter workflow.Filter
		states []string
	)
	cmd := &cobra.Command{
		Use: "runs", Short: "List runs, newest first",
		Example: "  millrace runs --status failed,suspended", Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if filter.Limit < 0 {
				return fmt.Errorf("--limit takes a count, or 0 for all, not %d", filter.Limit)
			}
			for _, state := range states {
				if !slices.Contains(runStates, state) {
					return fmt.Errorf("--status: unknown status %q%s", state, suggest.Tail(state, runStates))
				}
				filter.States = append(filter.States, workflow.State(state))
			}
			engine, err := a.openEngine(cmd.Context(), false)
			if err != nil {
				return err
			}
			runs, err := engine.Runs(cmd.Context(), filter)
			if err != nil {
				return err
			}
			rows := [][]string{{"ID", "WORKFLOW", "STATUS", "STARTED", "START TO END"}}
			for _, r := range runs {
				rows = append(rows, []string{r.ID, r.Workflow, stateOf(r), clock(r.Started), span(r.Started, r.Ended)})
			}
			if len(runs) == 0 {
				rows = nil
				a.console.note("no such runs in %s", a.backEnd().place())
			} else if len(runs) == filter.Limit {
				a.console.note("these are the newest %d; --limit 0 lists all", filter.Limit)
			}
			return a.answer(runs, columns(rows))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&filter.Workflow, "workflow", "", "only those of the workflow with this `name`")
	flags.StringSliceVar(&states, "status", nil, "only those in these `states`: "+strings.Join(runStates, ", "))
	flags.BoolVar(&filter.Children, "children", false, "also those that other runs started")
	flags.IntVar(&filter.Limit, "limit", 50, "the most to list; 0 for all")
	return cmd
}

func stateOf(r workflow.RunInfo) string {
	if r.Queued {
		return "running (queued)"
	}
	if r.State == workflow.Running && !r.Live {
		return "running (interrupted)"
	}
	return string(r.State)
}

// span includes the time in which a run lay idle, which only its events tell.
func span(started, ended time.Time) string {
	if started.IsZero() || ended.IsZero() {
		return ""
	}
	return live.Duration(ended.Sub(started))
}

func stepTook(s workflow.StepStatus) string {
	if s.Started.IsZero() || s.Ended.IsZero() {
		return ""
	}
	return live.Duration(s.Elapsed)
}

var oneLine = strings.NewReplacer("\n", " ", "\t", " ")

func columns(rows [][]string) string {
	var table, out strings.Builder
	w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(w, oneLine.Replace(live.Printable(cell)), "\t")
		}
		fmt.Fprintln(w)
	}
	w.Flush()
	for line := range strings.Lines(table.String()) {
		out.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return out.String()
}

// brief shortens a value for a table. --json has all of it.
func brief(text string) string {
	const most = 100
	if short := fmt.Sprintf("%.*s", most, text); len(short) < len(text) {
		return short + "…"
	}
	return text
}

func (a *app) showCommand() *cobra.Command {
	var withEvents bool
	cmd := &cobra.Command{
		Use: "show RUN", Short: "Show a run's steps, outputs and open questions",
		Example: "  millrace show nightly-1 --events",
		Args:    takes(1, 1), ValidArgsFunction: a.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			run, status, err := a.findRun(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			streams, err := run.Streams(cmd.Context())
			if err != nil {
				return err
			}
			view := viewOf(status)
			view.Streams = underWay(status, streams)
			text := a.describeRun(status, view.Streams)
			if withEvents {
				view.Events, err = eventsOf(cmd.Context(), run)
				if err != nil {
					return err
				}
				text += "\n" + describeEvents(view.Events)
			}
			return a.answer(view, text)
		},
	}
	cmd.Flags().BoolVar(&withEvents, "events", false, "also list all that has happened")
	return cmd
}

// underWay picks the streams that have not ended, of the steps that have not, and those with bad rows.
func underWay(status *workflow.Status, streams []workflow.StreamStatus) []workflow.StreamStatus {
	return slices.DeleteFunc(streams, func(s workflow.StreamStatus) bool {
		hasEnded := s.State != workflow.Running || status.Step(s.Step).State != workflow.Running
		return hasEnded && len(s.BadRows) == 0
	})
}

func (a *app) describeRun(status *workflow.Status, streams []workflow.StreamStatus) string {
	text := fmt.Sprintf("run %s of %s: %s\nstarted %s\n",
		status.ID, status.Workflow, stateOf(status.RunInfo), clock(status.Started))
	if status.Stalled != "" {
		text += "it waits for other code: " + live.Printable(status.Stalled) + "\n"
	}
	if inputs := describeOutputs(status.Input, "  "); inputs != "" {
		text += "inputs:\n" + inputs
	}
	rows := [][]string{{"STEP", "STATUS", "ATTEMPTS", "TOOK", "OUTPUT OR ERROR"}}
	for _, s := range status.Steps {
		rows = append(rows, []string{
			s.ID, string(s.State), fmt.Sprint(s.Attempts),
			stepTook(s), brief(cmp.Or(string(s.Output), s.Error)),
		})
	}
	text += "\n" + columns(rows)
	if len(streams) > 0 {
		text += "\n"
	}
	for _, s := range streams {
		var shares []string
		for _, stage := range s.Stages {
			if stage.Kind == "sink" && strings.HasPrefix(stage.Name, "to ") {
				shares = append(shares, live.Count(stage.Out)+" "+stage.Name)
			}
		}
		text += fmt.Sprintf("%s: %s rows read, %s written%s, as of %s\n",
			s.Step, live.Count(s.Read), live.Count(s.Written), ifSeveral(shares), clock(s.Updated))
		if e := s.LastError; e != nil && e.Retrying > 0 {
			text += fmt.Sprintf("  %s is being retried, since attempt %d failed: %s\n", e.Stage, e.Attempt, e.Message)
		}
		for _, row := range s.BadRows {
			text += fmt.Sprintf("  bad row %s (%s): %s\n", row.Place, row.Stage, row.Reason)
		}
	}
	if outputs := describeOutputs(status.Outputs, "  "); outputs != "" {
		text += "\noutputs:\n" + outputs
	}
	text += describeAnswers(status) + describeEarlierErrors(status)
	if failure := a.describeFailure(status); failure != "" {
		text += "\n" + failure + "\n"
	}
	if next := a.nextSteps(status); next != "" {
		text += "\n" + next + "\n"
	}
	return text
}

func describeAnswers(status *workflow.Status) (text string) {
	for _, s := range status.Steps {
		if s.Answer == nil {
			continue
		}
		who := cmp.Or(s.Answer.DecidedBy, "someone") + " chose"
		if s.Answer.TimedOut {
			who = "nobody answered in time, so the choice was"
		}
		text += fmt.Sprintf("\n%s asked: %s\n%s  %s %q\n", s.ID, s.Question.Prompt, describeData(s.Question.Data), who, s.Answer.Choice)
	}
	return text
}

func describeEarlierErrors(status *workflow.Status) string {
	if len(status.EarlierErrors) == 0 {
		return ""
	}
	text := "\nbefore it was retried:\n"
	for _, e := range status.EarlierErrors {
		text += fmt.Sprintf("  %s  %s\n", clock(e.Time), strings.TrimPrefix(e.Step+": "+e.Message, ": "))
	}
	return text
}

func eventsOf(ctx context.Context, run *workflow.Run) (events []workflow.Event, err error) {
	for e, err := range run.Events(ctx) {
		if err != nil {
			return nil, err
		}
		events = append(events, e)
	}
	return events, nil
}

func describeEvents(events []workflow.Event) string {
	rows := [][]string{{"TIME", "EVENT", "STEP", "DETAIL"}}
	for _, e := range events {
		detail := strings.Join(strings.Fields(fmt.Sprintf("%s %s %s", e.State, e.Text, e.Data)), " ")
		rows = append(rows,
			[]string{e.Time.Local().Format("2006-01-02 15:04:05.000"), string(e.Kind), e.Step, brief(detail)})
	}
	return columns(rows)
}
