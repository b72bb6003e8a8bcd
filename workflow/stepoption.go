package workflow

import (
	"context"
	"errors"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/policy"
)

// A StepOption configures a step. One that does not fit the step is a mistake.
type StepOption func(place) error

// worker returns the node that makes the attempts, which for Each is its body.
func (p place) worker() *core.Node {
	if p.node.Kind == core.ForEach {
		return p.node.Lists[0].Nodes[0]
	}
	return p.node
}

// After makes the step wait until others have completed or been skipped.
func After(steps ...Dependency) StepOption {
	return func(p place) error {
		if p.workflow == nil {
			return errors.New("a call or an undo takes no After, as it has its order already")
		}
		for _, step := range steps {
			if step == nil || step.at().workflow != p.workflow {
				return errors.New("it comes after something that is not a step of this workflow")
			}
			p.node.After = append(p.node.After, step.ID())
		}
		return nil
	}
}

// If skips the step unless guard returns true. The steps after it still run.
// The guard can read what the step could, and its answer is recorded.
func If(guard func(context.Context) bool) StepOption {
	return func(p place) error {
		if guard == nil || p.node.Guarded {
			return errors.New("it takes one If, with a function that is not nil")
		}
		p.node.Guarded = true
		backend.CodeOf(p.node).Guard = func(env backend.Env) ([]byte, error) { return encode(guard(env)) }
		return nil
	}
}

// Retry tries the step again after a failure, unless the error is marked with
// [policy.Permanent]. The waits in between are durable timers.
func Retry(retry policy.Retry) StepOption {
	return func(p place) error {
		p.worker().Retry = retry
		return retry.Validate()
	}
}

// Timeout limits each attempt. A function's context ends at the limit, and the
// next attempt starts only once it has returned. For [Await] and [Decision] it
// is the deadline.
func Timeout(d time.Duration) StepOption {
	return func(p place) error {
		p.worker().Timeout = d
		return positive("Timeout", d)
	}
}

// Optional lets the run go on after the step has failed. It counts as skipped.
func Optional() StepOption {
	return func(p place) error {
		p.node.Optional = true
		return nil
	}
}

// Concurrency lets an [Each] work on n elements at once.
func Concurrency(n int) StepOption {
	return func(p place) error {
		if p.node.Kind != core.ForEach {
			return errors.New("only Each takes Concurrency; to limit other steps, use Group")
		}
		p.node.Concurrency = n
		return positive("Concurrency", n)
	}
}

// Group puts the step under the engine's [GroupLimit] and [GroupRate] of that
// name, which span all runs. Its [Timeout] starts when its turn has come.
func Group(name string) StepOption {
	return func(p place) error {
		if p.worker().Kind != core.Task || name == "" {
			return errors.New("a Group needs a name, and a step that calls a function")
		}
		p.worker().Group = name
		return nil
	}
}
