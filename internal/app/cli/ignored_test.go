package cli

import (
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/app/cli/live"
	"github.com/millrace/millrace/workflow"
)

func TestAServerLogsIgnoredFailuresAndNoOtherSkips(t *testing.T) {
	var log strings.Builder
	c := &console{display: live.New(&log, nil)}
	e := workflow.Event{Run: "r", Workflow: "nightly", Kind: workflow.StepEnded, Step: "tidy", State: workflow.Skipped}
	c.logIgnored(e)
	e.Text = "no such folder"
	c.logIgnored(e)
	const want = `workflow nightly: step "tidy" of run r failed, which is ignored: no such folder` + "\n"
	if got := log.String(); !strings.HasSuffix(got, want) || strings.Count(got, "\n") != 1 {
		t.Errorf("the log has %q", got)
	}
}
