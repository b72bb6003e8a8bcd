package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/millrace/millrace/internal/app/cli/live"
	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/workflow"
)

// console shows a run on standard error as it goes. It is also the log's handler.
type console struct {
	// nameRun is set by a command that deals with many runs, and says which of them a logged line is about.
	nameRun func(id string) string

	display        *live.Display
	quiet, verbose bool
	interactive    bool
	// changed tells whoever asks questions that the open ones may have changed.
	changed chan struct{}
	resumed sync.Map // for each step whose checkpoint has been announced, the rows before that

	// copy is set before the run of a copy starts or goes on.
	copy *copyReport

	ignored  ignoredFailures
	keyboard keyboard
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func newConsole(quiet, verbose bool) *console {
	var width func() int
	if isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb" && !quiet {
		width = func() int {
			if columns, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && columns > 0 {
				return columns
			}
			return 80
		}
	}
	return &console{
		display: live.New(os.Stderr, width), quiet: quiet, verbose: verbose,
		interactive: isTerminal(os.Stdin) && isTerminal(os.Stderr), changed: make(chan struct{}, 1),
	}
}

// stdout keeps rows from being drawn over, if they go to the terminal too.
func (c *console) stdout() io.Writer {
	if isTerminal(os.Stdout) {
		return betweenFrames{c.display}
	}
	return os.Stdout
}

type betweenFrames struct{ display *live.Display }

func (w betweenFrames) Write(p []byte) (int, error) {
	resume := w.display.Pause()
	defer resume()
	return os.Stdout.Write(p)
}

// note shows a line of progress.
func (c *console) note(format string, args ...any) {
	if !c.quiet {
		c.display.Printf(format, args...)
	}
}

// stepName puts the path of a child run before a step's id.
func stepName(run, step string) string {
	if _, path, nested := strings.Cut(run, service.ChildMark); nested {
		return path + service.ChildMark + step
	}
	return step
}

var (
	inLoop = regexp.MustCompile(`\.iter_\d+\b`)
	waits  = map[string]string{"sleep": "waiting", "await": "waiting for a signal", "decision": "waiting for a decision"}
)

func (c *console) observe(e workflow.Event) {
	if e.Step == "" {
		if e.Kind == workflow.RunStarted && !strings.Contains(e.Run, service.ChildMark) {
			c.note("run %s started", e.Run)
		}
		return
	}
	name, asks := stepName(e.Run, e.Step), e.Type == "decision" || e.Type == "await"
	switch e.Kind {
	case workflow.StepStarted, workflow.StepResumed:
		c.display.Begin(name, waits[e.Type])
		if e.Type == "sleep" && e.Due.Sub(e.Time) > 10*time.Second {
			c.note("%s: waiting until %s", name, clock(e.Due))
		} else if asks && !c.interactive {
			c.note("%s: %s", name, waits[e.Type])
		}
	case workflow.StepRetrying:
		c.display.Begin(name, "waiting to retry")
		c.note("%s: attempt %d failed, next in %s: %s", name, e.Attempt, live.Duration(e.Due.Sub(e.Time)), e.Text)
	case workflow.StepRecovering:
		c.note("%s: failed, so its fallback runs: %s", name, e.Text)
	case workflow.StepEnded:
		c.display.End(name)
		c.ended(name, e)
	}
	if asks {
		c.questionsChanged()
	}
}

func (c *console) questionsChanged() {
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func (c *console) ended(name string, e workflow.Event) {
	switch {
	case c.copy != nil:
		c.endedCopying(name, e)
	case e.State == workflow.Skipped && e.Text != "":
		c.warnOfIgnored(name, e.Text)
	case !c.verbose && inLoop.MatchString(name):
	case e.State == workflow.Completed:
		c.note("%s: completed in %s%s", name, live.Duration(e.Elapsed), counts(e.Data))
	default:
		c.note("%s: %s", name, e.State)
	}
}

// counts describes the output of a stream step, and no other.
func counts(output []byte) string {
	var r compile.StreamResult
	if !strings.HasPrefix(string(output[:min(len(output), 8)]), `{"read":`) || json.Unmarshal(output, &r) != nil {
		return ""
	}
	var shares []string
	for _, output := range r.Outputs {
		shares = append(shares, live.Count(output.Written)+" to "+output.To)
	}
	text := fmt.Sprintf(", %s rows read, %s written%s", live.Count(r.Read), live.Count(r.Written), ifSeveral(shares))
	if r.Rejected > 0 {
		text += fmt.Sprintf(", %s rejected", live.Count(r.Rejected))
	}
	return text
}

// ifSeveral lists the outputs' shares of the rows written. That of the only output says nothing new.
func ifSeveral(shares []string) string {
	if len(shares) < 2 {
		return ""
	}
	return " (" + strings.Join(shares, ", ") + ")"
}

func (c *console) progress(run, step string, p compile.Progress) {
	if c.quiet {
		return
	}
	name := stepName(run, step)
	if p.ResumedFrom > 0 {
		if _, said := c.resumed.LoadOrStore(name, p.ResumedFrom); !said {
			c.note("%s: going on from its checkpoint, after row %s", name, live.Count(p.ResumedFrom))
		}
	}
	c.display.Advance(name, live.Progress{Rows: p.Rows, Done: p.Done, Total: p.Total})
}

func clock(t time.Time) string { return t.Local().Format(time.DateTime) }
