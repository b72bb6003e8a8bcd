package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"

	"github.com/millrace/millrace/workflow"
)

// clusterBackEnd is the [backEnd] of --temporal.
type clusterBackEnd struct{ *app }

func (b clusterBackEnd) place() string {
	return fmt.Sprintf("the task queue %q at %s", b.cluster.queue, b.cluster.address)
}

func (b clusterBackEnd) connect(ctx context.Context, _ bool) (*workflow.Backend, []workflow.EngineOption, error) {
	backend, err := b.cluster.connect(ctx, slog.New(b.console))
	return backend, nil, err
}

func (clusterBackEnd) exists() bool { return true }

// lockStarts locks nothing: the commands may be on different machines, so only --id can keep them apart.
func (clusterBackEnd) lockStarts(context.Context) (unlock func(), err error) { return func() {}, nil }

// newestByKey narrows the search, since it takes a scan to find a key.
func (clusterBackEnd) newestByKey(workflowName, key string) workflow.Filter {
	unfinished := []workflow.State{workflow.Running, workflow.Suspended}
	return workflow.Filter{Workflow: workflowName, Key: key, States: unfinished, Limit: 1}
}

// heldByAnother is false, as any number of commands can watch a run.
func (clusterBackEnd) heldByAnother(workflow.RunInfo) bool { return false }

func (clusterBackEnd) idle(run workflow.RunInfo) bool {
	return !run.Live || run.State == workflow.Suspended
}

func (clusterBackEnd) checkStdio() error {
	return errors.New("on Temporal, steps run on workers, which have no standard input or output; " +
		"name a file, or leave --temporal out")
}

// prepareToResume leaves the checks to the workers. It keeps watch from showing what happened before this command.
func (b clusterBackEnd) prepareToResume(ctx context.Context, status *workflow.Status) error {
	events, err := eventsOf(ctx, b.engine.Run(status.ID))
	if len(events) > 0 {
		b.cluster.seen = events[len(events)-1].Seq
	}
	return err
}

func (b clusterBackEnd) hideEvents() { b.cluster.seen = math.MaxInt64 }

func (clusterBackEnd) lastStatus(ctx context.Context, run *workflow.Run) (*workflow.Status, error) {
	return run.Status(ctx)
}

func (b clusterBackEnd) afterInterrupt(id string) string {
	return fmt.Sprintf("The workers go on with the run; follow it with `%s`, or stop it with `%s`",
		b.command("resume", id), b.command("cancel", id))
}
