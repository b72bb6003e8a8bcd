package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/millrace/millrace/internal/app/cli/live"
	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/workflow"
)

// describeFailure says why a run has failed, if it has, and where its file has the step.
func (a *app) describeFailure(status *workflow.Status) string {
	if status.State != workflow.Failed {
		return ""
	}
	e := status.Error
	if w, err := a.loader.Restore(status.Source); err == nil {
		if isCopy(w) {
			return describeCopyFailure(status, explainCopy(e.Message))
		}
		if s := w.File.Find(e.Step); s != nil {
			message := strings.ReplaceAll(e.Message, "retry --from STEP", "`"+a.retryFrom(status, e.Step)+"`")
			if s.Call != nil && s.Call.Action.Name == "shell.exec" {
				message += fmt.Sprintf("\n`%s` shows what it printed", a.command("logs", status.ID, e.Step))
			}
			return fmt.Sprintf("run %s failed at step %q (%s:%d): %s", status.ID, e.Step, s.Pos.File, s.Pos.Line, message)
		}
	}
	return e.Error()
}

// retryFrom spells the command that runs a step again.
func (a *app) retryFrom(status *workflow.Status, step string) string {
	return a.command("retry", status.ID, "--from", step)
}

func (a *app) printOutputs(status *workflow.Status) error {
	text := describeOutputs(status.Outputs, "")
	switch {
	case a.rowsOnStdout:
		fmt.Fprint(os.Stderr, live.Printable(text))
		return nil
	case isTerminal(os.Stdout):
		text = live.Printable(text)
	}
	return a.print(text)
}

// describeOutputs gives a line for each key of a JSON map. Text is not quoted.
func describeOutputs(outputs []byte, indent string) string {
	var out strings.Builder
	decoder := json.NewDecoder(bytes.NewReader(outputs))
	if start, _ := decoder.Token(); start != json.Delim('{') {
		return ""
	}
	for decoder.More() {
		var value json.RawMessage
		key, _ := decoder.Token()
		if decoder.Decode(&value) != nil {
			break // the journal holds valid JSON
		}
		text := string(value)
		if value[0] == '"' {
			_ = json.Unmarshal(value, &text) // likewise
		}
		fmt.Fprintf(&out, "%s%s: %s\n", indent, key, text)
	}
	return out.String()
}

// nextSteps says what a run waits for, and which commands move it.
func (a *app) nextSteps(status *workflow.Status) string {
	var out strings.Builder
	for _, d := range status.Decisions {
		fmt.Fprintf(&out, "%sAnswer with `%s`\n", describeDecision(d), a.command("decide", status.ID, d.Step, "CHOICE"))
	}
	for _, s := range status.Signals {
		fmt.Fprintf(&out, "%s waits for a signal. Send it with `%s`\n",
			stepName(s.Run, s.Step), a.command("signal", s.Run, s.Name))
	}
	switch {
	case status.State == workflow.Failed && status.Source == nil:
		out.WriteString("Its steps are Go code. Once the cause is mended, that program can go on with Run.Retry")
	case status.State == workflow.Failed && status.Parent != "":
		top, _, _ := strings.Cut(status.ID, service.ChildMark)
		fmt.Fprintf(&out, "It is a child run. Once the cause is mended, `%s` takes it along", a.command("retry", top))
	case status.State == workflow.Failed && a.rowsOnStdin:
		out.WriteString("Once the cause is mended, run the file again")
	case status.State == workflow.Failed:
		fmt.Fprintf(&out, "Once the cause is mended, go on from the failed step with `%s`, "+
			"or with `%s` if you have edited the workflow. A new run repeats every step",
			a.command("retry", status.ID), a.command("retry", status.ID, "--update"))
	case status.State.Finished() || status.Live || status.Source == nil:
	case status.Error != nil:
		fmt.Fprintf(&out, "%s. Go on with `%s`", status.Error.Message, a.command("resume", status.ID))
	default:
		fmt.Fprintf(&out, "Go on with `%s`", a.command("resume", status.ID))
	}
	return strings.TrimSuffix(out.String(), "\n")
}
