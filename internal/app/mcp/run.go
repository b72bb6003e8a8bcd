package mcp

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/workflow"
)

const (
	// versionLabel holds the stored version that a run was started from.
	versionLabel  = "template_version"
	progressEvery = 5 * time.Second
	forever       = time.Duration(math.MaxInt64)
)

var runTool = tool{
	name: "run", title: "Run a workflow",
	description: "Starts a template, and returns when the run ends or suspends: " +
		"its workflow_id, status, output, error and steps. " +
		"If it is suspended, answer its pending_decisions or pending_signals with {signal}. " +
		"The run goes on if the call is cancelled. For a long one, set wait and follow it with {status}.",
	params: []decl.Key{
		{Name: "template_name", Type: decl.String, Required: true, Description: "The name that it was defined under."},
		versionParam,
		{Name: "params", Type: decl.Map, Description: "The workflow's inputs."},
		{Name: "agent_id", Type: decl.String, Description: "Your name, by which you find your runs and are notified of them."},
		{
			Name: "workflow_id", Type: decl.String,
			Description: "An id of your choice. Repeating the call with it joins the first run, and starts no other.",
		},
		{
			Name: "wait", Type: decl.Duration,
			Description: "The longest to wait, such as 30s or 0s; by default there is no limit.",
		},
	},
	hints: executes,
	run: func(ctx context.Context, c *call) (any, error) {
		run, err := c.start(ctx)
		if err != nil {
			return nil, err
		}
		c.audience.follow(listenerOf(ctx, c.request.Session), c.agent, run.ID(), time.Time{})
		status, err := c.await(ctx, run, forever, workflow.UntilSuspended())
		if err != nil {
			return nil, err
		}
		return reportOf(status, 0), nil
	},
}

func (c *call) template(ctx context.Context) (*service.Workflow, error) {
	version, err := c.args.version()
	if err != nil {
		return nil, err
	}
	return c.service.Workflow(ctx, c.args.text("template_name"), version)
}

func (c *call) start(ctx context.Context) (*workflow.Run, error) {
	w, err := c.template(ctx)
	if err != nil {
		return nil, err
	}
	launch := service.Launch{
		Workflow: w.Name, Version: w.Version, ID: c.args.text("workflow_id"),
		Inputs: c.args.json("params"), Labels: map[string]string{},
	}
	labels := map[string]string{service.AgentLabel: c.agent, versionLabel: versionName(w.Version)}
	for label, value := range labels {
		if value != "" {
			launch.Labels[label] = value
		}
	}
	return c.service.Start(ctx, launch)
}

// await returns the run's status once it has ended or the argument `wait` has passed.
func (c *call) await(
	ctx context.Context, run *workflow.Run, usually time.Duration, opts ...workflow.WaitOption,
) (*workflow.Status, error) {
	var err error
	if patience := c.args.Duration("wait", usually); patience > 0 {
		err = c.wait(ctx, run, patience, opts)
	}
	switch {
	case c.open.Err() != nil || errors.Is(err, workflow.ErrClosed):
		return nil, fmt.Errorf("%w; run %s is kept, so ask for its status later", errClosing, run.ID())
	case err != nil && !errors.Is(err, workflow.ErrNotFound):
		return nil, err
	}
	return c.inspect(ctx, run)
}

func (c *call) wait(ctx context.Context, run *workflow.Run, patience time.Duration, opts []workflow.WaitOption) error {
	var reporting sync.WaitGroup
	defer reporting.Wait()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if token := c.request.Params.GetProgressToken(); token != nil {
		reporting.Go(func() { c.reportProgress(ctx, token, run.ID()) })
	}
	err := run.Wait(ctx, opts...)
	if _, outcome := errors.AsType[*workflow.RunError](err); outcome || errors.Is(err, context.DeadlineExceeded) {
		return nil
	}
	return err
}

// reportProgress tells the client the run's id early, and lets it put off its time-out.
func (c *call) reportProgress(ctx context.Context, token any, id string) {
	notify := func(waited time.Duration) {
		_ = c.request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ // the result matters, not this
			ProgressToken: token, Progress: math.Floor(waited.Seconds()), Message: "waiting for workflow_id " + id,
		})
	}
	notify(0)
	for waited := range ticks(ctx, progressEvery) {
		notify(waited)
	}
}

func (c *call) inspect(ctx context.Context, run *workflow.Run) (*workflow.Status, error) {
	status, err := run.Status(ctx)
	return status, c.explain(err)
}

// explain adds the cure to the error about a run that does not exist.
func (c *call) explain(err error) error {
	if errors.Is(err, workflow.ErrNotFound) {
		return fmt.Errorf("%w; %s",
			err, c.withToolNames(`workflow_id is what {run} returned, and {query} with resource "workflows" lists them`))
	}
	return err
}
