package cli

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	enumspb "go.temporal.io/api/enums/v1"

	"github.com/millrace/millrace/internal/app/cli/live"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/workflow"
)

// relayEvery is how often a terminal gets what a run's own events do not tell.
const relayEvery = 2 * time.Second

// relay shows a run that workers are running, until stop is called.
func (a *app) relay(ctx context.Context, run *workflow.Run) (stop func()) {
	following, cancel := context.WithCancel(ctx)
	var all sync.WaitGroup
	all.Go(func() { a.warnOfNoWorker(following) })
	all.Go(func() { a.showEvents(following, run, workflow.Follow()) })
	if isTerminal(os.Stderr) {
		all.Go(func() { a.poll(following, run) })
	}
	return func() {
		cancel()
		all.Wait()
		a.showEvents(ctx, run)
	}
}

func (a *app) warnOfNoWorker(ctx context.Context) {
	select {
	case <-time.After(relayEvery): // one may be starting
	case <-ctx.Done():
		return
	}
	queue, err := a.cluster.client.DescribeTaskQueue(ctx, a.cluster.queue, enumspb.TASK_QUEUE_TYPE_WORKFLOW)
	if err == nil && len(queue.GetPollers()) == 0 {
		a.console.display.Printf("warning: the run waits for a worker; start one with `%s`", a.command("worker"))
	}
}

// showEvents drops errors, which the wait for the run meets too.
func (a *app) showEvents(ctx context.Context, run *workflow.Run, opts ...workflow.EventsOption) {
	for e, err := range run.Events(ctx, append(opts, workflow.Since(a.cluster.seen))...) {
		if err != nil {
			return
		}
		if a.cluster.seen = e.Seq; e.Kind == workflow.Warning {
			a.console.display.Printf("%s", strings.TrimPrefix(e.Step+": warning: "+e.Text, ": "))
		}
		a.console.observe(e)
	}
}

// passOverEvents keeps relay from showing what happened before this command.
func (a *app) passOverEvents(ctx context.Context, id string) error {
	events, err := eventsOf(ctx, a.engine.Run(id))
	if len(events) > 0 {
		a.cluster.seen = events[len(events)-1].Seq
	}
	return err
}

// poll brings the progress of streams, and the questions of child runs.
func (a *app) poll(ctx context.Context, run *workflow.Run) {
	var asked string
	for {
		select {
		case <-time.After(relayEvery):
		case <-ctx.Done():
			return
		}
		streams, _ := run.Streams(ctx)
		status, err := run.Status(ctx)
		if err != nil {
			continue
		}
		for _, s := range underWay(status, streams) {
			progress := live.Progress{Rows: s.Read}
			if len(s.Stages) > 0 {
				progress.Done, progress.Total = s.Stages[0].Done, s.Stages[0].Total
			}
			a.console.display.Advance(s.Step, progress)
		}
		open := ""
		for _, d := range status.Decisions {
			if strings.Contains(d.Step, core.ChildMark) {
				open += d.Step + "\n"
			}
		}
		for _, s := range status.Signals {
			if s.Run != status.ID {
				open += fmt.Sprintln(s.Run, s.Step)
			}
		}
		if open != asked {
			asked = open
			a.console.questionsChanged()
		}
	}
}
