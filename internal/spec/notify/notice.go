package notify

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/workflow"
)

// A notice is one piece of news about a run. Its JSON is stored in the outbox, and is part of a webhook's body.
type notice struct {
	// ID is the same in each process that finds this news.
	ID       string         `json:"id"`
	Status   workflow.State `json:"status"`
	Workflow string         `json:"workflow"`
	Run      string         `json:"run"`
	Time     time.Time      `json:"time"`
	Step     string         `json:"step,omitempty"`
	Error    string         `json:"error,omitempty"`
	// A suspended run waits for an answer to Prompt, or for Signal.
	Prompt  string   `json:"prompt,omitempty"`
	Options []string `json:"options,omitempty"`
	Signal  string   `json:"signal,omitempty"`
}

func idOf(parts ...string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

func endingID(run string, ended time.Time) string { return idOf(run, stamp(ended)) }

// endingOf describes a run's last event.
func (n *Notifier) endingOf(e backend.Event) notice {
	news := notice{
		ID: endingID(e.Run, e.At.Std()), Status: workflow.State(e.Outcome.State.String()),
		Workflow: e.Workflow, Run: e.Run, Time: e.At.Std().UTC(),
	}
	if news.Status == workflow.Failed {
		news.Step, news.Error = e.Outcome.Step, n.shown(e.Outcome.Message)
	}
	return news
}

// shown masks a text, and then cuts it to what a chat takes.
func (n *Notifier) shown(text string) string {
	const half = 1000
	runes := []rune(n.masker.Text(text))
	if len(runes) <= 2*half {
		return string(runes)
	}
	return string(runes[:half]) + " … " + string(runes[len(runes)-half:]) // a command's last words often say why
}

// A report is a notice as it is sent.
type report struct {
	Text string `json:"text"`
	// Markdown is false, or Slack would read the stars and underscores in an error as formatting.
	Markdown bool `json:"mrkdwn"`
	notice
	URL     string `json:"url,omitempty"`
	Command string `json:"command"`
}

func reportOf(news notice, serverURL, command string) report {
	r := report{notice: news, Command: command}
	lines := []string{r.headline()}
	if detail := r.detail(); detail != "" {
		lines = append(lines, detail)
	}
	if serverURL != "" {
		r.URL = strings.TrimSuffix(serverURL, "/") + "/#/runs/" + url.PathEscape(news.Run)
		lines = append(lines, r.URL)
	}
	r.Text = strings.Join(append(lines, command), "\n")
	return r
}

func (news notice) headline() string {
	what := string(news.Status)
	switch {
	case news.Signal != "":
		what = "waits for a signal"
	case news.Status == workflow.Suspended && news.Step != "":
		what = "waits for a decision"
	case news.Status == workflow.Suspended:
		what = "is suspended"
	case news.Status == workflow.Cancelled:
		what = "was cancelled"
	}
	return fmt.Sprintf("%s: run %s %s", news.Workflow, news.Run, what)
}

func (news notice) detail() string {
	switch {
	case news.Step == "":
		return news.Error
	case news.Status == workflow.Failed:
		return fmt.Sprintf("Step %q failed: %s", news.Step, news.Error)
	case news.Signal != "":
		return fmt.Sprintf("Step %q waits for the signal %q.", news.Step, news.Signal)
	case len(news.Options) > 0:
		return fmt.Sprintf("Step %q asks: %s\nOptions: %s", news.Step, news.Prompt, strings.Join(news.Options, ", "))
	}
	return fmt.Sprintf("Step %q asks: %s", news.Step, news.Prompt)
}
