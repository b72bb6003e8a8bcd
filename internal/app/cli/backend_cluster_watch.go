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
	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/workflow"
)

// relayEvery is how often a terminal gets what a run's own events do not tell.
const relayEvery = 2 * time.Second

// watch shows a run that workers are running, until stop is called.
func (b clusterBackEnd) watch(ctx context.Context, run *workflow.Run) (stop func()) {
	following, cancel := context.WithCancel(ctx)
	var all sync.WaitGroup
	all.Go(func() { b.warnOfNoWorker(following) })
	all.Go(func() { b.showEvents(following, run, workflow.Follow()) })
	if isTerminal(os.Stderr) {
		all.Go(func() { b.poll(following, run) })
	}
	return func() {
		cancel()
		all.Wait()
		b.showEvents(ctx, run)
	}
}

func (b clusterBackEnd) warnOfNoWorker(ctx context.Context) {
	select {
	case <-time.After(relayEvery): // one may be starting
	case <-ctx.Done():
		return
	}
	queue, err := b.cluster.client.DescribeTaskQueue(ctx, b.cluster.queue, enumspb.TASK_QUEUE_TYPE_WORKFLOW)
	if err == nil && len(queue.GetPollers()) == 0 {
		b.console.display.Printf("warning: the run waits for a worker; start one with `%s`", b.command("worker"))
	}
}

// showEvents drops errors, which the wait for the run meets too.
func (b clusterBackEnd) showEvents(ctx context.Context, run *workflow.Run, opts ...workflow.EventsOption) {
	for e, err := range run.Events(ctx, append(opts, workflow.Since(b.cluster.seen))...) {
		if err != nil {
			return
		}
		b.cluster.seen = e.Seq
		if e.Kind == workflow.Warning {
			b.console.display.Printf("%s", strings.TrimPrefix(e.Step+": warning: "+e.Text, ": "))
		}
		b.console.observe(e)
	}
}

// poll brings the progress of streams, and the questions of child runs.
func (b clusterBackEnd) poll(ctx context.Context, run *workflow.Run) {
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
			b.console.display.Advance(s.Step, progress)
		}
		open := ""
		for _, d := range status.Decisions {
			if strings.Contains(d.Step, service.ChildMark) {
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
			b.console.questionsChanged()
		}
	}
}
