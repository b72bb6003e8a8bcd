package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/workflow"
)

// askQuestions asks for the run's decisions and signals until ctx or the keyboard's input ends.
func (a *app) askQuestions(ctx context.Context, run *workflow.Run) {
	c := a.console
	for ctx.Err() == nil {
		select {
		case <-c.changed: // the status read next covers it
		default:
		}
		status, err := run.Status(ctx)
		switch {
		case err != nil:
			return
		case len(status.Decisions) > 0:
			err = a.askDecision(ctx, run, status.Decisions[0])
		case len(status.Signals) > 0:
			err = a.askSignal(ctx, a.engine.Run(status.Signals[0].Run), status.Signals[0])
		default:
			select {
			case <-c.changed:
			case <-ctx.Done():
			}
		}
		if errors.Is(err, io.EOF) {
			return
		} else if err != nil && ctx.Err() == nil && !errors.Is(err, errQuestionsChanged) {
			c.display.Printf("%v", err)
		}
	}
}

// answerTo is ask for a run's question. Once the terminal cannot be read, the error is io.EOF.
func (c *console) answerTo(ctx context.Context, question string) (string, error) {
	line, err := c.ask(ctx, question)
	if err != nil && !errors.Is(err, errQuestionsChanged) {
		err = io.EOF
	}
	return line, err
}

func (a *app) askDecision(ctx context.Context, run *workflow.Run, d workflow.PendingDecision) error {
	line, err := a.console.answerTo(ctx, "\n"+describeDecision(d)+"Your answer (Ctrl-D to answer later): ")
	if err != nil || line == "" {
		return err
	}
	isID := slices.ContainsFunc(d.Options, func(o workflow.Choice) bool { return o.ID == line })
	if n, err := strconv.Atoi(line); err == nil && !isID && n >= 1 && n <= len(d.Options) {
		line = d.Options[n-1].ID
	}
	return a.service().Decide(ctx, run, d.Step, workflow.Answer{Choice: line, DecidedBy: userName()})
}

func (a *app) askSignal(ctx context.Context, run *workflow.Run, s workflow.PendingSignal) error {
	line, err := a.console.answerTo(ctx, fmt.Sprintf("\n%s waits for the signal %q.\n"+
		"Its payload as JSON, such as {} (Ctrl-D to send it later): ", s.Step, s.Name))
	if err != nil || line == "" {
		return err
	}
	payload, err := jsonArgument("the payload", line)
	if err != nil {
		return err
	}
	return a.service().Signal(ctx, run, s.Name, payload)
}

func describeDecision(d workflow.PendingDecision) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s asks: %s\n", d.Step, d.Prompt)
	if d.TargetAgent != "" {
		fmt.Fprintf(&out, "  for: %s\n", d.TargetAgent)
	}
	out.WriteString(describeData(d.Data))
	for i, o := range d.Options {
		fmt.Fprintln(&out, strings.TrimRight(fmt.Sprintf("  %d. %s  %s", i+1, o.ID, o.Description), " "))
	}
	if !d.Deadline.IsZero() && d.Fallback != "" {
		fmt.Fprintf(&out, "  at %s the answer becomes %q\n", clock(d.Deadline), d.Fallback)
	} else if !d.Deadline.IsZero() {
		fmt.Fprintf(&out, "  deadline: %s\n", clock(d.Deadline))
	}
	return out.String()
}

// describeData gives a line for the data of a question, if it has any.
func describeData(data []byte) string {
	if len(data) <= len("{}") || string(data) == "null" {
		return ""
	}
	return fmt.Sprintf("  data: %s\n", data)
}

func userName() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return os.Getenv("USER")
}

func jsonArgument(what, text string) (json.RawMessage, error) {
	if !json.Valid([]byte(text)) {
		return nil, fmt.Errorf(`%s must be JSON, such as '{"ok": true}' or '"text"', not %.60q`, what, text)
	}
	return json.RawMessage(text), nil
}
