package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/app/cli/live"
	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/internal/spec/copying"
	"github.com/millrace/millrace/workflow"
)

// A copyReport words the run of a copy, whose user has seen no workflow file.
type copyReport struct {
	// job is nil if another command, such as retry, goes on with the run.
	job        *copying.Copy
	hasSeveral bool // tables
	isFresh    bool

	mu       sync.Mutex
	began    time.Time
	rows     int64 // read by this process
	warnings []string
}

func newCopyReport(job *copying.Copy) *copyReport {
	return &copyReport{job: job, began: time.Now()}
}

func isCopy(w *compile.Workflow) bool { return filepath.Base(w.Path) == copying.FileName }

// explainCopy rewords a message, and adds how to set any key that it names.
func explainCopy(message string) string {
	message = copying.Reword(message)
	return withLine(message, copying.Advice(message))
}

// logLine keeps a warning for the advice at the end.
func (r *copyReport) logLine(message string, isWarning bool) string {
	message = copying.Reword(message)
	if !isWarning {
		return copying.Shorten(message)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.warnings = append(r.warnings, message)
	return message
}

// advice says how to set the keys that the warnings and a failure have named, or is "".
func (r *copyReport) advice(failure string) string {
	return copying.Advice(strings.Join(append(r.warnings, failure), "\n"))
}

// endedCopying leaves a failure, and the only table of a copy, to the last lines.
func (c *console) endedCopying(name string, e workflow.Event) {
	if e.State != workflow.Completed {
		return
	}
	result := resultOf(e.Data)
	if c.copy.hasSeveral {
		c.note("%s: %s in %s", name, counted(result.Written, "row"), live.Duration(e.Elapsed))
	}
	saved, _ := c.resumed.Load(name)
	earlier, _ := saved.(int64)
	c.copy.mu.Lock()
	defer c.copy.mu.Unlock()
	c.copy.rows += result.Read - earlier
}

// reportAsCopy is for a run that starts or goes on. It does nothing unless the file is that of a copy.
func (c *console) reportAsCopy(w *compile.Workflow) {
	if !isCopy(w) {
		return
	}
	if c.copy == nil {
		c.copy = newCopyReport(nil)
	}
	c.copy.hasSeveral = len(w.File.Steps.Steps) > 1
}

func resultOf(output []byte) (result compile.StreamResult) {
	_ = json.Unmarshal(output, &result) // a step that was skipped has none
	return result
}

func (r *copyReport) closingLine(status *workflow.Status, command func(...string) string) string {
	var read, written int64
	for _, s := range status.Steps {
		result := resultOf(s.Output)
		read, written = read+result.Read, written+result.Written
	}
	elapsed := time.Since(r.began)
	if read == 0 && r.job != nil && r.job.IsIncremental() {
		return withLine("nothing is new: copied 0 rows in "+live.Duration(elapsed), r.howToReset(command))
	}
	line := "copied " + counted(written, "row")
	if read != written {
		line = fmt.Sprintf("copied %s of %s", live.Count(written), counted(read, "row"))
	}
	if len(status.Steps) > 1 {
		line += " of " + counted(int64(len(status.Steps)), "table")
	}
	if r.job != nil {
		line += " to " + r.job.Target()
	}
	line += " in " + live.Duration(elapsed)
	if r.rows > 0 {
		line += fmt.Sprintf(" (%s rows/s)", live.Rate(float64(r.rows)/elapsed.Seconds()))
	}
	return live.Printable(line)
}

// howToReset is for whoever has hoped that --fresh would copy everything again.
func (r *copyReport) howToReset(command func(...string) string) string {
	if !r.isFresh {
		return ""
	}
	var where []string
	if r.job.To.IsDatabase() {
		where = []string{"--database", "TARGET"}
	}
	return fmt.Sprintf("--fresh keeps the state of earlier copies. To copy everything again, find its name with `%s`, and use `%s`",
		command(append([]string{"state", "list"}, where...)...), command(append([]string{"state", "reset", "NAME"}, where...)...))
}

// describeCopyFailure takes the message of a failed run, reworded.
func describeCopyFailure(status *workflow.Status, message string) string {
	if len(status.Steps) > 1 {
		return fmt.Sprintf("the copy failed at %s: %s", status.Error.Step, strings.TrimPrefix(message, status.Error.Step+": "))
	}
	return "the copy failed: " + message
}

// endCopy has the last lines for a copy that has completed or failed.
func (a *app) endCopy(r *copyReport, status *workflow.Status) error {
	if status.State == workflow.Failed {
		lines := withLine(describeCopyFailure(status, status.Error.Message), r.advice(status.Error.Message))
		return exit{exitFailed, errors.New(withLine(lines, a.afterCopyFailure(status, r.job)))}
	}
	if advice := r.advice(""); advice != "" {
		if r.job == nil || r.job.Inserts() {
			advice += ". Delete first any rows that this copy has added to a table"
		}
		fmt.Fprintln(os.Stderr, advice)
	}
	if !a.quiet {
		fmt.Fprintln(os.Stderr, r.closingLine(status, a.command))
	}
	return nil
}

// afterCopyFailure leaves out retry where that would lack a password.
func (a *app) afterCopyFailure(status *workflow.Status, job *copying.Copy) string {
	switch {
	case job == nil:
		return fmt.Sprintf("Once the cause is mended, go on with `%s`", a.command("retry", status.ID))
	case a.rowsOnStdin || job.Secrets() != nil:
		return "Once the cause is mended, repeat the command"
	}
	return fmt.Sprintf("Once the cause is mended, repeat the command, or use `%s`", a.command("retry", status.ID))
}
