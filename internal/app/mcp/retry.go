package mcp

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/workflow"
)

func (c *call) retry(ctx context.Context, run *workflow.Run, status *workflow.Status) (warnings []string, _ error) {
	how, err := retryOptionsOf(c.args.Params.Get("payload"))
	if err != nil {
		return nil, err
	}
	if id := c.args.text("step_id"); id != "" && len(how.From) == 0 {
		if state := status.Step(id).State; state == "" {
			return nil, unknownStep(status, id)
		} else if state == workflow.Completed || state == workflow.Skipped {
			return nil, fmt.Errorf(`step %q is %s, and never runs again unless the payload is {"from": %[1]q}; `+
				"leave step_id out to retry the unfinished steps", id, state)
		}
	}
	warnings, err = c.service.RetryWith(ctx, run, how)
	if refusal, ok := errors.AsType[*service.EditError](err); ok {
		return nil, fmt.Errorf("run %s cannot go on with the edited workflow: %s. Undo that edit, or have it run again "+
			`from its start, with all that depends on it, by the payload {"update": true, "from": %s}`,
			status.ID, shorten(strings.Join(refusal.Reasons, "; ")), encode(refusal.From))
	}
	return warnings, err
}

func retryOptionsOf(payload *yamlnode.Node) (service.RetryOptions, error) {
	var problems yamlnode.Problems
	how := service.RetryOptions{
		Fresh:  problems.Bool(payload.Get("fresh"), "fresh"),
		Update: problems.Bool(payload.Get("update"), "update"),
		From:   problems.Strings(payload.Get("from"), "from"),
	}
	if problems.Err() != nil {
		return how, errors.New("in the payload, fresh and update must be true or false, and from a step's id or a list of them")
	}
	return how, nil
}

// forAgents has advice name a retry's payload in place of flags. It takes
// whole phrases only, since a message may hold the output of a user's command.
var forAgents = strings.NewReplacer(
	"afresh with retry --fresh", `afresh by a retry with the payload {"fresh": true}`,
	"(--fresh on the command line)", `(a retry with the payload {"fresh": true})`,
	"retry without --fresh", `retry without "fresh"`,
	"with retry --from STEP", `with a retry whose payload is {"from": "STEP"}`,
	"retry --from would", `a retry with "from" would`,
	"retry --update goes on", `a retry with the payload {"update": true} goes on`,
	"(with --update if it was", `(with the payload {"update": true} if it was`,
)
