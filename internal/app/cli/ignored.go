package cli

import (
	"maps"
	"slices"
	"sync"

	"github.com/millrace/millrace/internal/app/cli/live"
	"github.com/millrace/millrace/workflow"
)

// mostIgnored is how many ignored failures of one step in a loop are shown one by one.
const mostIgnored = 5

// ignoredFailures counts the failures that on_error has swallowed, with all iterations of a loop under one name.
type ignoredFailures struct {
	mu     sync.Mutex
	counts map[string]int64
}

// warnOfIgnored shows even with --quiet, since the run may exit with 0.
func (c *console) warnOfIgnored(step, message string) {
	c.ignored.mu.Lock()
	defer c.ignored.mu.Unlock()
	if c.ignored.counts == nil {
		c.ignored.counts = map[string]int64{}
	}
	name := inLoop.ReplaceAllString(step, ".iter_N")
	c.ignored.counts[name]++
	if c.ignored.counts[name] <= mostIgnored || c.verbose {
		c.display.Printf("%s: warning: failed, which is ignored: %s", step, message)
	}
}

// logIgnored is for a server, which shows the ends of steps only with --verbose.
func (c *console) logIgnored(e workflow.Event) {
	if !c.verbose && e.Kind == workflow.StepEnded && e.State == workflow.Skipped && e.Text != "" {
		c.display.Printf("%s warning: workflow %s: step %q of run %s failed, which is ignored: %s",
			clock(e.Time), e.Workflow, e.Step, e.Run, e.Text)
	}
}

// sumUpIgnored tells of those that were not shown. show is the command that lists them.
func (c *console) sumUpIgnored(show string) {
	c.ignored.mu.Lock()
	defer c.ignored.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(c.ignored.counts)) {
		if count := c.ignored.counts[name]; count > mostIgnored {
			c.display.Printf("%s: warning: failed %s times in all, which is ignored; `%s` lists them",
				name, live.Count(count), show)
		}
	}
}
